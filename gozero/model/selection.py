"""Picks the rows that a store keeps from a tile of logits, on the tile's own device."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gozero.arrays import Array
from gozero.model.classes import NEVER
from gozero.ontology import Ontology

_BLOCK = 32
_KEPT, _HAS_CHILD = 1, 2


class Rows(NamedTuple):
    protein: Tensor
    term: Tensor
    logit: Tensor
    most_specific: Tensor


class Selector:
    """Terms are laid out in blocks, so that one pass for each block's maximum rules out most.

    A block holds terms of like frequency, trained or never-annotated but not both. Its columns are
    `blocks` apart, which lets that pass run on whole vectors.
    """

    def __init__(self, ontology: Ontology, train_count: Array, device: torch.device) -> None:
        order = np.argsort(-train_count, kind="stable")
        groups = np.split(order, [np.count_nonzero(train_count)])
        padded = [np.pad(g, (0, -len(g) % _BLOCK), constant_values=-1) for g in groups]
        # The term of each column, or -1.
        self.terms = np.concatenate(padded).reshape(-1, _BLOCK).T.ravel()
        self.first_zero_shot = len(padded[0]) // _BLOCK
        self.columns = np.argsort(self.terms)[-len(order) :]
        parents = ontology.parents[self.terms]

        def tensor(values: Array) -> Tensor:
            return torch.as_tensor(values, dtype=torch.int64, device=device)

        self._terms = tensor(self.terms)
        self._starts = tensor(parents.indptr[:-1])
        self._counts = tensor(np.diff(parents.indptr))
        self._parents = tensor(self.columns[parents.indices])
        self._offsets = tensor(np.arange(_BLOCK) * (len(self.terms) // _BLOCK))

    def select(self, logits: Tensor, cut_off: float, zero_shot: int) -> Rows:
        """Those at or above `cut_off`, each protein's best zero-shot ones, and all their ancestors.

        An ancestor is raised to its best kept descendant, in `logits` too.
        """
        peaks = logits.view(len(logits), _BLOCK, -1).amax(dim=1)
        floor = NEVER / 2
        seeds = [self._above(logits, peaks, max(cut_off, floor))]
        if zero_shot and self.first_zero_shot < peaks.shape[1]:
            best = self._best_zero_shot(logits, peaks, zero_shot)
            values = logits.take(best)
            seeds.append(best[(values > floor) & (values < cut_off)])
        cells, most_specific = self._close(logits, torch.cat(seeds))
        protein = cells // logits.shape[1]
        term = self._terms.take(cells - protein * logits.shape[1])
        return Rows(protein, term, logits.take(cells), most_specific)

    def _above(self, logits: Tensor, peaks: Tensor, cut_off: float) -> Tensor:
        protein, block = (peaks >= cut_off).nonzero(as_tuple=True)
        cells = (protein * logits.shape[1] + block)[:, None] + self._offsets
        return cells.masked_select(logits.take(cells) >= cut_off)

    def _best_zero_shot(self, logits: Tensor, peaks: Tensor, count: int) -> Tensor:
        """The best `count` terms are all in the `count` blocks with the highest peaks."""
        peaks = peaks[:, self.first_zero_shot :]
        blocks = peaks.topk(min(count, peaks.shape[1]), sorted=False).indices
        starts = torch.arange(0, logits.numel(), logits.shape[1], device=logits.device)
        cells = ((starts + self.first_zero_shot)[:, None] + blocks)[..., None] + self._offsets
        cells = cells.flatten(1)
        best = logits.take(cells).topk(min(count, cells.shape[1]), sorted=False).indices
        return cells.gather(1, best).flatten()

    def _close(self, logits: Tensor, seeds: Tensor) -> tuple[Tensor, Tensor]:
        """Pass scores up the hierarchy. Only cells that are new or were raised go another round."""
        flat = logits.view(-1)
        state = torch.zeros_like(flat, dtype=torch.uint8).index_fill_(0, seeds, _KEPT)
        kept, frontier = [seeds], seeds
        while len(frontier):
            column = frontier % logits.shape[1]
            counts = self._counts.take(column)
            child = torch.repeat_interleave(counts)
            first_edge = self._starts.take(column) - counts.cumsum(0) + counts
            edge = first_edge.take(child) + torch.arange(len(child), device=flat.device)
            parent = (frontier - column).take(child) + self._parents.take(edge)
            offered = flat.take(frontier).take(child)
            changes = ((state.take(parent) == 0) | (offered > flat.take(parent))).nonzero()[:, 0]
            changed = parent.take(changes)
            flat.scatter_reduce_(0, changed, offered.take(changes), "amax")
            frontier = changed.unique()
            kept.append(frontier.masked_select(state.take(frontier) == 0))
            state.index_fill_(0, parent, _HAS_CHILD)
        cells = torch.cat(kept)
        return cells, state.take(cells) == _KEPT
