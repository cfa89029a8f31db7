"""Protein FASTA."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gozero.parallel import in_parallel
from gozero.readers import cells
from gozero.readers.delimited import Layout
from gozero.readers.lines import Lines
from gozero.readers.source import Block, Source


def read_fasta(source: Source, layout: Layout) -> Iterator[pa.Table]:
    return in_parallel(partial(_records, source), source.blocks(">", layout.skip))


def _records(source: Source, block: Block) -> pa.Table:
    lines = Lines(block).unindented()
    is_header = lines.starting(">")
    body = ~(is_header | lines.starting(";") | lines.starting("#") | lines.starting("\n"))
    record = np.cumsum(is_header) - 1
    if (stray := body & (record < 0)).any():
        source.reject(int(lines.numbers(stray)[0]), "text before the first '>' header")
    body &= record >= 0
    headers = pc.replace_substring(lines.text(is_header, 1), "\xa0", " ")
    sequences = pc.binary_join(cells.regroup(record[body], lines.text(body), len(headers)), "")
    words = pc.ascii_split_whitespace(pc.ascii_ltrim_whitespace(headers), max_splits=1)
    table = pa.table(
        {
            "protein": pc.list_element(words, 0),
            "taxon": cells.extract(headers, r"\s(?:OX|TaxID)=(?P<x>[^\s;,\]]*)"),
            "sequence": sequences,
            "line": lines.numbers(is_header),
        }
    )
    # The second form is what Ensembl's BioMart writes for a non-coding transcript.
    empty = cells.matches(sequences, r"^(?:[\s*.-]*|Sequence unavailable)$")
    return source.keep(table, pc.invert(empty), "{protein!r:.80} has no sequence")
