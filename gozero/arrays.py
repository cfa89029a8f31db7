"""Conversions between Arrow and numpy, scipy or plain rows."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp
from numpy.typing import NDArray

Array = NDArray[Any]
Column: TypeAlias = pa.Array | pa.ChunkedArray


def positions(values: Column, vocabulary: Column) -> Array:
    """The index of each value in `vocabulary`, or -1."""
    found = pc.index_in(values, value_set=vocabulary).fill_null(-1)
    return np.asarray(found.to_numpy(zero_copy_only=False))


def run_edges(values: Array) -> Array:
    """Where each run of equal values starts, and where the last one ends."""
    return np.asarray(np.r_[0, np.flatnonzero(values[1:] != values[:-1]) + 1, len(values)])


def incidence(rows: Array, columns: Array, shape: tuple[int, int]) -> sp.csr_array:
    """A boolean matrix that is true at each (row, column). Pairs with a -1 are left out."""
    known = (rows >= 0) & (columns >= 0)
    pairs = rows[known].astype(np.int32), columns[known].astype(np.int32)
    return sp.csr_array((np.ones(len(pairs[0]), bool), pairs), shape=shape)


def flatten(lists: Column) -> tuple[Array, Column]:
    """The items of a list column, and the row that each came from."""
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy(zero_copy_only=False)
    return np.repeat(np.arange(len(lists)), lengths), pc.list_flatten(lists)


def lists_to_matrix(lists: Column, width: int) -> sp.csr_array:
    """A boolean matrix from a column of lists of column indices."""
    rows, items = flatten(lists)
    return incidence(rows, items.to_numpy(zero_copy_only=False), (len(lists), width))


def matrix_to_lists(matrix: sp.csr_array) -> pa.ListArray:
    """The sorted column indices of each row."""
    matrix.sort_indices()
    return pa.ListArray.from_arrays(matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32))


def to_table(rows: Iterable[Sequence[Any]], schema: pa.Schema) -> pa.Table:
    listed = list(rows)
    return pa.table([[row[i] for row in listed] for i in range(len(schema))], schema=schema)
