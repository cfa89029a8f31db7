"""The settings of `embed` and `similar`."""

import math
from dataclasses import dataclass, field
from typing import Literal

from gozero.config import require, require_fraction, require_seed
from gozero.config.verbs import PathLike, Paths, listed, require_choice

Method = Literal["elem", "emel", "elbe", "transe", "walks", "onto2vec", "opa2vec"]
Projection = Literal["taxonomy", "dl2vec", "owl2vec"]
Measure = Literal["resnik", "lin"]

WORD2VEC_METHODS = ("walks", "onto2vec", "opa2vec")


@dataclass(frozen=True, kw_only=True)
class EmbeddingConfig:
    method: Method = "elem"
    dimensions: int = 64
    # By default more for a small ontology.
    epochs: int | None = None
    learning_rate: float | None = None
    # How far an axiom may be from true at no loss. Above 0, a loss of zero proves nothing.
    margin: float = 0.0
    # The weight of ranking the filler of C ⊑ ∃R.D above others, against that of the axioms.
    contrast: float = 1.0
    # The graph for transe and walks; by default dl2vec.
    projection: Projection | None = None
    # Add the inclusions between named classes that the ontology entails.
    reason: bool = False
    # A relation, for a small network on top of word2vec to learn.
    network: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        require_choice("method", self.method, Method)
        require(0 < self.dimensions <= 4096, "dimensions", self.dimensions, "from 1 to 4096")
        for name in ("epochs", "learning_rate"):
            value = getattr(self, name)
            require(value is None or 0 < value < math.inf, name, value, "positive")
        require(math.isfinite(self.margin), "margin", self.margin, "a number")
        require(0 <= self.contrast < math.inf, "contrast", self.contrast, "0 or more")
        require_seed(self.seed)
        unused = f"left out for {self.method}"
        if self.projection is not None:
            require_choice("projection", self.projection, Projection)
            require(self.method in ("transe", "walks"), "projection", self.projection, unused)
        words = self.method in WORD2VEC_METHODS
        require(words or self.network is None, "network", self.network, unused)
        if words or self.method == "transe":
            require(self.margin == 0, "margin", self.margin, unused)
            require(self.contrast == 1, "contrast", self.contrast, unused)


@dataclass(frozen=True, kw_only=True)
class EmbedConfig(EmbeddingConfig):
    # Several files are merged.
    ontology: Paths = field(kw_only=False)
    output: PathLike
    # Ontologies of held-out axioms C ⊑ ∃R.D: to stop early on, and only to report on.
    valid: PathLike | None = None
    test: PathLike | None = None
    overwrite: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require(bool(listed(self.ontology)), "ontology", self.ontology, "one file or more")


@dataclass(frozen=True, kw_only=True)
class SimilarConfig:
    store: PathLike = field(kw_only=False)
    protein: str = field(kw_only=False)
    measure: Measure = "lin"
    # By default the terms of all aspects together.
    aspect: str | None = None
    min_score: float = 0.3
    top: int = 20

    def __post_init__(self) -> None:
        require_choice("measure", self.measure, Measure)
        require_fraction("min_score", self.min_score)
        require(self.top > 0, "top", self.top, "positive")
