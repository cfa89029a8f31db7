"""Finds the cells that a store keeps for their own sake, by looking at every logit."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gozero.arrays import Array
from gozero.model.classes import NEVER
from gozero.model.indexing import at_least, largest, pick, where
from gozero.model.logits import Cells, Logits

# The best zero-shot terms are sought through blocks of this many, and blocks of those.
_BLOCK = 6
_LEVELS = 2


class Wanted(NamedTuple):
    """The cells at or above `cut_off`, and each protein's best `zero_shot` never-annotated ones."""

    trained: int  # The slots before those.
    cut_off: float
    zero_shot: int


def slot_terms(train_count: Array) -> Array:
    """The term of each slot, largest first. The never-annotated fill whole blocks, with -1s."""
    padding = -np.count_nonzero(train_count == 0) % _BLOCK**_LEVELS
    return np.pad(np.argsort(-train_count, kind="stable"), (0, padding), constant_values=-1)


def select(logits: Logits, wanted: Wanted) -> Iterator[Cells]:
    for start, tile in logits.tiles():
        cells = torch.cat(list(_chosen(tile, *wanted)))
        slots = cells // tile.shape[1]
        yield Cells(slots, cells.sub(slots, alpha=tile.shape[1]).add_(start), pick(tile, cells))


def _chosen(tile: Tensor, trained: int, cut_off: float, count: int) -> Iterator[Tensor]:
    """Flat indices, each once."""
    searched = len(tile)
    if count and trained < len(tile):
        best = trained * tile.shape[1] + _best(tile[trained:], count, _LEVELS)
        logits = pick(tile, best)
        kept = logits > NEVER / 2
        if (logits.amin(dim=1) >= cut_off).any():
            kept &= logits < cut_off
        else:
            searched = trained
        yield pick(best, where(kept))
    yield at_least(tile[:searched], cut_off)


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
