"""A reader for the OBO 1.2 and 1.4 flat file format.

It is written by hand because fastobo takes several times as long on GO and rejects some released
ontologies over lines that do not matter here. fastobo is its oracle in the tests.
"""

import re
from collections.abc import Container, Iterator
from itertools import chain
from typing import NamedTuple

from gozero import storage
from gozero.errors import InputError
from gozero.ontology.document import RELATIONS, Document, Skipped, Term
from gozero.ontology.expressions import (
    TOP,
    And,
    Axiom,
    EquivalentTo,
    Expression,
    Some,
    SubClassOf,
    SubRoleOf,
    disjoint,
)

_TAGS = frozenset(
    {
        *("data-version", "default-namespace"),
        *("name", "namespace", "subset", "alt_id", "is_obsolete", "replaced_by"),
        *("is_a", "relationship", "disjoint_from", "equivalent_to"),
        *("is_transitive", "transitive_over", "holds_over_chain", "domain"),
        *("union_of", "instance_of", "is_metadata_tag"),
    }
)
_DEFINING = ("def", "intersection_of")
_QUOTED = re.compile(r'"([^"\\]*(?:\\.[^"\\]*)*)"')
_TRAILER = re.compile(r'(?<!\s)\s++(?:\{(?=[^{}]*=")[^{}]*\}\s*)?(?:!.*)?$')
_QUALIFIER = re.compile(r'(\w+)="([^"]*)"')
_ESCAPE = re.compile(r"\\(.)")
_ESCAPED = {"n": "\n", "t": "\t", "W": " "}
_LINKS = ("relationship", "intersection_of")
_COUNTING = frozenset({"cardinality", "minCardinality", "maxCardinality", "all_only"})
# Tags that state what EL cannot, by OWL's names for them.
_OUTSIDE_EL = {
    "inverse_of": "InverseObjectProperties",
    "range": "ObjectPropertyRange",
    "disjoint_from": "DisjointObjectProperties",
    "is_symmetric": "SymmetricObjectProperty",
    "is_asymmetric": "AsymmetricObjectProperty",
    "is_reflexive": "ReflexiveObjectProperty",
    "is_functional": "FunctionalObjectProperty",
    "is_inverse_functional": "InverseFunctionalObjectProperty",
    "equivalent_to_chain": "equivalence to a chain",
}

# A line's number, tag and value.
Clause = tuple[int, str, str]


class Stanza(NamedTuple):
    """`kind` is in lower case, such as `[term]`. The header has no kind and no id."""

    kind: str
    id: str
    clauses: list[Clause]


def read_obo(path: str, definitions: bool = True) -> Document:
    parser = _Parser(path)
    tags = _TAGS.union(_OUTSIDE_EL, _DEFINING if definitions else ())
    for kind, id, clauses in read_stanzas(path, tags):
        if kind == "[term]":
            parser.term(id, clauses)
        elif kind == "[typedef]":
            parser.typedef(RELATIONS.get(id, id), clauses)
        elif kind == "[instance]":
            parser.instance(id, clauses)
        elif not kind:
            parser.header(clauses)
    if not parser.document.terms:
        raise InputError.at(path, None, "no [Term] stanza: the file is empty or not in OBO format")
    if notes := parser.metadata_tags:
        parser.document.axioms = [
            axiom
            for axiom in parser.document.axioms
            if not (isinstance(axiom[1], Some) and axiom[1].relation in notes)
        ]
    return parser.document


