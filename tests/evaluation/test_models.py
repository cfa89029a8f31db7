"""Models, stores and plain arrays, measured on a dataset."""

import numpy as np
import pytest

import gozero
from gozero import schemas
from gozero.arrays import lists_to_matrix
from gozero.config.evaluate import MetricConfig
from gozero.errors import GozeroError
from gozero.evaluation import Truth, measure_scores
from gozero.ontology import Ontology
from tests.evaluation.worlds import write_rows
from tests.toy import FAMILIES, HELD_OUT, PROTEINS, TERMS, make_proteins, write_proteins


@pytest.fixture(scope="module")
def noisy(toy_dataset):
    """Scores for the test split that lean towards its labels."""
    labels = lists_to_matrix(toy_dataset.read("test")["labels"], len(toy_dataset.ontology))
    noise = np.random.default_rng(0).random(labels.shape) ** 8
    return np.round(0.9 * noise + 0.1 * labels.toarray(), 6)


def dense(model, dataset, split="test", **changes):
    from gozero.model import Scorer

    proteins = dataset.read(split, schemas.PROTEINS.names).to_pandas().assign(**changes)
    table = schemas.PROTEINS.empty_table().from_pandas(proteins, schemas.PROTEINS)
    return Scorer(model).dense(table)


@pytest.mark.parametrize("convention", ["cafa", "paper"])
def test_an_array_measures_like_a_file_of_its_rows(toy_dataset, noisy, tmp_path, convention):
    proteins, terms = toy_dataset.read("test")["protein"], toy_dataset.ontology.ids
    rows = [(proteins[p], terms[t], score) for (p, t), score in np.ndenumerate(noisy)]
    file = write_rows(tmp_path / "rows.tsv", rows)
    from_file = gozero.evaluate(file, dataset=toy_dataset.path, convention=convention)
    truth = Truth.of_dataset(toy_dataset, "test", MetricConfig(convention=convention))
    from_array = measure_scores(truth, noisy).metrics
    for aspect, metrics in from_file.items():
        shared = {name: value for name, value in metrics.items() if not name.startswith("ece")}
        assert shared.items() <= from_array[aspect].items()
    assert from_array["all"]["zero_shot_classes"] == len(HELD_OUT)


def test_columns_match_by_id(toy_dataset, noisy):
    truth, ids = Truth.of_dataset(toy_dataset), toy_dataset.ontology.ids.to_pylist()
    # Reversed, with a term that the truth lacks, and each term again with lower scores.
    columns = np.hstack([noisy[:, ::-1], np.ones((len(noisy), 1)), noisy / 2])
    moved = measure_scores(truth, columns, [*ids[::-1], "GO:9999999", *ids])
    assert moved.metrics == measure_scores(truth, noisy).metrics


def test_arrays_are_checked(toy_dataset, noisy):
    for scores, message in ((noisy.T, "shape"), (noisy * 2, "0 to 1"), (noisy * np.nan, "0 to 1")):
        with pytest.raises(GozeroError, match=message):
            measure_scores(Truth.of_dataset(toy_dataset), scores)


@pytest.mark.parametrize(("split", "hidden"), [("test", False), ("valid", True)])
def test_a_model_is_measured_on_its_dense_scores(toy_dataset, toy_model, split, hidden):
    options = {"split": split, "hide_species": hidden}
    found = gozero.evaluate(model=toy_model.path, dataset=toy_dataset.path, **options)
    scores = dense(toy_model, toy_dataset, split, **{"taxon": None} if hidden else {})
    expected = measure_scores(Truth.of_dataset(toy_dataset, split), scores).metrics
    assert found == {aspect: expected[aspect] for aspect in ("mf", "bp", "cc")}
    assert found["mf"]["fmax"] > 0.8


def test_terms_choose_the_zero_shot_classes(toy_dataset, toy_model, tmp_path):
    terms = write_rows(tmp_path / "terms.txt", [(TERMS["zinc binding"],)])
    found = gozero.evaluate(model=toy_model.path, dataset=toy_dataset.path, terms=terms)
    assert [metrics["zero_shot_classes"] for metrics in found.values()] == [1, 0, 0]


def test_a_dataset_of_a_later_release(toy, toy_dataset, toy_model, tmp_path):
    new = f"[Term]\nid: GO:0000001\nnamespace: molecular_function\nis_a: {TERMS['binding']}"
    (tmp_path / "later.obo").write_text(f"{toy.ontology.read_text()}\n{new}\n")
    assert len(Ontology.read(tmp_path / "later.obo")) == len(toy_dataset.ontology) + 1
    options = {name: getattr(toy, name) for name in ("annotations", "split", "hold_out")}
    later = gozero.prepare(
        toy.proteins, ontology=tmp_path / "later.obo", output=tmp_path / "later", **options
    )
    before, after = (
        gozero.evaluate(model=toy_model.path, dataset=dataset.path)
        for dataset in (toy_dataset, later)
    )
    assert after["mf"] == pytest.approx(before["mf"])
    scored = gozero.evaluate(
        model=toy_model.path, dataset=toy_dataset.path, ontology=tmp_path / "later.obo"
    )
    assert scored["cc"]["fmax"] == pytest.approx(before["cc"]["fmax"], abs=0.01)


def test_what_a_model_learnt_from_another_dataset_is_not_tested(toy, toy_model, tmp_path):
    def evaluate(*tested, **options):
        rows = [(f"P{n:05}", "test" if n // FAMILIES in tested else "train") for n in range(400)]
        split = write_rows(tmp_path / "split.tsv", rows)
        options |= {"ontology": toy.ontology, "annotations": toy.annotations, "split": split}
        other = gozero.prepare(toy.proteins, output=tmp_path / "other", overwrite=True, **options)
        return gozero.evaluate(model=toy_model.path, dataset=other.path)

    # The model trained on round 7 of the families, was selected on round 8, and never saw round 9.
    assert evaluate(7, 8, 9)["mf"]["proteins"] == FAMILIES
    with pytest.raises(GozeroError, match="has seen every protein of the test split"):
        evaluate(7, 8)
    hold_out = write_rows(tmp_path / "terms.txt", [(TERMS["iron transport"],), (HELD_OUT[0],)])
    assert evaluate(9, hold_out=hold_out)["bp"]["zero_shot_classes"] == 1


def test_a_store_agrees_with_its_model(toy, toy_dataset, toy_model, tmp_path):
    proteins = write_proteins(tmp_path / "proteins.tsv", make_proteins(PROTEINS))
    gozero.annotate(proteins, model=toy_model.path, output=tmp_path / "store")
    found = gozero.evaluate(tmp_path / "store", model=toy_model.path, dataset=toy_dataset.path)
    for model, store in zip(*(by_aspect.values() for by_aspect in found.values()), strict=True):
        for name in ("fmax", "wfmax", "ece_trained", "ece_zero_shot"):
            assert store[name] == pytest.approx(model[name], abs=0.005)
    alone = gozero.evaluate(tmp_path / "store", truth=toy.annotations)
    assert alone["mf"]["proteins"] == PROTEINS
    assert alone["mf"]["within_species_auc"] > 0.9
    assert alone["bp"]["zero_shot_classes"] >= len(HELD_OUT)


@pytest.mark.system
def test_a_model_on_ray(toy_dataset, toy_model):
    options = {"model": toy_model.path, "dataset": toy_dataset.path}
    local, on_ray = (gozero.evaluate(**options, engine=engine) for engine in ("local", "ray"))
    for aspect, metrics in local.items():
        assert on_ray[aspect] == pytest.approx(metrics, abs=1e-3)
