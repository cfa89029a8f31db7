"""Shards on Ray Data. Each actor reads a staged shard and publishes it: no rows go through Ray."""

import logging
import warnings
from collections.abc import Generator
from functools import cached_property

import pyarrow as pa
import ray.data
import ray.exceptions
import torch

from gozero import storage, telemetry
from gozero.config.verbs import Device
from gozero.errors import GozeroError
from gozero.failures import describe
from gozero.pipelines import cluster, sizing
from gozero.pipelines.background import in_background
from gozero.pipelines.engine.job import Load, Publish, Source
from gozero.pipelines.output import Output

log = logging.getLogger(__name__)

# How often a shard is begun again after its actor died.
RETRIES = 4


def process_on_ray(
    load: Load, shards: Source, pending: list[int], output: Output, device: Device
) -> Generator[int, None, None]:
    """Yields each shard's number when it has been published."""

    def stage() -> None:
        for shard in pending:
            storage.write_table(_staged(output.work, shard), shards.read(shard))

    staging = in_background(stage)
    with cluster.ray_session():
        staging.result()
        pool = sizing.scoring_pool(cluster.nodes(), device, len(pending))
        log.info("Sharing %d shard(s) between %s", len(pending), pool)
        try:
            for result in _results(load, pending, output, pool).iter_rows():
                if result["error"]:
                    raise GozeroError(result["error"])
                if result["restarted"]:
                    log.warning("A worker died, and was started again")
                    telemetry.report("retry", count=1)
                yield result["shard"]
        except (ray.exceptions.RayActorError, ray.exceptions.OutOfMemoryError) as error:
            raise GozeroError(
                "the workers keep dying, perhaps for lack of memory. Repeat the command to resume, "
                "or start again with smaller shards"
            ) from error


def _results(load: Load, pending: list[int], output: Output, pool: sizing.Pool) -> ray.data.Dataset:
    # `max_task_retries` is deprecated, with no successor yet, and its default is to retry for ever.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        return ray.data.from_items(pending, override_num_blocks=len(pending)).map_batches(
            ShardWorker,
            fn_constructor_args=(load, output.folder, output.work, pool),
            batch_size=1,
            batch_format="pyarrow",
            compute=ray.data.ActorPoolStrategy(size=pool.size, max_tasks_in_flight_per_actor=1),
            num_cpus=pool.cpus,
            num_gpus=pool.gpus,
            max_task_retries=RETRIES,
        )


class ShardWorker:
    def __init__(self, load: Load, folder: str, work: str, pool: sizing.Pool) -> None:
        self.load, self.folder, self.work, self.pool = load, folder, work, pool
        self.restarted = ray.get_runtime_context().was_current_actor_reconstructed
        torch.set_num_threads(pool.threads)
        pa.set_cpu_count(pool.threads)
        storage.outlast_outages(folder)

    @cached_property
    def publish(self) -> Publish:
        return self.load("cuda" if self.pool.gpus else "cpu")

    def __call__(self, batch: pa.Table) -> pa.Table:
        """An error that is the user's to fix is returned, because Ray would bury it in traces."""
        shard, message = batch["item"][0].as_py(), ""
        try:
            self.publish(storage.read_table(_staged(self.work, shard)), self.folder, shard)
        except Exception as error:
            if not (message := describe(error) or ""):
                raise
        restarted, self.restarted = self.restarted, False
        return pa.table({"shard": [shard], "error": [message], "restarted": [restarted]})


def _staged(work: str, shard: int) -> str:
    return storage.join(work, "input", f"{shard:05}.parquet")
