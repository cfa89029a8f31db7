"""`gozero diff`."""

import sys
from typing import Annotated

from typer import Argument, Option

from gozero.cli.options import FormatOption
from gozero.config.operations import DiffConfig


def diff(
    store_a: Annotated[str, Argument(help="The earlier store.")],
    store_b: Annotated[str, Argument(help="The later store.")],
    min_score: Annotated[
        float | None,
        Option(help="A term counts from this score up. Default: the stores' higher cut-off."),
    ] = None,
    min_change: Annotated[
        float, Option(help="A term in both stores is listed if its score moved this much.")
    ] = DiffConfig.min_change,
    summary: Annotated[bool, Option("--summary", help="Print only the counts.")] = False,
    format: FormatOption = "table",
) -> None:
    """List the terms gained, lost and changed, and their causes."""
    from gozero.store.diff import compare
    from gozero.store.text import write_result

    config = DiffConfig(min_score=min_score, min_change=min_change)
    with compare(store_a, store_b, config) as connection:
        write_result(
            connection.view("summary" if summary else "changes"), format, sys.stdout.buffer
        )
