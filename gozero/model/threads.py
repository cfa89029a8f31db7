"""Runs independent tensor work side by side, which scales better than splitting each operation."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import torch

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]

# More calls at a time would only wait for Python's lock.
MOST_AT_ONCE = 4


def thread_pool(workers: int, cores: int) -> ThreadPoolExecutor:
    """In each of its threads, torch uses `cores`."""

    def start() -> None:
        torch.get_num_threads()  # Makes torch set this thread up now, and not over our setting.
        torch.set_num_threads(cores)

    return ThreadPoolExecutor(workers, initializer=start)


@contextmanager
def side_by_side(tasks: int) -> Iterator[Map]:
    """A `map` that shares torch's threads between up to `tasks` calls at a time."""
    cores = torch.get_num_threads()
    workers = min(tasks, cores, MOST_AT_ONCE)
    if workers <= 1:
        yield map
        return

    pool = thread_pool(workers, cores // workers)
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)
