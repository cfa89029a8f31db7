"""InterProScan's GFF3: a row a match, and then the sequences as FASTA."""

from collections.abc import Iterator
from functools import partial
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gozero.arrays import Column, flatten
from gozero.parallel import in_parallel
from gozero.readers import cells
from gozero.readers.cells import put
from gozero.readers.delimited import Cells, Layout
from gozero.readers.domains import ACCESSION
from gozero.readers.fasta import read_fasta
from gozero.readers.records import from_matches
from gozero.readers.source import Block, Source

_COLUMNS = {"protein": 0, "type": 2, "attributes": 8}


def read_gff3(source: Source, layout: Layout) -> Iterator[pa.Table]:
    contigs: set[str] = set()
    lines_before_fasta = None

    def blocks() -> Iterator[Block]:
        nonlocal lines_before_fasta
        for line, text in source.blocks(skip=layout.skip):
            features, directive, _ = text.partition(b"##FASTA")
            yield Block(line, features + b"\n" if directive else text)
            if directive:
                lines_before_fasta = line + features.count(b"\n")
                return

    def without_dna(table: pa.Table) -> tuple[pa.Table, bool]:
        on_dna = pc.is_in(table["type"], pa.array(["nucleic_acid", "ORF", "CDS"]))
        if pc.any(on_dna).as_py():
            contigs.update(table["protein"].filter(on_dna).unique().to_pylist())
            table = table.filter(pc.invert(on_dna))
        return table, bool(contigs)

    tables = map(without_dna, in_parallel(partial(_rows, source), blocks()))
    yield from in_parallel(lambda arguments: _matches(*arguments), tables)
    if lines_before_fasta is not None:
        yield from _sequences(source, lines_before_fasta, contigs)


def _rows(source: Source, block: Block) -> pa.Table:
    table = Cells(block.text, "\t").table(block.line, _COLUMNS)
    reason = "a GFF3 row has 9 columns, and this has {width}"
    table = source.keep(table, pc.greater_equal(table["width"], 9), reason)
    if pc.any(pc.is_in(table["type"], pa.array(["gene", "mRNA", "exon"]))).as_py():
        raise source.error("this GFF3 file describes genes; give their proteins as FASTA")
    return table


def _matches(table: pa.Table, on_contigs: bool) -> pa.Table:
    rows, pairs = flatten(pc.split_pattern(table["attributes"], ";"))

    def attribute(name: str, pattern: str) -> Column:
        chosen = np.flatnonzero(pc.starts_with(pairs, f"{name}="))
        where = np.full(len(table), -1)
        where[rows[chosen[::-1]]] = chosen[::-1]  # Of repeats, the first stays.
        found = pc.take(pairs, pa.array(where, mask=where < 0))
        return cells.by_value(found, lambda texts: cells.extract(texts, f"^{name}={pattern}"))

    # InterProScan 6 gives the accession as the alias of a signature that has a name.
    alias, name = attribute("Alias", f"(?P<x>{ACCESSION})$"), attribute("Name", "(?P<x>.*)")
    signature = pc.if_else(pc.equal(table["type"], "polypeptide"), "", pc.coalesce(alias, name, ""))
    entry = attribute("Dbxref", r".*InterPro:(?P<x>IPR\d+)").fill_null("")
    table = put(put(table, "signature", signature), "entry", entry)
    if on_contigs:
        orfs = (attribute(name, r"(?P<x>\S+)") for name in ("Parent", "Target", "ID"))
        table = put(table, "protein", pc.coalesce(*orfs, table["protein"]))
    table = from_matches(table, "signature", "entry")
    if (cells.raw_bytes(table["protein"]) == ord("%")).any():
        return put(table, "protein", pa.array(map(unquote, table["protein"].to_pylist())))
    return table


def _sequences(source: Source, skip: int, contigs: set[str]) -> Iterator[pa.Table]:
    """The FASTA section also holds the contigs, and the stretch that each match covers."""
    for table in read_fasta(source, Layout(skip=skip)):
        ids = table["protein"]
        on_dna = pa.array([id in contigs for id in ids.to_pylist()], pa.bool_())
        yield table.filter(pc.invert(pc.or_(pc.starts_with(ids, "match$"), on_dna)))
