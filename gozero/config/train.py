"""The settings of `train`."""

from dataclasses import dataclass, field

from gozero.config import require
from gozero.config.training import TrainingConfig
from gozero.config.verbs import Device, PathLike, require_choice


@dataclass(frozen=True, kw_only=True)
class TrainConfig(TrainingConfig):
    dataset: PathLike = field(kw_only=False)
    output: PathLike
    # By default one for each GPU, or else one that uses all the cores of a machine.
    workers: int | None = None
    device: Device = "auto"
    overwrite: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.workers is None or self.workers > 0, "workers", self.workers, "positive")
        require_choice("device", self.device, Device)
