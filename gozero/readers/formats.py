"""Telling a file's format from its first lines."""

import csv
import re
from enum import StrEnum

from gozero import storage
from gozero.readers import columns
from gozero.readers.delimited import BLANKS, PARQUET, Layout, parquet_columns
from gozero.readers.source import Source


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


# In other tables, a line before this many can be a title.
_TITLE_LINES = 10
_HEAD_SIZE = 1 << 18
_UNREADABLE = {
    b"PK\x03\x04": "this is a zip archive or an Excel workbook; unpack it, or save it as TSV",
    b"\xd0\xcf\x11\xe0": "this is an Excel workbook; save it as TSV",
    b"BZh91AY": "this is compressed with bzip2; unpack it, or use gzip",
    b"\xfd7zXZ": "this is compressed with xz; unpack it, or use gzip",
    b"\x28\xb5\x2f\xfd": "this is compressed with zstd; unpack it, or use gzip",
    b"\x1f\x8b": "this was gzipped twice; unpack it once",
    b"PAR1": "this is a gzipped Parquet file; unpack it",
    b"version https://git-lfs": "this is a Git LFS pointer, not the data; run `git lfs pull`",
}
_DOCUMENTS = {
    Format.UNIPROT_XML: r"\s*<(?s:.{0,1000}?)(?:(?<=<)|:)(?:uniprot[\s>]|entry\s[^>]*dataset=)",
    Format.INTERPROSCAN_XML: r"\s*<(?s:.{0,1000}?)(-matches[\s>]|interproscan-version)",
    Format.INTERPROSCAN_JSON: r'\s*[{\[](?s:.{0,1000}?)"(interproscan-version|results)"',
    Format.INTERPROSCAN_GFF3: r"\s*##gff-version",
    Format.UNIPROT_FLAT: r"\s*ID   \S",
    Format.FASTA: r"(?:[^\S\n]*(?:[;#].*)?\n)*[^\S\n]*>",
}
# Formats without a header, by a row with its cells joined by tabs.
_ROWS = {
    Format.INTERPROSCAN_TSV: r"[^\t]+\t[^\t]*\t\d+(\t[^\t]*){3}\t\d+\t\d+\t",
    Format.PROTEIN2IPR: r"[^\t]+\tIPR\d+\t[^\t]*\t[^\t]+\t\d+\t\d+\t*$",
    Format.GAF: r"([^\t]*\t){4}\w+:\w+\t[^\t]*\t[A-Za-z]{2,3}\t([^\t]*\t){5}",
    Format.EGGNOG: r"([^\t]*\t){4}[^\t]*@1\|root",
}
_DATA_CELL = re.compile(r"\w+:\w*\d|^[\d.eE+-]+$|^(train|valid|test)$", re.IGNORECASE)


def detect(source: Source) -> tuple[Format, Layout]:
    with storage.open_raw(source.path) as file:
        if file.read(4) == b"PAR1":
            return Format.TABLE, Layout(PARQUET, header=tuple(map(plain, parquet_columns(source))))
    head = read_head(source)
    for format, pattern in _DOCUMENTS.items():
        if re.match(pattern, head):
            return format, Layout()
    if head.lstrip()[0] in "<{":
        raise source.error(
            "this is HTML, XML or JSON, but not from UniProt or InterProScan; "
            f"perhaps a download saved an error page: {head.strip()[:100]!r}"
        )
    return _table(head)


def read_head(source: Source) -> str:
    """The start of a file that is text and not empty."""
    with storage.open_binary(source.path) as file:
        start = file.read(512)
    for magic, problem in _UNREADABLE.items():
        if start.startswith(magic):
            raise source.error(problem)
    if start[257:262] == b"ustar":
        raise source.error("this is a tar archive; unpack it")
    if b"\0" in start:
        raise source.error("this is not UTF-8 text (it may be UTF-16); save it as UTF-8")
    with source.open() as file:
        head = file.read(_HEAD_SIZE)
    if not head.strip():
        raise source.error("the file is empty")
    return head


def plain(name: str) -> str:
    """A column name without the differences that mean nothing."""
    return " ".join(name.strip(' #"\ufeff').lower().replace("_", " ").split())


def _table(head: str) -> tuple[Format, Layout]:
    """The first line that is a known header or a known row decides."""
    lines, titles = head.split("\n"), []
    for number, line in enumerate(lines):
        delimiter, cells = _split(line)
        if not any(cells):
            continue
        names = tuple(map(plain, cells))
        if "gos" in names or ("go terms" in names and "seed eggnog ortholog" in names):
            return Format.EGGNOG, Layout(delimiter, number + 1, names)
        comment = cells[0].startswith(("#", "!"))
        for format, pattern in _ROWS.items():
            if not comment and re.match(pattern, "\t".join(cells)):
                return format, Layout(delimiter, _first_data(titles, number))
        if not comment:
            titles.append((number, cells))
        if len(titles) > _TITLE_LINES:
            break
    if re.search(r"(?mi)^!\s*gaf-version", head):
        return Format.GAF, Layout()
    return Format.TABLE, _layout(lines[: number + 1], titles)


def _layout(lines: list[str], rows: list[tuple[int, list[str]]]) -> Layout:
    """The last line before the data that names a column of ids is the header."""
    start = _first_data(rows, len(lines))
    headers = []
    for number, line in enumerate(lines[:start]):
        delimiter, cells = _split(line)
        names = tuple(map(plain, cells))
        while names and not names[-1]:
            names = names[:-1]
        known = sum(name in _KNOWN_NAMES for name in names)
        if known and (delimiter != BLANKS or 2 * known > len(names)):
            headers.append((known, -number, Layout(delimiter, number + 1, names)))
    if headers:
        return max(headers)[2]
    start = start if start < len(lines) else 0
    return Layout(_split(lines[start])[0], start)


_KNOWN_NAMES = frozenset(
    columns.PROTEIN + columns.TERM + columns.SEQUENCE + columns.DOMAINS + columns.SPLIT
)


def _first_data(rows: list[tuple[int, list[str]]], default: int) -> int:
    """Titles and headers hold no id or number in a cell of its own; a damaged row does."""
    for number, cells in rows:
        filled = [cell for cell in cells if cell]
        if len(filled) > 1 and any(_DATA_CELL.fullmatch(cell) for cell in filled):
            return number
    return default


def _split(line: str) -> tuple[str, list[str]]:
    line = line[: csv.field_size_limit() - 1]
    if "\t" in line:
        return "\t", [cell.strip(' "') for cell in line.split("\t")]
    # Lists inside a cell use these too, so the one that ends the first cell wins.
    first = re.match(r'\s*(?:"[^"]*"|[^,;|:]*|\S*?)\s*([,;])', line)
    if first:
        cells = next(csv.reader([line], delimiter=first[1], skipinitialspace=True))
        return first[1], [cell.strip() for cell in cells]
    return BLANKS, [cell.strip('"') for cell in line.split()]
