"""`gozero similar`."""

import sys
from typing import Annotated

from typer import Argument, Option

import gozero
from gozero.cli.query import Format
from gozero.config.embed import Measure, SimilarConfig


def similar(
    store: Annotated[str, Argument(help="A folder written by `gozero annotate`.")],
    protein: str,
    measure: Annotated[Measure, Option(case_sensitive=False)] = SimilarConfig.measure,
    aspect: Annotated[str | None, Option(help="Such as mf. Default: all together.")] = None,
    min_score: Annotated[float, Option(help="Ignore weaker terms.")] = SimilarConfig.min_score,
    top: Annotated[int, Option(help="How many proteins to list.")] = SimilarConfig.top,
    format: Annotated[Format, Option(case_sensitive=False)] = Format.TABLE,
) -> None:
    """List the proteins whose predicted functions are closest to this one's."""
    from gozero.store.text import write_result

    closest = gozero.similar(
        store, protein, measure=measure, aspect=aspect, min_score=min_score, top=top
    )
    with gozero.connect(store) as connection:
        write_result(connection.from_arrow(closest), format, sys.stdout.buffer)
