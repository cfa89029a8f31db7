"""Sorting more records than memory holds: sorted runs on disk, then a merge."""

import bisect
import logging
import os
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from itertools import chain, islice, pairwise
from operator import attrgetter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gozero.arrays import Array, Column
from gozero.batching import gathered
from gozero.errors import GozeroError
from gozero.parallel import in_parallel

logger = logging.getLogger(__name__)

# The merge holds one chunk of each of FAN_IN runs, and so needs less memory than making a run.
RUN_BYTES = 64 << 20
CHUNK_BYTES = 512 << 10
FAN_IN = 64

_BYTES = attrgetter("nbytes")
# Where each chunk of a run starts in its file, and its size.
_Run = list[tuple[int, int]]


def sort_by_protein(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Sorted tables. All rows of a protein come in the same table."""
    runs = gathered(tables, _BYTES, RUN_BYTES)
    first = list(islice(runs, 2))
    if len(first) < 2:
        yield from map(_sorted, first)
        return
    logger.info("The input is large: grouping it by protein in %s", tempfile.gettempdir())
    with ExitStack() as files:
        spill = files.enter_context(closing(_Spill()))
        spilled = list(in_parallel(lambda run: spill.write([_sorted(run)]), chain(first, runs)))
        while len(spilled) > FAN_IN:
            old, spill = spill, files.enter_context(closing(_Spill()))
            groups = (spilled[start : start + FAN_IN] for start in range(0, len(spilled), FAN_IN))
            spilled = [spill.write(_merge(map(old.read, group))) for group in groups]
            old.close()
        yield from _merge(map(spill.read, spilled))


def group_starts(keys: Column) -> Array:
    """Whether each key differs from the one before."""
    changed = pc.not_equal(keys[1:], keys[:-1]).to_numpy(zero_copy_only=False)
    return np.concatenate([np.ones(min(len(keys), 1), bool), changed])


def _sorted(tables: list[pa.Table]) -> pa.Table:
    """Empties `tables`, to free them."""
    table = pa.concat_tables(tables).combine_chunks()
    tables.clear()
    keys = table["protein"]
    in_order = pc.all(pc.less_equal(keys[:-1], keys[1:]), min_count=0).as_py()
    return table if in_order else table.take(pc.sort_indices(keys))


class _Spill:
    """Runs in one file that has no name, so that it goes however the process ends."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._lock = threading.Lock()

    def write(self, tables: Iterable[pa.Table]) -> _Run:
        return [self._append(chunk) for table in tables for chunk in _chunks(table)]

    def read(self, run: _Run) -> Iterator[pa.RecordBatch]:
        for start, size in run:
            yield from pa.ipc.open_stream(os.pread(self._file.fileno(), size, start))

    def close(self) -> None:
        with suppress(OSError):  # A full disk has been reported already.
            self._file.close()

    def _append(self, chunk: pa.Table) -> tuple[int, int]:
        content = pa.BufferOutputStream()
        options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
        with pa.ipc.new_stream(content, chunk.schema, options=options) as writer:
            writer.write_table(chunk)
        with self._lock:
            try:
                span = self._file.tell(), self._file.write(content.getvalue())
                self._file.flush()
            except OSError as error:
                problem = f"cannot write in {tempfile.gettempdir()} ({error})"
                raise GozeroError(f"{problem}; set TMPDIR to a folder with more room") from None
        return span


def _chunks(table: pa.Table) -> Iterator[pa.Table]:
    """Slices of about CHUNK_BYTES that divide no protein."""
    starts = np.flatnonzero(group_starts(table["protein"]))
    step = max(1, len(starts) * CHUNK_BYTES // table.nbytes)
    bounds = [*starts[::step], len(table)]
    return (table[start:end] for start, end in pairwise(bounds))


def _merge(runs: Iterable[Iterator[pa.RecordBatch]]) -> Iterator[pa.Table]:
    return in_parallel(_sorted, gathered(_steps(runs), _BYTES, RUN_BYTES // 4))


def _steps(runs: Iterable[Iterator[pa.RecordBatch]]) -> Iterator[pa.Table]:
    """At each step, every row up to the smallest last protein of the chunks in hand."""
    heads = [(next(reader), reader) for reader in runs]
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
