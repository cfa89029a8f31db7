"""The command line. A command imports its work when it runs, so that `--help` is quick."""

import gc
import importlib
import logging
import os
import signal
import sys
from typing import Annotated, NoReturn

import typer

from gozero.cli import models
from gozero.failures import describe
from gozero.version import __version__

_INTERRUPTED = 128 + signal.SIGINT

app = typer.Typer(
    name="gozero",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    # Flushed here, a closed pipe or a full disk is handled like any other error.
    result_callback=lambda *_, **__: sys.stdout.flush(),
    context_settings={"help_option_names": ["-h", "--help"]},
)
# Each is a function in the module of the same name.
_VERBS = "demo fetch prepare features train evaluate annotate query explain export"
_VERBS += " run schedule history diff embed similar"
for _verb in _VERBS.split():
    app.command()(getattr(importlib.import_module(f"gozero.cli.{_verb}"), _verb))
app.add_typer(models.app)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"gozero {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Log only warnings.")] = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Predict Gene Ontology terms for proteins, never-annotated terms included.

    Every path may be local or s3://, and inputs may be gzipped.
    """
    logger = logging.getLogger("gozero")
    logger.handlers = [_Stderr()]
    logger.setLevel(logging.WARNING if quiet else logging.INFO)


class _Stderr(logging.Handler):
    """Looks stderr up for each line, because a progress bar replaces it while it shows."""

    def emit(self, record: logging.LogRecord) -> None:
        label = "warning: " if record.levelno >= logging.WARNING else ""
        print(label + record.getMessage(), file=sys.stderr)


def main() -> None:
    # A scheduler's SIGTERM, like Ctrl-C, stops Ray and releases the output.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    gc.set_threshold(100_000)  # Collecting while torch is imported takes a sixth of that time.
    try:
        app(prog_name="gozero")
    except SystemExit as stop:
        if stop.code == _INTERRUPTED:
            _abandon("interrupted", _INTERRUPTED)
        gc.freeze()  # Spares the interpreter a last walk over torch's objects.
        raise
    except Exception as error:
        message = describe(error)
        if message is None:
            raise
        _abandon(f"error: {message}", 1)


def _abandon(message: str, status: int) -> NoReturn:
    """Exit without waiting for threads that are still reading, or for unwritable output."""
    print(message, file=sys.stderr, flush=True)
    os._exit(status)
