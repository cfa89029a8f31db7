"""A finished store as Arrow tables."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import pyarrow as pa

from gozero import schemas, storage
from gozero.locate import locate
from gozero.manifest import read_manifest
from gozero.ontology import Ontology
from gozero.store import layout


@dataclass(frozen=True, eq=False)
class Store:
    """The manifest has the run's description, `counts`, `files` and `shards`."""

    path: str
    manifest: dict[str, Any]

    @classmethod
    def open(cls, path: storage.PathLike) -> Self:
        folder = locate(path)
        return cls(folder, read_manifest(folder, "store"))

    def __fspath__(self) -> str:
        return self.path

    @cached_property
    def ontology(self) -> Ontology:
        return Ontology.load(self.path)

    @cached_property
    def term_statistics(self) -> pa.Table:
        return self._read(layout.STATISTICS)

    @property
    def shards(self) -> list[int]:
        return [entry["shard"] for entry in self.manifest["shards"]]

    def read_shard(self, shard: int) -> tuple[pa.Table, pa.Table]:
        """`schemas.SCORED_PROTEINS`, sorted by protein, and `schemas.SCORES`.

        Profiles are unique in the store, so they do not count from 0.
        """
        scores = self._read(layout.scores_file(shard)).cast(schemas.SCORES)
        return self._read(layout.proteins_file(shard)), scores

    def _read(self, name: str) -> pa.Table:
        return storage.read_table(storage.join(self.path, name)).replace_schema_metadata()
