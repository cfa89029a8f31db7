"""Domain matches: InterProScan 5 and 6 as TSV, XML or JSON, and InterPro's protein2ipr."""

from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element

import pyarrow as pa
import pyarrow.compute as pc

from gozero.parallel import in_parallel
from gozero.readers import cells, documents
from gozero.readers.cells import put
from gozero.readers.delimited import Layout, read_columns
from gozero.readers.records import from_matches
from gozero.readers.source import Source

_PROTEINS = pa.schema(
    [
        ("protein", pa.string()),
        ("sequence", pa.string()),
        ("domains", pa.list_(pa.string())),
        ("line", pa.int64()),
    ]
)


def read_tsv(source: Source, layout: Layout) -> Iterator[pa.Table]:
    columns = {"protein": 0, "md5": 1, "signature": 4, "start": 6, "entry": 11}

    def parse(table: pa.Table) -> pa.Table:
        reason = "an InterProScan row has 11 to 15 columns, and this has {width}"
        table = source.keep(table, pc.greater_equal(table["width"], 11), reason)
        table = from_matches(_checked_matches(source, table), "signature", "entry")
        md5 = pc.ascii_lower(table["md5"])
        md5 = pc.if_else(pc.equal(pc.binary_length(md5), 32), md5, cells.NO_TEXT)
        return put(table, "md5", md5)

    return in_parallel(parse, read_columns(source, layout, columns))


def read_protein2ipr(source: Source, layout: Layout) -> Iterator[pa.Table]:
    columns = {"protein": 0, "entry": 1, "signature": 3, "start": 4}

    def parse(table: pa.Table) -> pa.Table:
        reason = "a protein2ipr row has 6 columns, and this has {width}"
        table = source.keep(table, pc.greater_equal(table["width"], 6), reason)
        return from_matches(_checked_matches(source, table), "signature", "entry")

    return in_parallel(parse, read_columns(source, layout, columns))


def _checked_matches(source: Source, table: pa.Table) -> pa.Table:
    """A cell too many or too few would make a description into a domain."""
    placed = pc.ascii_is_decimal(table["start"])
    if not pc.all(placed, min_count=0).as_py():
        # The header again, in files that were joined end to end.
        table = table.filter(pc.invert(cells.matches(table["start"], "(?i)^start")))
        placed = pc.ascii_is_decimal(table["start"])
    table = source.keep(table, placed, "expected the start of a match, found {start!r:.40}")
    table = source.keep(table, pc.not_equal(table["signature"], ""), "the signature is missing")
    entries = table["entry"]
    valid = pc.and_(
        pc.starts_with(pc.ascii_upper(entries), "IPR"), pc.equal(pc.binary_length(entries), 9)
    )
    reason = "expected an InterPro entry, found {entry!r:.40}"
    return source.keep(table, pc.or_(valid, cells.is_missing(entries)), reason)


def read_xml(source: Source, layout: Layout) -> Iterator[pa.Table]:
    records = documents.xml_records(source, {"protein", "nucleotide-sequence"})
    rows = (row for line, record in records for row in _xml_rows(source, line, record))
    return documents.tables(rows, _PROTEINS)


def _xml_rows(source: Source, line: int, record: Element) -> Iterator[dict[str, Any]]:
    def ids(element: Element) -> list[str]:
        return [xref.get("id", "") for xref in element.findall("xref")]

    parents = ids(record) if record.tag != "protein" else []
    for protein in record.iter("protein"):
        found = [*protein.iter("signature"), *protein.iterfind(".//signature/entry")]
        domains = [element.get("ac", "") for element in found]
        yield from _rows(source, line, parents, ids(protein), protein.findtext("sequence"), domains)


def read_json(source: Source, layout: Layout) -> Iterator[pa.Table]:
    def rows() -> Iterator[dict[str, Any]]:
        for line, result in documents.json_records(source, "results"):
            try:
                proteins = list(_json_proteins(result))
            except (KeyError, TypeError, AttributeError) as error:
                source.reject(line, f"this is not an InterProScan result ({error!r})")
                continue
            for protein in proteins:
                yield from _rows(source, line, *protein)

    return documents.tables(rows(), _PROTEINS)


def _json_proteins(result: Any) -> Iterator[tuple[list[str], list[str], str, list[str]]]:
    def text(value: Any) -> str:
        return str(value.encode(errors="replace").decode())

    def ids(xrefs: Any) -> list[str]:
        return [text(xref.get("id") or xref["identifier"]) for xref in xrefs or ()]

    parents = ids(result.get("crossReferences"))
    frames = result.get("openReadingFrames", [{"protein": result}])
    for protein in (frame["protein"] for frame in frames):
        signatures = [match["signature"] for match in protein["matches"]]
        found = [*signatures, *(s["entry"] for s in signatures if s.get("entry"))]
        domains = [text(item["accession"]) for item in found]
        yield parents, ids(protein.get("xref")), text(protein.get("sequence") or ""), domains


def _rows(
    source: Source,
    line: int,
    parents: list[str],
    ids: list[str],
    sequence: str | None,
    domains: list[str],
) -> Iterator[dict[str, Any]]:
    """Identical sequences share a record. An ORF is named after its contig, as in the TSV."""
    if not ids:
        source.reject(line, "this protein has no xref, and so no id")
    if parents:
        ids = [id if id.startswith(p) else f"{p}_{id}" for p in parents for id in ids]
    for id in ids:
        yield {"protein": id, "sequence": sequence, "domains": domains, "line": line}
