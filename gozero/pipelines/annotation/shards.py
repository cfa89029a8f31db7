"""Divides proteins into shards of equal work, in bounded memory, whatever their number.

It is a bucket sort on disk. Each batch is spilled in the order of its buckets, so a shard, which is
a range of that order, is one slice of every batch. Only the order of the input decides the result.
"""

import math
import mmap
from collections.abc import Iterable
from typing import IO

import numpy as np
import pyarrow as pa

from gozero import schemas
from gozero.arrays import Array
from gozero.parallel import in_parallel

# Proteins with the same known domains share a bucket. The last one has those that will be scored
# from their sequence, which take about `SEQUENCE_WORK` times as long.
BUCKETS = 4096
SEQUENCE_BUCKET = BUCKETS - 1
SEQUENCE_WORK = 20


class Shards:
    def __init__(
        self, batches: Iterable[tuple[pa.Table, Array]], shard_size: int, spill: IO[bytes]
    ) -> None:
        """`batches` has proteins with the bucket of each; `spill` is an empty file."""
        self._spill = spill
        counts = []
        with pa.ipc.new_file(spill, schemas.PROTEINS) as writer:
            for batch, sizes in in_parallel(_by_bucket, (b for b in batches if len(b[0]))):
                writer.write_batch(batch)
                counts.append(sizes)
        spill.flush()
        # [shard boundary, batch]
        self._edges = _edges(np.array(counts, np.int32).reshape(-1, BUCKETS), shard_size)
        self.sizes: list[int] = np.diff(self._edges.sum(axis=1)).tolist()

    def __len__(self) -> int:
        return len(self.sizes)

    def read(self, shard: int) -> pa.Table:
        mapped = mmap.mmap(self._spill.fileno(), 0, access=mmap.ACCESS_READ)
        file, slices = pa.ipc.open_file(pa.py_buffer(mapped)), []
        for batch, (start, stop) in enumerate(self._edges[shard : shard + 2].T):
            # Copied out, since the pages around each slice would count as this process's memory.
            slices.append(pa.concat_batches([file.get_batch(batch)[start:stop]]))
            mapped.madvise(mmap.MADV_DONTNEED)
        return pa.Table.from_batches(slices).combine_chunks()


def _by_bucket(batch: tuple[pa.Table, Array]) -> tuple[pa.RecordBatch, Array]:
    """The proteins in the order of their buckets, and the size of each bucket."""
    proteins, buckets = batch
    order = np.argsort(buckets.astype(np.uint16), kind="stable")
    (rows,) = proteins.take(order).combine_chunks().to_batches()
    return rows, np.bincount(buckets, minlength=BUCKETS).astype(np.int32)


def _edges(counts: Array, shard_size: int) -> Array:
    """Where each shard starts in each batch, from the counts [batch, bucket]."""
    totals = counts.sum(axis=0)
    slow = int(totals[SEQUENCE_BUCKET])
    quick = int(totals.sum()) - slow
    work = quick + slow * SEQUENCE_WORK
    shards = max(1, math.ceil(work / shard_size))
    done = np.arange(shards + 1) * work // shards
    cuts = np.unique(np.minimum(done, quick) + np.maximum(done - quick, 0) // SEQUENCE_WORK)
    bucket_starts = np.cumsum(totals) - totals
    earlier_buckets = np.cumsum(counts, axis=1, dtype=np.int32) - counts
    edges = []
    for cut in cuts:
        bucket = np.searchsorted(bucket_starts, cut, side="right") - 1
        inside = counts[:, bucket]
        taken = cut - bucket_starts[bucket] - (np.cumsum(inside) - inside)
        edges.append(earlier_buckets[:, bucket] + np.clip(taken, 0, inside))
    return np.array(edges)
