"""Products of scipy's sparse matrices with torch's dense ones."""

from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn import functional


def product(matrix: sp.csr_array, table: Tensor) -> Tensor:
    """`matrix @ table`, differentiable in `table`, whose gradient is sparse."""
    return _Product.apply(table, matrix)


def scale_rows(matrix: sp.csr_array, factors: Any) -> sp.csr_array:
    data = matrix.data * np.repeat(factors, np.diff(matrix.indptr))
    return sp.csr_array((data.astype(np.float32), matrix.indices, matrix.indptr), matrix.shape)


def unit_rows(matrix: sp.csr_array) -> sp.csr_array:
    """Rows of length 1."""
    matrix = matrix.astype(np.float32)
    return scale_rows(matrix, np.maximum(matrix.power(2).sum(axis=1), 1e-12) ** -0.5)


def row_shares(matrix: sp.csr_array) -> sp.csr_array:
    """Rows that sum to 1."""
    return scale_rows(matrix, 1 / np.maximum(matrix.sum(axis=1), 1e-12))


class _Product(torch.autograd.Function):
    """The backward pass is the transposed product, several times quicker than EmbeddingBag's."""

    @staticmethod
    def forward(context: Any, table: Tensor, matrix: sp.csr_array) -> Tensor:
        context.matrix = matrix
        return _bag(matrix, table.detach())

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        transposed = context.matrix.T.tocsr()
        used = np.flatnonzero(np.diff(transposed.indptr))
        rows = torch.as_tensor(used[None], device=gradient.device)
        values = _bag(transposed[used], gradient.contiguous())
        shape = transposed.shape[0], gradient.shape[1]
        sparse = torch.sparse_coo_tensor(
            rows, values, shape, check_invariants=False, is_coalesced=True
        )
        return sparse, None


def _bag(matrix: sp.csr_array, table: Tensor) -> Tensor:
    if not matrix.nnz:
        return table.new_zeros(matrix.shape[0], table.shape[1])
    device = table.device
    return functional.embedding_bag(
        torch.tensor(matrix.indices, dtype=torch.int32, device=device),
        table,
        torch.tensor(matrix.indptr, dtype=torch.int32, device=device),
        mode="sum",
        per_sample_weights=torch.tensor(matrix.data, dtype=table.dtype, device=device),
        include_last_offset=True,
    )
