"""Positive annotations from GAF, tables and UniProtKB entries."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc

from gozero import schemas
from gozero.arrays import Column
from gozero.readers import cells, columns, uniprot
from gozero.readers.cells import put
from gozero.readers.delimited import Layout, read_columns
from gozero.readers.evidence import CODES, EXPERIMENTAL, spellings
from gozero.readers.formats import Format, detect
from gozero.readers.paths import expand
from gozero.readers.source import OnInvalid, Source

logger = logging.getLogger(__name__)


def read_annotations(
    paths: Sequence[str],
    *,
    evidence: Collection[str] = EXPERIMENTAL,
    optional: bool = False,
    on_invalid: OnInvalid = None,
    proteins: Iterable[pa.Table] = (),
) -> Iterator[pa.Table]:
    """`schemas.ANNOTATIONS`, with repeats. A file without evidence codes is taken whole.

    With `optional`, a file of proteins that carries no annotations yields nothing.

    A model organism's GAF can give a UniProt accession beside its own id. The accession is used if
    only it is in the `protein` column of `proteins`, which is not read unless there is such a row.
    """
    codes = spellings(evidence)
    known = cache(lambda: pa.chunked_array([cells.whole(t["protein"]) for t in proteins], "string"))
    for path in expand(paths):
        source = Source(path, on_invalid)
        rows = kept = 0
        for table in _parse(source, optional):
            rows += len(table)
            table = _positives(source, table, codes)
            kept += len(table)
            if "form" in table.column_names:
                table = put(table, "protein", _known_ids(table, known))
            if len(table):
                yield table.select(schemas.ANNOTATIONS.names)
        if not (rows or optional or source.rejected):
            raise source.error("there are no annotations in this file")
        if kept < rows:
            message = "%s: kept %d of %d annotations; the rest are NOT, or have other evidence"
            logger.info(message, path, kept, rows)


def _parse(source: Source, optional: bool) -> Iterator[pa.Table]:
    """Tables with `protein`, `term` and `line`, and perhaps `evidence`, `qualifier` and `date`."""
    format, layout = detect(source)
    if format == Format.GAF:
        return _read_gaf(source, layout)
    if format == Format.UNIPROT_FLAT:
        return uniprot.read_flat_annotations(source, layout)
    if format == Format.UNIPROT_XML:
        return uniprot.read_xml_annotations(source, layout)
    if format == Format.TABLE:
        if not layout.header:
            return _read_table(source, layout, _unnamed_columns(layout.first_row))
        found = layout.select(_COLUMNS)
        if "protein" in found and "term" in found:
            return _read_table(source, layout, found)
        if "protein" in found and set(columns.UNIPROT_TERMS) & set(layout.header):
            return _read_uniprot_table(source, layout, found["protein"])
    if optional:
        return iter(())
    raise source.error(
        f"this is {format} with no annotations. They come from GAF, UniProtKB entries, "
        "or a table with `protein` and `term` columns"
    )


_COLUMNS = {
    "protein": columns.PROTEIN,
    "term": columns.TERM,
    "evidence": columns.EVIDENCE,
    "qualifier": columns.QUALIFIER,
    "date": columns.DATE,
}
_GAF_COLUMNS = {"protein": 1, "qualifier": 3, "term": 4, "evidence": 6, "date": 13}
_GAF_COLUMNS |= {"database": 0, "form": 16}


def _read_gaf(source: Source, layout: Layout) -> Iterator[pa.Table]:
    for table in read_columns(source, layout, _GAF_COLUMNS):
        reason = "a GAF row has 15 to 17 columns, and this has {width}"
        yield source.keep(table, pc.greater_equal(table["width"], 15), reason)


def _unnamed_columns(row: tuple[str, ...]) -> dict[str, int]:
    """A protein and then a term, or the reverse for clusterProfiler; perhaps evidence later on."""
    found = {"protein": 1, "term": 0} if row[0].startswith("GO:") else {"protein": 0, "term": 1}
    coded = [index for index, cell in enumerate(row[2:], 2) if cell in CODES]
    return found | ({"evidence": coded[0]} if coded else {})


def _read_table(source: Source, layout: Layout, found: dict[str, int]) -> Iterator[pa.Table]:
    for table in read_columns(source, layout, found):
        table = source.keep(table, pc.greater(table["width"], 1), "expected a protein and a term")
        # In a table of proteins, an empty cell is a protein without annotations.
        if set(layout.header) & {*columns.SEQUENCE, *columns.DOMAINS}:
            table = table.filter(pc.not_equal(table["term"], ""))
        table = source.keep(table, pc.not_equal(table["term"], ""), "the term is missing")
        yield cells.one_term_a_row(table)


def _read_uniprot_table(source: Source, layout: Layout, protein: int) -> Iterator[pa.Table]:
    logger.warning(
        "%s: UniProt's tables give no evidence codes, so electronic annotations are included. "
        "The flat file, the XML and GAF have the codes",
        source.path,
    )
    found = layout.select({name: (name,) for name in columns.UNIPROT_TERMS})
    for table in read_columns(source, layout, {"protein": protein} | found):
        text = pc.binary_join_element_wise(*table.select(list(found)).columns, ";")
        ids = pc.replace_substring_regex(text, r"(?s).*?(GO:\d+|$)", r"\1;")
        yield cells.one_term_a_row(put(table.select(["protein", "line"]), "term", ids))


def _positives(source: Source, table: pa.Table, codes: list[str] | None) -> pa.Table:
    table = cells.with_terms(source, cells.with_proteins(source, table))
    table = _with_dates(source, table)
    if "qualifier" in table.column_names:
        negated = cells.by_value(table["qualifier"], lambda q: cells.matches(q, r"(?i)\bnot(\b|_)"))
        table = table.filter(pc.invert(negated))
    if "evidence" in table.column_names and codes is not None:
        code = r"(?i)^(?:[A-Z]{2,3}|ECO:\d+)$"
        valid = cells.by_value(table["evidence"], lambda texts: cells.matches(texts, code))
        table = source.keep(table, valid, "{evidence!r:.40} is not an evidence code")
        wanted = pa.array(codes, pa.string())
        table = table.filter(pc.is_in(pc.ascii_upper(table["evidence"]), wanted))
    return table


def _with_dates(source: Source, table: pa.Table) -> pa.Table:
    if "date" not in table.column_names:
        return put(table, "date", pa.nulls(len(table), pa.date32()))
    table = put(table, "day", cells.by_value(table["date"], _dates))
    valid = pc.or_(pc.is_valid(table["day"]), cells.is_missing(table["date"]))
    table = source.keep(table, valid, "the date {date!r:.40} is not YYYYMMDD or YYYY-MM-DD")
    return put(table, "date", table["day"])


def _dates(texts: pa.Array) -> pa.Array:
    pattern = r"^(\d{4})[-/.]?(\d\d)[-/.]?(\d\d)(?:[T ].*)?$"
    digits = pc.replace_substring_regex(texts, pattern, r"\1\2\3")
    days = pc.strptime(digits, "%Y%m%d", "s", error_is_null=True).cast(pa.date32())
    # strptime turns 30 February into March.
    exact = pc.equal(pc.replace_substring(days.cast(pa.string()), "-", ""), digits)
    return pc.if_else(exact, days, pa.scalar(None, pa.date32()))


def _known_ids(table: pa.Table, known: Callable[[], Column]) -> Column:
    ids, accessions = table["protein"], cells.extract(table["form"], r"^UniProtKB:(?P<x>\w+)")
    foreign = pc.and_(pc.is_valid(accessions), pc.not_equal(table["database"], "UniProtKB"))
    if not pc.any(foreign).as_py():
        return ids
    better = pc.and_not(pc.is_in(accessions, known()), pc.is_in(ids, known()))
    return pc.if_else(pc.and_(foreign, better), accessions, ids)
