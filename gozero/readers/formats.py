"""Telling a file's format from its first lines."""

import csv
import logging
import re
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from gozero import storage
from gozero.readers import columns
from gozero.readers.delimited import BLANKS, PARQUET, Layout, parquet_columns
from gozero.readers.records import refuse_nucleotides
from gozero.readers.source import Source

logger = logging.getLogger(__name__)


class Format(StrEnum):
    FASTA = "FASTA"
    UNIPROT_FLAT = "a UniProtKB flat file"
    UNIPROT_XML = "UniProtKB XML"
    INTERPROSCAN_TSV = "InterProScan TSV"
    INTERPROSCAN_GFF3 = "GFF3"
    INTERPROSCAN_XML = "InterProScan XML"
    INTERPROSCAN_JSON = "InterProScan JSON"
    PROTEIN2IPR = "protein2ipr"
    GAF = "GAF"
    EGGNOG = "eggNOG-mapper output"
    TABLE = "a table"


CAFA_KEYWORDS = ("AUTHOR", "MODEL", "KEYWORDS", "ACCURACY", "END")

_HEAD_SIZE = 1 << 18
_MAX_TITLE_LINES = 10
# By how the bytes start.
_UNREADABLE = {
    rb"PK\x03\x04": "this is a zip archive or an Excel workbook; unpack it, or save it as TSV",
    rb"\xd0\xcf\x11\xe0": "this is an Excel workbook; save it as TSV",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "only gzip compression is read; unpack this file",
    rb"\x1f\x8b|PAR1": "this file is compressed twice; gunzip it",
    rb".{257}ustar": "this is a tar archive; unpack it",
    rb".*\x00": "this is not UTF-8 text (it may be UTF-16); save it as UTF-8",
    rb"version https://git-lfs": "this is a Git LFS pointer, not the data; run `git lfs pull`",
    rb"LOCUS  ": "GenBank files are not read; give the proteins as FASTA",
    rb"@[^\n]*\n[^\n]*\n\+": "these are FASTQ reads: nucleotides, not proteins",
    rb"!gp(ad?|i)-version": "GPAD and GPI files are not read; give the GAF",
    rb'\s*\{.*"primaryAccession"': "UniProt's JSON is not read; download TSV, text or XML",
    rb"format-version:": "this is an ontology; give it with --ontology",
}
# By how the text starts.
_DOCUMENTS = {
    Format.UNIPROT_XML: r"\s*(<.{0,1000}?)?<(uniprot[\s>]|entry\s[^>]*dataset=)",
    Format.INTERPROSCAN_XML: r"\s*<.{0,1000}?(-matches[\s>]|interproscan-version)",
    Format.INTERPROSCAN_JSON: r'\s*\{.{0,1000}?"(interproscan-version|results)"',
    Format.INTERPROSCAN_GFF3: r"\s*##gff-version",
    Format.UNIPROT_FLAT: r"\s*ID   (\S+ +(Reviewed|Unreviewed);|[^\n]*\nAC )",
}
# By a row, with its cells joined by tabs.
_ROWS = {
    Format.FASTA: r">",
    Format.INTERPROSCAN_TSV: r"[^\t]+\t[^\t]*\t\d+(\t[^\t]*){3}\t\d+\t\d+\t",
    Format.INTERPROSCAN_GFF3: r"([^\t]+\t){3}\d+\t\d+\t[^\t]+\t[-+.?]\t[.012]\t",
    Format.PROTEIN2IPR: r"[^\t]+\tIPR\d+\t[^\t]*\t[^\t]+\t\d+\t\d+\t*$",
    Format.GAF: r"([^\t]*\t){4}\w+:\w+\t[^\t]*\t[A-Za-z]{2,3}\t([^\t]*\t){5}",
    Format.EGGNOG: r"([^\t]*\t){4}[^\t]*@1\|root",
}
_COMMENT = re.compile(rf'[\s"]*([#!]|;[^;]*$|({"|".join(CAFA_KEYWORDS)})(\s|$))')
_DATA_CELL = re.compile(r"\w+:\w*\d|[+-]?[\d.]+(e[+-]?\d+)?|train|valid|test", re.IGNORECASE)
_KEYS = frozenset(columns.PROTEIN + columns.TERM)
_PROTEIN_TABLE_NAMES = frozenset({"entry", "organismid", *columns.SEQUENCE})
_NAMES = _KEYS.union(
    columns.SEQUENCE, columns.DOMAINS, columns.TAXON, columns.UNIPROT_TERMS, columns.SPLIT
)


