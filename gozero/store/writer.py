"""Writes a store: the reference tables, then each shard, then the manifest."""

import json
import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from gozero import schemas, storage
from gozero.arrays import Array
from gozero.errors import InputError
from gozero.manifest import write_manifest
from gozero.ontology import Ontology
from gozero.store import layout

logger = logging.getLogger(__name__)

Counts = dict[str, int]

COUNTS = ("proteins", "scored", "profiles", "rows", "predictions")

# A scores file is a series of blocks. Each has its own range of profiles and is sorted by term, so
# a query by protein reads one block, and a query by term about one row group of each block.
_BLOCK_ROWS = 1 << 21
_GROUP_ROWS = 1 << 16
_PROTEIN_GROUP_ROWS = 1 << 15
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
    offset = shard << _PROFILE_BITS
    members = np.bincount(proteins["profile"].drop_null().to_numpy())
    rows = predictions = 0
    path = storage.join(folder, layout.scores_file(shard))
    with _scores_writer(path) as writer:
        for block in (block for table in _gathered(scores) for block in _blocks(table)):
            rows += len(block)
            predictions += int(members[block["profile"].to_numpy()].sum())
            writer.write_table(_shifted(block, offset), row_group_size=_GROUP_ROWS)
    totals = len(proteins), int(members.sum()), int(np.count_nonzero(members)), rows, predictions
    counts = dict(zip(COUNTS, totals, strict=True))
    table = _shifted(proteins.cast(schemas.SCORED_PROTEINS), offset).sort_by("protein")
    storage.write_table(
        storage.join(folder, layout.proteins_file(shard)),
        table.replace_schema_metadata(
            {"counts": json.dumps(counts), "scores_sha256": storage.sha256(path)}
        ),
        row_group_size=_PROTEIN_GROUP_ROWS,
        use_dictionary=["taxon", "status", "domains.list.element"],
    )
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
            proteins = _footer(storage.join(folder, layout.proteins_file(shard)), verify)
            scores = _footer(path, verify=False)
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


@contextmanager
def _scores_writer(path: str) -> Iterator[pq.ParquetWriter]:
    with (
        storage.create(path) as file,
        pq.ParquetWriter(
            file,
            schemas.SCORES,
            compression="zstd",
            write_page_checksum=True,
            write_statistics=["profile", "term"],
            use_dictionary=["score"],
            column_encoding={"profile": "DELTA_BINARY_PACKED"},
        ) as writer,
    ):
        yield writer


def _gathered(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """The same rows, with small tables put together until they nearly fill a block."""
    pending: list[pa.Table] = []
    for table in tables:
        pending.append(table.cast(schemas.SCORES))
        if sum(map(len, pending)) > _BLOCK_ROWS * 3 // 4:
            yield pa.concat_tables(pending).combine_chunks()
            pending = []
    if any(map(len, pending)):
        yield pa.concat_tables(pending).combine_chunks()


def _blocks(scores: pa.Table) -> Iterator[pa.Table]:
    """Blocks of about `_BLOCK_ROWS` rows, each sorted by term and then profile."""
    profile = scores["profile"].to_numpy()
    if (profile[1:] < profile[:-1]).any():
        order = _stable_order(profile)
        scores, profile = scores.take(order), profile[order]
    count = max(1, round(len(scores) / _BLOCK_ROWS))
    firsts = profile[np.arange(count) * len(scores) // count]
    for start, stop in pairwise([*np.unique(np.searchsorted(profile, firsts)), len(scores)]):
        block = scores.slice(start, stop - start)
        yield block.take(_stable_order(block["term"].to_numpy()))


def _stable_order(keys: Array) -> Array:
    # numpy sorts in linear time when the keys fit in 16 bits.
    keys = keys - keys.min()
    return np.argsort(keys.astype(np.min_scalar_type(keys.max())), kind="stable")


def _shifted(table: pa.Table, offset: int) -> pa.Table:
    index = table.schema.get_field_index("profile")
    return table.set_column(index, "profile", pc.add(table["profile"], offset))


def _footer(path: str, verify: bool) -> pq.FileMetaData:
    with storage.open_raw(path) as file:
        try:
            parquet = pq.ParquetFile(file, page_checksum_verification=True)
            for _ in parquet.iter_batches() if verify else ():
                pass
        except (pa.ArrowException, OSError) as error:
            raise InputError.at(path, None, f"cannot read this Parquet file: {error}") from None
        return parquet.metadata
