"""One input file: its text in blocks, and what becomes of its bad records."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gozero import storage
from gozero.arrays import Column
from gozero.errors import InputError
from gozero.parallel import generator_pool

BLOCK_SIZE = 4 << 20
# Arrow indexes a string column with 32 bits, and no real record comes near this.
MAX_RECORD_SIZE = 256 << 20


class Rejected(NamedTuple):
    """A malformed record. For Parquet, `line` is the row, counted from 1."""

    file: str
    line: int
    reason: str


class Block(NamedTuple):
    """Whole records as UTF-8 that ends in a newline, and the number of their first line."""

    line: int
    text: bytes


# It is called from several threads, so not in the order of the lines.
OnInvalid = Callable[[Rejected], None] | None


@dataclass
class Source:
    path: str
    on_invalid: OnInvalid = None
    rejected: int = 0

    @contextmanager
    def open(self) -> Iterator[IO[str]]:
        # A stray byte in a description is harmless; in an id, it gets the record rejected.
        with storage.open_binary(self.path) as file:
            yield io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace")

    def blocks(self, record_start: str = "", skip: int = 0) -> Iterator[Block]:
        boundary = b"\n" + record_start.encode()
        line, rest = skip + 1, b""
        # The next block is decompressed or downloaded while this one is parsed.
        with self.open() as file, generator_pool(1) as thread:
            for _ in range(skip):
                file.readline()
            upcoming = thread.submit(file.read, BLOCK_SIZE)
            while text := upcoming.result():
                upcoming = thread.submit(file.read, max(BLOCK_SIZE, len(rest)))
                rest += text.encode()
                if end := rest.rfind(boundary) + 1:
                    block, rest = rest[:end], rest[end:]
                    yield Block(line, block)
                    line += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
                elif len(rest) > MAX_RECORD_SIZE:
                    raise self.error(f"a record is over {MAX_RECORD_SIZE >> 20} MB long", line)
        if rest:
            yield Block(line, rest.removesuffix(b"\n") + b"\n")

    def error(self, problem: str, line: int | None = None) -> InputError:
        """A fault of the whole file, which cannot be skipped."""
        return InputError.at(self.path, line, problem)

    def reject(self, line: int, reason: str) -> None:
        if self.on_invalid is None:
            raise self.error(reason, line)
        self.rejected += 1
        self.on_invalid(Rejected(self.path, line, reason))

    def keep(self, table: pa.Table, valid: Column, reason: str) -> pa.Table:
        """The valid rows. The others are rejected, with their cells filled into `reason`."""
        valid = valid.fill_null(False)
        if pc.all(valid, min_count=0).as_py():
            return table
        for batch in table.filter(pc.invert(valid)).to_batches(1000):
            for row in batch.to_pylist():
                self.reject(row["line"], reason.format_map(row))
        return table.filter(valid)
