"""The calibrated logits of some proteins, computed only where they are asked for.

Each slot holds a term, and a cell is a slot and a protein.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from gozero.arrays import Array, run_edges
from gozero.model.classes import NEVER
from gozero.model.indexing import dots, pick, to_host


class Cells(NamedTuple):
    slot: Tensor
    protein: Tensor
    logit: Tensor

    def take(self, indices: Tensor) -> "Cells":
        return Cells(*(pick(column, indices) for column in self))


class Transferred(NamedTuple):
    """Scores that need no network. Their share of a cell is its slot's times its protein's."""

    scores: sp.csr_array  # [protein, slot]
    slot_share: Tensor
    protein_share: Tensor


@dataclass(frozen=True)
class Logits:
    head: Tensor  # [slot, width + 1]
    vectors: Tensor  # [protein, width + 1], which end in a 1 for the bias.
    species: Array  # Each protein's row of `banned`.
    banned: Array  # [species, slot]
    transferred: Transferred | None
    tile: int  # The most proteins of one matrix product.

    def __len__(self) -> int:
        return len(self.vectors)

    def part(self, slots: slice, proteins: Array) -> "Logits":
        assert self.transferred is None
        vectors, species = self.vectors[proteins], self.species[proteins]
        head, banned = self.head[slots], self.banned[:, slots]
        return replace(self, head=head, vectors=vectors, species=species, banned=banned)

    def tiles(self) -> Iterator[tuple[int, Tensor]]:
        """The first protein of each tile, and its logits [slot, protein] in a reused buffer."""
        buffer = self.head.new_empty(len(self.head) * min(self.tile, len(self)))
        for start in range(0, len(self), self.tile):
            rows = slice(start, start + self.tile)
            species = self.species[rows]
            logits = buffer[: len(self.head) * len(species)].view(len(self.head), len(species))
            torch.mm(self.head, self.vectors[rows].T, out=logits)
            if (other := self.transferred) is not None:
                shares = torch.outer(other.slot_share, other.protein_share[rows])
                _blend(logits, other.scores[rows].T.toarray(order="C"), shares)
            for a, b in pairwise(run_edges(species)):
                slots = torch.as_tensor(np.flatnonzero(self.banned[species[a]]))
                logits[:, a:b].index_fill_(0, slots.to(logits.device), NEVER)
            yield start, logits

    def at(self, slots: Tensor, proteins: Tensor) -> Tensor:
        """For distinct cells in rising order, of which none is banned."""
        logits = dots(self.head, self.vectors, slots, proteins)
        if (other := self.transferred) is not None:
            shares = pick(other.slot_share, slots) * pick(other.protein_share, proteins)
            cells = to_host(proteins).copy(), to_host(slots).copy()  # scipy must own them.
            _blend(logits, other.scores[cells], shares)
        return logits


def _blend(logits: Tensor, scores: Array, shares: Tensor) -> None:
    logits.sigmoid_().lerp_(logits.new_tensor(scores), shares).clamp_(max=1 - 1e-7).logit_()
