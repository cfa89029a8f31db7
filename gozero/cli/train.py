"""`gozero train`."""

from typing import Annotated

from typer import Argument, Option

import gozero
from gozero.cli.options import DeviceOption, Overwrite
from gozero.config.training import Preset, TrainingConfig

_BY_PRESET = "Default: the preset's."


def train(
    dataset: Annotated[str, Argument(help="A folder written by prepare.")],
    output: Annotated[str, Option("--output", "-o", metavar="MODEL", help="A folder to write.")],
    preset: Annotated[Preset, Option(help="The kind of model.")] = TrainingConfig.preset,
    workers: Annotated[
        int | None, Option(help="Data-parallel workers. Default: one for each GPU, or else one.")
    ] = None,
    epochs: Annotated[int | None, Option(help=_BY_PRESET)] = None,
    batch_size: Annotated[int | None, Option(help=f"Over all workers. {_BY_PRESET}")] = None,
    learning_rate: Annotated[float | None, Option(help=_BY_PRESET)] = None,
    patience: Annotated[
        int, Option(help="Stop after this many epochs without a better validation loss.")
    ] = TrainingConfig.patience,
    seed: Annotated[int, Option(help="The same seed gives the same model.")] = TrainingConfig.seed,
    interpro2go: Annotated[
        str | None, Option(metavar="FILE", help="InterPro's mapping, for that preset.")
    ] = None,
    features: Annotated[
        str | None,
        Option(metavar="FOLDER", help="Embeddings from `gozero features` to learn from."),
    ] = None,
    device: DeviceOption = "auto",
    overwrite: Overwrite = False,
) -> None:
    """Train a model with Ray Train. Repeat the command to resume."""
    gozero.train(**locals())
