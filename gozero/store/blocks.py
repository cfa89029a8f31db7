"""Puts scores in the order of a store.

A scores file is a series of blocks. Each has its own range of profiles and is sorted by term, so a
query by protein reads one block, and a query by term about one row group of each block.
"""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from gozero import schemas
from gozero.arrays import Array
from gozero.parallel import in_parallel

BLOCK_ROWS = 1 << 21
# Parquet spends time on every row of a column that might be null.
SCHEMA = pa.schema([field.with_nullable(False) for field in schemas.SCORES])


class Block(NamedTuple):
    rows: pa.Table
    # The number of rows of each profile, from the `first`.
    sizes: Array
    first: int


def arrange(tables: Iterable[pa.Table], offset: int) -> Iterator[Block]:
    """`tables` cover rising ranges of profiles. `offset` is added to the profile of each row."""
    return chain.from_iterable(in_parallel(lambda t: list(_blocks(t, offset)), _gathered(tables)))


def _gathered(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """The same rows, with small tables put together until they nearly fill a block."""
    pending: list[pa.Table] = []
    for table in tables:
        pending.append(table.cast(schemas.SCORES))
        if sum(map(len, pending)) > BLOCK_ROWS * 7 // 8:
            yield pa.concat_tables(pending)
            pending = []
    if any(map(len, pending)):
        yield pa.concat_tables(pending)


def _blocks(scores: pa.Table, offset: int) -> Iterator[Block]:
    """scipy's changes of format are counting sorts, several times as fast as any `argsort`."""
    profile, term, score, most_specific = (column.to_numpy() for column in scores.columns)
    first = int(profile.min())
    cells = np.subtract(profile, first, dtype=np.int32), term
    # A score has no sign, which leaves a bit for the flag, so that one sort moves both.
    values = score.view(np.uint64) << 1
    values |= most_specific
    unsorted = sp.coo_array((values, cells))
    unsorted.has_canonical_format = True  # Spares a search for repeated cells.
    by_profile = unsorted.tocsr()
    count = max(1, round(len(term) / BLOCK_ROWS))
    starts = np.searchsorted(by_profile.indptr, np.arange(count) * len(term) // count)
    for start, stop in pairwise(np.unique([*starts, by_profile.shape[0]]).tolist()):
        part = by_profile if count == 1 else by_profile[start:stop]
        by_term = part.tocsc()
        flags = by_term.data.astype(np.uint8) & 1
        by_term.data >>= 1
        columns = [
            np.add(by_term.indices, offset + first + start, dtype=np.int64),
            _terms(by_term),
            by_term.data.view(np.float64),
            flags.view(bool),
        ]
        yield Block(pa.table(columns, schema=SCHEMA), np.diff(part.indptr), first + start)


def _terms(by_term: sp.csc_array) -> pa.Array:
    """The column of each cell. `np.repeat` would hold Python's lock, and so stall the scorer."""
    terms = np.flatnonzero(np.diff(by_term.indptr)).astype(np.int32)
    return pc.run_end_decode(pa.RunEndEncodedArray.from_arrays(by_term.indptr[terms + 1], terms))
