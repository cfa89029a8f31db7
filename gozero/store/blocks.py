"""Puts scores in the order of a store.

A scores file is a series of blocks. Each has its own range of profiles and is sorted by term, so a
query by protein reads one block, and a query by term about one row group of each block.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gozero import schemas
from gozero.arrays import run_edges
from gozero.batching import gathered

# A block is made of whole tables, until it has this many rows.
BLOCK_ROWS = 1_500_000
# Parquet spends time on every row of a column that might be null.
SCHEMA = pa.schema([field.with_nullable(False) for field in schemas.SCORES])


def arrange(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """`tables` cover rising ranges of profiles. It is quick if each has a term's rows together."""
    return map(_by_term, gathered(tables, len, BLOCK_ROWS))


def _by_term(tables: list[pa.Table]) -> pa.Table:
    """Sorts the runs of each term, and not their rows."""
    table = pa.concat_tables([table.cast(schemas.SCORES) for table in tables])
    terms = table["term"].to_numpy()
    edges = run_edges(terms)
    starts = edges[:-1]
    order = np.argsort(terms[starts], kind="stable")
    lengths = np.diff(edges)[order]
    rows = (starts[order] - (lengths.cumsum() - lengths)).astype(np.int32).repeat(lengths)
    rows += np.arange(len(rows), dtype=np.int32)
    return pa.table(pc.take(table, rows, boundscheck=False).columns, schema=SCHEMA)
