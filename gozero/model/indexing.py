"""Index operations on any device. On a CPU, others are several times quicker than torch's usual."""

import warnings

import numpy as np
import torch
from torch import Tensor

from gozero.arrays import Array

warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)", UserWarning)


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


def ascending(values: Tensor) -> Tensor:
    """It may overwrite `values`."""
    if not values.is_cpu:
        return values.sort().values
    values.numpy().sort()
    return values


def largest(values: Tensor, count: int) -> Tensor:
    """The columns of each row's `count` largest values, in any order."""
    count = min(count, values.shape[1])
    if values.is_cpu:
        return torch.from_numpy(np.argpartition(values.numpy(), -count)[:, -count:].copy())
    return values.topk(count, sorted=False).indices


def runs(firsts: Tensor, lengths: Tensor, step: int) -> Tensor:
    """Runs of integers, end to end, that each rise by `step`. No length is zero."""
    jumps = firsts.clone()
    jumps[1:] -= firsts[:-1] + step * (lengths[:-1] - 1)
    steps = firsts.new_full((int(lengths.sum()),), step)
    return steps.scatter_(0, lengths.cumsum(0) - lengths, jumps).cumsum_(0)


def dots(left: Tensor, right: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    """`(left @ right.T)[rows, columns]`, for distinct cells in rising order."""
    if not left.is_cpu:
        return (left[rows] * right[columns]).sum(dim=1)
    used, counts = rows.unique_consecutive(return_counts=True)
    starts = torch.cat([counts.new_zeros(1), counts.cumsum(0)])
    wanted = torch.sparse_csr_tensor(
        starts, columns, left.new_zeros(len(rows)), (len(used), len(right)), check_invariants=False
    )
    return torch.sparse.sampled_addmm(wanted, left.index_select(0, used), right.T).values()


def to_host(values: Tensor) -> Array:
    """Through pinned memory, which a GPU fills several times faster."""
    if not values.is_cpu:
        values = torch.empty_like(values, device="cpu", pin_memory=True).copy_(values)
    return values.numpy()
