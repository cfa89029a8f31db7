"""Columns of text as checked values, spelled the same from every format."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gozero.arrays import Array, Column, flatten
from gozero.readers.source import Source

MISSING = pa.array(["", "-", "NA", "N/A", "NaN", "nan", "None", "null", "NULL", None])
NO_TEXT = pa.scalar(None, pa.string())


def whole(column: Column) -> pa.Array:
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def put(table: pa.Table, name: str, values: Column | Array) -> pa.Table:
    """`table` with a column added or replaced."""
    return pa.table({**dict(zip(table.column_names, table.columns, strict=True)), name: values})


def by_value(column: Column, function: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Apply a costly function to each distinct value once."""
    encoded = whole(column).dictionary_encode()
    return function(encoded.dictionary).take(encoded.indices)


def matches(column: Column, pattern: str) -> Column:
    return pc.match_substring_regex(column, pattern)


def extract(column: Column, pattern: str) -> Column:
    """The group `(?P<x>...)` of the first match, or null."""
    return pc.struct_field(pc.extract_regex(column, pattern), "x")


def is_missing(column: Column) -> Column:
    # Hashing every long sequence would be slow.
    short = pc.if_else(pc.greater(pc.binary_length(column), 4), "long", column)
    return pc.is_in(short, MISSING)


def raw_bytes(column: Column) -> Array:
    """The text of a string column, end to end."""
    array = whole(column)
    _, offsets, data = array.buffers()
    if not len(array) or data is None:
        return np.empty(0, np.uint8)
    start, end = np.frombuffer(offsets, np.int32)[[array.offset, array.offset + len(array)]]
    return np.frombuffer(data, np.uint8)[start:end]


def within(column: Column, lowest: str, highest: str) -> bool:
    """Whether every character lies in a range: the quick test that spares clean text a regex."""
    text = raw_bytes(column)
    return not len(text) or bool(ord(lowest) <= text.min() and text.max() <= ord(highest))


def regroup(rows: Array, items: Column, count: int) -> pa.ListArray:
    """The inverse of `flatten`; `rows` ascends."""
    offsets = np.concatenate([[0], np.cumsum(np.bincount(rows, minlength=count))])
    return pa.ListArray.from_arrays(offsets.astype(np.int32), whole(items))


def with_proteins(source: Source, table: pa.Table) -> pa.Table:
    """Check `protein`, and reduce `sp|P12345|NAME` to `P12345`."""
    table = source.keep(table, pc.not_equal(table["protein"], ""), "the protein id is missing")
    if within(table["protein"], "!", "z"):
        return table
    clean = by_value(table["protein"], lambda ids: pc.invert(matches(ids, r"[\x00-\x1f\x{fffd}]")))
    reason = "the id {protein!r:.80} is not UTF-8 text; save the file as UTF-8"
    table = source.keep(table, clean, reason)
    return put(table, "protein", by_value(table["protein"], accessions))


def accessions(ids: Column) -> Column:
    return pc.coalesce(extract(ids, r"^(?:sp|tr)\|(?P<x>[^|\s]+)(?:\||$)"), ids)


def with_terms(source: Source, table: pa.Table) -> pa.Table:
    """Check `term`. Whether the ontology has it is for the caller to find."""
    table = put(table, "id", by_value(table["term"], term_ids))
    table = source.keep(table, pc.is_valid(table["id"]), "{term!r:.80} is not a term id")
    return put(table, "term", table["id"]).drop_columns("id")


def term_ids(texts: Column) -> Column:
    """Null for what cannot be an id."""
    if pc.all(matches(texts, r"^GO:\d+$")).as_py():
        return texts
    ids = pc.replace_substring_regex(texts, r"^https?://purl\.obolibrary\.org/obo/(\w+)_", r"\1:")
    ids = pc.replace_substring_regex(ids, r"(?i)^go[:_]", "GO:")
    valid = pc.if_else(
        pc.starts_with(ids, "GO:"), matches(ids, r"^GO:\d+$"), matches(ids, r"^[A-Za-z][^\s,;|]*$")
    )
    return pc.if_else(valid, ids, NO_TEXT)


def one_term_a_row(table: pa.Table) -> pa.Table:
    """Spread lists in `term` over rows. `-` is an empty list, as are blanks within a list."""
    if within(table["term"], "0", "z") and not (raw_bytes(table["term"]) == ord(";")).any():
        return table
    rows, terms = flatten(split(table["term"], ",;|"))
    terms = pc.ascii_trim(terms, " []'\"")
    return put(table.drop_columns("term").take(rows), "term", terms).filter(
        pc.invert(is_missing(terms))
    )


def split(column: Column, separators: str) -> Column:
    """Split at any of several characters, several times faster than a regex."""
    text = raw_bytes(column).tobytes()
    for separator in separators[1:]:
        if separator.encode() in text:
            column = pc.replace_substring(column, separator, separators[0])
    return pc.split_pattern(column, separators[0])


def with_numbers(source: Source, table: pa.Table, name: str) -> pa.Table:
    """Make a column of finite floats."""
    try:
        numbers = table[name].cast(pa.float64())
    except pa.ArrowInvalid:
        # Where a comma is not the delimiter, it is a spreadsheet's decimal mark.
        text = pc.replace_substring(table[name], ",", ".")
        number = r"^(?P<x>[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?)$"
        numbers = extract(text, number).cast(pa.float64())
    table = put(table, "number", numbers)
    table = source.keep(table, pc.is_finite(numbers), f"the {name} {{{name}!r:.40}} is no number")
    return put(table, name, table["number"]).drop_columns("number")
