"""Proteins from any mix of files."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import pyarrow as pa

from gozero.parallel import in_parallel
from gozero.readers import interproscan, records, uniprot
from gozero.readers.fasta import read_fasta
from gozero.readers.formats import Format, detect
from gozero.readers.gff3 import read_gff3
from gozero.readers.merge import merge
from gozero.readers.paths import expand
from gozero.readers.protein_table import read_protein_table
from gozero.readers.sorting import sort_by_protein
from gozero.readers.source import OnInvalid, Source

_PARSERS = {
    Format.FASTA: read_fasta,
    Format.UNIPROT_FLAT: uniprot.read_flat,
    Format.UNIPROT_XML: uniprot.read_xml,
    Format.INTERPROSCAN_TSV: interproscan.read_tsv,
    Format.INTERPROSCAN_GFF3: read_gff3,
    Format.INTERPROSCAN_XML: interproscan.read_xml,
    Format.INTERPROSCAN_JSON: interproscan.read_json,
    Format.PROTEIN2IPR: interproscan.read_protein2ipr,
    Format.TABLE: read_protein_table,
}


def read_proteins(
    paths: Sequence[str], *, batch_size: int = 100_000, on_invalid: OnInvalid = None
) -> Iterator[pa.Table]:
    """`schemas.PROTEINS`, sorted by id, with every protein once, merged over all the inputs.

    A malformed record raises, or goes to `on_invalid`. Records that contradict each other always
    raise. Each table but the last has `batch_size` rows.
    """
    files = expand(paths)
    groups = sort_by_protein(_records([Source(file, on_invalid) for file in files]))
    return _batches(in_parallel(partial(merge, paths=files), groups), batch_size)


def _records(sources: list[Source]) -> Iterator[pa.Table]:
    # A wrong last file should not take until the end of the first to show.
    formats = [detect(source) for source in sources]
    for source, (format, _) in zip(sources, formats, strict=True):
        if format not in _PARSERS:
            raise source.error(f"this is {format}, which holds annotations, not proteins")
    for number, (source, (format, layout)) in enumerate(zip(sources, formats, strict=True)):
        tables = filter(len, _PARSERS[format](source, layout))
        check = partial(records.checked, source, file=number)
        if first := next(tables, None):
            yield check(first, first=True)
            yield from in_parallel(check, tables)
        elif not source.rejected:
            raise source.error(f"this is {format} with no proteins in it")


def _batches(tables: Iterable[pa.Table], size: int) -> Iterator[pa.Table]:
    rest = None
    for table in tables:
        rest = table if rest is None else pa.concat_tables([rest, table])
        while len(rest) >= size:
            yield _compact(rest[:size])
            rest = rest[size:]
    if rest:
        yield _compact(rest)


def _compact(table: pa.Table) -> pa.Table:
    """A copy that does not keep alive, or get sent along with, the table it was cut from."""
    return pa.Table.from_batches([pa.concat_batches(table.to_batches())])
