import gzip
import logging
import re
from collections import Counter

import pyhornedowl
import pytest
from hypothesis import given

from gozero.errors import GozeroError, InputError
from gozero.ontology import Ontology, reasoner
from gozero.ontology.document import Document, Term
from gozero.ontology.expressions import (
    BOTTOM,
    TOP,
    And,
    EquivalentTo,
    Some,
    SubClassOf,
    SubRoleOf,
    disjoint,
)
from gozero.ontology.files import read_document, read_merged
from gozero.ontology.normalise import normalise
from tests.ontology.test_normalise import AXIOMS, NAMES, CanonicalModel

PREFIXES = """Prefix(:=<http://purl.obolibrary.org/obo/x#>)
Prefix(obo:=<http://purl.obolibrary.org/obo/>)
Prefix(in:=<http://www.geneontology.org/formats/oboInOwl#>)
Prefix(owl:=<http://www.w3.org/2002/07/owl#>)
Prefix(rdfs:=<http://www.w3.org/2000/01/rdf-schema#>)
"""
OWL = """<http://example.org/x> <http://example.org/x/releases/2026-01-02/x.owl>
Declaration(Class(obo:X_1)) Declaration(Class(obo:X_2)) Declaration(Class(obo:X_3))
Declaration(Class(obo:X_4)) Declaration(Class(obo:X_9))
Declaration(ObjectProperty(obo:BFO_0000050)) Declaration(ObjectProperty(obo:RO_1))
Declaration(AnnotationProperty(in:shorthand)) Declaration(AnnotationProperty(in:inSubset))
Declaration(AnnotationProperty(in:hasOBONamespace)) Declaration(AnnotationProperty(obo:IAO_0100001))
AnnotationAssertion(in:shorthand obo:RO_1 "regulates")
AnnotationAssertion(rdfs:label obo:X_1 "eins"@de) AnnotationAssertion(rdfs:label obo:X_1 "one"@en)
AnnotationAssertion(in:hasOBONamespace obo:X_1 "biological_process")
AnnotationAssertion(in:inSubset obo:X_1 :slim)
AnnotationAssertion(owl:deprecated obo:X_9 "true"^^<http://www.w3.org/2001/XMLSchema#boolean>)
AnnotationAssertion(obo:IAO_0100001 obo:X_9 obo:X_2)
SubClassOf(obo:X_9 obo:X_1)
SubClassOf(obo:X_2 obo:X_1)
SubClassOf(obo:X_3 ObjectSomeValuesFrom(obo:BFO_0000050 obo:X_2))
EquivalentClasses(ObjectIntersectionOf(ObjectSomeValuesFrom(obo:RO_1 obo:X_2) obo:X_1) obo:X_4)
DisjointClasses(obo:X_3 obo:X_2)
TransitiveObjectProperty(obo:BFO_0000050)
SubObjectPropertyOf(ObjectPropertyChain(obo:RO_1 obo:BFO_0000050) obo:RO_1)
ObjectPropertyDomain(obo:RO_1 obo:X_1)
ObjectPropertyRange(obo:RO_1 obo:X_1)
"""
OBO = """data-version: releases/2026-01-02
[Term]\nid: X:1\nname: one\nnamespace: biological_process\nsubset: slim
[Term]\nid: X:2\nis_a: X:1\ndisjoint_from: X:3\nrelationship: never_in_taxon NCBITaxon:2
[Term]\nid: X:3\nrelationship: part_of X:2
[Term]\nid: X:4\nintersection_of: X:1\nintersection_of: regulates X:2
[Term]\nid: X:9\nis_obsolete: true\nreplaced_by: X:2
[Typedef]\nid: part_of\nis_transitive: true
[Typedef]\nid: regulates\ntransitive_over: part_of\ndomain: X:1\nrange: X:1
[Typedef]\nid: never_in_taxon\nis_metadata_tag: true
"""
RDF = """<?xml version="1.0"?>
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"
  xmlns:owl="http://www.w3.org/2002/07/owl#" xmlns:rdfs="http://www.w3.org/2000/01/rdf-schema#">
<owl:Class rdf:about="http://example.org/A"><rdfs:subClassOf><owl:Restriction>
<owl:onProperty rdf:resource="http://example.org/r"/>
</owl:Restriction></rdfs:subClassOf></owl:Class>
</rdf:RDF>"""


