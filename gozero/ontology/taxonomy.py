"""Species: their lineages, and the terms that are impossible in each."""

import logging
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gozero import storage
from gozero.arrays import Array
from gozero.errors import ConfigError
from gozero.ontology.ontology import Ontology
from gozero.ontology.taxon_constraints import TAXON_CONSTRAINTS, read_constraints
from gozero.ontology.taxon_tree import TAXON_TREE, read_tree

logger = logging.getLogger(__name__)

_ROOT = 1
# Far more than any real lineage has. It ends a climb that goes in circles.
_DEEPEST = 200
# NCBI's bins for metagenomes, synthetic constructs and the unidentified. They are beside cellular
# organisms in the tree, yet their proteins may come from any organism.
_NOT_ORGANISMS = frozenset({12908, 28384, 2787823, 2787854})


@dataclass(frozen=True, eq=False)
class Taxonomy:
    """`Taxonomy()` is the empty one: it knows no taxon and forbids nothing."""

    tree: pa.Table = field(default_factory=TAXON_TREE.empty_table)
    constraints: pa.Table = field(default_factory=TAXON_CONSTRAINTS.empty_table)

    @classmethod
    def read(cls, taxonomy: str | None, constraints: Sequence[str] = ()) -> Self:
        if taxonomy is None:
            if constraints:
                raise ConfigError("--taxon-constraints needs --taxonomy, to place each species")
            return cls()
        table = read_constraints([storage.absolute(path) for path in constraints])
        return cls(read_tree(storage.absolute(taxonomy)), table)

    @classmethod
    def load(cls, folder: str) -> Self:
        """Open the taxonomy that a dataset or model carries."""
        paths = _paths(folder)
        return cls(*map(storage.read_table, paths)) if any(map(storage.exists, paths)) else cls()

    def save(self, folder: str) -> None:
        if self:
            tree, constraints = _paths(folder)
            encoding = {"taxon": "DELTA_BINARY_PACKED"}
            storage.write_table(tree, self.tree, use_dictionary=False, column_encoding=encoding)
            storage.write_table(constraints, self.constraints)

    def __bool__(self) -> bool:
        return len(self.tree) > 0

    def __reduce__(self) -> tuple[type[Self], tuple[pa.Table, pa.Table]]:
        """Workers get the tables without the caches."""
        return type(self), (self.tree, self.constraints)

    def knows(self, taxon: int) -> bool:
        return self._row(taxon) is not None

    def lineage(self, taxon: int) -> list[int]:
        """The current id, then its ancestors up to the root; `[taxon]` if it is unknown."""
        _, parents, merged = self._columns
        row = self._row(taxon)
        lineage = [parents[row] if row is not None and merged[row] else int(taxon)]
        while (row := self._row(lineage[-1])) is not None and parents[row] not in lineage:
            lineage.append(parents[row])
        return lineage

    def representatives(self, taxa: Array, landmarks: Iterable[int]) -> Array:
        """For each of `taxa`, the first with the same bans and the same `landmarks` above it.

        Some that are alike may stay apart. A million species take no loop over them.
        """
        index = self._index
        marks = np.array([*landmarks, *_NOT_ORGANISMS, *index.naming, *index.below])
        known, parents, merged = self._look_up(taxa)
        current = np.where(merged, parents, taxa).astype(np.int64)
        stops, climbing = current.copy(), np.arange(len(taxa))
        for _ in range(_DEEPEST):
            if not len(climbing := climbing[~np.isin(stops[climbing], marks)]):
                break
            parents = self._look_up(stops[climbing])[1]
            stops[climbing], climbing = parents, climbing[parents != stops[climbing]]
        keys = np.where(
            known | np.isin(taxa, marks), 4 * stops + 2 * (stops == current) + known, -1
        )
        _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
        return np.asarray(taxa[first[inverse]])

    def forbidden(self, taxon: int, ontology: Ontology) -> Array:
        """A read-only mask of the terms that cannot occur in `taxon`, descendants included."""
        return self._over(ontology).inherited(self.violated(taxon))

    def constrained(self, ontology: Ontology) -> Array:
        """The index of each constraint's term, or -1."""
        return self._over(ontology).terms

    def violated(self, taxon: int) -> Array:
        """For each constraint, whether it bans its term from `taxon`."""
        lineage = self.lineage(taxon)
        if not self.knows(taxon) or not _NOT_ORGANISMS.isdisjoint(lineage):
            return np.zeros(len(self.constraints), bool)
        index = self._index
        inside, undecided = np.zeros((2, len(self.constraints)), bool)
        for ancestor in lineage:
            inside[index.naming.get(ancestor, [])] = True
        # "Only in mammals" does not rule out a protein that is known only to be from a vertebrate.
        undecided[index.below.get(lineage[0], [])] = True
        if lineage[-1] != _ROOT:
            undecided[index.outside] = True  # Its ancestors may lie beyond this part of the tree.
        return np.where(index.only, ~inside & ~undecided, inside)

    def _over(self, ontology: Ontology) -> "_Masks":
        if ontology not in self._masks:
            self._masks[ontology] = _Masks(self.constraints, ontology)
        return self._masks[ontology]

    @cached_property
    def _index(self) -> "_Index":
        index = _Index(self.constraints["only"].to_numpy())
        rows = defaultdict(list)
        for row, taxa in enumerate(self.constraints["taxa"].to_pylist()):
            for taxon in taxa:
                rows[taxon].append(row)
        for taxon, named in rows.items():
            current, *ancestors = self.lineage(taxon)
            index.naming.setdefault(current, []).extend(named)
            for ancestor in ancestors:
                index.below.setdefault(ancestor, []).extend(named)
            if not self.knows(taxon):
                index.outside.extend(named)
        return index

    @cached_property
    def _masks(self) -> "WeakKeyDictionary[Ontology, _Masks]":
        return WeakKeyDictionary()

    @cached_property
    def _columns(self) -> list[memoryview]:
        return [memoryview(column.to_numpy()) for column in self.tree.columns]

    def _look_up(self, taxa: Array) -> tuple[Array, Array, Array]:
        """Whether each is known, its parent or else itself, and whether it was merged into that."""
        ids, parents, merged = map(np.asarray, self._columns)
        rows = np.searchsorted(ids, taxa.astype(ids.dtype))
        known = rows < len(ids)
        known[known] = ids[rows[known]] == taxa[known]
        found = known, taxa.copy(), known.copy()
        found[1][known], found[2][known] = parents[rows[known]], merged[rows[known]]
        return found

    def _row(self, taxon: int) -> int | None:
        taxa = self._columns[0]
        row = bisect_left(taxa, taxon)
        return row if row < len(taxa) and taxa[row] == taxon else None


