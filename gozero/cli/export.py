"""`gozero export`."""

from typing import Annotated

from typer import Option

import gozero
from gozero.cli.options import StoreArgument
from gozero.config.export import DEFAULT_REFERENCE, ExportFormat


def export(
    store: StoreArgument,
    format: Annotated[ExportFormat, Option(case_sensitive=False)],
    output: Annotated[
        str, Option("--output", "-o", help="A file, gzipped if it ends in .gz; - is stdout.")
    ],
    min_score: Annotated[
        float | None,
        Option(help="Default: 0.3 for formats that carry no score, otherwise every row."),
    ] = None,
    reference: Annotated[str, Option(help="What a GAF cites.")] = DEFAULT_REFERENCE,
    assigned_by: Annotated[str, Option(help="The group that a GAF names.")] = "gozero",
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the output.")] = False,
) -> None:
    """Write predictions in the format that another tool reads."""
    gozero.export(**locals())