def read_stanzas(path: str, tags: Container[str]) -> Iterator[Stanza]:
    """Each stanza of a file, with those of its lines that have one of `tags`."""
    kind, start = "", 1
    ids: list[str] = []
    clauses: list[Clause] = []

    def stanza() -> Stanza:
        if kind and len(ids) != 1:
            raise InputError.at(path, start, f"this stanza has {len(ids)} ids, and needs one")
        return Stanza(kind, ids[0] if kind else "", clauses)

    with storage.open_text(path) as file:
        # Splitting blocks is quicker than iterating over a gzipped file.
        blocks = iter(lambda: file.read(1 << 20) + file.readline(), "")
        lines = chain.from_iterable(block.removesuffix("\n").split("\n") for block in blocks)
        for number, line in enumerate(lines, 1):
            tag, colon, value = line.partition(":")
            tag = tag.strip()
            if tag in tags:
                clauses.append((number, tag, value.strip()))
            elif tag == "id":
                ids += read_ids(path, (number, tag, value.strip()), 1)
            elif not tag or (colon and kind and tag[0] != "["):
                continue
            elif tag[0] == "[":
                yield stanza()
                kind, start, ids, clauses = _kind(path, number, tag), number, [], []
            elif tag[0] == "<" and not kind:
                problem = "this is HTML or XML, not OBO; perhaps a download saved an error page"
                raise InputError.at(path, number, problem)
            elif kind and tag[0] != "!":
                raise InputError.at(path, number, f"expected 'tag: value', found {tag[:80]!r}")
    yield stanza()


def read_ids(path: str, clause: Clause, *counts: int) -> list[str]:
    """The ids on a line, which must be as many as one of `counts`."""
    number, tag, value = clause
    ids = value.partition("!")[0].partition("{")[0].split()
    if len(ids) not in counts:
        expected = " or ".join(map(str, counts))
        raise InputError.at(path, number, f"{tag} takes {expected} id(s), found {value!r}")
    return ids


def _kind(path: str, number: int, line: str) -> str:
    name, bracket, _ = line.partition("]")
    if not bracket:
        raise InputError.at(path, number, f"expected a line such as [Term], found {line[:80]!r}")
    return name.lower() + bracket


class _Parser:
    def __init__(self, path: str) -> None:
        self.path = path
        self.document = Document()
        self.default_namespace = ""
        # Relations such as never_in_taxon, whose lines are annotations and not axioms.
        self.metadata_tags: set[str] = set()

    def header(self, clauses: list[Clause]) -> None:
        header = {tag: _text(value) for _, tag, value in clauses}
        self.document.release = header.get("data-version", "").removeprefix("releases/")
        self.default_namespace = header.get("default-namespace", "")

    def term(self, id: str, clauses: list[Clause]) -> None:
        term = self.document.terms.setdefault(id, Term(id, "", self.default_namespace))
        axioms: list[Axiom] = []
        definition: list[Clause] = []
        union: list[str] = []
        for clause in clauses:
            _, tag, value = clause
            if "{" in value and tag in _LINKS and _qualifiers(value).keys() & _COUNTING:
                self._skip("cardinality or all_only", id, tag, value)
            if tag == "is_a":
                axioms += _inclusions(id, self._id(clause), value)
            elif tag == "name":
                term.name = _text(value)
            elif tag == "namespace":
                term.namespace = self._id(clause)
            elif tag == "def":
                quoted = _QUOTED.match(value)
                term.definition = _unescape(quoted[1] if quoted else value)
            elif tag == "relationship":
                axioms += _inclusions(id, self._expression(clause, 2), value)
            elif tag == "intersection_of":
                definition.append(clause)
            elif tag == "is_obsolete":
                term.obsolete = _is_true(value)
            elif tag == "alt_id":
                term.alt_ids += (self._id(clause),)
            elif tag == "replaced_by":
                term.replaced_by += (self._id(clause),)
            elif tag == "subset":
                term.subsets += (self._id(clause),)
            elif tag == "disjoint_from":
                axioms.append(disjoint(_subject(id, _qualifiers(value)), self._id(clause)))
            elif tag == "equivalent_to":
                axioms.append(EquivalentTo(_subject(id, _qualifiers(value)), self._id(clause)))
            elif tag == "union_of":
                union.append(self._id(clause))
        if union:
            self._skip("ObjectUnionOf", id, "union_of", " ".join(union))
        if definition:
            axioms += self._definition(id, definition)
        if not term.obsolete:
            self.document.axioms += axioms

    def typedef(self, id: str, clauses: list[Clause]) -> None:
        axioms = self.document.axioms
        for clause in clauses:
            _, tag, value = clause
            if tag == "is_a":
                axioms.append(SubRoleOf((id,), *self._relations(clause, 1)))
            elif tag == "is_transitive" and _is_true(value):
                axioms.append(SubRoleOf((id, id), id))
            elif tag == "transitive_over":
                axioms.append(SubRoleOf((id, *self._relations(clause, 1)), id))
            elif tag == "holds_over_chain":
                axioms.append(SubRoleOf(self._relations(clause, 2), id))
            elif tag == "equivalent_to":
                (other,) = self._relations(clause, 1)
                axioms += [SubRoleOf((id,), other), SubRoleOf((other,), id)]
            elif tag == "is_metadata_tag" and _is_true(value):
                self.metadata_tags.add(id)
            elif tag == "domain":
                axioms.append(SubClassOf(Some(id, TOP), self._id(clause)))
            elif tag in _OUTSIDE_EL and not value.lower().startswith("false"):
                self._skip(_OUTSIDE_EL[tag], id, tag, value)

    def instance(self, id: str, clauses: list[Clause]) -> None:
        """An individual becomes the class that has it alone."""
        for clause in clauses:
            if clause[1] == "instance_of":
                self.document.axioms.append(SubClassOf(f"{{{id}}}", self._id(clause)))
            elif clause[1] == "relationship":
                relation, target = read_ids(self.path, clause, 2)
                link = Some(RELATIONS.get(relation, relation), f"{{{target}}}")
                self.document.axioms.append(SubClassOf(f"{{{id}}}", link))

    def _skip(self, reason: str, id: str, tag: str, value: str) -> None:
        self.document.skipped.append(Skipped(reason, f"{id} {tag} {_text(value)}"))

    def _definition(self, id: str, clauses: list[Clause]) -> list[Axiom]:
        parts = [(self._expression(clause, 1, 2), clause[2]) for clause in clauses]
        if any("{" in value and _qualifiers(value).keys() & _COUNTING for _, value in parts):
            # EL cannot state such a definition, only some of what follows from it.
            return [axiom for part, value in parts for axiom in _inclusions(id, part, value)]
        return [EquivalentTo(id, And(tuple(part for part, _ in parts)))]

    def _expression(self, clause: Clause, *counts: int) -> Expression:
        ids = read_ids(self.path, clause, *counts)
        return ids[0] if len(ids) == 1 else Some(RELATIONS.get(ids[0], ids[0]), ids[1])

    def _relations(self, clause: Clause, count: int) -> tuple[str, ...]:
        return tuple(RELATIONS.get(id, id) for id in read_ids(self.path, clause, count))

    def _id(self, clause: Clause) -> str:
        return read_ids(self.path, clause, 1)[0]


