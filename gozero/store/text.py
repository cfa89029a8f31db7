"""Query results as text. DuckDB builds the lines, and they stream out a batch at a time."""

import csv
import io
from collections.abc import Iterator
from itertools import chain
from typing import IO

import duckdb
import pyarrow as pa

from gozero.errors import GozeroError
from gozero.store.views import literal

_BATCH_ROWS = 1 << 16
# A table's columns are as wide as its first rows need.
_TABLE_ROWS = 1000
_FLOATS = {"float", "double"}
_NUMBERS = {"tinyint", "smallint", "integer", "bigint", "hugeint", "decimal", *_FLOATS}
# Text that a spreadsheet would run as a formula: not a signed number, nor a sign alone.
_FORMULA = r"^[=@\t\r].|^[+-].*[^0-9.eE+-]"


def write_result(relation: duckdb.DuckDBPyRelation, format: str, file: IO[bytes]) -> None:
    if format == "table":
        _write_table(relation, file)
    elif format == "json":
        _write_json(relation, file)
    else:
        _write_delimited(relation, {"tsv": "\t", "csv": ","}[format], file)


def _write_delimited(relation: duckdb.DuckDBPyRelation, separator: str, file: IO[bytes]) -> None:
    header = io.StringIO()
    csv.writer(header, delimiter=separator, lineterminator="\n").writerow(relation.columns)
    cells = (
        f"coalesce(#{i}::VARCHAR, '')" if _is_plain(kind.id) else cell(f"#{i}::VARCHAR", separator)
        for i, kind in enumerate(relation.types, 1)
    )
    chunks = _chunks(relation, f"concat_ws('{separator}', {', '.join(cells)}) || chr(10)")
    # The first batch is fetched before the header is written, so a failing query prints nothing.
    for chunk in chain([header.getvalue().encode(), next(chunks, b"")], chunks):
        file.write(chunk)


def cell(text: str, separator: str) -> str:
    """SQL for the text expression `text` as one cell that a spreadsheet will not evaluate."""
    inert = f"if(regexp_matches({text}, '{_FORMULA}'), '''' || {text}, {text})"
    special = f"""regexp_matches({text}, '[{separator}"\\r\\n]')"""
    return f"""coalesce(if({special}, '"' || replace({inert}, '"', '""') || '"', {inert}), '')"""


def _write_json(relation: duckdb.DuckDBPyRelation, file: IO[bytes]) -> None:
    names = relation.project("*").columns  # This numbers the names that repeat.
    values = (
        f"if(isfinite(#{i}), #{i}, NULL)" if kind.id in _FLOATS else f"#{i}"
        for i, kind in enumerate(relation.types, 1)
    )
    pairs = (f"{literal(name)}, {value}" for name, value in zip(names, values, strict=True))
    chunks = _chunks(relation, f"',' || chr(10) || json_object({', '.join(pairs)})")
    first = next(chunks, b",")
    for chunk in chain([b"[", first[1:]], chunks, [b"\n]\n"]):
        file.write(chunk)


def _write_table(relation: duckdb.DuckDBPyRelation, file: IO[bytes]) -> None:
    cells = (
        f"coalesce(regexp_replace(#{i}::VARCHAR, '[[:cntrl:]]', ' ', 'g'), 'NULL')"
        for i in range(1, len(relation.columns) + 1)
    )
    batches = _batches(relation.project(", ".join(cells)), _TABLE_ROWS)
    pages = (list(zip(*(c.to_pylist() for c in batch.columns), strict=True)) for batch in batches)
    first = next(pages, [])
    widths = [max(map(len, column)) for column in zip(relation.columns, *first, strict=True)]
    template = "  ".join(
        f"{{:{'>' if _is_number(kind.id) else '<'}{width}}}"
        for kind, width in zip(relation.types, widths, strict=True)
    )
    header = [tuple(relation.columns), tuple("-" * width for width in widths)]
    for rows in chain([header, first], pages):
        file.write("".join(template.format(*row).rstrip() + "\n" for row in rows).encode())


def _is_number(kind: str) -> bool:
    return kind.removeprefix("u") in _NUMBERS


def _is_plain(kind: str) -> bool:
    return _is_number(kind) or kind == "boolean"


def _batches(relation: duckdb.DuckDBPyRelation, rows: int) -> Iterator[pa.RecordBatch]:
    try:
        yield from relation.to_arrow_reader(rows)
    except OSError as error:  # How Arrow passes on an error that DuckDB meets late.
        raise GozeroError(str(error)) from None


def _chunks(relation: duckdb.DuckDBPyRelation, text: str) -> Iterator[bytes]:
    """The values of the expression `text`, end to end: Arrow holds them so already."""
    for batch in _batches(relation.project(text), _BATCH_ROWS):
        column = batch.column(0)
        _, offsets, data = column.buffers()
        ends = memoryview(offsets).cast("i")
        yield data[ends[column.offset] : ends[column.offset + len(column)]].to_pybytes()
