"""The edges along which labels and scores rise."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp

from gozero.arrays import Array, incidence
from gozero.config.evaluate import Convention
from gozero.ontology.ontology import Ontology, closure


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """Following every relation of GO meets cycles. A cycle's first term leads the others."""

    parents: sp.csr_array
    ancestors: sp.csr_array
    leader: Array
    # [term, child], without cycles: a leader has its followers and all their children.
    children: sp.csr_array

    @classmethod
    def of(cls, ontology: Ontology, convention: Convention = "cafa") -> Self:
        parents = ontology.parents if convention == "cafa" else ontology.edges()
        ancestors = ontology.ancestors if convention == "cafa" else closure(parents)
        mutual = sp.csr_array(ancestors.multiply(ancestors.T))
        leader = np.minimum.reduceat(mutual.indices, mutual.indptr[:-1])
        child, parent = parents.nonzero()
        above = np.concatenate([leader[parent], leader])
        below = np.concatenate([leader[child], np.arange(len(leader))])
        children = incidence(above, np.where(above == below, -1, below), parents.shape)
        return cls(parents, ancestors, leader, children)

    def above(self, *groups: Array) -> Array:
        """These terms and their ancestors, sorted."""
        chosen = np.zeros(len(self.leader), bool)
        for terms in groups:
            chosen[terms] = True
        return np.flatnonzero(chosen @ self.ancestors)

    def propagate(self, terms: Array, scores: Array, *, fill: bool) -> None:
        """Raise `scores` [term, protein] in place. `terms` name its rows, and come from `above`.

        A term takes its children's highest score; with `fill`, only where it has none of its own.
        """
        children = self.children[terms][:, terms]
        starts, below = children.indptr.tolist(), children.indices.astype(np.intp)
        inner = np.flatnonzero(np.diff(children.indptr))
        # A term has more ancestors than any of its parents has, so this visits children first.
        depth = np.diff(self.ancestors.indptr)[terms[inner]]
        for row in inner[np.argsort(-depth, kind="stable")].tolist():
            own = scores[row]
            best = np.maximum.reduce(scores.take(below[starts[row] : starts[row + 1]], axis=0))
            np.maximum(own, best, out=own, where=own == 0 if fill else True)
        followers = np.flatnonzero(self.leader[terms] != terms)
        scores[followers] = scores[np.searchsorted(terms, self.leader[terms[followers]])]
