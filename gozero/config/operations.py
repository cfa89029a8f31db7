"""The settings of the promotion gate and of `diff`."""

from dataclasses import dataclass
from typing import Literal

from gozero.config import require, require_fraction
from gozero.config.verbs import require_choice

GateMetric = Literal["wfmax", "fmax", "aupr"]


@dataclass(frozen=True, kw_only=True)
class GateConfig:
    metric: GateMetric = "wfmax"
    # How far a candidate may fall below the current model, in any aspect.
    tolerance: float = 0.01
    # With fewer unseen test proteins, no candidate passes.
    min_proteins: int = 50

    def __post_init__(self) -> None:
        require_choice("metric", self.metric, GateMetric)
        require_fraction("tolerance", self.tolerance)
        require(self.min_proteins > 0, "min_proteins", self.min_proteins, "positive")


@dataclass(frozen=True, kw_only=True)
class DiffConfig:
    # A term counts from this score up. By default, the higher cut-off of the two stores.
    min_score: float | None = None
    # A term that both stores have is listed if its score moved this much.
    min_change: float = 0.1

    def __post_init__(self) -> None:
        require_fraction("min_score", self.min_score)
        require(0 < self.min_change <= 1, "min_change", self.min_change, "above 0, up to 1")