def detect(source: Source) -> tuple[Format, Layout]:
    with storage.open_raw(source.path) as file:
        if file.read(4) == b"PAR1":
            return Format.TABLE, Layout(PARQUET, titles=tuple(parquet_columns(source)))
    head = read_head(source)
    for format, pattern in _DOCUMENTS.items():
        if re.match(pattern, head, re.DOTALL):
            return format, Layout()
    if head.lstrip()[0] in "<{":
        raise source.error(
            "this is HTML, XML or JSON, but no data from UniProt or InterProScan; "
            f"perhaps a download saved an error page: {head.strip()[:100]!r}"
        )
    format, layout = _by_lines(source, head)
    if format == Format.FASTA:
        # Before a whole chromosome is read.
        refuse_nucleotides(source, re.sub(r"(?m)^[>;#].*|\s", "", head[:20_000]).encode())
    return format, layout


def read_head(source: Source) -> str:
    """The start of a file that is text and not empty."""
    with storage.open_binary(source.path) as file:
        start = file.read(512)
    for pattern, problem in _UNREADABLE.items():
        if re.match(pattern, start, re.DOTALL):
            raise source.error(problem)
    with source.open() as file:
        head = file.read(_HEAD_SIZE)
    if not head.strip():
        raise source.error("the file is empty")
    return head


class _Row(NamedTuple):
    number: int
    comment: bool
    delimiter: str
    cells: tuple[str, ...]

    @property
    def names(self) -> frozenset[str]:
        return _NAMES.intersection(map(columns.plain, self.cells))

    @property
    def format(self) -> Format:
        text = "\t".join(self.cells)
        return next((format for format, row in _ROWS.items() if re.match(row, text)), Format.TABLE)

    @property
    def is_data(self) -> bool:
        """A title holds no id or number in a cell of its own, where a damaged row does."""
        filled = [cell for cell in self.cells if cell]
        enough = len(filled) > 1 or filled[0].startswith("GO:")
        return not self.comment and enough and any(map(_DATA_CELL.fullmatch, filled))

    @property
    def is_header(self) -> bool:
        names = self.names
        word = self.cells[0].partition(" ")[0]
        if not names & _KEYS or word in CAFA_KEYWORDS or word.startswith(">"):
            return False
        if self.delimiter == BLANKS or self.comment:
            return 2 * len(names) > len(self.cells) or (self.delimiter == "\t" and len(names) > 1)
        return len(names) > 1 or not self.is_data

    def as_header(self) -> Layout:
        width = max(index for index, cell in enumerate(self.cells, 1) if cell)
        return Layout(self.delimiter, self.number, titles=self.cells[:width])


def _by_lines(source: Source, head: str) -> tuple[Format, Layout]:
    """A row of a known format decides, unless the header is that of a table of proteins."""
    rows = list(_first_rows(head))
    data = [row for row in rows if not row.comment]
    header = max((row for row in rows if row.is_header), key=lambda r: len(r.names), default=None)
    known = next((row for row in data if row.format != Format.TABLE), None)
    if version := next((r for r in rows if re.match(r"(?i)! *gaf-version", r.cells[0])), None):
        return Format.GAF, Layout(known.delimiter if known else "\t", version.number)
    if header and re.search("seed_(eggNOG_)?ortholog", " ".join(header.cells)):
        return Format.EGGNOG, header.as_header()
    if header and (known is None or header.names & _PROTEIN_TABLE_NAMES):
        return Format.TABLE, header.as_header()
    if not data:
        raise source.error("the file has comments, but no data")
    if known and known.format == Format.FASTA:
        return Format.FASTA, Layout()
    first = next((row for row in data if row is known or row.is_data), data[0])
    for title in data[: data.index(first)]:
        logger.warning("%s:%d: taken for a title or header, not data", source.path, title.number)
    typical = known or first
    return typical.format, Layout(typical.delimiter, first.number - 1, first_row=first.cells)


def _first_rows(head: str) -> Iterator[_Row]:
    """Any number of comments, and a few other lines."""
    others = 0
    for number, line in enumerate(head.split("\n"), 1):
        delimiter, cells = _split(line[: csv.field_size_limit() - 1])
        cells = [cell.strip().strip('"') for cell in cells]
        if any(cells):
            comment = bool(_COMMENT.match(line))
            yield _Row(number, comment, delimiter, tuple(cells))
            others += not comment
        if others > _MAX_TITLE_LINES:
            return


def _split(line: str) -> tuple[str, list[str]]:
    if "\t" in line:
        return "\t", line.split("\t")
    # Lists inside a cell use these too, so the one that ends the first cell wins.
    if first := re.match(r'(?:"[^"]*" *|[^,;]*?)([,;])', line):
        cells = next(csv.reader([line], delimiter=first[1], skipinitialspace=True))
        if not re.search(r" \w+:\d+$", cells[0]):
            return first[1], cells
    return BLANKS, line.split()
