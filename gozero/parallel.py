"""Threads for steps that numpy and Arrow take without Python's lock."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import pyarrow as pa

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

# Each thread holds an item in memory, and one thread makes the items for all of them.
_MOST_THREADS = 8


def in_parallel(function: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
    """`map`, a few items ahead of its reader. Results and errors come in the same order."""
    threads = min(pa.cpu_count(), _MOST_THREADS)
    if threads == 1:
        yield from map(function, items)
        return
    with generator_pool(threads) as pool:
        yield from ahead(pool, threads, function, items)


@contextmanager
def generator_pool(threads: int) -> Iterator[ThreadPoolExecutor]:
    """A pool that is not waited for if its generator has been abandoned.

    The garbage collector ends such a one in any thread, which may hold a lock that a wait needs.
    """
    pool, abandoned = ThreadPoolExecutor(threads), False
    try:
        yield pool
    except GeneratorExit:
        abandoned = True
        raise
    finally:
        pool.shutdown(wait=not abandoned)


def ahead(
    pool: ThreadPoolExecutor,
    count: int,
    function: Callable[[_Item], _Result],
    items: Iterable[_Item],
) -> Iterator[_Result]:
    """`map`, with up to `count` more items in the pool while a result is being used."""
    running: deque[Future[_Result]] = deque()
    try:
        for future in _started(pool, function, items):
            running.append(future)
            while running and (len(running) > count or running[0].done()):
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        for future in running:
            future.cancel()


def _started(
    pool: ThreadPoolExecutor, function: Callable[[_Item], _Result], items: Iterable[_Item]
) -> Iterator[Future[_Result]]:
    try:
        for item in items:
            yield pool.submit(function, item)
    except Exception as error:
        failed: Future[_Result] = Future()
        failed.set_exception(error)
        yield failed