def written(axioms, syntax="ofn"):
    text = f"{PREFIXES}Ontology({axioms})"
    if syntax == "ofn":
        return text
    return converted(text, syntax)


def converted(text, syntax):
    saved = pyhornedowl.open_ontology_from_string(text, "ofn").save_to_string(syntax)
    return re.sub(r' xmlns:="[^"]*"', "", saved)  # Which is not XML.


@pytest.fixture
def save(tmp_path):
    def save(content, name="ontology"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return str(tmp_path / name)

    return save


def rows(ontology):
    tables = (ontology.terms, ontology.aliases, ontology.links, ontology.axioms)
    return ontology.release, [sorted(map(repr, table.to_pylist())) for table in tables]


@pytest.mark.parametrize("syntax", ["ofn", "owx", "rdf"])
def test_every_syntax_gives_the_tables_that_obo_does(save, syntax):
    expected, text = rows(Ontology.read(save(OBO))), written(OWL, syntax)
    windows = gzip.compress(("\n" + text).replace("\n", "\r\n").encode("utf-8-sig"))
    for content in (text, windows):
        assert rows(Ontology.read(save(content))) == expected
    for content in (text, OBO):
        assert [s.reason for s in read_document(save(content)).skipped] == ["ObjectPropertyRange"]


@pytest.mark.parametrize(
    ("text", "axioms", "reason"),
    [
        ("ClassAssertion(:A :a)", [SubClassOf("{a}", "A")], None),
        ("ObjectPropertyAssertion(:r :a :b)", [SubClassOf("{a}", Some("r", "{b}"))], None),
        ("SubClassOf(:A ObjectHasValue(:r :a))", [SubClassOf("A", Some("r", "{a}"))], None),
        ("SubClassOf(ObjectOneOf(:a) :A)", [SubClassOf("{a}", "A")], None),
        ("SameIndividual(:b :a)", [EquivalentTo("{a}", "{b}")], None),
        ("DifferentIndividuals(:a :b)", [disjoint("{a}", "{b}")], None),
        ("SubClassOf(:A ObjectComplementOf(:B))", [disjoint("A", "B")], None),
        ("DisjointClasses(:A :B :C)", [disjoint(*pair) for pair in ("AB", "AC", "BC")], None),
        ("ObjectPropertyDomain(:r :A)", [SubClassOf(Some("r", TOP), "A")], None),
        (
            "EquivalentObjectProperties(:r :s)",
            [SubRoleOf(("r",), "s"), SubRoleOf(("s",), "r")],
            None,
        ),
        (
            "SubClassOf(:A ObjectSomeValuesFrom(:r ObjectIntersectionOf(:C :B)))",
            [SubClassOf("A", Some("r", And(("B", "C"))))],
            None,
        ),
        (
            "EquivalentClasses(:A ObjectIntersectionOf(:B ObjectAllValuesFrom(:r :C)))",
            [SubClassOf("A", "B")],
            "ObjectAllValuesFrom",
        ),
        (
            "SubClassOf(:A ObjectMinCardinality(2 :r :B))",
            [SubClassOf("A", Some("r", "B"))],
            "ObjectMinCardinality",
        ),
        ("SubClassOf(:A ObjectMaxCardinality(2 :r :B))", [], "ObjectMaxCardinality"),
        ("SubClassOf(:A ObjectUnionOf(:B :C))", [], "ObjectUnionOf"),
        (
            "SubClassOf(:A ObjectSomeValuesFrom(ObjectInverseOf(:r) :B))",
            [],
            "InverseObjectProperty",
        ),
    ],
)
def test_what_each_axiom_becomes(save, caplog, text, axioms, reason):
    with caplog.at_level(logging.WARNING):
        document = read_document(save(written(text)))
    assert document.axioms == axioms
    assert [skipped.reason for skipped in document.skipped] == [reason] * bool(reason)
    assert (f"1 {reason}" in caplog.text) == bool(reason)


def test_what_the_rdf_parser_passes_over_is_counted(save):
    assert [s.reason for s in read_document(save(RDF)).skipped] == [
        "malformed or repeated SubClassOf"
    ]


def test_relative_names_as_protege_saves_them(save):
    text = """<Ontology xmlns="http://www.w3.org/2002/07/owl#" xml:base="http://example.org/o"
        ontologyIRI="http://example.org/o"><Prefix name="" IRI="http://example.org/o#"/>
        <SubClassOf><Class IRI="#A"/><Class abbreviatedIRI=":B"/></SubClassOf></Ontology>"""
    assert list(read_document(save(text)).terms) == [f"http://example.org/o#{n}" for n in "AB"]


def test_an_import_is_reported(save, caplog):
    read_document(save(written("Import(<urn:other>) SubClassOf(:A :B)")))
    assert "urn:other is not followed" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (RDF[:-30], ":6: the XML is truncated"),
        (RDF.replace("http://example.org/A", "not an IRI"), "not valid OWL"),
        (written("\nSubClassOf(:A)"), ":7: this is not valid OWL"),
        (written(""), "no classes"),
        ("@prefix owl: <http://www.w3.org/2002/07/owl#> .", "this is Turtle"),
        ('{"graphs": []}', "this is JSON"),
        ("<!DOCTYPE html>\n<title>404</title>", "this is HTML"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(save, content, message):
    with pytest.raises(InputError, match=message):
        read_document(save(content))


def test_merging_keeps_each_axiom_once_and_a_mere_mention_hides_no_description(save):
    other = written("SubClassOf(obo:X_2 obo:X_1) EquivalentClasses(obo:X_3 obo:X_1)")
    merged = read_merged([save(OBO, "a"), save(other, "b")])
    assert len(merged.axioms) == len(read_document(save(OBO)).axioms) + 1
    assert merged.terms["X:1"].name == "one"


@given(AXIOMS)
def test_the_reasoner_agrees_with_the_canonical_model(axioms):
    model = CanonicalModel(axioms, NAMES)
    expected = set()
    for name in NAMES:
        above = model.classes[name]
        expected |= {(name, sup) for sup in above & {BOTTOM} or above - {name, TOP}}
    stated = {axiom for axiom in axioms if isinstance(axiom, SubClassOf)}
    found = reasoner.inferred(Document(terms={n: Term(n) for n in NAMES}, axioms=axioms))
    assert {axiom for axiom in found if axiom.sub != TOP} == expected - stated


def test_the_reasoner_refuses_a_library_that_it_would_crash(monkeypatch):
    monkeypatch.setattr(reasoner, "version", lambda name: "2.0.0")
    with pytest.raises(GozeroError, match=r"install .\.\[embeddings\]"):
        reasoner.inferred(Document())


@pytest.mark.real_data
def test_a_module_of_go_in_four_syntaxes(data, save):
    paths = [str(data / f"ontologies/go-nucleus.{syntax}") for syntax in ("obo", "owl", "ofn")]
    paths.append(save(converted((data / paths[2]).read_text(), "owx")))
    first, *others = map(read_document, paths)
    for other in others:
        assert set(normalise(other.axioms)) == set(normalise(first.axioms))
        assert first.terms.items() <= other.terms.items()
        assert Counter(s.reason for s in other.skipped) >= Counter(s.reason for s in first.skipped)
