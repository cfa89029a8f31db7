"""Threads for work that overlaps. Unlike an executor's, they never hold up Ctrl-C."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import TypeVar

_Item = TypeVar("_Item")


def in_background(work: Callable[[], _Item]) -> Future[_Item]:
    future: Future[_Item] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def read_ahead(items: Iterator[_Item]) -> Iterator[_Item]:
    """The same items, each made while the last is being used. The first is begun at once."""

    def fetch() -> Future[_Item | None]:
        return in_background(lambda: next(items, None))

    def rest(coming: Future[_Item | None]) -> Iterator[_Item]:
        while (item := coming.result()) is not None:
            coming = fetch()
            yield item

    return rest(fetch())
