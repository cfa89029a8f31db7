import gzip
from collections import Counter

import fastobo
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gozero.errors import InputError
from gozero.ontology.document import Document, Term
from gozero.ontology.expressions import (
    TOP,
    And,
    EquivalentTo,
    Some,
    SubClassOf,
    SubRoleOf,
    disjoint,
)
from gozero.ontology.obo import read_obo


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("obo") / "test.obo"

    def parse(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_obo(str(path))

    return parse


def fastobo_document(text):
    """What fastobo finds, for documents with no qualifier that changes a line's meaning."""
    parsed, document = fastobo.loads(text), Document()
    header = {clause.raw_tag(): clause.raw_value() for clause in parsed.header}
    document.release = header.get("data-version", "").removeprefix("releases/")
    notes = []
    for frame in parsed:
        id, values = str(frame.id), {}
        for clause in frame:
            values.setdefault(clause.raw_tag(), []).append(clause)

        def words(tag, values=values):
            return [tuple(clause.raw_value().split()) for clause in values.get(tag, [])]

        if isinstance(frame, fastobo.typedef.TypedefFrame):
            chains = [(id, id)] * words("is_transitive").count(("true",))
            chains += [(id, *w) for w in words("transitive_over")] + words("holds_over_chain")
            document.axioms += [SubRoleOf(chain, id) for chain in chains]
            document.axioms += [SubRoleOf((id,), *w) for w in words("is_a")]
            document.axioms += [SubClassOf(Some(id, TOP), *w) for w in words("domain")]
            notes += [id] * (words("is_metadata_tag") == [("true",)])
        elif isinstance(frame, fastobo.term.TermFrame):
            document.terms[id] = term = Term(
                id,
                "".join(clause.name.strip() for clause in values.get("name", [])),
                "".join(sum(words("namespace"), ())) or header.get("default-namespace", ""),
                "".join(clause.definition for clause in values.get("def", [])),
                words("is_obsolete") == [("true",)],
                *(sum(words(tag), ()) for tag in ("alt_id", "replaced_by", "subset")),
            )
            document.axioms += [] if term.obsolete else term_axioms(id, words)
    document.axioms = [a for a in document.axioms if getattr(a[1], "relation", "") not in notes]
    return document


def term_axioms(id, words):
    def expressions(*tags):
        return [w[0] if len(w) == 1 else Some(*w) for tag in tags for w in words(tag)]

    definition = expressions("intersection_of")
    return [
        *(SubClassOf(id, target) for target in expressions("is_a", "relationship")),
        *(disjoint(id, other) for other in expressions("disjoint_from")),
        *(EquivalentTo(id, other) for other in expressions("equivalent_to")),
        *([EquivalentTo(id, And(tuple(definition)))] if definition else []),
    ]


def assert_same(ours, theirs):
    assert (ours.release, ours.terms) == (theirs.release, theirs.terms)
    assert Counter(map(repr, ours.axioms)) == Counter(map(repr, theirs.axioms))


def escaped(text):
    special = {"\n": "\\n", **{character: "\\" + character for character in '\\"!{}'}}
    return "".join(special.get(character, character) for character in text)


def line(template, *parts):
    return st.tuples(*parts, TRAILERS).map(lambda v: template.format(*v[:-1]) + v[-1] + "\n")


def stanza(kind, id, single, repeated):
    lines = st.tuples(
        *(st.one_of(st.just(""), each) for each in single),
        st.lists(st.one_of(repeated), max_size=6).map("".join),
    )
    return lines.flatmap(st.permutations).map(lambda ls: f"[{kind}]\nid: {id}\n{''.join(ls)}\n")


TRAILERS = st.sampled_from(["", " ! a: [b] {c}", ' {source="GOC:x"}', ' {note="a ! b"} ! c'])
IDS = st.sampled_from(["GO:1", "GO:2", "X_y:a-b"])
RELATIONS = st.sampled_from(["part_of", "RO:0002211"])
TEXT = st.text("ab é:[]'!{}\\\"\n", max_size=8).map(lambda text: escaped(f"x{text}x"))
TERM_LINES = (
    [
        line("name: {}", TEXT),
        line("namespace: {}", st.sampled_from(["one", "two"])),
        line('def: "{}" [PMID:1 "why", GOC:x]', TEXT),
        line("is_obsolete: {}", st.sampled_from(["true", "false"])),
    ],
    [
        *(line(tag + ": {}", IDS) for tag in ("is_a", "alt_id", "replaced_by", "consider", "xref")),
        *(line(tag + ": {}", IDS) for tag in ("intersection_of", "disjoint_from", "equivalent_to")),
        *(line(tag + ": {} {}", RELATIONS, IDS) for tag in ("relationship", "intersection_of")),
        line('synonym: "{}" EXACT []', TEXT),
        line("subset: slim"),
    ],
)
TYPEDEF_LINES = (
    [line("is_transitive: {}", st.sampled_from(["true", "false"]))],
    [
        *(line(tag + ": {}", RELATIONS) for tag in ("is_a", "transitive_over", "inverse_of")),
        line("holds_over_chain: {} {}", RELATIONS, RELATIONS),
    ],
)
DOCUMENTS = st.tuples(
    st.sampled_from(["", "data-version: releases/2026-01-01\ndefault-namespace: other\n\n"]),
    stanza("Term", "GO:1", *TERM_LINES),
    stanza("Typedef", "part_of", *TYPEDEF_LINES),
    stanza("Term", "GO:2", *TERM_LINES),
).map(lambda parts: "format-version: 1.4\n" + "".join(parts))


@given(DOCUMENTS)
def test_generated_documents_read_as_in_fastobo(read, text):
    assert_same(read(text), fastobo_document(text))


@pytest.mark.real_data
@pytest.mark.parametrize(
    "name",
    [
        pytest.param("go/go-2026-06-15.obo.gz", marks=pytest.mark.system),
        *(f"ontologies/{name}.obo" for name in ("pato", "goslim_generic", "hp_head", "go-nucleus")),
    ],
)
def test_real_files_read_as_in_fastobo(data, name):
    content = (data / name).read_bytes()
    text = (gzip.decompress(content) if name.endswith(".gz") else content).decode()
    expected = fastobo_document(text.replace("BFO:0000050", "part_of"))
    assert_same(read_obo(str(data / name)), expected)


@pytest.mark.real_data
def test_a_release_that_fastobo_rejects(data):
    assert read_obo(str(data / "ontologies/cl_2019.obo")).terms["CL:0000540"].name == "neuron"


CLEAN = "data-version: v1\n\n[Term]\nid: A:1\nname: a\n\n[Term]\nid: A:2\nis_a: A:1\n"


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", " \t\n\n  "),
        CLEAN.replace("[Term]", "! comment\n[term] ! note: x").replace(": ", ":").rstrip(),
        gzip.compress(CLEAN.encode()),
    ],
)
def test_a_file_saved_another_way_reads_the_same(read, content):
    assert read(content) == read(CLEAN)


