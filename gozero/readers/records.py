"""What one place in one file says about a protein. Every protein format is read into this."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gozero.readers import cells
from gozero.readers.cells import NO_TEXT, matches, put
from gozero.readers.source import Source

RECORDS = pa.schema(
    [
        ("protein", pa.string()),
        ("taxon", pa.int32()),
        ("domains", pa.list_(pa.string())),
        ("sequence", pa.string()),
        # InterProScan's tables give a sequence by its checksum alone.
        ("md5", pa.string()),
        # Records with the same `listing` claim to list all domains of the same databases, and so
        # must agree. Others add to each other.
        ("listing", pa.int64()),
        ("file", pa.int32()),
        ("line", pa.int64()),
    ]
)

_NUCLEOTIDES = "nucleotides, not amino acids; translate first, for example with Prodigal"


def checked(source: Source, table: pa.Table, file: int, *, first: bool = False) -> pa.Table:
    """RECORDS from a parser's table, which has `protein`, `line` and what else the format has."""
    table = cells.with_proteins(source, table)
    if "taxon" in table.column_names:
        table = _with_taxa(source, table)
    if "sequence" in table.column_names:
        table = _with_sequences(source, table, first)
    table = put(table, "file", np.full(len(table), file, np.int32))
    return pa.table(
        [
            table[field.name] if field.name in table.column_names else pa.nulls(len(table))
            for field in RECORDS
        ],
        names=RECORDS.names,
    ).cast(RECORDS)


def from_matches(table: pa.Table, *domain_columns: str) -> pa.Table:
    """Rows that each give one match, with a run of rows about one protein made into one."""
    keys = [name for name in ("protein", "md5") if name in table.column_names]
    first = np.zeros(len(table), bool)
    first[:1] = True
    for key in keys:
        first[1:] |= pc.not_equal(table[key][1:], table[key][:-1]).to_numpy()
    width = len(domain_columns)
    domains = pa.concat_arrays([cells.whole(table[name]) for name in domain_columns])
    interleaved = domains.take(np.arange(len(domains)).reshape(width, -1).T.ravel())
    offsets = np.append(np.flatnonzero(first), len(table)) * width
    lists = pa.ListArray.from_arrays(offsets.astype(np.int32), interleaved)
    return put(table.select([*keys, "line"]).filter(first), "domains", lists)


def _with_taxa(source: Source, table: pa.Table) -> pa.Table:
    pattern = r"(?i)^(?:(?:ncbi)?taxon[:_])?0*(?P<x>[1-9]\d{0,8})(?:\.0+)?$"
    ids = cells.by_value(table["taxon"], lambda texts: cells.extract(texts, pattern))
    table = put(table, "id", ids.cast(pa.int32()))
    valid = pc.or_(pc.is_valid(ids), cells.is_missing(table["taxon"]))
    table = source.keep(table, valid, "the taxon {taxon!r:.40} is not an NCBI taxon id")
    return put(table, "taxon", table["id"])


def _with_sequences(source: Source, table: pa.Table, first: bool) -> pa.Table:
    """Capital letters, with no gaps and no final stop. A stop within a sequence becomes X."""
    sequences = table["sequence"]
    if first:
        refuse_nucleotides(source, cells.raw_bytes(sequences)[:20_000].tobytes())
    if not cells.within(sequences, "A", "Z"):
        sequences = pc.ascii_upper(pc.ascii_rtrim(sequences, "*. \t"))
    if not cells.within(sequences, "A", "Z"):
        sequences = pc.replace_substring_regex(sequences, r"[\s\x{a0}-]+", "")
        sequences = pc.replace_substring_regex(pc.ascii_rtrim(sequences, "*."), r"[*.]", "X")
    absent = pc.or_(cells.is_missing(table["sequence"]), pc.equal(sequences.fill_null(""), ""))
    table = put(table, "sequence", pc.if_else(absent, NO_TEXT, sequences))
    if not cells.within(table["sequence"], "A", "Z"):
        table = put(table, "character", cells.extract(table["sequence"], r"(?P<x>[^A-Z])"))
        reason = "the sequence of {protein:.80} has {character!r}, which is no amino acid"
        table = source.keep(table, pc.is_null(table["character"]), reason)
    suspect = matches(table["sequence"], "^[ACGTUN]{30,}$").fill_null(False)
    if pc.any(suspect).as_py():
        # Real repeat proteins can be made of two or three of these letters.
        for base in ("A", "C", "G", "[TU]"):
            suspect = pc.and_kleene(suspect, matches(table["sequence"], base))
        table = source.keep(table, pc.invert(suspect), f"{{protein:.80}} is {_NUCLEOTIDES}")
    return table


def refuse_nucleotides(source: Source, letters: bytes) -> None:
    """Judge a file by the start of its sequences, which in a genome may be nothing but N."""
    a, c, g, t, u, n = map(letters.upper().count, b"ACGTUN")
    convincing = min(a, c, g, t + u) > 0 or n > 1000
    if convincing and len(letters) >= 12 and a + c + g + t + u + n >= 0.9 * len(letters):
        raise source.error(f"the sequences are {_NUCLEOTIDES}")
