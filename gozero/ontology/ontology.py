"""An ontology as tables and sparse matrices over its live terms."""

import operator
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from gozero import schemas, storage
from gozero.arrays import Array, Column, incidence, positions, to_table
from gozero.errors import InputError
from gozero.ontology.document import Document, Term
from gozero.ontology.expressions import Axiom, EquivalentTo, SubRoleOf, conjuncts
from gozero.ontology.files import collector_paused, read_document
from gozero.ontology.normalise import normalise

IS_A = "is_a"
# The relations along which an annotation implies another.
PROPAGATING = (IS_A, "part_of")
# Any other namespace is its own aspect.
_ASPECTS = {"molecular_function": "mf", "biological_process": "bp", "cellular_component": "cc"}
_MOST_MISSING = 10
_TABLES = ("terms", "aliases", "links", "axioms")


@dataclass(frozen=True, eq=False)
class Ontology:
    """A term's index is its row in `terms`. Matrices are boolean, and indexed by term."""

    release: str
    terms: pa.Table
    aliases: pa.Table
    links: pa.Table
    axioms: pa.Table

    @classmethod
    def read(cls, path: storage.PathLike, *, definitions: bool = True) -> Self:
        """Parse and normalise an OBO or OWL file.

        Without `definitions` it is quicker, and good only for the terms and their asserted links.
        """
        path = storage.absolute(path)
        with collector_paused():
            ontology = cls.from_document(read_document(path, definitions), definitions)
        if len(missing := ontology._missing_parents()) > _MOST_MISSING:
            problem = f"{len(missing)} terms that others are under are missing, like {missing[0]}"
            raise InputError.at(path, None, f"{problem}. If it was cut short, download it again")
        return ontology

    @classmethod
    def from_document(cls, document: Document, normal_forms: bool = True) -> Self:
        live = [term for term in document.terms.values() if not term.obsolete]
        rows = [(t.id, t.name, _aspect(t), t.definition, t.subsets) for t in live]
        return cls(
            document.release,
            to_table(sorted(rows, key=operator.itemgetter(2, 0)), schemas.TERMS),
            to_table(_aliases(document.terms), schemas.ALIASES),
            to_table(dict.fromkeys(told_links(document.axioms)), schemas.LINKS),
            to_table(normalise(document.axioms) if normal_forms else [], schemas.AXIOMS),
        )

    @classmethod
    def load(cls, folder: str) -> Self:
        """Open the ontology that a dataset, model or store carries."""
        terms, *others = (storage.read_table(_path(folder, name)) for name in _TABLES)
        return cls(terms.schema.metadata[b"release"].decode(), terms, *others)

    def save(self, folder: str) -> None:
        for name in _TABLES:
            table = getattr(self, name).replace_schema_metadata({"release": self.release})
            storage.write_table(_path(folder, name), table)

    def __len__(self) -> int:
        return len(self.terms)

    @cached_property
    def ids(self) -> pa.Array:
        return self.terms["term"].combine_chunks()

    @cached_property
    def aspects(self) -> list[str]:
        """GO's three in their usual order, then any others."""
        present = set(self.terms["aspect"].unique().to_pylist())
        usual = [aspect for aspect in _ASPECTS.values() if aspect in present]
        return usual + sorted(present - set(usual))

    @cached_property
    def aspect_of(self) -> Array:
        """Each term's position in `aspects`."""
        return positions(self.terms["aspect"], pa.array(self.aspects, pa.string()))

    @cached_property
    def aspect_matrix(self) -> sp.csr_array:
        """[term, aspect]. `labels @ aspect_matrix` has the aspects of each protein."""
        return incidence(np.arange(len(self)), self.aspect_of, (len(self), len(self.aspects)))

    def resolve(self, ids: Column | list[str], *, replacements: bool = True) -> Array:
        """Term indices, through alt ids and replacements; -1 if obsolete or unknown."""
        column = pa.array(ids, pa.string()) if isinstance(ids, list) else ids
        return np.asarray(self._indices[replacements][positions(column, self._names)])

    def _missing_parents(self) -> pa.Array:
        """Those of a term's own id space: a parent from another ontology need not be described."""
        links = self.links.filter(positions(self.links["target"], self._names) < 0)
        own, other = (
            pc.list_element(pc.split_pattern(links[end], ":"), 0) for end in ("term", "target")
        )
        lost = pc.and_(pc.equal(links["relation"], IS_A), pc.equal(own, other))
        return links["target"].filter(lost).unique()

    @cached_property
    def _names(self) -> pa.Array:
        return pa.concat_arrays([self.ids, self.aliases["alias"].combine_chunks()])

    @cached_property
    def _indices(self) -> list[Array]:
        """The index of each of `_names`, then -1: without replacements, and with them."""
        targets = positions(self.aliases["term"], self.ids)
        merged = np.where(self.aliases["reason"].to_numpy() == "alt_id", targets, -1)
        return [np.r_[: len(self), aliases, -1].astype(np.int32) for aliases in (merged, targets)]

    def edges(
        self, relations: Collection[str] | None = None, *, defining: bool = False
    ) -> sp.csr_array:
        """[term, target] for the asserted links, or those of logical definitions."""
        keep = pc.equal(self.links["defining"], defining)
        if relations is not None:
            wanted = pa.array(list(relations), pa.string())
            keep = pc.and_(keep, pc.is_in(self.links["relation"], value_set=wanted))
        links = self.links.filter(keep)
        ends = (positions(links[end], self.ids) for end in ("term", "target"))
        return incidence(next(ends), next(ends), (len(self), len(self)))

    @cached_property
    def implied(self) -> sp.csr_array:
        """[term, target] over is_a and part_of, even where a function is part of a process."""
        return self.edges(PROPAGATING)

    @cached_property
    def parents(self) -> sp.csr_array:
        """[term, parent] over is_a and part_of, within an aspect."""
        term, parent = self.implied.nonzero()
        keep = (self.aspect_of[term] == self.aspect_of[parent]) & (term != parent)
        return incidence(term[keep], parent[keep], (len(self), len(self)))

    @cached_property
    def ancestors(self) -> sp.csr_array:
        """[term, ancestor], reflexive. `annotations @ ancestors` propagates annotations."""
        return closure(self.parents)

    @cached_property
    def is_root(self) -> Array:
        return np.asarray(np.diff(self.parents.indptr) == 0)

    def under(self, indices: Array) -> Array:
        """A mask of these terms and their descendants."""
        chosen = np.zeros(len(self), bool)
        chosen[indices] = True
        return np.asarray(self.ancestors @ chosen)


