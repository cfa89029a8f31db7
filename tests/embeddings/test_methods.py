import random
import sys
from itertools import pairwise, permutations

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from typer.testing import CliRunner

import gozero
from gozero import cli
from gozero.config.embed import EmbeddingConfig
from gozero.embeddings import Embedding, methods, ranking, sentences
from gozero.embeddings.projections import project
from gozero.errors import GozeroError
from gozero.ontology.document import Document, Skipped, Term
from gozero.ontology.expressions import And, EquivalentTo, Some, SubClassOf, SubRoleOf, disjoint
from gozero.ontology.files import read_document

SMALL = Document(
    terms={"A": Term("A", "Cell death", definition="It ends.")},
    axioms=[
        SubClassOf("A", "B"),
        EquivalentTo("C", And(("B", Some("r", And(("A", Some("s", "D"))))))),
        SubClassOf(Some("s", "A"), "E"),
        disjoint("A", "D"),
        SubRoleOf(("s",), "t"),
    ],
    skipped=[Skipped("only", "SubClassOf(D only(r B))", (SubClassOf("D", Some("r", "B")),))],
)


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """Eight complexes of eight proteins, which bind only within a complex."""
    folder = tmp_path_factory.mktemp("world")
    pairs = [(f"P:{g}{a}", f"P:{g}{b}") for g in range(8) for a, b in permutations(range(8), 2)]
    random.Random(0).shuffle(pairs)
    binding = [f"[Term]\nid: {a}\nrelationship: binds {b}\n" for a, b in pairs]
    groups = [f"[Term]\nid: C:{g}\nname: complex {g}\nis_a: C:all\n" for g in range(8)]
    parts = [f"[Term]\nid: {p}\nrelationship: part_of C:{p[2]}\n" for p in dict(pairs)]
    symmetric = "[Typedef]\nid: binds\nis_symmetric: true\n"
    files = {"train": binding[80:], "valid": binding[:40], "test": binding[40:80]}
    for name, stanzas in (files | {"groups": [*groups, *parts, symmetric]}).items():
        (folder / f"{name}.obo").write_text("".join(stanzas))
    return folder


def embed(world, output, **settings):
    settings = {"dimensions": 16, "epochs": 60, "test": world / "test.obo"} | settings
    return gozero.embed([world / "train.obo", world / "groups.obo"], output=output, **settings)


@pytest.mark.parametrize(
    "settings",
    [
        *({"method": m} for m in ("elem", "emel", "elbe", "transe", "onto2vec", "opa2vec")),
        {"method": "walks", "projection": "owl2vec", "reason": True, "epochs": 10},
        {"method": "onto2vec", "network": "binds"},
    ],
    ids=str,
)
def test_each_method_finds_held_out_links_and_duckdb_reads_it(world, tmp_path, settings):
    embedding = embed(world, tmp_path, valid=world / "valid.obo", **settings)
    assert embedding.manifest["ranking"]["test"]["filtered"]["auc"] > 0.9
    assert embedding.manifest["skipped"] == {"SymmetricObjectProperty": 1}
    assert (embedding.vectors.shape, embedding["C:all"].shape) == ((64 + 9, 16), (16,))
    nearest = duckdb.sql(f"""
        SELECT b.term FROM '{tmp_path}/classes.parquet' a, '{tmp_path}/classes.parquet' b
        WHERE a.term = 'P:30' AND b.term LIKE 'P:%'
        ORDER BY list_cosine_similarity(a.vector, b.vector) DESC LIMIT 4""")
    assert all(term.startswith("P:3") for (term,) in nearest.fetchall())


@pytest.mark.parametrize("method", ["elbe", "walks"])
def test_the_seed_decides_the_vectors_and_the_files_keep_them(world, tmp_path, method):
    first, again, other = (
        embed(world, tmp_path / str(i), method=method, epochs=2, seed=seed)
        for i, seed in enumerate([1, 1, 2])
    )
    assert np.array_equal(first.vectors, again.vectors)
    assert not np.array_equal(first.vectors, other.vectors)
    links = gozero.pipelines.embed.read_links(
        read_document(str(world / "train.obo")), {"test": [str(world / "test.obo")]}
    )
    reopened = ranking.measure(Embedding.open(tmp_path / "0").scores, links["test"])
    assert first.scores(["P:00"], "binds", ["P:01", "unknown"])[0, 1] == -np.inf
    assert reopened == first.manifest["ranking"]["test"]


def test_another_job_needs_overwrite_and_bad_input_costs_nothing(world, tmp_path):
    first = embed(world, tmp_path, epochs=1)
    assert embed(world, tmp_path, epochs=1).manifest == first.manifest
    with pytest.raises(GozeroError, match="differs in epochs"):
        embed(world, tmp_path, epochs=2)
    with pytest.raises(GozeroError, match="one of the relations"):
        embed(world, tmp_path, method="walks", network="bind", overwrite=True)
    assert np.array_equal(Embedding.open(tmp_path).vectors, first.vectors)
    assert embed(world, tmp_path, epochs=2, overwrite=True).manifest["epochs"] == 2


