"""UniProtKB entries, as a flat file or as XML."""

from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gozero.arrays import Array, Column
from gozero.parallel import in_parallel
from gozero.readers import cells, documents
from gozero.readers.columns import DATABASES
from gozero.readers.delimited import Layout
from gozero.readers.lines import Lines
from gozero.readers.source import Block, Source

# An entry lists all its domains; see `records.RECORDS`.
_LISTING = 0
_ENTRY_START = "ID   "
_ENTRIES = pa.schema(
    [
        *((name, pa.string()) for name in ("protein", "taxon", "sequence")),
        ("domains", pa.list_(pa.string())),
        ("listing", pa.int64()),
        ("line", pa.int64()),
    ]
)
_ANNOTATIONS = pa.schema(
    [*((name, pa.string()) for name in ("protein", "term", "evidence")), ("line", pa.int64())]
)


def read_flat(source: Source, layout: Layout) -> Iterator[pa.Table]:
    def parse(block: Block) -> pa.Table:
        entries = _Entries(source, Lines(block))
        count = len(entries.table)
        rows, references = entries.lines_of("DR   ")
        fields = pc.split_pattern(references, "; ", max_splits=2)
        wanted = pc.and_(
            pc.is_in(pc.list_element(fields, 0), pa.array(DATABASES)),
            pc.greater(pc.list_value_length(fields), 1),
        )
        accessions = pc.list_element(fields.filter(wanted), 1)
        table = pa.table(
            {
                "protein": entries.table["protein"],
                "taxon": cells.extract(entries.first("OX   "), r"NCBI_TaxID=(?P<x>[^\s;,]*)"),
                "sequence": pc.replace_substring(
                    pc.binary_join(cells.regroup(*entries.lines_of("     "), count), ""), " ", ""
                ),
                "domains": cells.regroup(rows[np.asarray(wanted)], accessions, count),
                "listing": np.full(count, _LISTING),
                "line": entries.table["line"],
                "stated": cells.extract(entries.first("SQ   "), r"(?P<x>\d{1,9}) AA"),
            }
        )
        table = cells.put(table, "length", pc.utf8_length(table["sequence"]))
        whole = pc.equal(table["stated"].cast(pa.int32()), table["length"]).fill_null(True)
        reason = "the sequence of {protein} has {length} residues, and its SQ line says {stated}"
        return source.keep(table, whole, reason)

    return in_parallel(parse, source.blocks(_ENTRY_START))


def read_flat_annotations(source: Source, layout: Layout) -> Iterator[pa.Table]:
    for block in source.blocks(_ENTRY_START):
        entries = _Entries(source, Lines(block))
        rows, references = entries.lines_of("DR   GO;")
        yield pa.table(
            {
                "protein": entries.table["protein"].take(rows),
                "term": cells.extract(references, r"^ *(?P<x>[^;]*)"),
                "evidence": cells.extract(references, r"; (?P<x>[A-Z]{2,3})[:.][^;]*$"),
                "line": entries.table["line"].take(rows),
            }
        )


class _Entries:
    """The complete entries in a block of a flat file. `table` has their `protein` and `line`."""

    def __init__(self, source: Source, lines: Lines) -> None:
        self.lines = lines
        opens = lines.starting(_ENTRY_START)
        # The entry that each line belongs to, or -1.
        self.entry = np.cumsum(opens) - 1
        self.count = int(opens.sum())
        closes = np.bincount(self.lines_of("//")[0], minlength=self.count)
        table = pa.table(
            {
                "protein": cells.extract(self.first("AC   "), r"^ *(?P<x>[^;\s]+)"),
                "line": lines.numbers(opens),
                "closes": closes,
                "entry": np.arange(self.count),
            }
        )
        reason = "this entry does not end with '//'; is the file truncated?"
        table = source.keep(table, pc.greater(table["closes"], 0), reason)
        reason = "this entry runs into another that has no ID line"
        table = source.keep(table, pc.equal(table["closes"], 1), reason)
        self.table = source.keep(table, pc.is_valid(table["protein"]), "this entry has no AC line")
        renumbered = np.full(self.count + 1, -1)
        self.count = len(self.table)
        renumbered[self.table["entry"].to_numpy()] = np.arange(self.count)
        self.entry = renumbered[self.entry]

    def lines_of(self, prefix: str) -> tuple[Array, Column]:
        """The entry of each line that starts with `prefix`, and the rest of the line."""
        chosen = self.lines.starting(prefix) & (self.entry >= 0)
        return self.entry[chosen], self.lines.text(chosen, len(prefix))

    def first(self, prefix: str) -> Column:
        """The first such line of each entry, or null."""
        entries, texts = self.lines_of(prefix)
        return texts.take(pc.index_in(pa.array(np.arange(self.count)), pa.array(entries)))


def read_xml(source: Source, layout: Layout) -> Iterator[pa.Table]:
    entries = documents.xml_records(source, {"entry"})
    return documents.tables((_xml_protein(*entry) for entry in entries), _ENTRIES)


def read_xml_annotations(source: Source, layout: Layout) -> Iterator[pa.Table]:
    rows = (
        {
            "protein": entry.findtext("accession", "").strip(),
            "term": reference.get("id", ""),
            "evidence": _xml_evidence(reference),
            "line": line,
        }
        for line, entry in documents.xml_records(source, {"entry"})
        for reference in entry.findall("dbReference[@type='GO']")
    )
    return documents.tables(rows, _ANNOTATIONS)


def _xml_protein(line: int, entry: Element) -> dict[str, Any]:
    taxon = entry.find("organism/dbReference[@type='NCBI Taxonomy']")
    references = entry.findall("dbReference")
    return {
        "protein": entry.findtext("accession", "").strip(),
        "taxon": None if taxon is None else taxon.get("id"),
        "sequence": entry.findtext("sequence"),
        "domains": [r.get("id", "") for r in references if r.get("type") in DATABASES],
        "listing": _LISTING,
        "line": line,
    }


def _xml_evidence(reference: Element) -> str:
    """An ECO id today; `IDA:UniProtKB` in older releases."""
    found = reference.find("property[@type='evidence']")
    value = "" if found is None else found.get("value", "")
    return value if value.startswith("ECO:") else value.partition(":")[0]
