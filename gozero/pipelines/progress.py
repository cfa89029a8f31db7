"""Progress on stderr: a bar on a terminal, and an occasional line anywhere else."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from gozero import telemetry

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LINES = 15

# Takes what is done, and the total.
Update = Callable[[int, int], None]


@contextmanager
def progress(label: str, unit: str) -> Iterator[Update]:
    def update(done: int, total: int) -> None:
        show(done, total)
        telemetry.report("progress", done=done, total=total, unit=unit)

    with _display(label, unit) as show:
        yield update


@contextmanager
def _display(label: str, unit: str) -> Iterator[Update]:
    if not (sys.stderr.isatty() and log.isEnabledFor(logging.INFO)):
        yield _lines(label, unit)
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, SpinnerColumn, TextColumn

    columns = (
        SpinnerColumn(),
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        TextColumn(unit),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _lines(label: str, unit: str) -> Update:
    last = time.monotonic()

    def update(done: int, total: int) -> None:
        nonlocal last
        if time.monotonic() - last >= _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            log.info("%s: %d of %d %s", label, done, total, unit)

    return update
