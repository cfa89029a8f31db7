"""What predictions are measured against."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from gozero.arrays import Array, flatten, incidence
from gozero.config.evaluate import MetricConfig
from gozero.dataset import Dataset
from gozero.errors import GozeroError
from gozero.ontology import Ontology
from gozero.ontology.hierarchy import Hierarchy
from gozero.ontology.statistics import term_statistics

_ALL = slice(None)


@dataclass(frozen=True, eq=False)
class Truth:
    """Matrices are [protein, term]. Make one with `build` or `of_dataset`."""

    ontology: Ontology
    config: MetricConfig
    hierarchy: Hierarchy
    # Propagated, without the labels that were known already or that no metric looks at.
    labels: sp.csr_array
    known: sp.csr_array
    # [protein, aspect]: whether the protein is measured there.
    counted: Array
    # From 1 up; 0 where the species is unknown.
    species: Array
    # The rest are by term. Roots are not measured unless they are kept. As in cafaeval, weighted
    # metrics go by the weights alone, which for a root is 0 unless a user's file says otherwise.
    measured: Array
    weights: Array
    train_count: Array | None
    # The indices of the terms that have a positive, and of the zero-shot classes among them.
    ranked: Array
    zero_shot: Array

    @classmethod
    def build(
        cls,
        ontology: Ontology,
        annotations: sp.csr_array,
        config: MetricConfig | None = None,
        *,
        taxa: Array | None = None,
        known: sp.csr_array | None = None,
        training: sp.csr_array | None = None,
        statistics: pa.Table | None = None,
        weights: Array | None = None,
        terms: Sequence[str] | None = None,
    ) -> Self:
        """From boolean matrices of annotations, which need not be propagated.

        `statistics` are those of `training`, if they are at hand. `weights` default to the
        convention's. `terms` are the zero-shot classes: by default, those never seen in training.
        """
        config = config or MetricConfig()
        hierarchy = Hierarchy.of(ontology, config.convention)
        labels = annotations @ hierarchy.ancestors
        if statistics is None and training is not None:
            statistics = term_statistics(ontology, training @ ontology.ancestors)
        train_count = None if statistics is None else statistics["train_count"].to_numpy()
        if weights is None and config.convention == "paper":
            weights = _paper_weights(hierarchy, labels, training)
        elif weights is None:
            weights = (statistics or term_statistics(ontology, labels))["ia"].to_numpy()

        known = sp.csr_array(labels.shape, dtype=bool) if known is None else known
        known = known @ hierarchy.ancestors
        measured = ~ontology.is_root | config.keep_roots
        new = labels > known
        weights = weights if config.convention == "cafa" else weights * measured
        labels = _only(new, measured | (weights > 0))
        # cafaeval counts a protein that has nothing but a root, and the paper does not.
        present = new if config.convention == "cafa" else labels
        counted = (present @ ontology.aspect_matrix).toarray()
        ranked = np.flatnonzero(np.bincount(labels.indices, minlength=len(ontology)) * measured)
        if not len(ranked):
            raise GozeroError("the truth has no annotation left to measure, beside roots")

        taxa = np.zeros(len(counted), int) if taxa is None else taxa
        species = np.searchsorted(np.union1d(taxa, [0]), taxa)
        zero_shot = ranked[_zero_shot(ontology, terms, train_count)[ranked]]
        by_term = (measured, weights, train_count, ranked, zero_shot)
        return cls(ontology, config, hierarchy, labels, known, counted, species, *by_term)

    @classmethod
    def of_dataset(
        cls,
        dataset: Dataset,
        split: str = "test",
        config: MetricConfig | None = None,
        *,
        rows: Array | slice = _ALL,
        ontology: Ontology | None = None,
        known: sp.csr_array | None = None,
        weights: Array | None = None,
        terms: Sequence[str] | None = None,
    ) -> Self:
        """These `rows` of `dataset.read(split)`, in the dataset's ontology or another."""
        config, target = config or MetricConfig(), ontology or dataset.ontology
        if not dataset.size(split):
            raise GozeroError(f"{dataset.path}: the {split} split has no proteins")
        index = target.resolve(dataset.ontology.ids)

        def annotations(part: str) -> sp.csr_array:
            proteins, items = flatten(dataset.read(part, ["annotations"])["annotations"])
            shape = (dataset.size(part), len(target))
            return _only(incidence(proteins, index[np.asarray(items)], shape), ~target.is_root)

        own = target is dataset.ontology
        return cls.build(
            target,
            annotations(split)[rows],
            config,
            taxa=dataset.read(split, ["taxon"])["taxon"].fill_null(0).to_numpy()[rows],
            known=known,
            training=None if own and config.convention == "cafa" else annotations("train"),
            statistics=dataset.term_statistics if own else None,
            weights=weights,
            terms=terms or dataset.manifest["held_out"] or None,
        )

    def __len__(self) -> int:
        return len(self.counted)

    @property
    def thresholds(self) -> Array:
        """In the type of the scores, so that a score of 0.07 meets the threshold 0.07."""
        if self.config.convention == "paper":
            return (np.arange(101) / 100).astype(np.float32)
        steps = np.round(np.arange(1, 1 / self.config.step + 1) * self.config.step, 9)
        return np.asarray(steps[steps < 1], np.float32)

    @property
    def class_terms(self) -> Array:
        """The term of each class. After the terms come the zero-shot classes' parent baselines."""
        return np.concatenate([np.arange(len(self.ontology)), self.zero_shot])


def _only(matrix: sp.csr_array, terms: Array) -> sp.csr_array:
    return matrix @ sp.diags_array(terms, dtype=bool, format="csr")


def _zero_shot(ontology: Ontology, terms: Sequence[str] | None, train_count: Array | None) -> Array:
    if terms is not None:
        return np.isin(np.arange(len(ontology)), ontology.resolve(list(terms)))
    return np.zeros(len(ontology), bool) if train_count is None else np.asarray(train_count == 0)


def _paper_weights(
    hierarchy: Hierarchy, labels: sp.csr_array, training: sp.csr_array | None
) -> Array:
    """log2(smallest parent count / count), over the training and tested proteins together."""
    seen = labels if training is None else sp.vstack([labels, training @ hierarchy.ancestors])
    count = np.bincount(seen.indices, minlength=seen.shape[1]).astype(float)
    term, parent = hierarchy.parents.nonzero()
    smallest = np.full(len(count), np.inf)
    np.minimum.at(smallest, term, count[parent])
    defined = (count > 0) & np.isfinite(smallest)
    return np.log2(np.divide(smallest, count, out=np.ones(len(count)), where=defined))
