"""A reader for the OBO 1.2 and 1.4 flat file format.

It is written by hand because fastobo takes several times as long on GO and rejects some released
ontologies over lines that do not matter here. fastobo is its oracle in the tests.
"""

import re
from collections.abc import Iterable, Iterator

from gozero import storage
from gozero.errors import InputError
from gozero.ontology.document import Document, Term
from gozero.ontology.expressions import (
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
        *("id", "name", "namespace", "def", "subset", "alt_id", "is_obsolete", "replaced_by"),
        *("is_a", "relationship", "intersection_of", "disjoint_from", "equivalent_to"),
        *("is_transitive", "transitive_over", "holds_over_chain"),
    }
)
_QUOTED = re.compile(r'"([^"\\]*(?:\\.[^"\\]*)*)"')
_TRAILER = re.compile(r'\s+(?:\{[^{}]*="[^{}]*\}\s*)?(?:!.*)?$')
_QUALIFIER = re.compile(r'(\w+)="([^"]*)"')
_ESCAPE = re.compile(r"\\(.)")
_ESCAPED = {"n": "\n", "t": "\t", "W": " "}

# A line's number, tag and value.
_Clause = tuple[int, str, str]


def read_obo(path: str) -> Document:
    with storage.open_text(path) as lines:
        document = _Parser(path).parse(lines)
    if not document.terms:
        raise InputError.at(path, None, "no [Term] stanza: the file is empty or not in OBO format")
    return document


class _Parser:
    def __init__(self, path: str) -> None:
        self.path = path
        self.document = Document()
        self.default_namespace = ""

    def parse(self, lines: Iterable[str]) -> Document:
        for kind, start, clauses in self._stanzas(lines):
            if kind == "[term]":
                self._term(self._stanza_id(start, clauses), clauses)
            elif kind == "[typedef]":
                self._typedef(self._stanza_id(start, clauses), clauses)
            elif not kind:
                header = {tag: value for _, tag, value in clauses}
                self.document.release = header.get("data-version", "").removeprefix("releases/")
                self.default_namespace = header.get("default-namespace", "")
        return self.document

    def _stanzas(self, lines: Iterable[str]) -> Iterator[tuple[str, int, list[_Clause]]]:
        kind, start = "", 1
        clauses: list[_Clause] = []
        for number, line in enumerate(lines, 1):
            line = line.strip()
            tag, colon, value = line.partition(":")
            if tag in _TAGS:
                clauses.append((number, tag, value.lstrip()))
            elif line[:1] == "[":
                yield kind, start, clauses
                kind, start, clauses = line.split()[0].lower(), number, []
            elif line[:1] == "<" and not kind:
                problem = "this is HTML or XML, not OBO; perhaps a download saved an error page"
                raise InputError.at(self.path, number, problem)
            elif kind and line and not colon and line[0] != "!":
                raise InputError.at(self.path, number, f"expected 'tag: value', found {line!r}")
        yield kind, start, clauses

    def _stanza_id(self, start: int, clauses: list[_Clause]) -> str:
        ids = [clause for clause in clauses if clause[1] == "id"]
        if len(ids) != 1:
            raise InputError.at(self.path, start, f"this stanza has {len(ids)} ids, and needs one")
        return self._ids(ids[0], 1)[0]

    def _term(self, id: str, clauses: list[_Clause]) -> None:
        term = self.document.terms.setdefault(id, Term(id, namespace=self.default_namespace))
        axioms: list[Axiom] = []
        definition: list[Expression] = []
        for clause in clauses:
            _, tag, value = clause
            if tag == "id":
                continue
            if tag == "name":
                term.name = _unescape(_TRAILER.sub("", value) if _has_trailer(value) else value)
            elif tag == "namespace":
                term.namespace = self._ids(clause, 1)[0]
            elif tag == "def":
                quoted = _QUOTED.match(value)
                term.definition = _unescape(quoted[1] if quoted else value)
            elif tag in ("is_a", "relationship"):
                target = self._expression(clause, 1 if tag == "is_a" else 2)
                axioms += (
                    _qualified(id, target, value) if "{" in value else [SubClassOf(id, target)]
                )
            elif tag == "intersection_of":
                definition.append(self._expression(clause, 1, 2))
            elif tag == "disjoint_from":
                axioms.append(disjoint(id, self._expression(clause, 1)))
            elif tag == "equivalent_to":
                axioms.append(EquivalentTo(id, self._expression(clause, 1)))
            elif tag == "is_obsolete":
                term.obsolete = _is_true(value)
            elif tag == "alt_id":
                term.alt_ids += (*self._ids(clause, 1),)
            elif tag == "replaced_by":
                term.replaced_by += (*self._ids(clause, 1),)
            elif tag == "subset":
                term.subsets += (*self._ids(clause, 1),)
        if definition:
            axioms.append(EquivalentTo(id, And(tuple(definition))))
        if not term.obsolete:
            self.document.axioms += axioms

    def _typedef(self, id: str, clauses: list[_Clause]) -> None:
        axioms = self.document.axioms
        for clause in clauses:
            _, tag, value = clause
            if tag == "is_a":
                axioms.append(SubRoleOf((id,), self._ids(clause, 1)[0]))
            elif tag == "is_transitive" and _is_true(value):
                axioms.append(SubRoleOf((id, id), id))
            elif tag == "transitive_over":
                axioms.append(SubRoleOf((id, *self._ids(clause, 1)), id))
            elif tag == "holds_over_chain":
                axioms.append(SubRoleOf(tuple(self._ids(clause, 2)), id))

    def _expression(self, clause: _Clause, *counts: int) -> Expression:
        ids = self._ids(clause, *counts)
        return ids[0] if len(ids) == 1 else Some(*ids)

    def _ids(self, clause: _Clause, *counts: int) -> list[str]:
        number, tag, value = clause
        ids = value.partition("!")[0].partition("{")[0].split()
        if len(ids) not in counts:
            expected = " or ".join(map(str, counts))
            raise InputError.at(self.path, number, f"{tag} takes {expected} id(s), found {value!r}")
        return ids


def _qualified(id: str, target: Expression, value: str) -> list[Axiom]:
    """The meaning of an is_a or relationship line that has {qualifiers}."""
    qualifiers = dict(_QUALIFIER.findall(value))
    negated = "0" in (qualifiers.get("cardinality"), qualifiers.get("maxCardinality"))
    if negated:
        return [disjoint(id, target)]
    if qualifiers.get("all_only") == "true" and qualifiers.get("all_some") != "true":
        return []  # A universal restriction implies no existential one, and is outside EL.
    if "gci_relation" in qualifiers and "gci_filler" in qualifiers:
        condition = Some(qualifiers["gci_relation"], qualifiers["gci_filler"])
        return [SubClassOf(And((id, condition)), target)]
    return [SubClassOf(id, target)]


def _is_true(value: str) -> bool:
    return value.lower().startswith("true")


def _has_trailer(value: str) -> bool:
    return "!" in value or "{" in value


def _unescape(text: str) -> str:
    if "\\" not in text:
        return text
    return _ESCAPE.sub(lambda match: _ESCAPED.get(match[1], match[1]), text)
