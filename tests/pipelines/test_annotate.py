import logging
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import gozero
from gozero import store
from gozero.errors import GozeroError
from tests import toy as world
from tests.pipelines.harness import assert_same_store, corrupt, files, needs

PROTEINS = world.make_proteins(120, seed=2, prefix="Q")
PREDICTIONS = "SELECT protein, term, score FROM predictions ORDER BY ALL"


@pytest.fixture
def annotate(toy_model, tmp_path):
    def run(proteins=PROTEINS, *, output="store", **options):
        if isinstance(proteins, list):
            proteins = world.write_proteins(tmp_path / "input.tsv", proteins, sequences=False)
        options = {"model": toy_model.path, "engine": "local", **options}
        return gozero.annotate(proteins, output=tmp_path / output, **options)

    return run


def ask(result, sql):
    return gozero.connect(result.path).sql(sql).fetchall()


def test_unseen_proteins_get_their_familys_terms(annotate):
    found = {row[:2] for row in ask(annotate(), PREDICTIONS) if row[2] > 0.3}
    truth = {(p.id, term) for p in PROTEINS for term in p.terms if term not in world.HELD_OUT}
    assert len(found & truth) > 0.8 * len(truth)


def test_sharding_changes_no_prediction_and_repeats_few_profiles(annotate):
    whole, sharded = annotate(), annotate(output="sharded", shard_size=30)
    assert (len(whole.shards), len(sharded.shards)) == (1, 4)
    assert ask(whole, PREDICTIONS) == ask(sharded, PREDICTIONS)
    assert sharded.manifest["counts"]["profiles"] <= whole.manifest["counts"]["profiles"] + 2 * 3


def test_proteins_with_no_known_domain_are_marked_and_counted(annotate, caplog):
    strange = [replace(PROTEINS[0], id="X1", domains=["IPR999999"], taxon=424242)]
    strange.append(replace(PROTEINS[0], id="X2", domains=[]))
    with caplog.at_level(logging.INFO, "gozero"):
        result = annotate(PROTEINS[:3] + strange)
    statuses = dict(ask(result, "SELECT protein, status FROM proteins"))
    assert len(statuses) == 5
    assert statuses["X1"] == statuses["X2"] == "no_known_domain"
    assert not ask(result, "FROM predictions WHERE protein LIKE 'X%'")
    counts = result.manifest["counts"]
    assert (counts["unknown_domains"], counts["proteins_of_unknown_taxon"]) == (1, 1)
    assert result.manifest["unknown_taxa"] == [424242]
    assert "424242" in caplog.text
    assert "IPR999999" in caplog.text


def test_a_few_proteins_with_unknown_entries_are_marked_and_many_are_refused(annotate):
    strange = [replace(protein, domains=["IPR999999"]) for protein in PROTEINS]
    result = annotate(strange[:2])
    assert ask(result, "SELECT status FROM proteins") == [("no_known_domain",)] * 2
    assert not ask(result, PREDICTIONS)
    for proteins in (strange, [replace(PROTEINS[0], domains=["PF00069"])]):
        with pytest.raises(GozeroError, match="share almost nothing"):
            annotate(proteins, output="other")


def test_signatures_beside_known_entries_are_not_unknown_domains(annotate):
    result = annotate([replace(p, domains=[*p.domains, "PF00069"]) for p in PROTEINS])
    assert ask(result, "SELECT unknown_domain_share FROM runs") == ask(
        annotate(output="plain"), "SELECT unknown_domain_share FROM runs"
    )


def test_input_in_another_vocabulary_is_refused(annotate, tmp_path):
    pfam = [replace(protein, domains=["PF00069"]) for protein in PROTEINS[1:]]
    with pytest.raises(GozeroError, match=r"share almost nothing.*PF00069.*IPR"):
        annotate([PROTEINS[0], *pfam])
    with pytest.raises(GozeroError, match="add the FASTA file"):
        annotate(evidence="sequence")
    assert not (tmp_path / "store").exists()


@pytest.mark.system
def test_sequences_make_smaller_shards(annotate, tmp_path):
    needs("diamond")
    result = annotate(world.write_fasta(tmp_path / "in.faa", PROTEINS), shard_size=1200)
    assert len(result.shards) == 2
    assert result.manifest["counts"]["scored"] == len(PROTEINS)


def test_terms_are_scored_for_every_protein(annotate, toy):
    result = annotate(terms_file=toy.hold_out)
    counts = dict(ask(result, "SELECT term, count(*) FROM predictions GROUP BY term"))
    assert counts == dict.fromkeys(world.HELD_OUT, len(PROTEINS))


def test_a_newer_ontology_brings_new_terms(annotate, toy, tmp_path):
    stanza = "\n[Term]\nid: GO:0800000\nname: zinc ion transport\nnamespace: biological_process\n"
    text = toy.ontology.read_text().replace("2026-01-01", "2027-01-01")
    (tmp_path / "new.obo").write_text(f"{text}{stanza}is_a: {world.TERMS['zinc transport']}\n")
    result = annotate(ontology=tmp_path / "new.obo", min_score=0)
    assert result.manifest["ontology_release"] == "2027-01-01"
    assert ask(result, "SELECT DISTINCT zero_shot FROM predictions WHERE term = 'GO:0800000'") == [
        (True,)
    ]


def test_taxon_applies_to_proteins_that_name_none(annotate):
    anonymous = [replace(protein, taxon="") for protein in PROTEINS]
    nuclear = f"FROM predictions WHERE term = '{world.NUCLEUS}'"
    assert ask(annotate(anonymous, taxon=world.HUMAN), nuclear)
    assert not ask(annotate(anonymous, taxon=world.E_COLI, overwrite=True), nuclear)


def test_invalid_records_stop_the_run_or_are_listed(annotate):
    proteins = [*PROTEINS[:2], replace(PROTEINS[2], taxon="human")]
    with pytest.raises(GozeroError, match=r"input\.tsv:4"):
        annotate(proteins)
    counts = annotate(proteins, skip_invalid=True).manifest["counts"]
    assert (counts["proteins"], counts["rejected"]) == (2, 1)


def test_other_inputs_models_and_settings_are_refused(annotate, toy_dataset, tmp_path):
    before = files(annotate().path)
    other = world.train_in_process(toy_dataset, tmp_path / "model", epochs=1)
    changes = {"proteins": PROTEINS[1:], "model": other.path, "min_score": 0.5, "shard_size": 9}
    for name, value in changes.items():
        with pytest.raises(
            GozeroError, match=f"differs in {name.replace('proteins', 'inputs')}\\."
        ):
            annotate(**{name: value})
    assert files(annotate().path) == before


def test_a_rerun_writes_only_missing_and_corrupted_shards(annotate, tmp_path):
    sound = shutil.copytree(annotate(shard_size=30).path, tmp_path / "sound")
    folder = tmp_path / "store"
    (folder / "proteins/00001.parquet").unlink()
    corrupt(folder / "scores/00002.parquet")
    assert store.finished_shards(str(folder)).keys() == {0, 3}

    def inodes():
        return [path.stat().st_ino for path in sorted(Path(folder, "scores").iterdir())]

    before = inodes()
    assert_same_store(annotate(shard_size=30).path, sound)
    assert [old == new for old, new in zip(before, inodes(), strict=True)] == [1, 0, 0, 1]
