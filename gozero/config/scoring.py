"""Settings that decide which scores a model gives and which of them are kept."""

from dataclasses import dataclass
from typing import Literal

from gozero.config import require, require_fraction
from gozero.config.verbs import require_choice

Evidence = Literal["auto", "domains", "sequence", "both"]


@dataclass(frozen=True, kw_only=True)
class ScoringConfig:
    # The species of proteins that name none.
    taxon: int | None = None
    min_score: float = 0.05
    # How many never-annotated terms each protein keeps, whatever their score.
    zero_shot: int = 20
    # Term ids or class expressions to score for every protein, in place of a cut-off.
    terms: tuple[str, ...] = ()
    # `auto` uses a protein's known domains, or its sequence if it has none; `both` uses both.
    evidence: Evidence = "auto"

    def __post_init__(self) -> None:
        require(self.taxon is None or 0 < self.taxon < 2**31, "taxon", self.taxon, "an NCBI id")
        require_fraction("min_score", self.min_score)
        require(self.zero_shot >= 0, "zero_shot", self.zero_shot, "at least 0")
        require_choice("evidence", self.evidence, Evidence)
