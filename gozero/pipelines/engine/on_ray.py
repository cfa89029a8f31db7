"""Shards on Ray Data. Each actor reads a staged shard and publishes it: no rows go through Ray."""

import logging
import traceback
import warnings
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import ray.data
import ray.exceptions
import torch

from gozero import storage, telemetry
from gozero.config.verbs import Device
from gozero.errors import GozeroError
from gozero.failures import describe
from gozero.parallel import in_parallel
from gozero.pipelines import cluster, sizing
from gozero.pipelines.engine.job import Load, Publish, Source
from gozero.pipelines.engine.local import MOST_AT_ONCE, process_here
from gozero.pipelines.output import Output

log = logging.getLogger(__name__)

# The run ends after this many rounds in which no shard was published.
FRUITLESS_ROUNDS = 4


def process_on_ray(
    load: Load, shards: Source, pending: list[int], output: Output, device: Device
) -> Generator[int, None, None]:
    """Yields each shard's number when it has been published. Ray must be running.

    Shards whose actor was lost wait for another round. Ray's own retries are either endless, or
    all spent on a lost node before Ray has noticed the loss.
    """
    staged, left, fruitless = _Staged(output.work), set(pending), 0
    list(in_parallel(lambda shard: staged.write(shard, shards.read(shard)), pending))
    while True:
        tried = sorted(left)
        pool = sizing.scoring_pool(cluster.nodes(), device, len(tried))
        log.info("Sharing %d shard(s) between %s", len(tried), pool)
        for shard in _round(load, tried, output, pool):
            left.discard(shard)
            yield shard
        if not left:
            return
        fruitless += len(left) == len(tried)
        if fruitless == FRUITLESS_ROUNDS:
            raise GozeroError(
                "the workers keep dying, perhaps for lack of memory. Repeat the command to "
                "resume, or start again with smaller shards"
            )
        log.warning("A worker died; trying %d shard(s) again", len(left))
        telemetry.report("retry", count=len(left))
        cluster.wait_for_losses()


def _round(load: Load, shards: list[int], output: Output, pool: sizing.Pool) -> Iterator[int]:
    # An actor with a GPU takes several shards, which it writes side by side.
    size = min(MOST_AT_ONCE, len(shards) // pool.size) if pool.gpus else 1
    tasks = [{"shards": shards[start : start + size]} for start in range(0, len(shards), size)]
    numbers = ray.data.from_items(tasks, override_num_blocks=len(tasks))
    numbers.context.max_errored_blocks = -1  # When an actor is lost, the others carry on.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        results = numbers.map_batches(
            ShardWorker,
            fn_constructor_args=(load, output.folder, _Staged(output.work), pool),
            batch_size=1,
            batch_format="pyarrow",
            compute=ray.data.ActorPoolStrategy(size=pool.size, max_tasks_in_flight_per_actor=1),
            num_cpus=pool.cpus,
            num_gpus=pool.gpus,
            max_restarts=0,  # Deprecated, with no successor yet.
        )
    try:
        for result in results.iter_rows():
            if result["error"]:
                raise GozeroError(result["error"])
            yield from map(int, result["shards"])
    except ray.exceptions.RayActorError as error:
        log.warning("A worker could not start: %s", error)


@dataclass(frozen=True)
class _Staged:
    """The input shards, in the output's work folder, where every node can read them."""

    work: str

    def write(self, shard: int, rows: pa.Table) -> None:
        storage.write_table(self._path(shard), rows)

    def read(self, shard: int) -> pa.Table:
        return storage.read_table(self._path(shard))

    def _path(self, shard: int) -> str:
        return storage.join(self.work, "input", f"{shard:05}.parquet")


class ShardWorker:
    def __init__(self, load: Load, folder: str, staged: _Staged, pool: sizing.Pool) -> None:
        self.load, self.folder, self.staged = load, folder, staged
        self.device = "cuda" if pool.gpus else "cpu"
        torch.set_num_threads(pool.threads)
        pa.set_cpu_count(pool.threads)
        storage.outlast_outages(folder)

    @cached_property
    def publish(self) -> Publish:
        return self.load(self.device)

    def __call__(self, batch: pa.Table) -> pa.Table:
        """An error is returned, because a raised one would be taken for a lost actor."""
        shards, message = batch["shards"][0].as_py(), ""
        try:
            list(process_here(self.publish, self.staged.read, shards, self.folder, self.device))
        except Exception as error:
            message = describe(error) or f"shards {shards} failed:\n{traceback.format_exc()}"
        return pa.table({"shards": [shards], "error": [message]})
