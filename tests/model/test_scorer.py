import gc
import shutil
import weakref
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import torch

import gozero
from gozero import GozeroError, diamond
from gozero.config.scoring import ScoringConfig
from gozero.model import Model, Scorer
from gozero.ontology import Ontology
from tests.toy import E_COLI, HELD_OUT, HUMAN, NUCLEUS, TERMS, make_proteins, write_proteins

PROTEINS = make_proteins(80, seed=5, prefix="Q")
DOMAINS = {p.id: p.domains for p in PROTEINS}
needs_diamond = pytest.mark.skipif(not diamond.is_installed(), reason="diamond is not installed")


def scores(table):
    return {(row["protein"], row["term"]): row["score"] for row in table.to_pylist()}


def recall(table):
    found = scores(table)
    return np.mean(
        [found.get((p.id, t), 0) > 0.4 for p in PROTEINS for t in p.terms if t not in HELD_OUT]
    )


def test_it_predicts_the_terms_of_new_proteins(toy_model):
    assert recall(toy_model.predict(DOMAINS)) > 0.8


def test_kept_rows_are_the_dense_scores_above_the_cut_off(toy_model, toy_dataset):
    proteins, ids = toy_dataset.read("test"), toy_model.ontology.ids.to_pylist()
    dense, names = Scorer(toy_model).dense(proteins), proteins["protein"].to_pylist()
    expected = {(names[p], ids[t]): dense[p, t] for p, t in np.argwhere(dense >= 0.2)}
    found = scores(toy_model.predict(proteins, min_score=0.2, zero_shot=0))
    assert found == pytest.approx(expected, abs=5.1e-4)


def test_a_protein_scores_the_same_alone_and_in_a_crowd(toy_model):
    crowd = scores(toy_model.predict(DOMAINS, taxon=HUMAN))
    alone = scores(toy_model.predict({"Q00007": DOMAINS["Q00007"]}, taxon=HUMAN))
    assert alone == pytest.approx({k: v for k, v in crowd.items() if k[0] == "Q00007"}, abs=1.1e-3)


def test_equal_inputs_share_a_profile_and_unknown_ones_get_none(toy_model):
    known = DOMAINS["Q00000"]
    proteins = pa.table(
        {
            "protein": list("abcde"),
            "taxon": pa.array([HUMAN, HUMAN, E_COLI, HUMAN, None], pa.int32()),
            "domains": [known, [*known, "PF99999"], known, ["PF99999"], []],
            "sequence": pa.nulls(5, pa.string()),
        }
    )
    scored, _ = Scorer(toy_model).annotate(proteins)
    a, b, c, *unscored = scored["profile"].to_pylist()
    assert a == b != c
    assert unscored == [None, None]
    assert scored["status"].to_pylist() == ["domains"] * 3 + ["no_known_domain"] * 2


@pytest.mark.parametrize("options", [{"min_score": 0}, {"terms": [NUCLEUS, TERMS["cell"]]}])
def test_a_term_impossible_in_the_species_is_never_given(toy_model, options):
    def terms(taxon):
        return set(toy_model.predict(DOMAINS, taxon=taxon, **options)["term"].to_pylist())

    assert NUCLEUS in terms(HUMAN) - terms(E_COLI)


def test_a_held_out_term_is_ranked_from_its_axioms(toy_model):
    term = TERMS["regulation of serine metabolic process"]
    found = scores(toy_model.predict(DOMAINS, terms=[term]))
    positive = [found[p.id, term] for p in PROTEINS if term in p.terms]
    negative = [found[p.id, term] for p in PROTEINS if term not in p.terms]
    assert np.mean([a > b for a in positive for b in negative]) > 0.7


def test_a_newer_ontology_keeps_old_scores_and_adds_new_terms(
    toy, toy_model, toy_dataset, tmp_path
):
    parent, new = TERMS["glucose kinase activity"], "GO:0000001"
    stanza = f"[Term]\nid: {new}\nname: fast glucose kinase activity\nis_a: {parent}\n"
    path = tmp_path / "newer.obo"
    path.write_text(f"{toy.ontology.read_text()}\n{stanza}namespace: molecular_function\n")
    newer, proteins = Ontology.read(path), toy_dataset.read("test")
    before = Scorer(toy_model).dense(proteins)
    scorer = Scorer(toy_model, ontology=newer)
    after = scorer.dense(proteins)
    added, above = newer.resolve([new, parent])
    trained = toy_dataset.train_count > 0
    kept = after[:, newer.resolve(toy_model.ontology.ids)]
    assert np.abs(kept - before)[:, trained].mean() < 0.005
    assert scorer.train_count[added] == 0
    assert after[:, above].argmax() in np.argsort(-after[:, added])[:10]
    assert (after[:, added] <= after[:, above]).all()


def test_the_same_ontology_given_again_changes_nothing(toy, toy_model, toy_dataset):
    proteins = toy_dataset.read("test")
    again = Scorer(toy_model, ontology=Ontology.read(toy.ontology)).dense(proteins)
    np.testing.assert_allclose(again, Scorer(toy_model).dense(proteins), atol=1e-5)


