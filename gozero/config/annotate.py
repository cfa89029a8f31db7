"""The settings of `annotate`."""

from dataclasses import dataclass, field

from gozero.config import require
from gozero.config.scoring import ScoringConfig
from gozero.config.verbs import Device, Engine, PathLike, Paths, listed, require_choice


@dataclass(frozen=True, kw_only=True)
class AnnotateConfig(ScoringConfig):
    inputs: Paths = field(kw_only=False)
    model: PathLike
    output: PathLike
    # A file of more `terms`.
    terms_file: PathLike | None = None
    # A newer release than the model's.
    ontology: PathLike | None = None
    engine: Engine = "auto"
    device: Device = "auto"
    # The proteins in a shard. One that is scored from its sequence counts for several.
    shard_size: int = 500_000
    skip_invalid: bool = False
    overwrite: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require(bool(listed(self.inputs)), "inputs", self.inputs, "at least one file")
        several = isinstance(self.terms, tuple | list)
        require(several, "terms", self.terms, "a list of ids (a file goes in terms_file)")
        require(self.shard_size > 0, "shard_size", self.shard_size, "positive")
        require_choice("engine", self.engine, Engine)
        require_choice("device", self.device, Device)
