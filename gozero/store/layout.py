"""A store's files: their names, relative to its folder, and their footers."""

import re

import pyarrow as pa
import pyarrow.parquet as pq

from gozero import storage
from gozero.errors import InputError

TERMS = "ontology/terms.parquet"
ALIASES = "ontology/aliases.parquet"
STATISTICS = "term_statistics.parquet"
ANCESTORS = "ancestors.parquet"
REJECTED = "rejected.parquet"


def proteins_file(shard: int) -> str:
    return f"proteins/{shard:05}.parquet"


def scores_file(shard: int) -> str:
    return f"scores/{shard:05}.parquet"


def published_shards(folder: str) -> list[int]:
    names = storage.list_names(storage.join(folder, "proteins"))
    return sorted(int(found[1]) for name in names if (found := re.match(r"(\d+)\.parquet$", name)))


def footer(folder: str, name: str, *, verify: bool = False) -> pq.FileMetaData:
    """With `verify`, every page of the file is checked too."""
    path = storage.join(folder, name)
    with storage.open_raw(path) as file:
        try:
            parquet = pq.ParquetFile(file, page_checksum_verification=True)
            for _ in parquet.iter_batches() if verify else ():
                pass
        except (pa.ArrowException, OSError) as error:
            raise InputError.at(path, None, f"cannot read this Parquet file: {error}") from None
        return parquet.metadata
