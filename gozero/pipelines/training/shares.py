"""Each worker's share of the training split: every row once, and the same after a restart.

Ray Train's own splitting drops the remainder, and deals blocks in the order they arrive.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
import ray
import ray.data

from gozero import storage

# References to tables in Ray's object store, and the length of each.
Blocks = list[tuple[Any, int]]


# The workers hold every core while they wait for this, so a task that asked for one would hang.
@ray.remote(num_cpus=0)
def read_blocks(paths: list[str], columns: list[str]) -> Blocks:
    """Read the shards with Ray Data. As a task, it runs while Ray Train starts its workers."""
    ray.data.DataContext.get_current().execution_options.preserve_order = True
    shards = ray.data.from_items(paths, override_num_blocks=1).map_batches(
        partial(_read, columns=columns), batch_size=None, batch_format="pyarrow", num_cpus=0
    )
    bundles = shards.materialize().iter_internal_ref_bundles()
    return [
        (block, metadata.num_rows)
        for bundle in bundles
        for block, metadata in zip(bundle.block_refs, bundle.metadata, strict=True)
    ]


def spans(
    blocks: Sequence[tuple[Any, int]], rank: int, workers: int
) -> Iterator[tuple[Any, slice]]:
    total, offset = sum(length for _, length in blocks), 0
    first, last = (total * edge // workers for edge in (rank, rank + 1))
    for block, length in blocks:
        start, stop = max(first - offset, 0), min(last - offset, length)
        if start < stop:
            yield block, slice(start, stop)
        offset += length


def _read(batch: pa.Table, columns: list[str]) -> Iterator[pa.Table]:
    for path in batch["item"].to_pylist():
        storage.outlast_outages(path)
        yield storage.read_table(path, columns)
