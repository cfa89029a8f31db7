"""`gozero similar`."""

import sys
from typing import Annotated

from typer import Option

import gozero
from gozero.cli.options import FormatOption, StoreArgument
from gozero.config.embed import Measure, SimilarConfig


def similar(
    store: StoreArgument,
    protein: str,
    measure: Annotated[Measure, Option(case_sensitive=False)] = SimilarConfig.measure,
    aspect: Annotated[str | None, Option(help="Such as mf. Default: all together.")] = None,
    min_score: Annotated[float, Option(help="Ignore weaker terms.")] = SimilarConfig.min_score,
    top: Annotated[int, Option(help="How many proteins to list.")] = SimilarConfig.top,
    format: FormatOption = "table",
) -> None:
    """List the proteins closest in predicted function to this one."""
    from gozero.store.history import write_table

    closest = gozero.similar(
        store, protein, measure=measure, aspect=aspect, min_score=min_score, top=top
    )
    write_table(closest, format, sys.stdout.buffer)
