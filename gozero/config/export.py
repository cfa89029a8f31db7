"""Settings of an export."""

import re
from dataclasses import dataclass
from typing import Literal

from gozero.config import require, require_fraction
from gozero.config.verbs import require_choice

ExportFormat = Literal["cafa", "gaf", "topgo", "goatools", "clusterprofiler", "tsv", "duckdb"]

# The paper that describes the method: GO has no GO_REF for neural predictors.
DEFAULT_REFERENCE = "DOI:10.1093/bioinformatics/btac256"


@dataclass(frozen=True, kw_only=True)
class ExportConfig:
    format: ExportFormat
    # By default 0.3 for the formats that carry no score, and 0 for the others.
    min_score: float | None = None
    # GAF's columns 6 and 15.
    reference: str = DEFAULT_REFERENCE
    assigned_by: str = "gozero"

    def __post_init__(self) -> None:
        require_choice("format", self.format, ExportFormat)
        score = self.min_score
        require_fraction("min_score", score)
        require(not score or self.format != "duckdb", "min_score", score, "left out for duckdb")
        cited = re.fullmatch(r"[\w.-]+:[!-~]+", self.reference) is not None
        require(cited, "reference", self.reference, "an id such as PMID:12345 or GO_REF:0000002")
        named = re.fullmatch(r"[\w.-]+", self.assigned_by) is not None
        require(named, "assigned_by", self.assigned_by, "one word")
