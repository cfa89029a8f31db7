"""Picks the rows that a store keeps from a tile of logits, on the tile's own device.

A tile is [slot, protein], where each slot holds a term. A cell is a flat index into the tile.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from gozero.arrays import Array
from gozero.model.classes import NEVER
from gozero.model.indexing import largest, owners, pick, where
from gozero.ontology import Ontology

_BLOCK = 16


class Rows(NamedTuple):
    protein: Tensor
    term: Tensor
    logit: Tensor
    most_specific: Tensor


class _Links:
    """From each slot to some others."""

    def __init__(self, links: sp.csr_array, slots: Array, device: torch.device) -> None:
        counts = np.diff(links.indptr)
        steps = slots[links.indices] - np.repeat(np.arange(len(counts)), counts)
        self._ends, self._counts, self._steps = (
            torch.as_tensor(values, dtype=torch.int64, device=device)
            for values in (links.indptr[1:], counts, steps)
        )

    def follow(self, cells: Tensor, proteins: int) -> tuple[Tensor, Tensor]:
        """For each link of these cells, the position of its source and the cell that it reaches."""
        slots = cells // proteins
        counts = pick(self._counts, slots)
        source = owners(counts)
        link = pick(pick(self._ends, slots) - counts.cumsum(0), source)
        link += torch.arange(len(link), device=link.device)
        return source, pick(cells, source).add_(pick(self._steps, link), alpha=proteins)


class Selector:
    """Slots are grouped in blocks, so that one pass for each block's maximum rules out most.

    A block holds terms of like frequency, trained or never-annotated but not both.
    """

    def __init__(self, ontology: Ontology, train_count: Array, device: torch.device) -> None:
        order = np.argsort(-train_count, kind="stable")
        groups = np.split(order, [np.count_nonzero(train_count)])
        padded = [np.pad(g, (0, -len(g) % _BLOCK), constant_values=-1) for g in groups]
        # The term of each slot, or -1.
        self.terms = np.concatenate(padded)
        self._first_zero_shot = len(padded[0]) // _BLOCK
        slots = np.argsort(self.terms)[-len(order) :]
        self._parents = _Links(ontology.parents[self.terms], slots, device)
        self._ancestors = _Links(ontology.ancestors[self.terms], slots, device)
        self._terms = torch.as_tensor(self.terms, dtype=torch.int32, device=device)
        self._in_block = torch.arange(_BLOCK, device=device)

    def select(self, logits: Tensor, cut_off: float, zero_shot: int) -> Rows:
        """Those at or above `cut_off`, each protein's best zero-shot ones, and all their ancestors.

        An ancestor is raised to its best kept descendant. `logits` is overwritten.
        """
        proteins, cut_off = logits.shape[1], max(cut_off, NEVER / 2)
        peaks = logits.view(-1, _BLOCK, proteins).amax(dim=1)
        high = self._cells(where(peaks >= cut_off), proteins)
        high = pick(high, where(pick(logits, high) >= cut_off))
        best = self._best_zero_shot(logits, peaks, zero_shot)
        # Only cells that outscore a parent have anything to pass up, and they are few.
        parents, rising = self._outscoring(logits, high)
        reached, own = self._pass_up(logits, torch.cat([rising, best]))
        low = pick(reached, where(own < cut_off)).unique()
        more_parents, rising = self._outscoring(logits, low)
        self._pass_up(logits, rising)
        cells = torch.cat([high, low])
        scores, parents = pick(logits, cells), torch.cat([parents, more_parents])
        logits.view(-1).scatter_(0, parents, logits.new_full((), NEVER).expand(len(parents)))
        slots, most_specific = cells // proteins, pick(logits, cells) == scores
        return Rows(cells - slots * proteins, pick(self._terms, slots), scores, most_specific)

    def _cells(self, peaks: Tensor, proteins: int) -> Tensor:
        """The cells under each of these flat indices into [block, protein], as a last dimension."""
        first = peaks.add(peaks // proteins, alpha=(_BLOCK - 1) * proteins)
        return first[..., None] + self._in_block * proteins

    def _best_zero_shot(self, logits: Tensor, peaks: Tensor, count: int) -> Tensor:
        """The best `count` terms are all in the `count` blocks with the highest peaks."""
        proteins, first = logits.shape[1], self._first_zero_shot
        if not count or first == len(peaks):
            return self._in_block[:0]
        blocks = first + largest(peaks[first:].T.contiguous(), count)
        chosen = blocks * proteins + torch.arange(proteins, device=logits.device)[:, None]
        cells = self._cells(chosen, proteins).flatten(1)
        best = cells.gather(1, largest(pick(logits, cells), count))
        return pick(best, where(pick(logits, best) > NEVER / 2))

    def _outscoring(self, logits: Tensor, cells: Tensor) -> tuple[Tensor, Tensor]:
        """The parents of these cells, and the cells that are above one of theirs."""
        source, parents = self._parents.follow(cells, logits.shape[1])
        above = pick(pick(logits, cells), source) > pick(logits, parents)
        return parents, pick(cells, pick(source, where(above)))

    def _pass_up(self, logits: Tensor, cells: Tensor) -> tuple[Tensor, Tensor]:
        """Raise the ancestors of these cells. Returns them, and what they scored before."""
        source, ancestors = self._ancestors.follow(cells, logits.shape[1])
        own = pick(logits, ancestors)
        logits.view(-1).scatter_reduce_(0, ancestors, pick(pick(logits, cells), source), "amax")
        return ancestors, own
