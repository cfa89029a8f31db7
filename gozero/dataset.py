"""A prepared dataset: Parquet shards of examples, with the ontology and the vocabularies."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa

from gozero import schemas, storage
from gozero.arrays import Array
from gozero.manifest import read_manifest
from gozero.ontology import Ontology, statistics

DOMAINS_FILE = "domains.parquet"
DOMAIN_NAMES_FILE = "domain_names.parquet"
TAXA_FILE = "taxa.parquet"


@dataclass(frozen=True, eq=False)
class Dataset:
    """The manifest has `id`, `held_out` (term ids) and `splits`: {name: {proteins, files}}."""

    path: str
    manifest: dict[str, Any]

    @classmethod
    def open(cls, path: storage.PathLike) -> Self:
        folder = storage.absolute(path)
        return cls(folder, read_manifest(folder, "dataset"))

    @cached_property
    def ontology(self) -> Ontology:
        return Ontology.load(self.path)

    @cached_property
    def term_statistics(self) -> pa.Table:
        return storage.read_table(storage.join(self.path, statistics.FILE))

    @cached_property
    def train_count(self) -> Array:
        return np.asarray(self.term_statistics["train_count"].to_numpy())

    @cached_property
    def domains(self) -> pa.Table:
        return storage.read_table(storage.join(self.path, DOMAINS_FILE))

    @cached_property
    def domain_names(self) -> pa.Table:
        """Also of domains that no training protein has. It is empty if none were given."""
        if DOMAIN_NAMES_FILE not in self.manifest["contents"]:
            return schemas.DOMAIN_NAMES.empty_table()
        return storage.read_table(storage.join(self.path, DOMAIN_NAMES_FILE))

    @cached_property
    def taxa(self) -> pa.Table:
        return storage.read_table(storage.join(self.path, TAXA_FILE))

    def size(self, split: str) -> int:
        return int(self.manifest["splits"][split]["proteins"])

    def files(self, split: str) -> list[str]:
        return [storage.join(self.path, name) for name in self.manifest["splits"][split]["files"]]

    def shards(self, split: str, columns: list[str] | None = None) -> Iterator[pa.Table]:
        return (storage.read_table(path, columns) for path in self.files(split))

    def read(self, split: str, columns: list[str] | None = None) -> pa.Table:
        """A whole split, as `schemas.EXAMPLES`."""
        empty = schemas.EXAMPLES.empty_table().select(columns or schemas.EXAMPLES.names)
        return pa.concat_tables(list(self.shards(split, columns)) or [empty])
