"""Sorting more records than memory holds: sorted runs on disk, then a merge."""

import bisect
import logging
import os
import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain, count, islice, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gozero.arrays import Array, Column
from gozero.errors import GozeroError

logger = logging.getLogger(__name__)

# The merge holds one chunk of each of FAN_IN runs, and so needs less memory than making a run.
RUN_BYTES = 64 << 20
CHUNK_BYTES = 512 << 10
FAN_IN = 64


def sort_by_protein(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Sorted tables. All rows of a protein come in the same table."""
    runs = _runs(tables, RUN_BYTES)
    first = list(islice(runs, 2))
    if len(first) < 2:
        yield from first
        return
    with tempfile.TemporaryDirectory(prefix="gozero-sort-") as folder:
        logger.info("The input is large: grouping it by protein in %s", folder)
        names = (os.path.join(folder, str(number)) for number in count())
        paths = [_write(next(names), [first.pop()]) for _ in range(2)]
        paths += [_write(next(names), [run]) for run in runs]
        while len(paths) > FAN_IN:
            groups = [paths[start : start + FAN_IN] for start in range(0, len(paths), FAN_IN)]
            paths = [_write(next(names), _merge(group)) for group in groups]
        yield from _merge(paths)


def group_starts(keys: Column) -> Array:
    """Whether each key differs from the one before."""
    changed = pc.not_equal(keys[1:], keys[:-1]).to_numpy(zero_copy_only=False)
    return np.concatenate([np.ones(min(len(keys), 1), bool), changed])


def _runs(tables: Iterable[pa.Table], size: int) -> Iterator[pa.Table]:
    """Consecutive tables, joined until they reach `size` bytes, and sorted."""
    pending: list[pa.Table] = []
    held = 0
    for table in tables:
        pending.append(table)
        held += table.nbytes
        if held >= size:
            yield _sorted(pending)
            held = 0
    if sum(map(len, pending)):
        yield _sorted(pending)


def _sorted(tables: list[pa.Table]) -> pa.Table:
    """Empties `tables`, to free them."""
    table = pa.concat_tables(tables).combine_chunks()
    tables.clear()
    keys = table["protein"]
    in_order = pc.all(pc.less_equal(keys[:-1], keys[1:]), min_count=0).as_py()
    return table if in_order else table.take(pc.sort_indices(keys))


def _write(path: str, tables: Iterable[pa.Table]) -> str:
    chunks = (chunk for table in tables for chunk in _chunks(table))
    first = next(chunks)
    options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    try:
        with pa.ipc.new_stream(path, first.schema, options=options) as writer:
            for chunk in chain([first], chunks):
                writer.write_table(chunk)
    except OSError as error:
        problem = f"cannot write {path} ({error}); set TMPDIR to a folder with more room"
        raise GozeroError(problem) from None
    return path


def _chunks(table: pa.Table) -> Iterator[pa.Table]:
    """Slices of about CHUNK_BYTES that divide no protein."""
    starts = np.flatnonzero(group_starts(table["protein"]))
    step = max(1, len(starts) * CHUNK_BYTES // table.nbytes)
    bounds = [*starts[::step], len(table)]
    return (table[start:end] for start, end in pairwise(bounds))


def _merge(paths: list[str]) -> Iterator[pa.Table]:
    return _runs(_steps(paths), RUN_BYTES // 4)


def _steps(paths: list[str]) -> Iterator[pa.Table]:
    """At each step, every row up to the smallest last protein of the chunks in hand."""
    readers = [_read(path) for path in paths]
    heads = [(next(reader), reader) for reader in readers]
    while heads:
        bound = min(chunk["protein"][-1].as_py() for chunk, _ in heads)
        taken, remaining = [], []
        for chunk, reader in heads:
            keys, end = chunk["protein"], 0
            if keys[0].as_py() <= bound:
                end = bisect.bisect_right(keys, bound, key=pa.StringScalar.as_py)
                taken.append(chunk[:end])
            rest = chunk[end:] if end < len(chunk) else next(reader, None)
            if rest is not None:
                remaining.append((rest, reader))
        heads = remaining
        yield pa.Table.from_batches([pa.concat_batches(taken)])


def _read(path: str) -> Iterator[pa.RecordBatch]:
    with pa.OSFile(path) as file:
        yield from pa.ipc.open_stream(file)
    os.remove(path)
