"""Whether a score of 0.7 is right 70% of the time, among the rows that a user sees."""

import numpy as np

from gozero.arrays import Array
from gozero.evaluation.bootstrap import ratio
from gozero.evaluation.cells import Cells
from gozero.evaluation.truth import Truth

BINS = 10
_EDGES = (np.arange(1, BINS) / BINS).astype(np.float32)


def calibration_sums(truth: Truth, cells: Cells) -> Array:
    """[aspect, trained or zero-shot, bin, rows or score or right], which adds up over shards."""
    cells = cells.take(cells.stored)
    cells = cells.take(truth.measured[cells.column])
    unseen = np.zeros(len(truth.ontology), bool) | (truth.train_count == 0)
    shape = (len(truth.ontology.aspects), 2, BINS)
    first_bin = (truth.ontology.aspect_of * 2 + unseen) * BINS
    place = first_bin[cells.column] + np.searchsorted(_EDGES, cells.score, side="right")
    sums = [np.bincount(place, w, np.prod(shape)) for w in (None, cells.score, cells.true)]
    return np.stack(sums, axis=-1).reshape(*shape, 3)


def by_kind(truth: Truth, sums: Array) -> dict[str, Array]:
    """[bin, 3] for each kind of term that can be told apart, from one aspect's sums."""
    kinds = {} if truth.train_count is None else {"trained": sums[0], "zero_shot": sums[1]}
    return {"all": sums.sum(axis=0), **kinds}


def expected_error(bins: Array) -> Array:
    """The gap between score and share right, averaged over the bins by their rows."""
    rows, score, right = bins.T
    return ratio(np.abs(score - right).sum(keepdims=True), rows.sum(keepdims=True), np.nan)
