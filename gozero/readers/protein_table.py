"""A table with a row a protein: UniProt's TSV, or the user's own as text or Parquet."""

import logging
import zlib
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gozero.arrays import Column, flatten
from gozero.parallel import in_parallel
from gozero.readers import cells, columns
from gozero.readers.cells import put
from gozero.readers.delimited import Layout, read_columns
from gozero.readers.domains import ACCESSION
from gozero.readers.source import Source

logger = logging.getLogger(__name__)


def read_protein_table(source: Source, layout: Layout) -> Iterator[pa.Table]:
    names = {"protein": columns.PROTEIN, "taxon": columns.TAXON, "sequence": columns.SEQUENCE}
    wanted = layout.select(names)
    lists = {f"domains{i}": i for i, name in enumerate(layout.header) if name in columns.DOMAINS}
    if "protein" not in wanted:
        raise source.error(
            "no protein format was recognised. A table needs a header with an `Entry` or "
            "`protein` column; the other formats are FASTA, UniProtKB and InterProScan output"
        )
    if not lists and "sequence" not in wanted:
        message = "%s: no column holds domains or sequences; name them `InterPro` and `Sequence`"
        logger.warning(message, source.path)
    headers = sorted(layout.header[index] for index in lists.values())
    listing = None if set(headers) & set(columns.ONE_DOMAIN) else zlib.crc32(repr(headers).encode())

    def with_domains(table: pa.Table) -> pa.Table:
        table = put(table, "domains", _domains(table.select(list(lists))))
        return put(table, "listing", pa.repeat(pa.scalar(listing, pa.int64()), len(table)))

    tables = read_columns(source, layout, wanted | lists)
    return in_parallel(with_domains, tables) if lists else tables


def _domains(table: pa.Table) -> Column:
    text = pc.binary_join_element_wise(*table.columns, ";")
    lists = cells.split(text, ";,| ")
    if not np.any(cells.raw_bytes(text) == ord(" ")):
        return lists
    # UniProt's full cross-references add names: "IPR000001; Kringle.";"IPR000177; Apple."
    rows, words = flatten(lists)
    full = np.asarray(cells.matches(text, r'; [^"]*\.(?:"|;|$)'))[rows]
    kept = ~full | np.asarray(cells.matches(words, rf'^"?(?:{ACCESSION})\.?$'))
    return cells.regroup(rows[kept], pc.filter(words, kept), len(lists))
