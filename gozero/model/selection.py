"""Picks the rows that a store keeps from a tile of logits, on the tile's own device."""

from functools import partial
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from gozero.arrays import Array
from gozero.model.classes import NEVER
from gozero.model.indexing import at_least, distinct, largest, owners, pick, where
from gozero.model.tiles import Tile
from gozero.ontology import Ontology

# The best zero-shot terms are sought through blocks of this many, and blocks of those.
_BLOCK = 6
_LEVELS = 2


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
    """The slots hold the trained terms from the largest down, and then the never-annotated ones."""

    def __init__(self, ontology: Ontology, train_count: Array, device: torch.device) -> None:
        order = np.argsort(-train_count, kind="stable")
        self.trained = int(np.count_nonzero(train_count))
        # The term of each slot. Never-annotated ones are padded to whole blocks, with -1.
        self.terms = np.pad(
            order, (0, (self.trained - len(order)) % _BLOCK**_LEVELS), constant_values=-1
        )
        slots = np.argsort(self.terms)[-len(order) :]
        self._parents = _Links(ontology.parents[self.terms], slots, device)
        self._ancestors = _Links(ontology.ancestors[self.terms], slots, device)
        self._terms = torch.as_tensor(self.terms, dtype=torch.int32, device=device)

    def select(self, tile: Tile, cut_off: float, zero_shot: int) -> Rows:
        """Those at or above `cut_off`, each protein's best zero-shot ones, and all their ancestors.

        An ancestor is raised to its best kept descendant. The tile is overwritten.
        """
        logits, cut_off = tile.logits, max(cut_off, NEVER / 2)
        likely, best = self._zero_shot(logits, cut_off, zero_shot)
        high = torch.cat([tile.candidates(self.trained, cut_off), likely])
        high = pick(high, at_least(pick(logits, high), cut_off))
        # Only cells that outscore a parent have anything to pass up, and they are few.
        parents, rising = self._outscoring(logits, high)
        reached, offers = self._offers(logits, torch.cat([rising, best]))
        low = distinct(pick(reached, where(pick(logits, reached) < cut_off)))
        tile.complete(low)
        logits.view(-1).scatter_reduce_(0, reached, offers, "amax")
        more_parents, rising = self._outscoring(logits, low)
        logits.view(-1).scatter_reduce_(0, *self._offers(logits, rising), "amax")
        cells = torch.cat([high, low])
        scores, parents = pick(logits, cells), torch.cat([parents, more_parents])
        logits.view(-1).scatter_(0, parents, logits.new_full((), NEVER).expand(len(parents)))
        slots, most_specific = cells // logits.shape[1], pick(logits, cells) == scores
        protein = cells - slots * logits.shape[1]
        return Rows(protein, pick(self._terms, slots), scores, most_specific)

    def _zero_shot(self, logits: Tensor, cut_off: float, count: int) -> tuple[Tensor, Tensor]:
        """The cells that may reach the cut-off, and each protein's best `count`."""
        values, first = logits[self.trained :], self.trained * logits.shape[1]
        if not count or not len(values):
            return first + at_least(values, cut_off), logits.new_zeros(0, dtype=torch.int64)
        best = _best(values, count, _LEVELS)
        scores = pick(values, best)
        more = (scores.amin(dim=1) >= cut_off).any()
        likely = at_least(values, cut_off) if more else best.view(-1)
        return first + likely, first + pick(best, at_least(scores, NEVER / 2))

    def _outscoring(self, logits: Tensor, cells: Tensor) -> tuple[Tensor, Tensor]:
        """The parents of these cells, and the cells that are above one of theirs."""
        source, parents = self._parents.follow(cells, logits.shape[1])
        above = pick(pick(logits, cells), source) > pick(logits, parents)
        return parents, pick(cells, pick(source, where(above)).unique_consecutive())

    def _offers(self, logits: Tensor, cells: Tensor) -> tuple[Tensor, Tensor]:
        """These cells and their ancestors, each with the logit that reaches it."""
        source, ancestors = self._ancestors.follow(cells, logits.shape[1])
        return ancestors, pick(pick(logits, cells), source)


def _best(values: Tensor, count: int, levels: int) -> Tensor:
    """[protein, count]: the cells with each protein's largest values.

    They are all in the `count` blocks with the highest peaks, which are found in the same way.
    """
    proteins, arange = values.shape[1], partial(torch.arange, device=values.device)
    if not levels:
        return largest(values.T.contiguous(), count) * proteins + arange(proteins)[:, None]
    peaks = _best(values.view(-1, _BLOCK, proteins).amax(dim=1), count, levels - 1)
    firsts = peaks.add(peaks // proteins, alpha=(_BLOCK - 1) * proteins)
    cells = (firsts[..., None] + arange(_BLOCK) * proteins).flatten(1)
    return cells.gather(1, largest(pick(values, cells), count))
