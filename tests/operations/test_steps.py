import shutil

import pytest
import yaml

import gozero
from gozero.errors import GozeroError
from gozero.operations import history, jobs
from gozero.operations.spec import Retrain, read_spec
from gozero.operations.steps import KeptStep
from tests import toy as world
from tests.operations.lab import cli, rows


@pytest.fixture
def job(toy, tmp_path, monkeypatch):
    """Runs four steps, with changes, and returns those that were not skipped."""
    monkeypatch.chdir(tmp_path)
    world.write_proteins(tmp_path / "ours.tsv", world.make_proteins(10))
    given = {name: str(getattr(toy, name)) for name in ("proteins", "annotations", "ontology")}
    content = {
        "prepare": given | {"split": str(toy.split), "output": "dataset"},
        "train": {"dataset": "dataset", "preset": "frequency", "output": "model"},
        "evaluate": {"model": "model", "dataset": "dataset"},
        "annotate": {"inputs": "ours.tsv", "model": "model", "output": "store"},
    }

    def run(**changes):
        merged = {step: section | changes.get(step, {}) for step, section in content.items()}
        (tmp_path / "job.yaml").write_text(yaml.safe_dump(merged))
        spec = read_spec("job.yaml")
        planned = [line.split()[0] for line in jobs.plan(spec) if "skip" not in line.split()[1]]
        jobs.perform(spec)
        steps = history.read_status(spec.folder)["last"]["steps"]
        assert planned == [entry["step"] for entry in steps if entry["status"] != "skipped"]
        return planned

    assert run() == list(content)
    return run


def test_only_what_changed_is_run_again(job, tmp_path, capsys):
    capsys.readouterr()
    (tmp_path / "ours.tsv").touch()
    assert job(annotate={"overwrite": True, "engine": "local"}) == []
    assert "Fmax" in capsys.readouterr().out
    assert job(evaluate={"step": 0.1}) == ["evaluate"]
    shutil.rmtree(tmp_path / "store")
    assert job(evaluate={"step": 0.1}) == ["annotate"]


def test_a_changed_input_replaces_an_output_only_if_the_spec_says_so(job, tmp_path):
    world.write_proteins(tmp_path / "ours.tsv", world.make_proteins(12))
    with pytest.raises(GozeroError, match="differs in inputs"):
        job()
    assert gozero.store.Store.open("store").manifest["counts"]["proteins"] == 10
    assert job(annotate={"overwrite": True}) == ["annotate"]
    assert gozero.store.Store.open("store").manifest["counts"]["proteins"] == 12

    runs = rows("history", "gozero-state")
    assert sorted(run["status"] for run in runs) == ["failed", "succeeded", "succeeded"]
    sql = (
        "SELECT step, position, message FROM steps JOIN runs USING (run, status) WHERE message > ''"
    )
    (failure,) = rows("history", "gozero-state", sql)
    assert (failure["step"], failure["position"]) == ("annotate", 4)
    assert "differs in inputs" in failure["message"]


def test_an_upgrade_keeps_the_names_of_a_registrys_folders(tmp_path):
    """Otherwise it would retrain, and promote a release that was rolled back."""
    (tmp_path / "file").write_text("text")
    file = str(tmp_path / "file")
    given = {"prepare": {"proteins": file, "ontology": file}, "annotate": {"a": {"inputs": file}}}
    cycle = Retrain(registry="registry", **given)
    keys = [
        KeptStep("", part, "").key for part in (cycle.prepare, cycle.train, cycle.annotate["a"])
    ]
    assert keys == ["ccd64323520e5165", "c189d9bbbaf96ac5", "3f07aa14afa862bb"]


def test_runs_of_a_job_never_overlap(job):
    with history.recorded(read_spec("job.yaml").folder, "job", lambda: None):
        with pytest.raises(GozeroError, match="another run"):
            job()
        assert "running" in cli("history", "gozero-state")


def test_history_names_a_wrong_folder(tmp_path):
    with pytest.raises(GozeroError, match="no job has run"):
        cli("history", tmp_path)
