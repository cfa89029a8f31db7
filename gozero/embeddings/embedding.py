"""The result of every method, and its Parquet files."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self, TypeAlias

import numpy as np
import pyarrow as pa

from gozero import storage
from gozero.arrays import Array, positions
from gozero.errors import GozeroError
from gozero.manifest import Kind, read_manifest
from gozero.ontology.document import Term
from gozero.ontology.normalise import is_auxiliary

Ids: TypeAlias = pa.Array | list[str]

KIND: Kind = "vector set"
_CLASSES, _RELATIONS = "classes.parquet", "relations.parquet"
_SIZE_COLUMNS = {1: "radius", 2: "half_widths"}


@dataclass(frozen=True, eq=False)
class Embedding:
    terms: pa.Array
    vectors: Array  # [term, dimension]
    relations: pa.Array
    relation_vectors: Array
    # Whether a relation's vector is a translation. If not, classes are compared by their cosine.
    translates: bool
    # The radii of balls [term], or the half-widths of boxes [term, dimension].
    sizes: Array | None = None
    # What training measured. An embedding that was opened has its folder's whole manifest.
    manifest: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def open(cls, path: storage.PathLike) -> Self:
        folder = storage.absolute(path)
        manifest = read_manifest(folder, KIND)
        tables = [storage.read_table(storage.join(folder, n)) for n in (_CLASSES, _RELATIONS)]
        width = manifest["settings"]["dimensions"]

        def array(column: pa.ChunkedArray) -> Array:
            whole = column.combine_chunks()
            flat = pa.types.is_floating(whole.type)
            return np.asarray(whole) if flat else np.asarray(whole.flatten()).reshape(-1, width)

        names, vectors = (
            [t[0].combine_chunks() for t in tables],
            [array(t["vector"]) for t in tables],
        )
        sizes = [array(tables[0][c]) for c in _SIZE_COLUMNS.values() if c in tables[0].column_names]
        parts = names[0], vectors[0], names[1], vectors[1], manifest["translates"]
        return cls(*parts, sizes[0] if sizes else None, manifest)

    def save(self, folder: str, terms: Mapping[str, Term]) -> None:
        """The classes and relations of the ontology, without those that normalising made up."""
        ids = self.terms.to_pylist()
        names = pa.array([terms[id].name if id in terms else "" for id in ids], pa.string())
        classes = {"term": self.terms, "name": names, "vector": _lists(self.vectors)}
        if self.sizes is not None:
            classes[_SIZE_COLUMNS[self.sizes.ndim]] = _lists(self.sizes)
        relations = {"relation": self.relations, "vector": _lists(self.relation_vectors)}
        for name, table in {_CLASSES: pa.table(classes), _RELATIONS: pa.table(relations)}.items():
            real = pa.array([not is_auxiliary(id) for id in table[0].to_pylist()], pa.bool_())
            storage.write_table(storage.join(folder, name), table.filter(real))

    def __getitem__(self, term: str) -> Array:
        return np.asarray(self.vectors[_index(self.terms, term, "class")])

    def scores(self, heads: Ids, relation: str, tails: Ids) -> Array:
        """[head, tail], higher where head ⊑ ∃relation.tail is more plausible.

        It is the cosine, or else how deep inside the ball around the tail the moved head lies.
        It is minus infinity for a class that has no vector.
        """
        rows, columns = (
            positions(pa.array(ids, pa.string()), self.terms) for ids in (heads, tails)
        )
        left, right = self.vectors[rows], self.vectors[columns]
        if self.translates:
            left = left + self.relation_vectors[_index(self.relations, relation, "relation")]
            squares = (left**2).sum(1)[:, None] + (right**2).sum(1) - 2 * left @ right.T
            scores = -np.sqrt(squares.clip(0))
            if self.sizes is not None:
                scores += np.linalg.norm(self.sizes[columns].reshape(len(columns), -1), axis=1)
        else:
            scores = _unit(left) @ _unit(right).T
        scores[rows < 0] = scores[:, columns < 0] = -np.inf
        return np.asarray(scores)


def _index(names: pa.Array, name: str, kind: str) -> int:
    if (index := int(names.index(name).as_py())) < 0:
        raise GozeroError(f"the {kind} {name!r} has no vector")
    return index


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12))


def _lists(values: Array) -> pa.Array:
    flat = pa.array(values.ravel(), pa.float32())
    return flat if values.ndim == 1 else pa.FixedSizeListArray.from_arrays(flat, values.shape[1])
