"""The settings of `features`."""

from dataclasses import dataclass, field

from gozero.config import require
from gozero.config.verbs import Device, Engine, PathLike, Paths, listed, require_choice


@dataclass(frozen=True, kw_only=True)
class FeaturesConfig:
    # Protein files, or datasets.
    inputs: Paths = field(kw_only=False)
    output: PathLike
    # An ESM-2 model on the Hugging Face hub, or a local folder.
    esm: str = "facebook/esm2_t6_8M_UR50D"
    engine: Engine = "auto"
    device: Device = "auto"
    shard_residues: int = 200_000
    overwrite: bool = False

    def __post_init__(self) -> None:
        require(bool(listed(self.inputs)), "inputs", self.inputs, "at least one file")
        require(self.shard_residues > 0, "shard_residues", self.shard_residues, "positive")
        require_choice("engine", self.engine, Engine)
        require_choice("device", self.device, Device)
