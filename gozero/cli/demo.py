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
    """Train, annotate and query on human proteins. Needs no network."""
    from gozero.pipelines.demo import demo

    demo(folder, overwrite)
