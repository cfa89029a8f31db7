"""Resnik's and Lin's similarity of terms, and its best-match average over sets of terms."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp

from gozero.arrays import Array
from gozero.config.embed import Measure
from gozero.config.verbs import require_choice
from gozero.ontology import Ontology
from gozero.ontology.statistics import term_statistics

_SETS = 256


@dataclass(frozen=True, eq=False)
class Similarity:
    """Terms are indices into the ontology, and sets are the rows of a boolean matrix over them."""

    ontology: Ontology
    ic: Array  # Each term's information content.
    measure: Measure = "lin"

    def __post_init__(self) -> None:
        require_choice("measure", self.measure, Measure)

    @classmethod
    def of(cls, ontology: Ontology, annotations: sp.csr_array, measure: Measure = "lin") -> Self:
        """With the information content that `annotations` [protein, term] give."""
        statistics = term_statistics(ontology, annotations @ ontology.ancestors)
        return cls(ontology, statistics["ic"].to_numpy(), measure)

    def terms(self, left: Array, right: Array) -> Array:
        """[left, right], from the most informative common ancestor."""
        ic, ancestors = self.ic.astype(np.float32), self.ontology.ancestors
        above, own = _used_columns(ancestors[left])
        shared = ancestors[right][:, above].T.toarray(order="C") * ic[above, None]
        resnik = _best(own, shared)
        if self.measure == "resnik":
            return resnik
        return np.asarray(2 * resnik / (ic[left, None] + ic[right]).clip(1e-12))

    def sets(self, left: sp.csr_array, right: sp.csr_array) -> Array:
        """[left, right]: each term's best match in the other set, averaged in both directions."""
        theirs, right = _used_columns(right)
        result = np.zeros((left.shape[0], right.shape[0]), np.float32)
        for start in range(0, left.shape[0], _SETS):
            ours, block = _used_columns(left[start : start + _SETS])
            pairs = self.terms(ours, theirs)
            forward = _mean(block, _best(right, np.ascontiguousarray(pairs.T)).T)
            result[start : start + _SETS] = (forward + _mean(right, _best(block, pairs).T).T) / 2
        return result


def _used_columns(matrix: sp.csr_array) -> tuple[Array, sp.csr_array]:
    used = np.flatnonzero(np.bincount(matrix.indices, minlength=matrix.shape[1]))
    return used, matrix[:, used]


def _best(sets: sp.csr_array, table: Array) -> Array:
    """The maximum over each set's rows of `table`, and 0. One pass takes every set's nth member."""
    sizes = np.diff(sets.indptr)
    order = np.argsort(-sizes, kind="stable")
    starts, best = sets.indptr[order], np.zeros((len(sizes), table.shape[1]), np.float32)
    for nth in range(sizes.max(initial=0)):
        count = np.count_nonzero(sizes > nth)
        np.maximum(best[:count], table[sets.indices[starts[:count] + nth]], out=best[:count])
    return best[np.argsort(order)]


def _mean(sets: sp.csr_array, table: Array) -> Array:
    sizes = np.diff(sets.indptr).clip(1).astype(np.float32)
    return np.asarray(sets.astype(np.float32) @ table / sizes[:, None])
