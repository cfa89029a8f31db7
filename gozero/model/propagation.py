"""Adds the ancestors of chosen cells, level by level from the leaves, on the cells' own device.

A cell is one integer, so that one sort brings together all that reaches a term, with the best last.
From its highest bits: the slot, the protein, the score as a float32, and whether it has a child.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from gozero.arrays import Array
from gozero.model.indexing import ascending, pick, runs, where
from gozero.model.logits import Cells, Logits
from gozero.ontology import Ontology

# The float32 of a score from 0 to 1 has 30 bits, so each half of a cell is a positive int32.
_PROTEIN = 32


class Rows(NamedTuple):
    """Those of a term are together, by rising protein."""

    protein: Tensor
    term: Tensor
    score: Tensor
    most_specific: Tensor


class _Links:
    """From the slots of one level to others."""

    def __init__(self, links: Array, levels: Array, shift: int, device: torch.device) -> None:
        """`links` is [source or target, link], and `levels` has the level of each target."""
        order = np.lexsort((links[1], levels))
        source, target = links[:, order].astype(np.int64) << shift
        edges, position = np.unique(source, return_inverse=True)
        self._levels, firsts = np.unique(levels[order], return_index=True)
        on_device = partial(torch.as_tensor, device=device)
        self._edges = on_device(np.stack([edges, edges + (1 << shift)]))
        self._position, self._steps = on_device(position), on_device(target - source)
        self._lasts = on_device(np.append(firsts[1:], len(order)) - 1)

    def follow(self, cells: Tensor) -> Iterator[tuple[int, Tensor]]:
        """Each level, and the cells that these sorted ones reach in it."""
        starts, stops = torch.searchsorted(cells, self._edges)
        lengths = pick(stops - starts, self._position)
        ends = pick(lengths.cumsum(0), self._lasts).tolist()
        used = where(lengths > 0)
        lengths, starts = pick(lengths, used), pick(starts, pick(self._position, used))
        reached = pick(cells | 1, runs(starts, lengths, 1))
        reached += runs(pick(self._steps, used), lengths, 0)
        for level, (start, stop) in zip(self._levels.tolist(), pairwise([0, *ends]), strict=True):
            yield level, reached[start:stop]


class Propagator:
    def __init__(self, ontology: Ontology, terms: Array, device: torch.device) -> None:
        """`terms` has the term of each slot, or -1."""
        self._slot = 63 - len(terms).bit_length()
        self.most_proteins = 1 << (self._slot - _PROTEIN)
        slots, heights = np.argsort(terms)[-len(ontology) :], _heights(ontology)

        def by_level(matrix: sp.csr_array, kept: np.ufunc) -> dict[int, _Links]:
            links = np.stack(matrix.nonzero())
            links = links[:, kept(*heights[links]) & np.not_equal(*links)]
            below, above = heights[links]
            return {
                level: _Links(slots[links[:, mine]], above[mine], self._slot, device)
                for level in np.unique(below).tolist()
                for mine in [below == level]
            }

        self._parents = by_level(ontology.parents, np.less)
        self._cycles = by_level(ontology.ancestors, np.equal)
        self._count = int(heights.max()) + 1
        narrow = torch.uint8 if self._count < 256 else torch.int32  # Sorts faster.
        self._levels = torch.as_tensor(heights[terms], dtype=narrow, device=device)
        self._terms = torch.as_tensor(terms, dtype=torch.int32, device=device)

    def rows(self, chosen: Iterable[Cells], logits: Logits, cut_off: float) -> Iterator[Rows]:
        """`chosen` has all cells at or above `cut_off`. An ancestor rises to its best child."""
        waiting = list(map(list, zip(*map(self._by_level, chosen), strict=True)))
        settle = partial(self._settle, logits, int(_bits(torch.tensor(cut_off))))
        for level, parts in enumerate(waiting):
            cells = settle(parts)
            parts.clear()
            # The first round reaches all terms of a cycle, and the second spreads their own scores.
            for _ in range(2 if level in self._cycles else 0):
                cells = settle([cells, *(more for _, more in self._cycles[level].follow(cells))])
            if len(cells) and level in self._parents:
                for above, reached in self._parents[level].follow(cells):
                    waiting[above].append(reached)
            if len(cells) or not level:
                (slots, proteins), low = self._place(cells), cells.int()
                scores, has_child = (low >> 1).view(torch.float32), (low & 1).bool()
                yield Rows(proteins, pick(self._terms, slots), scores, ~has_child)

    def _by_level(self, chosen: Cells) -> tuple[Tensor, ...]:
        cells = chosen.slot << self._slot
        cells.add_(chosen.protein, alpha=1 << _PROTEIN).add_(_bits(chosen.logit))
        levels = pick(self._levels, chosen.slot)
        sizes = levels.bincount(minlength=self._count).tolist()
        return pick(cells, levels.argsort(stable=True)).split_with_sizes(sizes)

    def _settle(self, logits: Logits, cut_off: int, parts: list[Tensor]) -> Tensor:
        """Each cell once, in order, with the best of its own score and of those that reach it."""
        cells = ascending(torch.cat(parts))
        if not len(cells):
            return cells
        # Where the next one is of another slot or protein.
        last = torch.ones_like(cells, dtype=torch.bool)
        last[:-1] = (cells[1:] ^ cells[:-1]).bitwise_right_shift_(_PROTEIN)
        cells[1:] |= ~last[:-1]
        cells = pick(cells, where(last))
        # Any other was chosen with its own score, or has been reached by one over the cut-off.
        low = cells.int()
        unsure = where((low < cut_off) & (low & 1).bool())
        if len(unsure):
            found = pick(cells, unsure)
            own = (found >> _PROTEIN << _PROTEIN) | _bits(logits.at(*self._place(found))) | 1
            cells.scatter_(0, unsure, found.maximum(own))
        return cells

    def _place(self, cells: Tensor) -> tuple[Tensor, Tensor]:
        return cells >> self._slot, (cells >> _PROTEIN).bitwise_and_(self.most_proteins - 1)


def _bits(logits: Tensor) -> Tensor:
    return logits.sigmoid().view(torch.int32) << 1


def _heights(ontology: Ontology) -> Array:
    """The longest way down from each term. Terms that are under each other have the same."""
    child, parent = ontology.parents.nonzero()
    size = np.diff(ontology.ancestors.indptr)
    step, heights = size[parent] < size[child], np.zeros(len(ontology), int)
    while (heights[parent] < (least := heights[child] + step)).any():
        np.maximum.at(heights, parent, least)
    return heights
