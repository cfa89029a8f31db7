"""Reads OWL 2 in RDF/XML, OWL/XML or functional syntax, through horned-owl."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import combinations, permutations
from typing import Any
from xml.parsers import expat

import pyhornedowl

from gozero import storage
from gozero.errors import InputError
from gozero.ontology.document import RELATIONS, Document, Skipped, Term
from gozero.ontology.expressions import (
    BOTTOM,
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

log = logging.getLogger(__name__)

_OBO_ID = re.compile(r"http://purl\.obolibrary\.org/obo/(?:([^/#]+)_([^/#_]+)|[^#]+#(.+))")
_OWL = "http://www.w3.org/2002/07/owl#"
_RDFS = "http://www.w3.org/2000/01/rdf-schema#"
_IN_OWL = "http://www.geneontology.org/formats/oboInOwl#"
_FIELDS = {
    _RDFS + "label": "name",
    _RDFS + "comment": "comment",
    _OWL + "deprecated": "obsolete",
    "http://www.w3.org/2004/02/skos/core#definition": "definition",
    "http://purl.obolibrary.org/obo/IAO_0000115": "definition",
    "http://purl.obolibrary.org/obo/IAO_0100001": "replaced_by",
    _IN_OWL + "hasOBONamespace": "namespace",
    _IN_OWL + "hasAlternativeId": "alt_ids",
    _IN_OWL + "inSubset": "subsets",
    _IN_OWL + "shorthand": "shorthand",
}
_NOT_LOGICAL = re.compile("Declare|Annotation|OntologyID|DocIRI|Import")
_RDF_TAGS = {
    "SubClassOf": ":subClassOf",
    "EquivalentClasses": ":equivalentClass",
    "DisjointClasses": ":disjointWith",
}
_COUNTS = ("ObjectMinCardinality", "ObjectExactCardinality", "ObjectMaxCardinality")
# An axiom with more members than this would become too many pairs.
_MOST_MEMBERS = 1000

# The components of each kind, such as SubClassOf. They are horned-owl's objects.
_Components = dict[str, list[Any]]


def read_owl(path: str, syntax: str) -> Document:
    """`syntax` is rdf, owx or ofn. Imports are not followed."""
    with storage.open_text(path) as file:
        text = file.read().lstrip()
    components: _Components = defaultdict(list)
    for annotated in _parse(path, text, syntax):
        component = annotated.component
        components[type(component).__name__].append(component)
    for imported in components["Import"]:
        log.warning("%s: the import of %s is not followed", path, imported.first)
    document = _Translator(components).document()
    if syntax == "rdf":
        document.skipped += _unparsed(text, components)
    if not (document.terms or document.axioms):
        raise InputError.at(path, None, "this ontology has no classes")
    return document


def _parse(path: str, text: str, syntax: Any) -> list[Any]:
    try:
        if syntax != "ofn":  # horned-owl takes the start of a truncated file for all of it.
            expat.ParserCreate().Parse(text, True)
        return pyhornedowl.open_ontology_from_string(text, syntax).get_components()
    except expat.ExpatError as error:
        problem = f"the XML is truncated or damaged: {expat.ErrorString(error.code)}"
        raise InputError.at(path, error.lineno, problem) from None
    except BaseException as error:
        if type(error).__name__ not in ("ValueError", "PanicException"):
            raise
        line = re.search(r"line_col: \w+\(\((\d+)", str(error))
        problem = f"this is not valid OWL: {str(error)[:300]}"
        raise InputError.at(path, int(line[1]) if line else None, problem) from None


def _unparsed(text: str, components: _Components) -> Iterator[Skipped]:
    """horned-owl passes over triples that do not add up to an axiom, and does not say so."""
    opened = Counter(re.findall(r"<\w+(:(?:subClassOf|equivalentClass|disjointWith))\b", text))
    for kind, tag in _RDF_TAGS.items():
        for _ in range(opened[tag] - len(components[kind])):
            yield Skipped(f"malformed or repeated {kind}", "")


class _OutsideEL(Exception):
    """Its argument names the construct."""


class _Translator:
    """Parts and axioms are sorted, so that the result does not depend on the syntax."""

    def __init__(self, components: _Components) -> None:
        self.components = components
        self.id = cache(_id)
        self.notes: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for assertion in components["AnnotationAssertion"]:
            note = assertion.ann
            if field := _FIELDS.get(str(note.ap.first)):
                value = note.av
                if getattr(value, "lang", "en").startswith("en"):
                    text = value.literal if hasattr(value, "literal") else self.id(str(value))
                    self.notes[self.id(str(assertion.subject))][field].append(text)
        self.classes = {self.id(str(c.first.first)) for c in components["DeclareClass"]}
        self.relation = cache(self._relation)
        # Whether to read what EL lacks as the nearest thing that it has.
        self.loose = False

    def document(self) -> Document:
        axioms: list[Axiom] = []
        skipped = set()
        for kind, components in self.components.items():
            for component in () if _NOT_LOGICAL.search(kind) else components:
                try:
                    axioms += list(self._axioms(kind, component))
                except _OutsideEL as outside:
                    axioms += self._consequences(kind, component)
                    skipped.add(self._skipped(kind, component, str(outside)))
        terms = {id: self._term(id) for id in sorted(self.classes - {TOP, BOTTOM})}
        obsolete = {id for id, term in terms.items() if term.obsolete}
        keyed = {(str(a[0]), str(a[1]), type(a).__name__): a for a in axioms}
        live = [keyed[key] for key in sorted(keyed) if key[0] not in obsolete]
        versions = [str(c.viri) for c in self.components["OntologyID"] if c.viri]
        dated = re.search(r"\d{4}-\d\d-\d\d", "".join(versions))
        release = dated[0] if dated else "".join(versions)
        return Document(release, terms, live, sorted(skipped, key=lambda s: s[:2]))

    def _term(self, id: str) -> Term:
        notes = self.notes[id]
        name, namespace = (min(notes[field], default="") for field in ("name", "namespace"))
        definition = min(notes["definition"] or notes["comment"], default="")
        lists = (tuple(sorted(set(notes[f]))) for f in ("alt_ids", "replaced_by", "subsets"))
        return Term(id, name, namespace, definition, "true" in notes["obsolete"], *lists)

    def _axioms(self, kind: str, axiom: Any) -> Iterator[Axiom]:
        expression, role = self._expression, self._role
        match kind:
            case "SubClassOf":
                yield self._inclusion(expression(axiom.sub), axiom.sup)
            case "EquivalentClasses" | "SameIndividual":
                first, *others = self._members(axiom.first)
                yield from (EquivalentTo(first, other) for other in others)
            case "DisjointClasses" | "DifferentIndividuals":
                if len(axiom.first) > _MOST_MEMBERS:
                    raise _OutsideEL(f"{kind} with over {_MOST_MEMBERS} members")
                yield from (disjoint(*pair) for pair in combinations(self._members(axiom.first), 2))
            case "SubObjectPropertyOf":
                chain = axiom.sub if isinstance(axiom.sub, list) else [axiom.sub]
                yield SubRoleOf(tuple(map(role, chain)), role(axiom.sup))
            case "EquivalentObjectProperties":
                yield from (SubRoleOf((r,), s) for r, s in permutations(map(role, axiom.first), 2))
            case "TransitiveObjectProperty":
                yield SubRoleOf((role(axiom.first),) * 2, role(axiom.first))
            case "ObjectPropertyDomain":
                yield self._inclusion(Some(role(axiom.ope), TOP), axiom.ce)
            case "ClassAssertion":
                yield self._inclusion(expression(axiom.i), axiom.ce)
            case "ObjectPropertyAssertion":
                target = Some(role(axiom.ope), expression(axiom.target))
                yield SubClassOf(expression(axiom.source), target)
            case _:
                raise _OutsideEL(kind)

    def _inclusion(self, sub: Expression, sup: Any) -> Axiom:
        if type(sup).__name__ == "ObjectComplementOf":
            return disjoint(sub, self._expression(sup.first))
        return SubClassOf(sub, self._expression(sup))

    def _consequences(self, kind: str, axiom: Any) -> Iterator[Axiom]:
        """What EL can keep of an axiom that puts a named class under a conjunction or a count."""
        if kind == "SubClassOf":
            pairs = [(axiom.sub, axiom.sup)]
        else:
            pairs = list(permutations(axiom.first, 2)) if kind == "EquivalentClasses" else []
        for sub, sup in pairs:
            if type(sub).__name__ != "Class":
                continue
            for part in sup.first if type(sup).__name__ == "ObjectIntersectionOf" else [sup]:
                try:
                    yield from self._implied(self._expression(sub), part)
                except _OutsideEL:
                    continue

    def _implied(self, sub: Expression, sup: Any) -> Iterator[Axiom]:
        kind = type(sup).__name__
        if kind not in _COUNTS:
            yield self._inclusion(sub, sup)
        elif sup.n and kind != "ObjectMaxCardinality":
            yield SubClassOf(sub, self._some(sup))
        elif not sup.n and kind != "ObjectMinCardinality":
            yield disjoint(sub, self._some(sup))

    def _skipped(self, kind: str, axiom: Any, reason: str) -> Skipped:
        self.loose = True
        try:
            nearest = tuple(self._axioms(kind, axiom))
        except _OutsideEL:
            nearest = ()
        self.loose = False
        text = re.sub(r"<([^<>\s]+)>", lambda iri: self.relation(iri[1]), str(axiom))
        return Skipped(reason, text, nearest)

    def _expression(self, node: Any) -> Expression:
        kind = type(node).__name__
        if kind == "Class":
            self.classes.add(id := self.id(str(node.first)))
            return id
        if kind == "ObjectSomeValuesFrom":
            return self._some(node)
        if kind == "ObjectIntersectionOf" or (self.loose and kind == "ObjectUnionOf"):
            parts = self._members(node.first)
            return And(tuple(parts)) if len(parts) > 1 else parts[0] if parts else TOP
        # An individual becomes the class that has it alone.
        if kind == "NamedIndividual":
            return f"{{{self.id(str(node.first))}}}"
        if kind == "ObjectOneOf" and len(node.first) == 1:
            return self._expression(node.first[0])
        if kind == "ObjectHasValue":
            return Some(self._role(node.ope), self._expression(node.i))
        if self.loose and (kind == "ObjectAllValuesFrom" or (kind in _COUNTS and node.n)):
            return self._some(node)
        raise _OutsideEL(kind)

    def _members(self, nodes: list[Any]) -> list[Expression]:
        """Named classes first."""
        return sorted(set(map(self._expression, nodes)), key=lambda e: (type(e) is not str, str(e)))

    def _some(self, restriction: Any) -> Some:
        return Some(self._role(restriction.ope), self._expression(restriction.bce))

    def _role(self, node: Any) -> str:
        if type(node).__name__ != "ObjectProperty":
            raise _OutsideEL(type(node).__name__)
        return self.relation(str(node.first))

    def _relation(self, iri: str) -> str:
        """The id that the OBO release of the same ontology uses."""
        id = self.id(iri)
        return RELATIONS.get(id) or min(self.notes[id]["shorthand"], default=id)


def _id(iri: str) -> str:
    iri = iri.replace("##", "#")  # How py-horned-owl 1.4 resolves IRI="#name" in OWL/XML.
    if found := _OBO_ID.fullmatch(iri):
        return found[3] or f"{found[1]}:{found[2]}"
    return "owl:" + iri.removeprefix(_OWL) if iri.startswith(_OWL) else iri
