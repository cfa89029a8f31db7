"""`gozero features`."""

from typing import Annotated

from typer import Argument, Option

import gozero
from gozero.cli.options import DeviceOption, EngineOption, Overwrite
from gozero.config.features import FeaturesConfig


def features(
    inputs: Annotated[list[str], Argument(help="A dataset, or protein files with sequences.")],
    output: Annotated[str, Option("--output", "-o", metavar="FOLDER", help="A folder to write.")],
    esm: Annotated[
        str, Option(metavar="NAME", help="An ESM-2 model on the Hugging Face hub, or a folder.")
    ] = FeaturesConfig.esm,
    engine: EngineOption = "auto",
    device: DeviceOption = "auto",
    shard_residues: Annotated[
        int, Option(help="About this many residues make a shard.")
    ] = FeaturesConfig.shard_residues,
    overwrite: Overwrite = False,
) -> None:
    """Embed sequences with ESM-2, for `train --features`. Repeat the command to resume."""
    gozero.features(**locals())
