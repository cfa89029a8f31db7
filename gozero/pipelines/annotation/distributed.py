"""Scores shards with Ray Data. Each actor reads a staged shard and publishes it under a fixed name,
so one that is run twice leaves the same files, and no rows pass through Ray."""

import logging
import warnings
from collections.abc import Generator
from functools import cached_property

import pyarrow as pa
import ray.data
import ray.exceptions
import torch

from gozero import storage
from gozero.config.verbs import Device
from gozero.errors import GozeroError
from gozero.failures import describe
from gozero.model import Scorer
from gozero.pipelines import cluster, sizing
from gozero.pipelines.annotation.scoring import Scoring, score_shard
from gozero.pipelines.annotation.shards import Shards
from gozero.pipelines.background import in_background
from gozero.pipelines.output import Output

log = logging.getLogger(__name__)

# How often a shard is begun again after its actor died.
RETRIES = 4


def score_on_ray(
    scoring: Scoring, shards: Shards, pending: list[int], output: Output, device: Device
) -> Generator[int, None, None]:
    """Yields each shard's number when it has been published."""

    def stage() -> None:
        for shard in pending:
            storage.write_table(_staged(output.work, shard), shards.read(shard))

    staging = in_background(stage)
    with cluster.ray_session():
        staging.result()
        pool = sizing.scoring_pool(cluster.nodes(), device, len(pending))
        log.info("Scoring %d shard(s) with %s", len(pending), pool)
        results = _results(scoring, pending, output, pool)
        try:
            for result in results.iter_rows():
                if result["error"]:
                    raise GozeroError(result["error"])
                yield result["shard"]
        except (ray.exceptions.RayActorError, ray.exceptions.OutOfMemoryError) as error:
            raise GozeroError(
                "the workers keep dying, perhaps for lack of memory. Repeat the command to resume, "
                "or start again with a smaller --shard-size"
            ) from error


def _results(
    scoring: Scoring, pending: list[int], output: Output, pool: sizing.Pool
) -> ray.data.Dataset:
    # `max_task_retries` is deprecated, with no successor yet, and its default is to retry for ever.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        return ray.data.from_items(pending, override_num_blocks=len(pending)).map_batches(
            ShardScorer,
            fn_constructor_args=(scoring, output.folder, output.work, pool),
            batch_size=1,
            batch_format="pyarrow",
            compute=ray.data.ActorPoolStrategy(size=pool.size, max_tasks_in_flight_per_actor=1),
            num_cpus=pool.cpus,
            num_gpus=pool.gpus,
            max_task_retries=RETRIES,
        )


class ShardScorer:
    def __init__(self, scoring: Scoring, folder: str, work: str, pool: sizing.Pool) -> None:
        self.scoring, self.folder, self.work, self.pool = scoring, folder, work, pool
        torch.set_num_threads(pool.threads)
        pa.set_cpu_count(pool.threads)
        for path in (folder, scoring.model_path):
            storage.outlast_outages(path)

    @cached_property
    def scorer(self) -> Scorer:
        return self.scoring.load("cuda" if self.pool.gpus else "cpu")

    def __call__(self, batch: pa.Table) -> pa.Table:
        """An error that is the user's to fix is returned, because Ray would bury it in traces."""
        shard, message = batch["item"][0].as_py(), ""
        try:
            proteins = storage.read_table(_staged(self.work, shard))
            score_shard(self.scorer, proteins, self.folder, shard)
        except Exception as error:
            if not (message := describe(error) or ""):
                raise
        return pa.table({"shard": [shard], "error": [message]})


def _staged(work: str, shard: int) -> str:
    return storage.join(work, "input", f"{shard:05}.parquet")
