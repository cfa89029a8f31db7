"""Shards in this process, several at a time, so that no core waits for the end of one."""

import threading
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait

import pyarrow as pa
import torch

from gozero.model.threads import thread_pool
from gozero.pipelines.engine.job import Publish

# What a shard may need of a GPU's memory.
_GPU_BYTES = 6e9
MOST_AT_ONCE = 8


def process_here(
    publish: Publish, read: Callable[[int], pa.Table], pending: list[int], folder: str, device: str
) -> Generator[int, None, None]:
    """Yields each shard's number when it has been published. Nothing is written after it ends."""
    cores, stopped = torch.get_num_threads(), threading.Event()
    at_once = _at_once(cores, device)
    running: dict[Future[None], int] = {}

    def finished(leaving: int) -> Iterator[int]:
        while len(running) > leaving:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                future.result()
                yield running.pop(future)

    with thread_pool(at_once, cores) as pool:
        try:
            for shard in pending:
                if finish := publish(read(shard), folder, shard):
                    running[pool.submit(finish, stopped)] = shard
                else:
                    yield shard
                yield from finished(leaving=at_once - 1)
            yield from finished(leaving=0)
        finally:
            stopped.set()


def _at_once(cores: int, device: str) -> int:
    """A GPU scores faster than one shard's writer can follow."""
    if device == "cpu":
        return min(cores, 2)
    room = int(torch.cuda.get_device_properties(device).total_memory // _GPU_BYTES)
    return max(1, min(room, cores // 2, MOST_AT_ONCE))
