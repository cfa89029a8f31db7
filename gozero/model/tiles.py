"""The product of a few proteins with every class, as logits [slot, protein] in a reused buffer.

Each slot holds a term, and a cell is a flat index into the logits.
"""

import warnings

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gozero.arrays import Array
from gozero.model.classes import NEVER
from gozero.model.indexing import at_least

# With a class's bias and margin, these make a width that suits vector instructions.
_DIRECTIONS = 30
# A bound's margin, in standard deviations of what the other directions add.
_MARGIN = 4.7
# The most classes that share directions. Their bounds stay in a core's own cache.
_CHUNK = 1400

warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)", UserWarning)


class Tile:
    """`head` is [slot, width + 1], and a protein's vector ends in a 1 for the bias."""

    logits: Tensor

    def __init__(self, head: Tensor, size: int) -> None:
        self.head, self._buffer = head, head.new_empty(len(head) * size)

    def score(self, proteins: Tensor) -> None:
        self.logits = self._buffer[: len(self.head) * len(proteins)].view(-1, len(proteins))
        self._fill(proteins)

    def candidates(self, slots: int, cut_off: float) -> Tensor:
        """Cells of the first `slots`, with all that reach `cut_off` among them."""
        return at_least(self.logits[:slots], cut_off)

    def complete(self, cells: Tensor) -> None:
        """Score these cells, if that was left out."""

    def _fill(self, proteins: Tensor) -> None:
        torch.mm(self.head, proteins.T, out=self.logits)


class Screen:
    """Bounds the logits of some slots, from the main directions of each group of like classes.

    The margin assumes that the proteins' vectors are whitened.
    """

    def __init__(self, head: Tensor, slots: slice, cut_off: float) -> None:
        self.slots, self._cut_off = slots, cut_off
        groups = _alike(head[:, :-1], np.r_[slots])
        self._grouped = np.concatenate(groups)
        self._starts = np.cumsum([0, *map(len, groups[:-1])])
        members = [head[group] for group in groups]
        self._axes = torch.stack([_main_axes(rows[:, :-1], _DIRECTIONS).T for rows in members])
        self._bounds = [rows.T.contiguous() for rows in map(_narrowed, self._axes, members)]
        for bounds in self._bounds:
            bounds[:, -2] *= _MARGIN / max(1, head.shape[1] - 1 - _DIRECTIONS) ** 0.5

    def passing(self, proteins: Tensor) -> Array:
        """The cells whose bound reaches the cut-off."""
        count = len(proteins)
        buffer, found = proteins.new_empty(_CHUNK, count), []
        for classes, narrow in zip(self._bounds, _narrowed(self._axes, proteins), strict=True):
            bounds = torch.mm(classes, narrow, out=buffer[: len(classes)])
            found.append(np.flatnonzero(bounds.numpy() >= self._cut_off))
        starts = self._starts.repeat(list(map(len, found)))
        row, protein = np.divmod(np.concatenate(found), count)
        return self._grouped[starts + row] * count + protein


class ScreenedTile(Tile):
    """On a CPU, skips the cells of rare classes that a screen rules out. They hold `NEVER`.

    Whatever is scored is exact. The one possible error is a cell whose bound was too low.
    """

    def __init__(self, head: Tensor, size: int, screen: Screen) -> None:
        super().__init__(head, size)
        self._screen, self._proteins = screen, head[:0]
        self._scored = np.zeros(0, int)

    def candidates(self, slots: int, cut_off: float) -> Tensor:
        common = super().candidates(self._screen.slots.start, cut_off)
        return torch.cat([common, torch.from_numpy(self._scored)])

    def complete(self, cells: Tensor) -> None:
        count, flat, rare = len(self._proteins), cells.numpy(), self._screen.slots
        self._score(flat[(flat >= rare.start * count) & (flat < rare.stop * count)])

    def _score(self, flat: Array) -> None:
        count = len(self._proteins)
        slot, protein = np.divmod(flat, count)
        order = np.argsort(protein.astype(np.min_scalar_type(count)), kind="stable")
        starts = np.r_[0, np.bincount(protein, minlength=count).cumsum()]
        wanted = torch.sparse_csr_tensor(
            torch.from_numpy(starts),
            torch.from_numpy(slot[order]),
            torch.zeros(len(flat)),
            (count, len(self.head)),
            check_invariants=False,
        )
        exact = torch.sparse.sampled_addmm(wanted, self._proteins, self.head.T)
        self._buffer.numpy()[flat[order]] = exact.values().numpy()
        self._scored = np.concatenate([self._scored, flat])

    def _fill(self, proteins: Tensor) -> None:
        rare = self._screen.slots
        if len(proteins) == len(self._proteins):
            self._buffer.numpy()[self._scored] = NEVER
        else:
            self.logits[rare] = NEVER
        self._proteins, self._scored = proteins, self._scored[:0]
        self._score(self._screen.passing(proteins))
        for slots in (slice(rare.stop, None), slice(rare.start)):
            torch.mm(self.head[slots], proteins.T, out=self.logits[slots])


def _alike(vectors: Tensor, rows: Array) -> list[Array]:
    """These rows in groups of at most `_CHUNK`, by halving them across their main direction."""
    if len(rows) <= _CHUNK:
        return [rows]
    unit = functional.normalize(vectors[rows])
    order = (unit @ _main_axes(unit - unit.mean(0), 1)).view(-1).argsort(stable=True).numpy()
    return [group for half in np.array_split(rows[order], 2) for group in _alike(vectors, half)]


def _main_axes(vectors: Tensor, count: int) -> Tensor:
    return torch.linalg.eigh(vectors.T @ vectors).eigenvectors[:, -count:]


def _narrowed(axes: Tensor, rows: Tensor) -> Tensor:
    """As columns: each row along `axes`, the length of what is left of it, and its last value."""
    along = axes @ rows[:, :-1].T
    left = rows[:, :-1].square().sum(1) - along.square().sum(-2, keepdim=True)
    return torch.cat([along, left.clamp_(min=0).sqrt_(), rows[:, -1].expand_as(left)], dim=-2)
