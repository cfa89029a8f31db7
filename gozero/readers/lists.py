"""The small files that steer a run: splits, terms, weights and interpro2go."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from gozero import schemas, storage
from gozero.readers import cells, columns
from gozero.readers.delimited import read_columns
from gozero.readers.formats import Format, detect, read_head
from gozero.readers.source import Source

_SPLITS = {name: name for name in schemas.SPLITS} | {
    "training": "train",
    "validation": "valid",
    "val": "valid",
    "dev": "valid",
    "testing": "test",
}


def read_split(path: storage.PathLike) -> pa.Table:
    """`protein` and `split`, with each protein once."""
    source = Source(storage.absolute(path))
    table = _read_pairs(source, {"protein": columns.PROTEIN, "split": columns.SPLIT})
    table = cells.with_proteins(source, table)
    found = pc.index_in(pc.ascii_lower(table["split"]), pa.array(_SPLITS.keys()))
    source.keep(table, pc.is_valid(found), "the split {split!r:.40} is not train, valid or test")
    table = cells.put(table, "split", pa.array(_SPLITS.values()).take(found))
    return _once_each(source, table, "protein", "split")


def read_weights(path: storage.PathLike) -> pa.Table:
    """`term` and `weight`, such as CAFA's information accretion, with each term once."""
    source = Source(storage.absolute(path))
    table = _read_pairs(source, {"term": columns.TERM, "weight": columns.WEIGHT})
    table = cells.with_numbers(source, cells.with_terms(source, table), "weight")
    source.keep(table, pc.greater(table["weight"], -1e-9), "the weight {weight} is negative")
    return _once_each(source, table, "term", "weight")


def read_terms(path: storage.PathLike) -> list[str]:
    """A term id or a class expression a line. What follows a tab, `!` or `#` is a remark."""
    source = Source(storage.absolute(path))
    entries = [
        re.split(r"\t|(?:^|\s)[#!]", line.strip())[0].strip(' ,;"\xa0') for line in _lines(source)
    ]
    entries = [entry for entry in entries if entry]
    if entries and columns.plain(re.split("[,;]", entries[0])[0]) in (*columns.TERM, "id"):
        del entries[0]
    if not entries:
        raise source.error("there are no terms in this file")
    ids = cells.term_ids(pa.array(entries)).to_pylist()
    return list(dict.fromkeys(id or entry for id, entry in zip(ids, entries, strict=True)))


def read_interpro2go(path: storage.PathLike) -> pa.Table:
    """`domain` and `term`, from interpro2go or a file like it, such as pfam2go."""
    source = Source(storage.absolute(path))
    pairs: dict[tuple[str, str], None] = {}
    for number, line in enumerate(map(str.strip, _lines(source)), 1):
        if found := re.fullmatch(r"\w+:(\S+) .*; *(\w+:\w+)", line):
            pairs[found[1], found[2]] = None
        elif line and line[0] not in "!#":
            problem = f"expected 'InterPro:ID name > GO:name ; GO:ID', found {line[:80]!r}"
            raise source.error(problem, number)
    if not pairs:
        raise source.error("there are no mappings in this file")
    return pa.table(list(map(list, zip(*pairs, strict=True))), names=["domain", "term"])


def _lines(source: Source) -> list[str]:
    read_head(source)
    with source.open() as file:
        return list(file)


def _read_pairs(source: Source, names: dict[str, tuple[str, ...]]) -> pa.Table:
    """Two columns: by name, or the first two if there is no header or no other."""
    format, layout = detect(source)
    key, value = names
    found = layout.select(names)
    if format != Format.TABLE or (len(found) < 2 and len(layout.header) not in (0, 2)):
        raise source.error(f"expected a table with `{key}` and `{value}` columns")
    tables = list(read_columns(source, layout, found if len(found) == 2 else {key: 0, value: 1}))
    if not tables:
        raise source.error("this table has no rows")
    return pa.concat_tables(tables)


def _once_each(source: Source, table: pa.Table, key: str, value: str) -> pa.Table:
    first = table.take(pc.index_in(table[key], cells.whole(table[key])))
    table = cells.put(cells.put(table, "first", first[value]), "first_line", first["line"])
    reason = f"{{{key}}} has the {value} {{{value}}} here, and {{first}} on line {{first_line}}"
    source.keep(table, pc.equal(table[value], table["first"]), reason)
    return table.filter(pc.equal(table["line"], table["first_line"])).select([key, value])