HAS_B = Some("r", "B")


@pytest.mark.parametrize(
    ("lines", "axioms"),
    [
        ('relationship: r B {cardinality="2"}', [SubClassOf("A", HAS_B)]),
        ('relationship: r B {cardinality="0"}', [disjoint("A", HAS_B)]),
        ('relationship: r B {maxCardinality="1"}', []),
        ('relationship: r B {all_only="true"}', []),
        ('is_a: C {gci_relation="r", gci_filler="B"}', [SubClassOf(And(("A", HAS_B)), "C")]),
        (
            'intersection_of: C\nintersection_of: r B {cardinality="2"}',
            [SubClassOf("A", "C"), SubClassOf("A", HAS_B)],
        ),
        ("relationship: BFO:0000050 B", [SubClassOf("A", Some("part_of", "B"))]),
    ],
)
def test_only_what_a_line_entails_is_kept(read, lines, axioms):
    assert read(f"[Term]\nid: A\n{lines}\n").axioms == axioms


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("<!DOCTYPE html>\n<title>404: Not Found</title>", ":1: this is HTML"),
        ("[Term]\nname: a\n", ":1: this stanza has 0 ids"),
        ("[Term]\nid: A:1\nid: A:2\n", ":1: this stanza has 2 ids"),
        ("[Term]\nid: A:1\n\nrelationship: A:2\n", ":4: relationship takes 2"),
        ("[Term]\nid: A:1\nis_a\n", ":3: is_a takes 1"),
        ("[Term]\nid: A:1\nnames\n", ":3: expected 'tag: value'"),
        ("[Term]\nid: A:1\n[Te", ":3: expected a line such as"),
        (gzip.compress(CLEAN.encode())[:-12], "truncated"),
    ],
)
def test_bad_files_get_a_line_and_a_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@given(st.lists(st.sampled_from([*CLEAN.split(), *'\n\n\n :[]!{}"\\', "def", "relationship"])))
def test_any_text_gives_terms_or_a_message(read, pieces):
    try:
        assert read("[Term]\nid: A:0\n" + "".join(pieces)).terms
    except InputError as error:
        assert "test.obo:" in str(error)
