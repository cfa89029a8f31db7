"""Finds what `selection` does, on a CPU, but skips the groups of classes that a bound rules out.

Whatever is scored is exact. The one possible error is a cell whose bound was too low, so the margin
of the bounds is set on a sample of the proteins at hand, for which nothing is skipped.
"""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from gozero.model.classes import NEVER
from gozero.model.groups import Groups
from gozero.model.indexing import at_least, where
from gozero.model.logits import Cells, Logits
from gozero.model.selection import Wanted, select

SAMPLE = 1024
# Fewer would not repay the making of a screen.
_FEWEST_PROTEINS = 16384
_FEWEST_CLASSES = 4096
# Past these, it would rule out little. The cut-off is a score of 0.02.
_LOWEST_CUT_OFF = -3.9
_MOST_ZERO_SHOT = 50
# Bounds fail most just over the floor, so it stays at a score of 0.05 when the cut-off is higher.
_HIGHEST_FLOOR = -2.944
# The largest classes, which most proteins need anyway.
_COMMON = 1024
# What each of the two searches may miss of the sample, as a share of the cells that are kept.
_MISSED = 1e-4
_LEAST_MARGIN = 3.0
# A search that finds fewer cells in the sample cannot be judged by them, and gets a wide margin.
_FEWEST_CELLS = 5000
_WIDE_MARGIN = 5.5
# The share of proteins whose search for zero-shot terms may start too high, and be done again.
_SEARCHED_AGAIN = 0.03


def pays(proteins: int, wanted: Wanted) -> bool:
    large = proteins >= _FEWEST_PROTEINS and wanted.trained >= _FEWEST_CLASSES
    return large and wanted.cut_off >= _LOWEST_CUT_OFF and wanted.zero_shot <= _MOST_ZERO_SHOT


class Classes(NamedTuple):
    common: int
    rare: Groups | None
    zero_shot: Groups | None

    @classmethod
    def of(cls, head: Tensor, trained: int) -> Self:
        common = min(_COMMON, trained // 8)
        slots = where(head[:, -1] > NEVER / 2)
        kinds = slots[(slots >= common) & (slots < trained)], slots[slots >= trained]
        return cls(common, *(Groups(head, kind) if len(kind) else None for kind in kinds))


class Screen:
    def __init__(self, classes: Classes, wanted: Wanted, sample: Logits) -> None:
        self._classes, self._wanted, self._offset = classes, wanted, 0.0
        self._floor = min(wanted.cut_off, _HIGHEST_FLOOR)
        parts = select(sample, wanted._replace(cut_off=self._floor))
        cells = Cells(*map(torch.cat, zip(*parts, strict=True)))
        if classes.zero_shot and wanted.zero_shot:
            unseen = cells.take(where(cells.slot >= wanted.trained))
            lowest = torch.full((len(sample),), self._floor)
            lowest.scatter_reduce_(0, unseen.protein, unseen.logit, "amin")
            errors = lowest - classes.zero_shot.guess(sample, wanted.zero_shot)
            self._offset = float(errors.quantile(_SEARCHED_AGAIN))
        kept = len(at_least(cells.logit, wanted.cut_off)) + wanted.zero_shot * len(sample)
        self._searches = []
        for groups in filter(None, (classes.rare, classes.zero_shot)):
            margins = groups.margins(sample, self._floors(groups, sample), cells)
            needed = margins.sort(descending=True).values[int(_MISSED * kept) :]
            least = _LEAST_MARGIN if len(margins) >= _FEWEST_CELLS else _WIDE_MARGIN
            self._searches.append((groups, max([least, *(needed[:1] * 1.001).tolist()])))

    def select(self, logits: Logits) -> Iterator[Cells]:
        common = self._classes.common
        everyone = logits.part(slice(common), np.arange(len(logits)))
        yield from select(everyone, self._wanted._replace(trained=common))
        for groups, margin in self._searches:
            found = groups.search(logits, self._floors(groups, logits), margin)
            if groups is self._classes.zero_shot:
                yield from self._best(logits, found)
            else:
                yield found.take(at_least(found.logit, self._wanted.cut_off))

    def _floors(self, groups: Groups, logits: Logits) -> Tensor:
        if groups is self._classes.zero_shot and (count := self._wanted.zero_shot):
            return (groups.guess(logits, count) + self._offset).clamp_(max=self._floor)
        return torch.full((len(logits),), self._floor)

    def _best(self, logits: Logits, found: Cells) -> Iterator[Cells]:
        """Of the zero-shot cells that were found. A protein with too few is searched in full."""
        trained, cut_off, count = self._wanted
        proteins, values = found.protein.numpy(), found.logit.numpy()
        order = np.argsort(proteins * 1024.0 - values.clip(-500, 500))
        counts = np.bincount(proteins, minlength=len(logits))
        rank = np.arange(len(order)) - (counts.cumsum() - counts).repeat(counts)
        kept = ((rank < count) | (values[order] >= cut_off)) & (counts >= count).repeat(counts)
        yield found.take(torch.from_numpy(order[kept]))
        if len(again := np.flatnonzero(counts < count)):
            rest = logits.part(slice(trained, None), again)
            for slot, protein, logit in select(rest, self._wanted._replace(trained=0)):
                yield Cells(slot + trained, torch.from_numpy(again)[protein], logit)
