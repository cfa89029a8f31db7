"""The settings of `evaluate`."""

from dataclasses import dataclass, field
from typing import Literal

from gozero.config import require, require_seed
from gozero.config.scoring import Evidence
from gozero.config.verbs import Engine, PathLike, Paths, listed, require_choice
from gozero.errors import ConfigError

Convention = Literal["cafa", "paper"]
Propagation = Literal["max", "fill"]
Split = Literal["test", "valid"]

RESAMPLES = 1000


@dataclass(frozen=True, kw_only=True)
class MetricConfig:
    convention: Convention = "cafa"
    # These four belong to the `cafa` convention, and mean what they do in cafaeval.
    propagation: Propagation = "max"
    max_terms: int | None = None
    step: float = 0.01
    keep_roots: bool = False
    # Resamples for intervals. By default, `RESAMPLES` for a report or a comparison, and else none.
    bootstrap: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        require_choice("convention", self.convention, Convention)
        require_choice("propagation", self.propagation, Propagation)
        cap, resamples = self.max_terms, self.bootstrap or 0
        require(cap is None or cap > 0, "max_terms", cap, "positive")
        require(0.001 <= self.step <= 0.5, "step", self.step, "from 0.001 to 0.5")
        most = min(10_000, round(1e6 * self.step))
        require(0 <= resamples <= most, "bootstrap", resamples, f"from 0 to {most}")
        require_seed(self.seed)
        if self.convention == "paper":
            for name in ("propagation", "max_terms", "step", "keep_roots"):
                value, fixed = getattr(self, name), getattr(MetricConfig, name)
                require(value == fixed, name, value, f"{fixed} in the paper convention")


@dataclass(frozen=True, kw_only=True)
class EvaluateConfig(MetricConfig):
    # The methods: stores, CAFA or eggNOG-mapper files, folders of such files, and models.
    predictions: Paths = field(default=(), kw_only=False)
    model: Paths = ()
    # The truth: annotation files, or a split of a dataset.
    truth: Paths = ()
    dataset: PathLike | None = None
    split: Split = "test"
    # By default, that of the dataset or of the first store.
    ontology: PathLike | None = None
    # Term weights, and the annotations that the methods were trained on.
    ia: PathLike | None = None
    train: Paths = ()
    # Annotations that were known before, and so count neither for nor against a method.
    known: Paths = ()
    # The zero-shot classes. By default, the dataset's held-out terms, or else all untrained ones.
    terms: PathLike | None = None
    # What a model may see of a protein.
    evidence: Evidence = "auto"
    hide_species: bool = False
    engine: Engine = "auto"
    report: PathLike | None = None
    overwrite: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, choices in (("split", Split), ("evidence", Evidence), ("engine", Engine)):
            require_choice(name, getattr(self, name), choices)
        models, has_dataset = listed(self.model), self.dataset is not None
        for wrong, message in (
            (not (listed(self.predictions) or models), "give PREDICTIONS or --model to measure"),
            (models and not has_dataset, "--model needs --dataset, for the proteins to score"),
            (bool(listed(self.truth)) == has_dataset, "give either --truth or --dataset"),
            (listed(self.train) and has_dataset, "--train is not needed: a dataset has its own"),
            (models and self.max_terms, "--max-terms caps rows of a file, and a model has none"),
            (
                not models and (self.hide_species or self.evidence != "auto"),
                "--hide-species and --evidence need --model: other predictions are already made",
            ),
        ):
            if wrong:
                raise ConfigError(message)