@pytest.mark.parametrize("method", ["elbe", "onto2vec"])
def test_an_ontology_without_relations(tmp_path, method):
    (tmp_path / "o.obo").write_text("[Term]\nid: A\nis_a: B\n[Term]\nid: B\n[Term]\nid: alone\n")
    embedding = gozero.embed(tmp_path / "o.obo", method=method, epochs=2, output=tmp_path / "out")
    assert (embedding.terms.to_pylist(), len(embedding.relations)) == (["A", "B", "alone"], 0)


def test_the_command_prints_the_ranking(world, tmp_path):
    arguments = [world / "train.obo", "--method=ELEM", "--epochs=1", "--test", world / "test.obo"]
    result = CliRunner().invoke(cli.app, ["embed", *map(str, arguments), "-o", str(tmp_path)])
    rows = [line.split("\t") for line in result.stdout.splitlines()]
    assert [row[:2] for row in rows] == [["split", "ranks"], ["test", "raw"], ["test", "filtered"]]


def test_settings_and_ontologies_that_cannot_work_are_refused(monkeypatch):
    with pytest.raises(GozeroError, match="projection must be left out for elem"):
        EmbeddingConfig(projection="taxonomy")
    for method in ("elem", "transe", "walks", "onto2vec"):
        with pytest.raises(GozeroError, match="no axiom"):
            methods.fit(Document(terms={"A": Term("A")}), EmbeddingConfig(method=method))
    monkeypatch.setitem(sys.modules, "gensim.models", None)
    with pytest.raises(GozeroError, match=r"install .\.\[embeddings\]"):
        methods.fit(SMALL, EmbeddingConfig(method="walks"))


def test_a_large_ontology_gets_larger_batches_and_no_more_steps(monkeypatch):
    monkeypatch.setattr("gozero.embeddings.trainer._BATCH", 1)
    chains = ([SubClassOf(f"A{n}", f"A{n + 1}") for n in range(size)] for size in (100, 1000))
    small, large = (methods.trainer(Document(axioms=a), EmbeddingConfig()) for a in chains)
    assert small.steps == large.steps
    assert large.epoch(0) > large.epoch(1)


def test_projections():
    def edges(projection):
        return {" ".join(edge) for edge in project(SMALL, projection)}

    taxonomy, links = {"A subClassOf B", "C subClassOf B"}, {"C r A", "C r D", "D r B"}
    assert edges("taxonomy") == taxonomy
    assert edges("dl2vec") == {"A subClassOf B", "C equivalentTo B", *links}
    both_ways = {*taxonomy, "B superClassOf A", "B superClassOf C"}
    assert edges("owl2vec") == {*both_ways, *links, "E s A", "E t A"}


def test_walks_follow_edges_until_a_dead_end():
    walks = sentences.walks(np.array([[1, 1, 2], [0, 0, 1], [1, 0, 0]]), list("ABC"), list("rs"), 0)
    steps = {(*walk[i : i + 3],) for walk in walks for i in range(0, len(walk) - 1, 2)}
    assert steps == {("A", "r", "B"), ("B", "s", "C"), ("B", "r", "A")}
    assert all(walk[-1] == "C" or len(walk) == 17 for walk in walks)
    assert not any(a == "C" for walk in walks for a, _ in pairwise(walk))


def test_sentences():
    text = [" ".join(words) for words in (*sentences.axioms(SMALL), *sentences.annotations(SMALL))]
    assert text[1] == "C equivalentTo B and r some A and s some D"
    assert text[-3:] == ["SubClassOf D only r B", "A cell death", "A it ends"]


@pytest.mark.parametrize("seed", range(5))
def test_ranks_match_their_definition(seed, monkeypatch):
    monkeypatch.setattr(ranking, "_CELLS", 50)
    rng, names = np.random.default_rng(seed), [f"{i:02}" for i in range(20)]
    table, split = rng.integers(8, size=(20, 20)), rng.choice(3, (20, 20), p=[0.5, 0.4, 0.1])
    pairs = [{"r": [[names[i] for i in end] for end in np.nonzero(split == s)]} for s in (2, 1)]

    def scores(heads, relation, tails):
        return table[np.ix_(*(np.asarray(ids.cast(pa.int32())) for ids in (heads, tails)))]

    measured = ranking.measure(scores, ranking.held_out(*pairs))
    for kind, rivals in {"raw": split >= 0, "filtered": split == 0}.items():
        ranks, aucs = [], []
        for head, tail in zip(*np.nonzero(split == 2), strict=True):
            others = table[head, rivals[head] & (np.arange(20) != tail)]
            ahead = (others > table[head, tail]) + (others == table[head, tail]) / 2
            ranks, aucs = [*ranks, 1 + ahead.sum()], [*aucs, 1 - ahead.mean()]
        expected = [np.mean(np.array(ranks) <= 10), 1, np.mean(ranks), np.mean(aucs)]
        assert list(measured[kind].values()) == pytest.approx(expected)


def test_held_out_links_leave_the_axioms():
    axioms = [SubClassOf("A", Some(r, tail)) for r in "rs" for tail in "BC"]
    held = ranking.held_out(ranking.stated_pairs(axioms[1:2]), ranking.stated_pairs(axioms))
    assert ranking.without(axioms, held) == [axioms[0], *axioms[2:]]
