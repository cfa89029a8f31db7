"""Measure one method: two passes over its shards, wherever a runner runs them."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Protocol

import numpy as np

from gozero.arrays import Array
from gozero.errors import GozeroError
from gozero.evaluation import ranking
from gozero.evaluation.calibration import calibration_sums
from gozero.evaluation.cells import Cells, find_cells
from gozero.evaluation.curves import curve_sums
from gozero.evaluation.result import Result
from gozero.evaluation.shards import DenseShard, Shard, ranges
from gozero.evaluation.truth import Truth
from gozero.parallel import in_parallel

# What a pass makes of one shard.
Statistic = Callable[[Truth, slice, Cells], Sequence[Array]]

_CACHED_CELLS = 50_000_000


class Runner(Protocol):
    truth: Truth

    def map(self, statistic: Statistic) -> Iterator[Sequence[Array]]:
        """The statistic of each shard, in order."""


class LocalRunner:
    """Keeps the first shards' cells for the second pass, and finds the others again."""

    def __init__(self, truth: Truth, shards: Sequence[Shard]) -> None:
        self.truth, self._shards = truth, shards
        self._kept: dict[int, Cells] = {}
        self._room = _CACHED_CELLS

    def map(self, statistic: Statistic) -> Iterator[Sequence[Array]]:
        def run(number: int) -> tuple[Cells, Sequence[Array]]:
            shard = self._shards[number]
            cells = self._kept.pop(number, None) or find_cells(self.truth, shard)
            return cells, statistic(self.truth, shard.proteins, cells)

        # A model has threads of its own.
        apply = map if isinstance(self._shards[0], DenseShard) else in_parallel
        for number, (cells, result) in enumerate(apply(run, range(len(self._shards)))):
            self._room -= len(cells.score)
            if self._room > 0:
                self._kept[number] = cells
            yield result


def measure(runner: Runner) -> Result:
    curves = calibration = np.zeros(())
    found: list[tuple[Array, Array]] = []
    for shard_curves, shard_calibration, keys, counts in runner.map(_first_pass):
        curves, calibration = curves + shard_curves, calibration + shard_calibration
        found.append((keys, counts))
        # Merging only when the newcomers outweigh the merged part keeps the total work linear.
        if sum(len(keys) for keys, _ in found) > 2 * len(found[0][0]):
            found = [ranking.merge_levels(found)]
    levels, positives = ranking.merge_levels(found)
    placed = np.zeros(2 * len(levels), np.int64)
    for places, counts in runner.map(partial(ranking.place_counts, levels=levels)):
        placed[places] += counts
    classes = ranking.class_metrics(runner.truth, levels, positives, placed)
    return Result.of(runner.truth, curves, calibration, classes)


def measure_scores(truth: Truth, scores: Array, terms: Sequence[str] | None = None) -> Result:
    """Measure scores [protein, term] from 0 to 1. Name the columns if they are not the truth's."""
    shape = (len(truth), len(truth.ontology if terms is None else terms))
    if scores.shape != shape:
        raise GozeroError(f"the scores must have the shape {shape}, not {scores.shape}")
    if not 0 <= scores.min() <= scores.max() <= 1:
        raise GozeroError(f"scores must be from 0 to 1, not {scores.min()} to {scores.max()}")
    columns = None if terms is None else truth.ontology.resolve(list(terms))
    shards = [DenseShard(r, partial(_given, scores[r]), columns) for r in ranges(len(truth))]
    return measure(LocalRunner(truth, shards))


def _given(scores: Array, _ontology: object) -> Array:
    return scores


def _first_pass(truth: Truth, proteins: slice, cells: Cells) -> Sequence[Array]:
    return (
        curve_sums(truth, proteins, cells),
        calibration_sums(truth, cells),
        *ranking.positive_levels(truth, proteins, cells),
    )
