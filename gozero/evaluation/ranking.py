"""Exact class-centric AUC and average precision, from counts that add up over shards.

A first pass collects the *levels*: the distinct scores of each class's positives. A second counts
the cells at each level, and between it and the next. A class is ranked once over all proteins
and once inside each species; each such ranking is a *group*. A key packs a group with a score, and
sorts as they do.
"""

import numpy as np
import scipy.sparse as sp

from gozero.arrays import Array, incidence
from gozero.evaluation.bootstrap import ratio
from gozero.evaluation.cells import Cells
from gozero.evaluation.truth import Truth

# A float32 from 0 to 1 fits these bits, and read as an integer it keeps its order.
_SCORE_BITS = 30
_SCORE_MASK = 2**_SCORE_BITS - 1


def positive_levels(truth: Truth, proteins: slice, cells: Cells) -> tuple[Array, Array]:
    """Distinct keys, and the number of positives at each."""
    return _runs(_keys(truth, proteins, cells.take(cells.true)))


def merge_levels(parts: list[tuple[Array, Array]]) -> tuple[Array, Array]:
    keys, counts = map(np.concatenate, zip(*parts, strict=True))
    levels, place = np.unique(keys, return_inverse=True)
    return levels, np.bincount(place, counts, len(levels))


def place_counts(truth: Truth, proteins: slice, cells: Cells, levels: Array) -> tuple[Array, Array]:
    """Places, and the cells in each. Place 2i is at level i, and 2i + 1 is just above it."""
    keys = _keys(truth, proteins, cells)
    # Whichever of the two arrays is the shorter is looked up in the other.
    if len(keys) > 3 * len(levels):
        group_ends = (levels | _SCORE_MASK) + 1
        ends = np.minimum(group_ends, np.append(levels[1:], group_ends[-1]))
        bounds = np.searchsorted(keys, np.stack([levels, levels + 1, ends], axis=1))
        return np.arange(2 * len(levels)), np.diff(bounds).ravel()
    level = np.searchsorted(levels, keys, side="right") - 1
    below = levels[level]
    places = 2 * level + (below != keys)
    return _runs(places[(level >= 0) & (below ^ keys <= _SCORE_MASK)])


def class_metrics(truth: Truth, levels: Array, positives: Array, placed: Array) -> dict[str, Array]:
    """Arrays over `Truth.class_terms`: NaN for a class that lacks positives or negatives."""
    groups, sizes = _runs(levels >> _SCORE_BITS)
    group = np.repeat(np.arange(len(groups)), sizes)
    column, species = np.divmod(groups, _slots(truth))
    ends = np.cumsum(sizes)[group]

    def from_here_up(counts: Array) -> Array:
        running = np.concatenate([[0], np.cumsum(counts)])
        return np.asarray(running[ends] - running[:-1])

    total = np.bincount(group, positives)
    others = _population(truth, truth.class_terms[column], species) - total
    tied = placed[::2] - positives
    above = from_here_up(tied + placed[1::2]) - tied
    # Negatives without a score were never listed. They tie with the positives that have none.
    tied = np.where(levels & _SCORE_MASK == 0, others[group] - above, tied)
    hits = from_here_up(positives)
    gains = {"auc": 1 - ratio(above + tied / 2, others[group]), "ap": hits / (hits + above + tied)}

    width = len(truth.class_terms)
    metrics = {"positives": np.bincount(column, total * (species == 0), width)}
    for name, gain in gains.items():
        summed = np.bincount(group, positives * gain)
        for prefix, chosen in (("", species == 0), ("within_species_", species > 0)):
            top, bottom = (
                np.bincount(column, values * (chosen & (others > 0)), width)
                for values in (summed, total)
            )
            metrics[prefix + name] = ratio(top, bottom, np.nan)
    return metrics


def _slots(truth: Truth) -> int:
    """The groups of a class: all proteins, then each species."""
    return int(truth.species.max()) + 1


def _keys(truth: Truth, proteins: slice, cells: Cells) -> Array:
    keys = cells.column * np.int64(_slots(truth) << _SCORE_BITS)
    keys += cells.score.view(np.int32)
    if (species := truth.species[proteins]).any():
        within = (species << _SCORE_BITS)[cells.protein]
        within += keys
        keys = np.concatenate([keys, within if species.all() else within[within != keys]])
    keys.sort()
    return keys


def _runs(ordered: Array) -> tuple[Array, Array]:
    """The distinct values of a sorted array, and how often each occurs."""
    first = np.ones(len(ordered), bool)
    first[1:] = ordered[1:] != ordered[:-1]
    starts = np.flatnonzero(first)
    return ordered[starts], np.diff(starts, append=len(ordered))


def _population(truth: Truth, terms: Array, species: Array) -> Array:
    """How many proteins each group ranks: those of its aspect that did not know its term."""
    rows = np.tile(np.arange(len(truth)), 2)
    slots = np.concatenate([np.zeros_like(truth.species), truth.species])
    member = incidence(rows, slots, (len(truth), _slots(truth))).astype(np.int64)
    aspect_of = truth.ontology.aspect_of
    protein, term = truth.known.nonzero()
    known = incidence(
        np.where(truth.counted[protein, aspect_of[term]], term, -1), protein, truth.known.T.shape
    )
    counted = member.T @ truth.counted
    return np.asarray(
        counted[species, aspect_of[terms]] - sp.csr_array(known @ member)[terms, species]
    )
