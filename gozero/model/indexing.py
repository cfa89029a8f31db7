"""Index operations on any device. On a CPU, numpy's are several times quicker than torch's."""

import numpy as np
import torch
from torch import Tensor

from gozero.arrays import Array


def pick(values: Tensor, indices: Tensor) -> Tensor:
    """`values.take(indices)`."""
    picked = values.ravel().index_select(0, indices.ravel())
    return picked if indices.ndim == 1 else picked.view(indices.shape)


def where(mask: Tensor) -> Tensor:
    """Flat indices."""
    if mask.is_cpu:
        return torch.from_numpy(np.flatnonzero(mask.numpy()))
    return mask.view(-1).nonzero().view(-1)


def at_least(values: Tensor, bound: float) -> Tensor:
    """Flat indices."""
    return where(torch.from_numpy(values.numpy() >= bound) if values.is_cpu else values >= bound)


def distinct(values: Tensor) -> Tensor:
    if values.is_cpu:
        ordered = np.sort(values.numpy().astype(np.int32))
        return torch.from_numpy(ordered[np.diff(ordered, prepend=-1) > 0]).long()
    return values.unique()


def largest(values: Tensor, count: int) -> Tensor:
    """The columns of each row's `count` largest values, in any order."""
    count = min(count, values.shape[1])
    if values.is_cpu:
        return torch.from_numpy(np.argpartition(values.numpy(), -count)[:, -count:].copy())
    return values.topk(count, sorted=False).indices


def owners(counts: Tensor) -> Tensor:
    """Each index, as many times as its count."""
    if counts.is_cpu:
        return torch.from_numpy(np.arange(len(counts)).repeat(counts.numpy()))
    return torch.repeat_interleave(counts)


def to_host(values: Tensor) -> Array:
    """Through pinned memory, which a GPU fills several times faster."""
    if not values.is_cpu:
        values = torch.empty_like(values, device="cpu", pin_memory=True).copy_(values)
    return values.numpy()
