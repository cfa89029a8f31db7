"""The names of a store's files, relative to its folder."""

import re

from gozero import storage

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