@dataclass(frozen=True)
class _Index:
    """Constraint rows: by the taxon they name, by its ancestors, and those naming unknown taxa."""

    only: Array
    naming: dict[int, list[int]] = field(default_factory=dict)
    below: dict[int, list[int]] = field(default_factory=dict)
    outside: list[int] = field(default_factory=list)


class _Masks:
    """Masks over one ontology. Species that violate the same constraints share one."""

    def __init__(self, constraints: pa.Table, ontology: Ontology) -> None:
        # An alt id is the term itself. A replacement is often broader, so it inherits nothing.
        spellings = constraints["term"], pc.utf8_upper(constraints["term"])
        self.terms = np.maximum(*(ontology.resolve(ids, replacements=False) for ids in spellings))
        if len(self.terms) and (self.terms < 0).all():
            logger.warning("No taxon constraint names a term of this ontology.")
        self.edges = ontology.implied
        self.cache: dict[bytes, Array] = {}

    def inherited(self, violated: Array) -> Array:
        if (key := violated.tobytes()) not in self.cache:
            mask = np.zeros(self.edges.shape[0], bool)
            mask[self.terms[violated & (self.terms >= 0)]] = True
            while (new := (self.edges @ mask) & ~mask).any():
                mask |= new
            mask.flags.writeable = False
            self.cache[key] = mask
        return self.cache[key]


def _paths(folder: str) -> list[str]:
    return [storage.join(folder, "taxonomy", f"{name}.parquet") for name in ("tree", "constraints")]
