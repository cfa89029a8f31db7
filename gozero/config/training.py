"""Settings that decide what is learned."""

from dataclasses import dataclass
from typing import Literal

from gozero.config import require, require_seed
from gozero.config.verbs import require_choice

Preset = Literal["default", "paper", "mlp", "cnn", "frequency", "diamond", "interpro2go"]


@dataclass(frozen=True, kw_only=True)
class TrainingConfig:
    preset: Preset = "default"
    # The preset chooses these three unless they are given. A batch is shared between workers.
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    # Epochs without a better validation loss before training stops.
    patience: int = 3
    seed: int = 0
    # A folder of `gozero features`, which the default preset then reads in place of composition.
    features: str | None = None
    # InterPro's mapping file, for the `interpro2go` preset.
    interpro2go: str | None = None

    def __post_init__(self) -> None:
        require_choice("preset", self.preset, Preset)
        for field in ("epochs", "batch_size", "learning_rate", "patience"):
            value = getattr(self, field)
            require(value is None or value > 0, field, value, "positive")
        require_seed(self.seed)
        usable = self.features is None or self.preset == "default"
        require(usable, "features", self.features, "left out with this preset")
        paired = (self.preset == "interpro2go") == (self.interpro2go is not None)
        require(paired, "interpro2go", self.interpro2go, "given with that preset, and only with it")
