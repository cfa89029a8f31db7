"""Runs independent tensor work side by side, which scales better than splitting each operation."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import torch

from gozero.parallel import ahead

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

# More calls at a time would only wait for Python's lock.
_MOST_AT_ONCE = 4

_starting = threading.Lock()


def thread_pool(workers: int, cores: int) -> ThreadPoolExecutor:
    """In each of its threads, torch uses `cores`."""

    def start() -> None:
        torch.get_num_threads()  # Makes torch set this thread up now, and not over our setting.
        torch.set_num_threads(cores)

    return ThreadPoolExecutor(workers, initializer=start)


def at_once() -> int:
    return min(torch.get_num_threads(), _MOST_AT_ONCE)


def side_by_side(function: Callable[[_Item], _Result], items: Sequence[_Item]) -> Iterator[_Result]:
    """A `map` that shares torch's threads between a few calls, a little ahead of its reader."""
    cores = torch.get_num_threads()
    workers = min(len(items), at_once())
    if workers <= 1:
        return map(function, items)
    with _starting:
        return ahead(_shared_pool(workers, cores, os.getpid()), workers, function, items)


@cache
def _shared_pool(workers: int, cores: int, process: int) -> ThreadPoolExecutor:
    """It lasts, because each new thread would keep a heap of its own. A fork needs a new one."""
    pool, all_started = thread_pool(workers, cores // workers), threading.Barrier(workers)
    try:
        list(pool.map(lambda _: all_started.wait(), range(workers)))
    finally:
        all_started.abort()  # If one could not start, the others would wait for ever.
        torch.set_num_threads(cores)  # Their setting had become that of every new thread.
    return pool