def _inclusions(id: str, target: Expression, value: str) -> list[Axiom]:
    """What a line that puts `id` under `target` says in EL, given its {qualifiers}."""
    if "{" not in value:
        return [SubClassOf(id, target)]
    qualifiers = _qualifiers(value)
    subject = _subject(id, qualifiers)
    least = qualifiers.get("cardinality", qualifiers.get("minCardinality"))
    most = qualifiers.get("cardinality", qualifiers.get("maxCardinality"))
    if most == "0":
        return [disjoint(subject, target)]
    universal = qualifiers.get("all_only") == "true" and qualifiers.get("all_some") != "true"
    # Neither "only" nor "at most" says that there is any.
    optional = least == "0" or (least is None and (universal or most is not None))
    return [] if optional else [SubClassOf(subject, target)]


def _subject(id: str, qualifiers: dict[str, str]) -> Expression:
    if "gci_relation" in qualifiers and "gci_filler" in qualifiers:
        relation = qualifiers["gci_relation"]
        return And((id, Some(RELATIONS.get(relation, relation), qualifiers["gci_filler"])))
    return id


def _qualifiers(value: str) -> dict[str, str]:
    return dict(_QUALIFIER.findall(value.partition("{")[2]))


def _is_true(value: str) -> bool:
    return value.lower().startswith("true")


def _text(value: str) -> str:
    return _unescape(_TRAILER.sub("", value) if "!" in value or "{" in value else value)


def _unescape(text: str) -> str:
    if "\\" not in text:
        return text
    return _ESCAPE.sub(lambda match: _ESCAPED.get(match[1], match[1]), text)
