"""The small files that steer a run: splits, terms, weights, domain names and interpro2go."""

import csv
import logging
import re

import pyarrow as pa
import pyarrow.compute as pc

from gozero import schemas, storage
from gozero.readers import cells, columns
from gozero.readers.delimited import read_columns
from gozero.readers.domains import ACCESSION, spell
from gozero.readers.formats import Format, detect, read_head
from gozero.readers.source import Source

logger = logging.getLogger(__name__)

_PREFIXED = r"[A-Za-z][:_]\d"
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
    """A term id or a class expression a line. Other cells, and what follows `!` or `#`, are not."""
    source = Source(storage.absolute(path))
    entries = list(filter(None, map(_term_cell, _lines(source))))
    if entries and columns.plain(re.split("[,;]", entries[0])[0]) in (*columns.TERM, "id"):
        del entries[0]
    titles = next((n for n, entry in enumerate(entries) if re.search(_PREFIXED, entry)), 0)
    for title in entries[:titles]:
        logger.warning("%s: %r is taken for a title or header, not a term", source.path, title)
    del entries[:titles]
    if not entries:
        raise source.error("there are no terms in this file")
    ids = cells.term_ids(pa.array(entries)).to_pylist()
    return list(dict.fromkeys(id or entry for id, entry in zip(ids, entries, strict=True)))


def read_domain_names(path: storage.PathLike) -> pa.Table:
    """`domain` and `name`, with each domain once: InterPro's entry.list, or two columns."""
    source = Source(storage.absolute(path))
    lines = _lines(source)
    delimiter = max("\t;,", key=lambda mark: sum(mark in line for line in lines))
    # A third cell is entry.list's type. With other delimiters, it may be half of a name.
    widths = (2, 3) if delimiter == "\t" else (2,)
    names: dict[str, str] = {}
    for number, line in enumerate(lines, 1):
        quoted = csv.reader([line[:10_000]], delimiter=delimiter)
        row = line.split("\t") if delimiter == "\t" else next(quoted)
        filled = [cell for cell in (cell.strip().strip('"') for cell in row) if cell]
        if len(filled) in widths and re.fullmatch(rf"(?:{ACCESSION})(\.\d+)?", filled[0]):
            names.setdefault(filled[0], filled[-1])
        elif filled and filled[0][0] not in "!#" and (names or re.match(ACCESSION, filled[0])):
            raise source.error(f"expected a domain's id and name, found {line[:80]!r}", number)
    if not names:
        raise source.error("expected InterPro's entry.list, or a table of domain ids and names")
    table = pa.table({"domain": spell(pa.array(names.keys())), "name": list(names.values())})
    return table.take(pc.index_in(table["domain"].unique(), cells.whole(table["domain"])))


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


def _term_cell(line: str) -> str:
    """The one cell that has an id, or else all that comes before a tab."""
    text = re.split(r"(?:^|\s)[#!]", line.strip())[0]
    with_ids = [cell for cell in re.split(r"[\t,;]", text) if re.search(_PREFIXED, cell)]
    return (with_ids[0] if len(with_ids) == 1 else text.partition("\t")[0]).strip(' ,;"\xa0')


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
