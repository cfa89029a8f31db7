"""gozero export"""

from typing import Annotated

import typer

from gozero.config.export import DEFAULT_REFERENCE, ExportFormat


def export(
    store: Annotated[str, typer.Argument(help="A folder written by `gozero annotate`.")],
    format: Annotated[ExportFormat, typer.Option(case_sensitive=False)],
    output: Annotated[
        str, typer.Option("--output", "-o", help="A file, gzipped if it ends in .gz; - is stdout.")
    ],
    min_score: Annotated[
        float | None,
        typer.Option(help="Default: 0.3 for formats that carry no score, otherwise every row."),
    ] = None,
    reference: Annotated[str, typer.Option(help="What a GAF cites.")] = DEFAULT_REFERENCE,
    assigned_by: Annotated[str, typer.Option(help="The group that a GAF names.")] = "gozero",
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the output.")] = False,
) -> None:
    """Write a store's predictions in the format that another tool reads."""
    from gozero.store import export

    export(
        store,
        output,
        format=format,
        min_score=min_score,
        reference=reference,
        assigned_by=assigned_by,
        overwrite=overwrite,
    )
