"""`gozero fetch`."""

from typing import Annotated

from typer import Argument, Option

import gozero
from gozero.config.fetch import FOR_TRAINING


def fetch(
    data: Annotated[
        list[str] | None,
        Argument(
            help="go, constraints, taxonomy, swissprot, interpro (by default, these five) or a "
            "reference proteome such as UP000000625. For an older release: go@2024-01-17, "
            "swissprot@2021_04, interpro@96.0.",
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
    update: Annotated[
        bool, Option("--update", help="Get newer releases of all but the taxonomy.")
    ] = False,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Get the latest of all, even over files that you changed.")
    ] = False,
) -> None:
    """Download the public data to train on, or a proteome. Prints the paths."""
    data = data or list(FOR_TRAINING)
    print(*gozero.fetch(**locals()), sep="\n")
