"""Numbers that a pipeline's driver reports while it runs, already summed over its workers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

Listener = Callable[[str, dict[str, Any]], None]

_listeners: list[Listener] = []


def report(event: str, **values: Any) -> None:
    """`progress` has done, total and unit; `epoch` has the losses; `retry` has a count."""
    for listener in _listeners:
        listener(event, values)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)