def levels(edges: sp.csr_array) -> Iterator[sp.csr_array]:
    """The pairs that are 0, 1, 2... steps apart by their shortest path, as boolean matrices."""
    reach = level = sp.eye_array(edges.shape[0], dtype=bool, format="csr")
    while True:
        yield level
        level = (level @ edges) > reach
        if not level.nnz:
            return
        reach = reach + level


def closure(edges: sp.csr_array) -> sp.csr_array:
    """The reflexive and transitive closure of a square boolean matrix."""
    return reduce(operator.add, levels(edges)).sorted_indices()


def told_links(axioms: Iterable[Axiom]) -> Iterator[tuple[str, str, str, bool]]:
    """Rows of `schemas.LINKS`: the simple conjuncts that a named class is under or equal to."""
    for axiom in axioms:
        if not isinstance(axiom, SubRoleOf) and isinstance(axiom[0], str):
            defining = isinstance(axiom, EquivalentTo)
            for part in conjuncts(axiom[1]):
                if isinstance(part, str):
                    yield axiom[0], IS_A, part, defining
                elif isinstance(part.filler, str):
                    yield axiom[0], part.relation, part.filler, defining


def _aspect(term: Term) -> str:
    return _ASPECTS.get(term.namespace, term.namespace) or term.id.partition(":")[0].lower()


def _aliases(terms: dict[str, Term]) -> Iterator[tuple[str, str | None, str]]:
    live = {id for id, term in terms.items() if not term.obsolete}
    replaced = {t.id: t.replaced_by[0] for t in terms.values() if len(set(t.replaced_by)) == 1}
    merged = {alt: term.id for term in terms.values() for alt in term.alt_ids}
    successor = replaced | merged
    for alias in sorted((terms.keys() | merged.keys()) - live):
        current, seen = alias, set()
        while current not in live and current in successor and current not in seen:
            seen.add(current)
            current = successor[current]
        if current in live:
            yield alias, current, "alt_id" if merged.get(alias) == current else "replaced_by"
        else:
            yield alias, None, "obsolete"


def _path(folder: str, name: str) -> str:
    return storage.join(folder, "ontology", f"{name}.parquet")
