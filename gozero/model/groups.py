"""Groups of like classes. A linear bound on each says which proteins need it scored."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gozero.arrays import Array
from gozero.model.logits import Cells, Logits

_SIZE = 40
# The share of classes that fit their groups worst. There, even a high score could pass unseen, so
# they get small groups of their own.
_STRAYS = 0.05
_STRAYS_SIZE = 4
_CLUSTER_ROUNDS = 5
_BOUND_ROUNDS = 12
# The margin that bounds are shaped for, in standard deviations of what they leave out.
_USUAL_MARGIN = 4.2
# A member that is this much further under its bound than another has 1 / e of its weight.
_SOFTNESS = 0.3
# Each step of this size in the logit leaves about 1 / e of a group's classes above it.
_THINNING = 0.5
_GROUPS_AT_ONCE = 96


class Groups:
    """A protein's `floor` is the lowest logit that is wanted of it."""

    def __init__(self, head: Tensor, slots: Tensor) -> None:
        labels, order = _clusters(functional.normalize(head[slots, :-1])).sort(stable=True)
        slots, self._sizes = slots[order], labels.bincount()
        self._labels = labels.new_full((len(head),), -1).index_put_((slots,), labels)
        self._slots, self._firsts = slots.numpy(), (self._sizes.cumsum(0) - self._sizes).numpy()
        rows = head[slots]
        self._means = _sums(rows, labels) / self._sizes[:, None]
        # Both have a column for each of `_extended`.
        self._bounds = functional.pad(_bounds(rows, labels), (0, 1), value=1.0)
        members = functional.pad(functional.pad(rows, (0, 1)), (0, 1), value=1.0)
        self._members = members.split(self._sizes.tolist())

    def guess(self, logits: Logits, count: int) -> Tensor:
        """For each protein, the logit that about `count` classes reach."""
        means = self._means / _THINNING
        means[:, -1] += (self._sizes / count).log()
        totals = [(rows @ means.T).exp_().sum(dim=1) for rows in logits.vectors.split(logits.tile)]
        return _THINNING * torch.cat(totals).clamp_(1e-30, 1e30).log_()

    def margins(self, logits: Logits, floors: Tensor, cells: Cells) -> Tensor:
        """The least with which `search` finds each of the cells that are of these groups."""
        labels = self._labels[cells.slot]
        proteins = _extended(logits, floors, 1)[cells.protein[labels >= 0]]
        terms = self._bounds[labels[labels >= 0]] * proteins
        return 1 - terms.sum(dim=1) / terms[:, -2]

    def search(self, logits: Logits, floors: Tensor, margin: float) -> Cells:
        """The cells that reach their protein's floor."""
        vectors = _extended(logits, floors, margin)
        tiles = (rows @ vectors.T for rows in self._bounds.split(_GROUPS_AT_ONCE))
        lists = [np.flatnonzero(passing) for tile in tiles for passing in tile.numpy() >= 0]
        found: list[Array] = []
        excess: list[Array] = []
        for members, proteins in zip(self._members, lists, strict=True):
            exact = (members @ vectors.index_select(0, torch.from_numpy(proteins)).T).numpy()
            found.append(np.flatnonzero(exact >= 0))
            excess.append(exact.take(found[-1]))
        hits, widths = list(map(len, found)), np.array(list(map(len, lists)))
        member, column = np.divmod(np.concatenate(found), widths.repeat(hits))
        slot = self._slots[self._firsts.repeat(hits) + member]
        protein = np.concatenate(lists)[(widths.cumsum() - widths).repeat(hits) + column]
        logit = np.concatenate(excess) + floors.numpy()[protein]
        allowed = ~logits.banned[logits.species[protein], slot]
        return Cells(*(torch.from_numpy(column[allowed]) for column in (slot, protein, logit)))


def _extended(logits: Logits, floors: Tensor, margin: float) -> Tensor:
    """Each protein's vector, a 1, its root mean square times the margin, and its negated floor."""
    spread = logits.vectors[:, :-1].square().mean(dim=1).sqrt_().clamp_(min=0.01)
    return torch.column_stack([logits.vectors, margin * spread, -floors])


def _clusters(units: Tensor) -> Tensor:
    labels = _k_means(units, _SIZE)
    fit = torch.linalg.vecdot(units, functional.normalize(_sums(units, labels))[labels])
    if len(strays := fit.argsort(stable=True)[: int(_STRAYS * len(fit))]):
        labels[strays] = labels.max() + 1 + _k_means(units[strays], _STRAYS_SIZE)
    return labels.unique(return_inverse=True)[1]


def _k_means(units: Tensor, size: int) -> Tensor:
    count = -(-len(units) // size)
    centres = units[torch.randperm(len(units), generator=torch.Generator().manual_seed(0))[:count]]
    for _ in range(_CLUSTER_ROUNDS):
        nearest = [(rows @ centres.T).numpy().argmax(axis=1) for rows in units.split(1024)]
        labels = torch.from_numpy(np.concatenate(nearest))
        centres = functional.normalize(_sums(units, labels))
    return labels


def _bounds(head: Tensor, labels: Tensor) -> Tensor:
    """Each group's vector, its bias and the length of what that vector leaves out of a member.

    Each round turns the vector towards the members that come closest to the bound.
    """
    vectors, bias = head[:, :-1].contiguous(), head[:, -1]
    squares, weights = vectors.square().sum(1), 1 / labels.bincount()[labels]
    for turn in range(_BOUND_ROUNDS):
        directions = functional.normalize(_sums(vectors * weights[:, None], labels))
        along = torch.linalg.vecdot(vectors, directions[labels])
        rest = (squares - along.square()).clamp(min=1e-4).sqrt()
        reach = along + bias + _USUAL_MARGIN * rest
        top = reach.new_empty(len(directions))
        top.scatter_reduce_(0, labels, reach, "amax", include_self=False)
        closest = ((reach - top[labels]) / _SOFTNESS).exp()
        weights += (closest / _sums(closest, labels)[labels] - weights) / (turn + 2)
    along, rest = _sums(weights * along, labels), _sums(weights * rest, labels)
    bias = top - along - _USUAL_MARGIN * rest
    return torch.column_stack([directions * along[:, None], bias, rest])


def _sums(values: Tensor, labels: Tensor) -> Tensor:
    return values.new_zeros(int(labels.max()) + 1, *values.shape[1:]).index_add_(0, labels, values)