def test_a_class_defined_like_a_term_scores_like_it(toy_model):
    text = f"{TERMS['regulation']} and regulates some {TERMS['zinc metabolic process']}"
    term = TERMS["regulation of zinc metabolic process"]
    found = scores(toy_model.predict(DOMAINS, terms=[text, term]))
    defined, named = ([found[id, key] for id in DOMAINS] for key in (text, term))
    assert np.corrcoef(defined, named)[0, 1] > 0.99


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("GO:1234567", "not a term"),
        ("GO:0900003", "obsolete"),
        ("eats some GO:0005634", "not a relation"),
        ("GO:0005634 or GO:0005575", "cannot read"),
        ("part_of some ((GO:0005634) and part_of some GO:0005575)", "single term"),
        ("part_of some (GO:0005634 and GO:0005575)", "single term"),
    ],
)
def test_a_bad_class_is_refused_with_the_cause(toy_model, text, message):
    with pytest.raises(GozeroError, match=message):
        Scorer(toy_model, ScoringConfig(terms=(text,)))


@needs_diamond
def test_sequences_alone_are_scored_from_homologs_or_composition(toy_model):
    found = toy_model.predict({p.id: p.sequence for p in PROTEINS} | {"orphan": "MKWVTFISLL" * 5})
    status = dict(zip(*found.select(["protein", "status"]).to_pydict().values(), strict=True))
    assert (status["Q00001"], status["orphan"]) == ("homology", "sequence")
    assert recall(found) > 0.6


def test_without_diamond_domains_work_and_sequences_say_how_to_install_it(toy_model, monkeypatch):
    monkeypatch.setenv("PATH", "")
    sequence = PROTEINS[0].sequence
    mixed = toy_model.predict({"a": PROTEINS[0].domains, "b": sequence})
    assert set(mixed["status"].to_pylist()) == {"domains", "sequence"}
    with pytest.raises(GozeroError, match="apt install diamond-aligner"):
        toy_model.predict({"b": sequence})


def test_a_damaged_file_is_named(toy_model, tmp_path):
    copy = shutil.copytree(toy_model.path, tmp_path / "model")
    weights = copy / "encoder.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + b"\1\2\3\4")
    with pytest.raises(GozeroError, match=r"encoder\.safetensors: damaged"):
        Model.load(copy).predict(DOMAINS)


def test_a_mapping_is_spelled_as_a_file_is(toy_model):
    domain = PROTEINS[0].domains[0]
    respelled = toy_model.predict({"sp|P12345|NAME": [f"InterPro:{domain}"]})
    assert respelled.equals(toy_model.predict({"P12345": [domain]}))


def test_a_term_keeps_its_vector_when_a_larger_one_is_merged_into_it(
    toy, toy_model, toy_dataset, tmp_path
):
    gone, heir = TERMS["nucleus complex"], TERMS["iron transport"]
    text = toy.ontology.read_text()
    text = text.replace(f"id: {gone}\n", f"id: {gone}\nis_obsolete: true\nreplaced_by: {heir}\n")
    path = tmp_path / "newer.obo"
    path.write_text(f"{text}\n[Term]\nid: CHEBI:1\nname: iron\nnamespace: chebi\n")
    newer, proteins = Ontology.read(path), toy_dataset.read("test")
    before = Scorer(toy_model).dense(proteins)[:, toy_model.ontology.resolve([heir])[0]]
    after = Scorer(toy_model, ontology=newer).dense(proteins)[:, newer.resolve([heir, "CHEBI:1"])]
    np.testing.assert_allclose(after, np.c_[before, 0 * before], atol=1e-4)


def test_without_diamond_a_shard_of_sequences_does_not_stop_domain_input(
    toy_model, tmp_path, monkeypatch
):
    monkeypatch.setenv("PATH", "")
    mixed = PROTEINS[:30] + [replace(p, domains=[]) for p in PROTEINS[30:40]]
    options = {"model": toy_model, "shard_size": 100, "engine": "local"}
    path = write_proteins(tmp_path / "mixed.tsv", mixed)
    store = gozero.annotate(path, output=tmp_path / "store", **options)
    assert store.manifest["counts"]["scored"] == len(mixed)
    with pytest.raises(GozeroError, match="apt install diamond-aligner"):
        gozero.annotate(write_proteins(path, mixed[30:]), output=tmp_path / "other", **options)


@pytest.mark.parametrize("version", [1, 2])
def test_a_models_own_ontology_as_the_newer_one_changes_no_class(version):
    model = Model.load(Path(__file__).parents[1] / f"formats/model-{version}")
    carried = Scorer(model, ontology=Ontology.load(model.path))
    torch.testing.assert_close(carried.table, Scorer(model).table)


def test_a_scorer_is_freed_as_soon_as_it_is_dropped(toy_model, toy_dataset):
    gc.disable()
    try:
        scorer = Scorer(toy_model, ScoringConfig(evidence="domains"))
        assert list(scorer.annotate(toy_dataset.read("test"))[1])
        alive = weakref.ref(scorer)
        del scorer
        assert alive() is None
    finally:
        gc.enable()
