import shutil

import pytest

import gozero
from gozero import diamond
from tests.toy import HELD_OUT, TERMS, make_proteins, write_fasta, write_proteins

PROTEINS = make_proteins(40, seed=9, prefix="Q")


@pytest.fixture(scope="module")
def store(toy_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("explain")
    path = write_proteins(folder / "in.tsv", PROTEINS, sequences=False)
    with path.open("a") as file:
        file.write("orphan\t9606\tIPR999999;\t\n")
    return gozero.annotate(path, model=toy_model, output=folder / "store")


def test_it_finds_the_domain_behind_a_term(store, toy_model):
    protein = next(p for p in PROTEINS if len(p.domains) == 3 and p.terms[-1] not in HELD_OUT)
    (term,) = gozero.explain(store, protein.id, protein.terms[-1]).terms
    query = "SELECT score FROM predictions WHERE protein = ? AND term = ?"
    (stored,) = gozero.connect(store).execute(query, [protein.id, term.term]).fetchone()
    assert term.score == pytest.approx(stored, abs=6e-4)
    driver = term.domains[0]
    assert driver.score_without < term.score / 2 < driver.score_alone
    rest = {"p": [domain for domain in protein.domains if domain != driver.domain]}
    (score,) = toy_model.predict(rest, taxon=protein.taxon, terms=term.term)["score"].to_pylist()
    assert driver.score_without == pytest.approx(score, abs=1e-5)


def test_a_zero_shot_term_is_linked_to_trained_ones(store):
    explanation = gozero.explain(store, "Q00001", TERMS["regulation of serine metabolic process"])
    (term,) = explanation.terms
    assert term.definition == "'regulation' and regulates some 'serine metabolic process'"
    assert {path.name for path in term.paths} >= {"regulation", "serine metabolic process"}
    assert "SubClassOf regulates some 'serine metabolic process'" in str(explanation)


def test_without_a_term_it_explains_the_best_of_both_kinds(store):
    assert {t.train_count > 0 for t in gozero.explain(store, "Q00001").terms} == {True, False}


def test_it_says_what_it_cannot_explain(store, toy_model, tmp_path):
    assert "was not scored" in str(gozero.explain(store, "orphan"))
    with pytest.raises(gozero.GozeroError, match="no protein"):
        gozero.explain(store, "x' OR '1'='1")
    moved = shutil.copytree(toy_model.path, tmp_path / "moved")
    assert gozero.explain(store, "Q00001", model=moved) == gozero.explain(store, "Q00001")


@pytest.mark.skipif(not diamond.is_installed(), reason="diamond is not installed")
def test_it_lists_the_homologs_of_a_sequence(toy_model, tmp_path):
    fasta = write_fasta(tmp_path / "in.faa", PROTEINS[:2])
    store = gozero.annotate(fasta, model=toy_model, output=tmp_path / "store")
    (term,) = gozero.explain(store, "Q00000", PROTEINS[0].terms[0]).terms
    assert sum(homolog.has_term for homolog in term.homologs) > len(term.homologs) / 2
