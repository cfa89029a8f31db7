"""`gozero demo`."""

from typing import Annotated

from typer import Argument

from gozero.cli.options import Overwrite


def demo(
    folder: Annotated[
        str, Argument(metavar="[DIR]", help="Where to write the dataset, model and store.")
    ] = "gozero-demo",
    overwrite: Overwrite = False,
) -> None:
    """Train on human proteins, annotate unseen ones and ask a few questions. Needs no network."""
    from gozero.pipelines.demo import demo

    demo(folder, overwrite)
