"""The (class, protein) pairs of a shard that some metric looks at."""

from typing import NamedTuple

import numpy as np

from gozero.arrays import Array, incidence
from gozero.config.scoring import ScoringConfig
from gozero.evaluation.shards import DenseShard, Shard
from gozero.evaluation.truth import Truth

_ABOVE_ZERO = np.finfo(np.float32).smallest_subnormal


class Cells(NamedTuple):
    """Every positive, and the negatives that have a score. Scores are propagated."""

    # A position in `Truth.class_terms`, and one in the shard.
    column: Array
    protein: Array
    score: Array
    true: Array
    # Whether a user gets to see it: any row of a file, or what a store would keep of a model.
    stored: Array

    def take(self, which: Array) -> "Cells":
        rows = np.flatnonzero(which)
        return Cells(*(field[rows] for field in self))


def find_cells(truth: Truth, shard: Shard) -> Cells:
    terms, scores = shard.scores(truth)
    truth.hierarchy.propagate(terms, scores, fill=truth.config.propagation == "fill")
    stored = _would_store(truth, scores) if isinstance(shard, DenseShard) else scores > 0
    # Curves need the scores that reach a threshold. Ranks need them all, if there is a positive.
    floor = np.full(len(truth.ontology), max(truth.thresholds[0], _ABOVE_ZERO), np.float32)
    floor[truth.ranked] = _ABOVE_ZERO
    baseline = _parent_scores(truth, terms, scores)
    columns = len(truth.ontology) + np.arange(len(baseline))
    parts = (
        _select(truth, shard.proteins, terms, scores, stored, floor),
        _select(truth, shard.proteins, columns, baseline, np.zeros(baseline.shape, bool), floor),
    )
    return Cells(*map(np.concatenate, zip(*parts, strict=True)))


def _select(
    truth: Truth, proteins: slice, columns: Array, scores: Array, stored: Array, floor: Array
) -> Cells:
    terms = truth.class_terms[columns]
    true = truth.labels[proteins][:, terms].T.toarray(order="C")
    wanted = scores >= floor[terms, None]
    wanted |= stored
    wanted &= np.ascontiguousarray(truth.counted[proteins].T)[truth.ontology.aspect_of[terms]]
    wanted[~truth.measured[terms] & (truth.weights[terms] == 0)] = False
    wanted[truth.known[proteins][:, terms].T.nonzero()] = False
    wanted |= true
    flat = np.flatnonzero(wanted)
    row = flat // scores.shape[1]
    protein = (flat - row * scores.shape[1]).astype(np.uint16)
    values = (array.ravel()[flat] for array in (scores, true, stored))
    return Cells(columns.astype(np.int32)[row], protein, *values)


def _parent_scores(truth: Truth, terms: Array, scores: Array) -> Array:
    """For each zero-shot class, its parents' lowest score; an untrained parent takes that too."""
    trained = (
        np.ones(len(terms), bool) if truth.train_count is None else truth.train_count[terms] > 0
    )
    above = truth.hierarchy.ancestors[truth.zero_shot][:, terms]
    baseline = np.empty((len(truth.zero_shot), scores.shape[1]), np.float32)
    for row, term in enumerate(truth.zero_shot):
        ancestors = above.indices[above.indptr[row] : above.indptr[row + 1]]
        ancestors = ancestors[trained[ancestors] & (terms[ancestors] != term)]
        baseline[row] = scores[ancestors].min(axis=0, initial=1)
    return baseline


def _would_store(truth: Truth, scores: Array) -> Array:
    """The rows that `annotate` keeps by default, from scores [term, protein] for every term."""
    defaults = ScoringConfig()
    stored = scores >= defaults.min_score
    untrained = np.flatnonzero(truth.train_count == 0)
    if count := min(defaults.zero_shot, len(untrained)):
        best = np.argpartition(scores.T[:, untrained], -count, axis=1)[:, -count:]
        protein, term = np.repeat(np.arange(len(best)), count), untrained[best].ravel()
        picked = incidence(protein, np.where(scores[term, protein] > 0, term, -1), scores.T.shape)
        stored[(picked @ truth.ontology.ancestors).T.nonzero()] = True
    return np.asarray(stored)
