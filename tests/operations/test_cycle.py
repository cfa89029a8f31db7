import json
import os
from dataclasses import replace

import pytest

import gozero
from gozero import readers
from gozero.dataset import Dataset
from gozero.errors import GozeroError
from gozero.locate import locate
from gozero.operations.history import RefusedError
from gozero.pipelines.locks import lock
from tests.operations.lab import Lab, cli, mislabelled
from tests.pipelines.harness import files


@pytest.fixture
def lab(tmp_path, toy):
    """Its first release is published."""
    lab = Lab(tmp_path, toy)
    lab.release(600, old=True)
    assert set(lab.run().values()) == {"succeeded"}
    return lab


def show(lab, *version):
    return json.loads(cli("models", "show", lab.registry.path, *version))


def splits(lab, version):
    dataset = Dataset.open(lab.registry.folder(show(lab, version)["dataset"]))
    names = ("train", "valid", "test")
    return {p: name for name in names for p in dataset.read(name)["protein"].to_pylist()}


def test_the_cycle_is_idempotent_and_records_lineage(lab):
    before = files(lab.registry.path)
    assert set(lab.run().values()) == {"skipped"}
    assert {line.split()[1] for line in cli("run", lab.path, "--dry-run").splitlines()} == {"skip"}
    assert files(lab.registry.path) == before
    version = show(lab)
    assert (version["model_id"], version["gozero_version"]) == (lab.published(), gozero.__version__)
    assert version["inputs"]["ontology"][0]["sha256"] == gozero.storage.sha256(
        f"{lab.folder}/go.obo"
    )
    assert version["settings"]["train"]["preset"] == "frequency"
    assert all(0 < metrics["fmax"] < 1 for metrics in version["metrics"].values())


def test_a_new_proteome_is_annotated_without_retraining(lab):
    lab.proteome(41)
    steps = lab.run()
    assert [name for name in steps if steps[name] != "skipped"] == ["annotate:ours", "publish"]
    assert "gained (input)" in lab.status()["last"]["message"]
    assert lab.statuses() == ["current"]


def test_a_rollback_restores_the_predictions_and_is_not_undone(lab):
    first = lab.published()
    lab.release(900)
    lab.run()
    second = lab.published()
    assert second != first
    with lock(lab.registry.path):  # As during a retraining.
        cli("models", "rollback", lab.registry.path)
    lab.run()
    assert (lab.published(), lab.statuses()) == (first, ["current", "rolled back"])
    with pytest.raises(GozeroError, match="no earlier version"):
        cli("models", "rollback", lab.registry.path)
    cli("models", "promote", lab.registry.path, 2)
    assert (lab.published(), lab.statuses()) == (second, ["earlier", "current"])


def test_labels_that_are_wrong_but_consistent_are_caught_by_the_old_truth(lab):
    pointer = lab.registry.pointer()
    lab.release(900, change=mislabelled)
    for _ in range(2):
        with pytest.raises(RefusedError, match=r"on the old test split\. Version 1 stays"):
            lab.run()
    (verdict,) = show(lab, 2)["verdicts"]
    own = verdict["metrics"]["new"]
    assert own["candidate"]["mf"]["fmax"] > own["current"]["mf"]["fmax"]
    with pytest.raises(RefusedError):
        cli("models", "promote", lab.registry.path, 2)
    assert (lab.registry.pointer(), lab.statuses()) == (pointer, ["current", "refused"])

    cli("models", "promote", lab.registry.path, 2, "--force")
    with pytest.raises(GozeroError, match="version 2 has no store 'ours'"):
        lab.published()
    lab.run()
    assert lab.published() == show(lab, 2)["model_id"]


def test_a_failure_after_the_gate_publishes_nothing(lab):
    pointer = lab.registry.pointer()
    lab.release(900)
    (lab.folder / "ours.tsv").write_text("")
    with pytest.raises(GozeroError):
        lab.run()
    assert (lab.registry.pointer(), lab.statuses()) == (pointer, ["current", "candidate"])
    lab.proteome(40)
    assert lab.run()["train"] == "skipped"
    assert lab.statuses() == ["earlier", "current"]


def test_splits_last_when_groups_are_joined_and_when_proteins_come_back(lab):
    first = splits(lab, 1)
    trained, tested = (next(p for p in first if first[p] == name) for name in ("train", "test"))
    away = {p for p in first if first[p] == "valid"} - {
        min(p for p in first if first[p] == "valid")
    }
    lab.release(700, change=lambda proteins: [p for p in proteins if p.id not in away])
    lab.run()

    def join(proteins):
        """The tested protein now has a trained one's domains; those that are back have new ones."""
        domains = {p: [f"IPR9{p[1:]}"] for p in away}
        domains[tested] = next(p.domains for p in proteins if p.id == trained)
        return [replace(p, domains=domains.get(p.id, p.domains)) for p in proteins]

    lab.release(900, change=join)
    lab.run()
    assert first.items() < splits(lab, 3).items()
    assert len(readers.read_split(lab.registry.folder("splits.tsv"))) >= len(splits(lab, 3))


def test_the_gate_uses_only_proteins_that_neither_model_saw(lab):
    first = splits(lab, 1)
    swapped = {"train": "test", "test": "train", "valid": "valid"}
    (path := lab.folder / "split.tsv").write_text(
        "protein\tsplit\n" + "".join(f"{p}\t{swapped[s]}\n" for p, s in first.items())
    )
    lab.content["retrain"]["prepare"]["split"] = str(path)
    lab.save()
    with pytest.raises(RefusedError, match="has 0 proteins that no model has seen"):
        lab.run()
    assert show(lab, 2)["verdicts"][0]["proteins"] == {"new": 0, "old": 0}


def test_a_pointer_that_moved_meanwhile_is_not_overwritten(lab):
    with pytest.raises(GozeroError, match="version 1 became current meanwhile"):
        lab.registry.publish(2, None, {})


def test_references(lab, tmp_path):
    current = f"{lab.registry.path}@current"
    assert locate(current) == locate(f"{lab.registry.path}/@1") == gozero.load_model(current).path
    cli("annotate", lab.folder / "ours.tsv", "--model", current, "-o", tmp_path / "store")
    assert cli("diff", tmp_path / "store", f"{current}/ours", "--format=json").split() == ["[", "]"]
    dataset = lab.registry.folder(show(lab)["dataset"])
    measured = json.loads(cli("evaluate", "--model", current, "--dataset", dataset, "--json"))
    assert measured["bp"]["wfmax"] == pytest.approx(show(lab)["metrics"]["bp"]["wfmax"])
    for wrong, message in {
        f"{lab.registry.path}@7": "no version 7",
        f"{current}/theirs": "It has ours",
        f"{tmp_path}@current": "not a model registry",
    }.items():
        with pytest.raises(GozeroError, match=message):
            locate(wrong)
    os.mkdir(current)
    assert locate(current) == current


def test_a_registry_is_not_started_among_other_files(toy, tmp_path):
    (tmp_path / "registry").mkdir()
    (tmp_path / "registry/splits.tsv").write_text("mine")
    with pytest.raises(GozeroError, match="needs an empty folder"):
        Lab(tmp_path, toy).run()
    assert files(tmp_path / "registry") == {"splits.tsv": b"mine"}
