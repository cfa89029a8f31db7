"""Protein-centric metrics, from sums over proteins at each threshold."""

import numpy as np

from gozero.arrays import Array
from gozero.config.evaluate import Convention
from gozero.evaluation.bootstrap import multiplicities, ratio
from gozero.evaluation.cells import Cells
from gozero.evaluation.truth import Truth

_SUMS = (
    *("proteins", "covered", "precision", "recall"),
    *("weighted_covered", "weighted_precision", "weighted_recall"),
    *("remaining_uncertainty", "misinformation", "information_content"),
)


def curve_sums(truth: Truth, proteins: slice, cells: Cells) -> Array:
    """[aspect, resample, one of `_SUMS`, threshold], which adds up over shards."""
    thresholds, counted = truth.thresholds, truth.counted[proteins]
    reaches = cells.true | (cells.score >= thresholds[0])
    cells = cells.take(reaches & (cells.column < len(truth.ontology)))
    level = np.searchsorted(thresholds, cells.score, side="right") * (cells.score > 0)
    shape = (counted.shape[1], 2, len(counted), len(thresholds) + 1)
    aspects = truth.ontology.aspect_of[cells.column]
    place = np.ravel_multi_index((aspects, cells.true, cells.protein, level), shape)
    plain, weighted = (
        _at_least(np.bincount(place, weights, np.prod(shape)).reshape(shape))
        for weights in (truth.measured[cells.column], truth.weights[cells.column])
    )
    draws = multiplicities(np.arange(proteins.start, proteins.stop), truth.config)
    sums = []
    for aspect, rows in enumerate(counted.T):
        values = _by_protein(plain[aspect][:, rows], weighted[aspect][:, rows])
        # A plain sum for the measured value: a product's last bits depend on the thread count.
        resampled = np.tensordot(draws[1:, rows], values, axes=1)
        sums.append(np.concatenate([values.sum(axis=0, keepdims=True), resampled]))
    return np.stack(sums)


def _at_least(levels: Array) -> Array:
    return np.cumsum(levels[..., ::-1], axis=-1)[..., ::-1]


def _by_protein(plain: Array, weighted: Array) -> Array:
    """[protein, one of `_SUMS`, threshold] from [wrong or right, protein, level]."""
    columns = [np.ones(plain[0, :, 1:].shape)]
    for totals in (plain, weighted):
        (wrong, right), actual = totals[:, :, 1:], totals[1, :, :1]
        columns += [wrong + right > 0, ratio(right, wrong + right), ratio(right, actual)]
    return np.stack([*columns, actual - right, wrong, wrong + right], axis=1)


def to_curves(sums: Array) -> dict[str, Array]:
    """Averages [resample, threshold] from one aspect's sums."""
    total = dict(zip(_SUMS, np.moveaxis(sums, 1, 0), strict=True))
    curves = {"coverage": ratio(total["covered"], total["proteins"])}
    for kind in ("", "weighted_"):
        precision = ratio(total[f"{kind}precision"], total[f"{kind}covered"])
        recall = ratio(total[f"{kind}recall"], total["proteins"])
        f = ratio(2 * precision * recall, precision + recall)
        curves |= {f"{kind}precision": precision, f"{kind}recall": recall, f"{kind}f": f}
    for name in _SUMS[-3:]:
        curves[name] = ratio(total[name], total["proteins"])
    return curves | {"s": np.hypot(curves["remaining_uncertainty"], curves["misinformation"])}


def summarise(curves: dict[str, Array], convention: Convention) -> dict[str, Array]:
    """Each metric's value in each resample."""
    # Rounding keeps the last bits of a sum from choosing between equal thresholds.
    best = np.round(curves["f"], 12).argmax(axis=1, keepdims=True)
    at_best = {name: np.take_along_axis(curve, best, 1)[:, 0] for name, curve in curves.items()}
    covered = curves["coverage"] > 0
    # cafaeval skips the thresholds at which nothing is predicted.
    usable = covered | ~covered[:, :1] | (convention == "paper")
    return {
        "fmax": at_best["f"],
        "wfmax": curves["weighted_f"].max(axis=1),
        "smin": np.where(usable, curves["s"], np.inf).min(axis=1),
        "aupr": _area(curves["precision"], curves["recall"], covered, convention),
        "coverage": curves["coverage"][:, 0],
        **{n: at_best[n] for n in ("threshold", "precision", "recall", "information_content")},
    }


def _area(precision: Array, recall: Array, covered: Array, convention: Convention) -> Array:
    """The paper takes the points as they are, so a tool that gives one score has no area.

    CAFA defines no area. There, the last precision holds on down to a recall of 0.
    """
    if convention == "cafa":
        last = np.maximum(covered.sum(axis=1, keepdims=True) - 1, 0)
        places = np.minimum(np.arange(precision.shape[1] + 1), last)
        precision = np.take_along_axis(precision, places, 1)
        recall = np.pad(recall, ((0, 0), (0, 1)))
    return np.asarray(np.trapezoid(precision[:, ::-1], recall[:, ::-1]))
