"""`gozero fetch`."""

from typing import Annotated

from typer import Argument, Option

import gozero
from gozero.config.fetch import FOR_TRAINING


def fetch(
    data: Annotated[
        list[str] | None,
        Argument(
            help="go, constraints, taxonomy, swissprot (by default, these four) or a reference "
            "proteome such as UP000000625. For an older release: go@2024-01-17, swissprot@2021_04.",
            show_default=False,
        ),
    ] = None,
    output: Annotated[
        str, Option("--output", "-o", metavar="DIR", help="The folder to keep the files in.")
    ] = "data",
    mirror: Annotated[
        str | None,
        Option(metavar="URL", envvar="GOZERO_MIRROR", help="Get HOST/PATH from URL/HOST/PATH."),
    ] = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace the files that are there with the latest.")
    ] = False,
) -> None:
    """Download GO, Swiss-Prot, the taxonomy or a proteome. Prints the paths."""
    paths = gozero.fetch(data or FOR_TRAINING, output=output, mirror=mirror, overwrite=overwrite)
    print(*paths, sep="\n")
