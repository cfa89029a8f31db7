"""Classes that a user defines on the spot, such as `GO:0065007 and regulates some GO:0043491`."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from gozero.arrays import Array, incidence, positions, to_table
from gozero.errors import ConfigError
from gozero.ontology.expressions import And, Some
from gozero.ontology.normalise import Form
from gozero.ontology.ontology import IS_A, Ontology, closure

# A relation, or `is_a`, and the index of its target.
Conjunct = tuple[str, int]

_CONJUNCT = re.compile(r"(?:(\S+)\s+some\s+)?(\S+)", re.IGNORECASE)


def with_classes(ontology: Ontology, texts: Sequence[str]) -> tuple[Ontology, Array]:
    """The ontology with each class expression added as a term, and the indices of all `texts`."""
    parsed = [_parse(ontology, text) for text in texts]
    ids = [_id(ontology, conjuncts) for conjuncts in parsed]
    new = {id: c for id, c in zip(ids, parsed, strict=True) if len(c) > 1 or c[0][0] != IS_A}
    if new:
        classifier = _Classifier(ontology)
        terms = [_term(ontology, id, conjuncts) for id, conjuncts in new.items()]
        links = [link for id, conjuncts in new.items() for link in classifier.links(id, conjuncts)]
        ontology = replace(
            ontology,
            terms=_append(ontology.terms, terms),
            links=_append(ontology.links, links),
        )
    return ontology, np.unique(ontology.resolve(ids)).astype(int)


def _parse(ontology: Ontology, text: str) -> list[Conjunct]:
    conjuncts = []
    for part in re.split(r"\s+and\s+", re.sub(r"[()]", " ", text).strip(), flags=re.IGNORECASE):
        if not (match := _CONJUNCT.fullmatch(part.strip())):
            raise ConfigError(
                f"cannot read {text!r}: expected a term id, or parts like 'TERM' and "
                "'RELATION some TERM' joined by 'and'"
            )
        conjuncts.append((_relation(ontology, match[1]), _index(ontology, match[2])))
    if re.search(r"some\s*\((\s*\(|[^)]*\sand\s)", text, re.IGNORECASE):
        raise ConfigError(f"cannot read {text!r}: only a single term may follow 'some'")
    return list(dict.fromkeys(conjuncts))


def _relation(ontology: Ontology, name: str | None) -> str:
    if name is None:
        return IS_A
    known = sorted(set(ontology.links["relation"].unique().to_pylist()) - {IS_A})
    if name not in known:
        raise ConfigError(f"{name!r} is not a relation of the ontology: use {', '.join(known)}")
    return name


def _index(ontology: Ontology, id: str) -> int:
    index = int(ontology.resolve([id, id.upper()]).max())
    if index < 0:
        obsolete = positions(pa.array([id]), ontology.aliases["alias"])[0] >= 0
        problem = "is obsolete, with no single replacement," if obsolete else "is not a term"
        raise ConfigError(f"{id} {problem} in release {ontology.release or '(unnamed)'}")
    return index


def _id(ontology: Ontology, conjuncts: list[Conjunct]) -> str:
    named = [(relation, ontology.ids[index].as_py()) for relation, index in conjuncts]
    return str(And(tuple(id if r == IS_A else Some(r, id) for r, id in named)))


def _term(ontology: Ontology, id: str, conjuncts: list[Conjunct]) -> tuple[object, ...]:
    names = [(relation, ontology.terms["name"][index].as_py()) for relation, index in conjuncts]
    name = " and ".join(n if r == IS_A else f"{r.replace('_', ' ')} {n}" for r, n in names)
    genus = min(conjuncts, key=lambda conjunct: conjunct[0] != IS_A)[1]
    return id, name, ontology.terms["aspect"][genus].as_py(), "", []


def _append(table: pa.Table, rows: Sequence[tuple[object, ...]]) -> pa.Table:
    return pa.concat_tables([table, to_table(rows, table.schema)])


class _Classifier:
    """Places a class by structural subsumption, over is_a and the hierarchy of relations."""

    def __init__(self, ontology: Ontology) -> None:
        self.ontology = ontology
        self.above = closure(self._edges([IS_A]))
        links = ontology.links.filter(ontology.links["defining"])
        self.defined, self.target = (positions(links[e], ontology.ids) for e in ("term", "target"))
        self.relation = links["relation"].to_numpy()
        self.roles = ontology.links["relation"].unique()
        subroles = ontology.axioms.filter(pc.equal(ontology.axioms["form"], str(Form.SUBROLE)))
        sub, sup = (positions(subroles[end], self.roles) for end in "ab")
        self.role_above = closure(incidence(sub, sup, (len(self.roles),) * 2)).toarray()

    def links(self, id: str, conjuncts: list[Conjunct]) -> list[tuple[str, str, str, bool]]:
        """Rows of `schemas.LINKS` for the definition, and for the terms above and below it."""
        ids = self.ontology.ids.to_pylist()
        below = np.logical_and.reduce([self._satisfying(*conjunct) for conjunct in conjuncts])
        parents = self._subsuming(conjuncts)
        # A term that is both above and below is equivalent, and goes below to lend its score.
        parents[self.ontology.edges([IS_A])[parents & below].indices] = True
        links = [(id, r, ids[target], True) for r, target in conjuncts]
        links += [(id, r, ids[target], False) for r, target in conjuncts if not below[target]]
        links += [(id, IS_A, ids[parent], False) for parent in np.flatnonzero(parents & ~below)]
        return links + [(ids[child], IS_A, id, False) for child in np.flatnonzero(below)]

    def _satisfying(self, relation: str, target: int) -> Array:
        under = self.above[:, [target]].toarray()[:, 0]
        if relation == IS_A:
            return under
        narrower = self.roles.filter(self.role_above[:, self.roles.index(relation).as_py()])
        return np.asarray(self.above @ (self._edges(narrower.to_pylist()) @ under))

    def _subsuming(self, conjuncts: list[Conjunct]) -> Array:
        """The defined terms whose every conjunct follows from one of these."""
        met = np.zeros(len(self.defined), bool)
        for relation, target in conjuncts:
            wider = self.roles.filter(self.role_above[self.roles.index(relation).as_py()])
            targets = self.above[[target]].indices
            met |= np.isin(self.relation, wider.to_pylist()) & np.isin(self.target, targets)
        subsuming = np.zeros(len(self.ontology) + 1, bool)
        subsuming[self.defined] = True
        subsuming[self.defined[~met]] = False
        return subsuming[:-1]

    def _edges(self, relations: list[str]) -> sp.csr_array:
        return self.ontology.edges(relations) + self.ontology.edges(relations, defining=True)
