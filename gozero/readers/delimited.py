"""The one reader of tables: delimited text, or Parquet.

Cells are cut out of the text by their offsets. pyarrow.csv cannot serve, because it takes no ragged
rows (InterProScan, GAF) and does not tell which line a row came from.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from gozero import storage
from gozero.arrays import Array, Column
from gozero.parallel import in_parallel
from gozero.readers.columns import plain
from gozero.readers.source import Block, Source

BLANKS = " "  # As a delimiter: any run of spaces and tabs.
PARQUET = "parquet"

_NEWLINE, _QUOTE = b'\n"'
_PADDING = ' \t"\xa0\ufeff'


@dataclass(frozen=True)
class Layout:
    delimiter: str = "\t"
    # The number of lines before the first row of data.
    skip: int = 0
    # The cells of the header or, if there is none, of the first row.
    titles: tuple[str, ...] = ()
    first_row: tuple[str, ...] = ()

    @cached_property
    def header(self) -> tuple[str, ...]:
        return tuple(map(plain, self.titles))

    def select(self, columns: Mapping[str, tuple[str, ...]]) -> dict[str, int]:
        """Where the header has each column, under the earliest of its names."""
        return {
            column: self.header.index(name)
            for column, names in columns.items()
            for name in reversed(names)
            if name in self.header
        }


def read_columns(source: Source, layout: Layout, columns: Mapping[str, int]) -> Iterator[pa.Table]:
    """The named columns as trimmed strings, with each row's `line` and `width` in cells.

    A cell that a row lacks is empty. Blank rows, comments and repeats of the header are left out.
    A row must be as wide as the header, if there is one.
    """
    if layout.delimiter == PARQUET:
        yield from _read_parquet(source, columns)
        return

    def parse(block: Block) -> pa.Table:
        table = Cells(block.text, layout.delimiter).table(block.line, columns, len(layout.header))
        if layout.header:
            return _check_against_header(source, table, layout.titles, columns)
        return table

    yield from filter(len, in_parallel(parse, source.blocks(skip=layout.skip)))


def substrings(block: bytes, starts: Array, ends: Array) -> pa.StringArray:
    """The pieces of `block` between ascending offsets."""
    offsets = np.zeros(2 * len(starts) + 1, np.int32)
    offsets[1::2], offsets[2::2] = starts, ends
    gaps_and_pieces = pa.StringArray.from_buffers(
        2 * len(starts), pa.py_buffer(offsets), pa.py_buffer(block)
    )
    return gaps_and_pieces.take(np.arange(1, len(offsets), 2))


class Cells:
    """Where each cell of a block starts and ends, and which cells make up each row."""

    def __init__(self, block: bytes, delimiter: str) -> None:
        if delimiter == BLANKS:
            block, delimiter, merge_runs = block.replace(b" ", b"\t"), "\t", True
        else:
            merge_runs = False
        self.block, self.text = block, np.frombuffer(block, np.uint8)
        ends = np.flatnonzero((self.text == ord(delimiter)) | (self.text == _NEWLINE))
        if delimiter != "\t" and b'"' in block:
            ends = ends[~self._quoted(ends)]
        starts = np.concatenate([[0], ends[:-1] + 1])
        if merge_runs:
            kept = (ends > starts) | (self.text[ends] == _NEWLINE)
            starts, ends = starts[kept], ends[kept]
        self.starts, self.ends = starts, ends
        self.last = np.flatnonzero(self.text[ends] == _NEWLINE)
        self.first = np.concatenate([[0], self.last[:-1] + 1])

    def _quoted(self, separators: Array) -> Array:
        """Whether an odd number of quotes lies before each separator on its line."""
        quotes = np.searchsorted(np.flatnonzero(self.text == _QUOTE), separators)
        newline = self.text[separators] == _NEWLINE
        return np.asarray((quotes - np.maximum.accumulate(quotes * newline)) % 2 == 1)

    def table(self, first_line: int, columns: Mapping[str, int], header_width: int = 0) -> pa.Table:
        widths = self.last - self.first + 1
        if header_width and widths.max() > header_width:
            # Spreadsheets pad rows with empty cells.
            filled = np.where(self.ends > self.starts, np.arange(len(self.ends)), 0)
            used = np.maximum.reduceat(filled, self.first) - self.first + 1
            widths = np.minimum(widths, np.maximum(used, header_width))
        cells = {name: self._column(index) for name, index in columns.items()}
        table = pa.table({**cells, "line": first_line + np.arange(len(widths)), "width": widths})
        ignored = self._ignored()
        return table.filter(~ignored) if ignored.any() else table

    def _column(self, index: int) -> pa.StringArray:
        cell = np.minimum(self.first + index, self.last)
        starts = np.where(self.first + index > self.last, self.ends[cell], self.starts[cell])
        ends = self.ends[cell]
        values = substrings(self.block, starts, ends)
        edges = np.concatenate([self.text[starts], self.text[ends - 1]])
        padded = ((edges == ord(" ")) | (edges == _QUOTE) | (edges > 127)).any()
        return pc.utf8_trim(values, _PADDING) if padded else values

    def _ignored(self) -> Array:
        """Comments and blank rows. Only a row that starts with punctuation can be either."""
        starts, ends = self.starts[self.first], self.ends[self.last]
        suspect = np.flatnonzero(~_ALPHANUMERIC[self.text[starts]])
        lines = substrings(self.block, starts[suspect], ends[suspect])
        matched = pc.match_substring_regex(lines, f"^[{_PADDING}]*[#!]|^[{_PADDING},;\x1a]*$")
        ignored = np.zeros(len(starts), bool)
        ignored[suspect] = matched.to_numpy(zero_copy_only=False)
        return ignored


_ALPHANUMERIC = np.array([bytes([byte]).isalnum() for byte in range(256)])


def _check_against_header(
    source: Source, table: pa.Table, header: tuple[str, ...], columns: Mapping[str, int]
) -> pa.Table:
    name, index = next(iter(columns.items()))
    repeated = pc.equal(table[name], header[index])
    if pc.any(repeated).as_py():
        table = table.filter(pc.invert(repeated))
    reason = f"this row has {{width}} columns, and the header has {len(header)}"
    return source.keep(table, pc.equal(table["width"], len(header)), reason)


def parquet_columns(source: Source) -> list[str]:
    with storage.open_raw(source.path) as file:
        try:
            return list(pq.ParquetFile(file).schema_arrow.names)
        except (pa.ArrowException, OSError) as error:
            raise source.error(f"this Parquet file is truncated or damaged ({error})") from None


def _read_parquet(source: Source, columns: Mapping[str, int]) -> Iterator[pa.Table]:
    names, row = parquet_columns(source), 1
    with storage.open_raw(source.path) as file:
        parquet = pq.ParquetFile(file, buffer_size=1 << 20, page_checksum_verification=True)
        try:
            for batch in parquet.iter_batches(20_000, columns=[names[i] for i in columns.values()]):
                cells = {name: _as_text(batch[names[index]]) for name, index in columns.items()}
                widths = np.full(len(batch), len(names))
                yield pa.table({**cells, "line": row + np.arange(len(batch)), "width": widths})
                row += len(batch)
        except (pa.ArrowException, OSError) as error:
            raise source.error(f"cannot read this Parquet file: {error}") from None


def _as_text(column: Column) -> Column:
    if hasattr(column.type, "value_field"):
        lists = column.cast(pa.list_(pa.string()))
        items = pa.ListArray.from_arrays(lists.offsets, lists.values.fill_null(""))
        column = pc.binary_join(items, ";")
    return pc.utf8_trim(column.cast(pa.string()).fill_null(""), _PADDING)
