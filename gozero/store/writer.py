"""Writes a store: the reference tables, then each shard, then the manifest."""

import hashlib
import io
import json
import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from gozero import schemas, storage
from gozero.arrays import Array
from gozero.errors import InputError
from gozero.manifest import write_manifest
from gozero.ontology import Ontology
from gozero.store import blocks, layout

logger = logging.getLogger(__name__)

Counts = dict[str, int]

COUNTS = ("proteins", "scored", "profiles", "rows", "predictions")

_GROUP_ROWS = 1 << 16
_PROTEIN_GROUP_ROWS = 1 << 15
_BUFFER_BYTES = 1 << 20
_PROTEINS_ENCODING = {"use_dictionary": ["taxon", "status", "domains.list.element"]}
_SCORES_ENCODING = {
    "write_statistics": ["profile", "term"],
    "use_dictionary": ["score"],
    "column_encoding": {"profile": "DELTA_BINARY_PACKED", "most_specific": "PLAIN"},
    "write_batch_size": _GROUP_ROWS,
    "max_rows_per_page": _GROUP_ROWS,
}
# The shard number is the high half of a stored profile, which makes it unique in the store.
_PROFILE_BITS = 32


def write_reference(folder: str, ontology: Ontology, term_statistics: pa.Table) -> None:
    ontology.save(folder)
    storage.write_table(storage.join(folder, layout.STATISTICS), term_statistics)
    term, ancestor = (side.astype(np.int32) for side in ontology.ancestors.nonzero())
    pairs = pa.table({"term": term, "ancestor": ancestor})
    storage.write_table(storage.join(folder, layout.ANCESTORS), pairs)


def write_shard(folder: str, shard: int, proteins: pa.Table, scores: Iterable[pa.Table]) -> Counts:
    """Publish the scorer's output. The proteins file comes last, and marks the shard as finished.

    Of the counts, `rows` are stored once a profile, and `predictions` once a protein.
    """
    offset, proteins = shard << _PROFILE_BITS, proteins.cast(schemas.SCORED_PROTEINS)
    members = np.bincount(proteins["profile"].drop_null().to_numpy())
    path = storage.join(folder, layout.proteins_file(shard))
    with (
        _parquet(path, schemas.SCORED_PROTEINS, _PROTEINS_ENCODING) as (writer, _),
        ThreadPoolExecutor(1) as thread,
    ):
        listing = thread.submit(_write_proteins, writer, proteins, offset)
        path = storage.join(folder, layout.scores_file(shard))
        rows, sha256 = _write_scores(path, scores, offset, len(members))
        listing.result()
        totals = len(proteins), members.sum(), np.count_nonzero(members), rows.sum(), rows @ members
        counts = dict(zip(COUNTS, map(int, totals), strict=True))
        writer.add_key_value_metadata({"counts": json.dumps(counts), "scores_sha256": sha256})
    return counts


def finished_shards(folder: str, *, verify: bool = True) -> dict[int, Counts]:
    """The counts of each published shard. A damaged one is left out, to be written again.

    With `verify`, the scores are checked against their hash, and the proteins against their pages'
    checksums; without, only the footers are read.
    """
    finished = {}
    for shard in layout.published_shards(folder):
        path = storage.join(folder, layout.scores_file(shard))
        try:
            proteins = layout.footer(folder, layout.proteins_file(shard), verify=verify)
            scores = layout.footer(folder, layout.scores_file(shard))
            if verify and storage.sha256(path).encode() != proteins.metadata.get(b"scores_sha256"):
                raise InputError.at(path, None, "it has changed since it was written")
        except InputError as error:
            logger.warning("Shard %d is not usable: %s", shard, error)
            continue
        counts = json.loads(proteins.metadata[b"counts"])
        if (proteins.num_rows, scores.num_rows) == (counts["proteins"], counts["rows"]):
            finished[shard] = counts
    return finished


def finish(folder: str, run: Mapping[str, Any], rejected: pa.Table) -> None:
    """Write the manifest, which makes the folder a store. `run` may bring further `counts`."""
    shards = finished_shards(folder, verify=False)
    if damaged := sorted(set(layout.published_shards(folder)) - shards.keys()):
        raise InputError.at(folder, None, f"shards {damaged} are damaged; repeat the command")
    if not shards:
        raise InputError.at(folder, None, "there are no proteins to store")
    storage.write_table(storage.join(folder, layout.REJECTED), rejected.cast(schemas.REJECTED))
    totals = Counter(dict.fromkeys(COUNTS, 0) | {"rejected": len(rejected)})
    for counts in [run.get("counts", {}), *shards.values()]:
        totals.update(counts)
    listed = [
        {"shard": n, "files": [layout.proteins_file(n), layout.scores_file(n)], "counts": counts}
        for n, counts in shards.items()
    ]
    ontology = [f"ontology/{name}" for name in storage.list_names(storage.join(folder, "ontology"))]
    files = [name for name in ontology if name.endswith(".parquet")]
    files += [layout.STATISTICS, layout.ANCESTORS, layout.REJECTED]
    write_manifest(folder, "store", {**run, "counts": totals, "files": files, "shards": listed})


def _offset(table: pa.Table, offset: int) -> pa.Table:
    index = table.schema.get_field_index("profile")
    return table.set_column(index, table.field(index), pc.add(table["profile"], offset))


def _write_proteins(writer: pq.ParquetWriter, proteins: pa.Table, offset: int) -> None:
    listed = _offset(proteins, offset).sort_by("protein")
    writer.write_table(listed, row_group_size=_PROTEIN_GROUP_ROWS)


def _write_scores(
    path: str, scores: Iterable[pa.Table], offset: int, profiles: int
) -> tuple[Array, str]:
    """The number of rows of each profile, and the file's hash."""
    rows = np.zeros(profiles, np.int64)
    with _parquet(path, blocks.SCHEMA, _SCORES_ENCODING) as (writer, file):
        for block in blocks.arrange(scores):
            rows += np.bincount(block["profile"].to_numpy(), minlength=profiles)
            writer.write_table(_offset(block, offset), row_group_size=_GROUP_ROWS)
    return rows, file.digest.hexdigest()


class _Hashed(io.RawIOBase):
    """Hashes what passes through, so that a file need not be fetched again for that."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.digest = file, hashlib.sha256()

    def writable(self) -> bool:
        return True

    def write(self, content: Any) -> int:
        self.digest.update(content)
        return self.file.write(content)


@contextmanager
def _parquet(
    path: str, schema: pa.Schema, encoding: Mapping[str, Any]
) -> Iterator[tuple[pq.ParquetWriter, _Hashed]]:
    with storage.create(path) as file:
        hashed = _Hashed(file)
        # Without a buffer, each page would wait for Python's lock.
        with (
            pa.BufferedOutputStream(pa.PythonFile(hashed, "w"), _BUFFER_BYTES) as stream,
            pq.ParquetWriter(
                stream, schema, compression="zstd", write_page_checksum=True, **encoding
            ) as writer,
        ):
            yield writer, hashed
