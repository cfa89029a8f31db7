import inspect
import os
import socket
import subprocess
import sys
from dataclasses import fields

import pytest

import gozero
from gozero import cli
from gozero.config.annotate import AnnotateConfig
from gozero.config.features import FeaturesConfig
from gozero.config.prepare import PrepareConfig
from gozero.config.train import TrainConfig
from tests.pipelines.harness import Command
from tests.toy import TERMS

VERBS = ["demo", "fetch", "prepare", "train", "evaluate", "annotate", "query", "explain", "export"]
VERBS += ["features", "run", "schedule", "history", "diff", "models"]


def imported(*arguments):
    command = Command(*arguments, env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}).succeeds()
    return {line.rpartition("|")[2].strip() for line in command.stderr.splitlines()}, command.stdout


@pytest.fixture(scope="module")
def store(toy, toy_model, tmp_path_factory):
    output = tmp_path_factory.mktemp("store")
    return gozero.annotate(toy.proteins, model=toy_model.path, output=output).path


def test_help_lists_the_verbs_and_imports_nothing_heavy():
    modules, text = imported("--help")
    assert "typer" in modules
    assert not modules & {"torch", "ray", "pyarrow", "numpy", "duckdb", "scipy"}
    assert all(f"  {verb} " in text for verb in VERBS)


def test_version():
    assert Command("--version").succeeds().stdout == f"gozero {gozero.__version__}\n"


def test_query_imports_neither_torch_nor_ray(store):
    modules, text = imported("query", store, "SELECT count(*) AS n FROM proteins", "--format=csv")
    assert text.split() == ["n", "800"]
    assert not modules & {"torch", "ray"}


def test_a_small_annotation_imports_no_ray_and_prints_nothing(toy, toy_model, tmp_path):
    modules, text = imported("annotate", toy.proteins, "--model", toy_model.path, "-o", tmp_path)
    assert "torch" in modules
    assert not modules & {"ray", "duckdb"}
    assert text == ""


def test_a_mistyped_protein_is_reported_before_torch_is_imported(store):
    env = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}
    assert "torch" not in Command("explain", store, "gapA", env=env).fails("no protein").stderr


def test_proteins_and_terms_are_named_as_elsewhere(store):
    header, name = "sp|P00001|NAME_HUMAN", "zinc transport"
    assert gozero.similar(store, header) == gozero.similar(store, "P00001")
    assert gozero.explain(store, header, name) == gozero.explain(store, "P00001", TERMS[name])


def test_explain_asks_for_a_model_that_has_moved(store, tmp_path):
    with pytest.raises(gozero.GozeroError, match=r"no such model.*with --model"):
        gozero.explain(store, "P00001", model=tmp_path / "gone")


def test_embed_does_not_train_on_held_out_links(tmp_path):
    def write(name, step):
        links = (f"[Term]\nid: X:{i}\nrelationship: binds X:{(i + step) % 9}\n" for i in range(9))
        (tmp_path / name).write_text("".join(links))
        return tmp_path / name

    train, test = write("train.obo", 1), write("test.obo", 2)
    apart, together = (
        gozero.embed(files, test=test, epochs=2, output=tmp_path / str(len(files)))
        for files in ([train], [train, test])
    )
    assert (apart.vectors == together.vectors).all()


def test_threads_do_not_spin_in_python_either():
    env = {name: value for name, value in os.environ.items() if name != "OMP_WAIT_POLICY"}
    code = "import gozero, os; print(os.environ['OMP_WAIT_POLICY'])"
    assert subprocess.check_output([sys.executable, "-c", code], env=env) == b"PASSIVE\n"


def test_the_python_api_has_every_verb():
    assert all(callable(getattr(gozero, name)) for name in gozero.__all__ if name != "__version__")
    assert "min_score" in inspect.signature(gozero.annotate).parameters
    assert not hasattr(gozero, "misspelt")


@pytest.mark.parametrize("config", [PrepareConfig, FeaturesConfig, TrainConfig, AnnotateConfig])
def test_every_setting_is_an_option(config):
    verb = config.__name__.removesuffix("Config").lower()
    command = next(c for c in cli.app.registered_commands if c.callback.__name__ == verb)
    settings = {field.name for field in fields(config)} - {"terms"}
    assert inspect.signature(command.callback).parameters.keys() == settings


def test_errors_are_one_line(toy, tmp_path):
    prepare = ("prepare", toy.proteins, "--ontology", toy.ontology, "-o")
    cases = {
        "absent: no such model": ("annotate", toy.proteins, "--model", "absent", "-o", "store"),
        "Not a directory": (*prepare, toy.proteins / "dataset"),
        "min_score must be from 0 to 1": ("annotate", "a", "--model=m", "-o=s", "--min-score=5"),
    }
    for message, arguments in cases.items():
        command = Command(*arguments, cwd=tmp_path).fails(message)
        assert command.stderr.startswith("error: ")
        assert (command.stdout, command.stderr.count("\n")) == ("", 1)
    assert not list(tmp_path.iterdir())


def test_missing_s3_credentials_are_explained(tmp_path):
    env = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    # Without credentials no request is made, so nothing needs to listen.
    env |= {"HOME": str(tmp_path), "AWS_EC2_METADATA_DISABLED": "true"}
    env |= {"AWS_ENDPOINT_URL": "http://127.0.0.1:0"}
    Command("query", "s3://bucket/store", "SELECT 1", env=env).fails("Unable to locate credentials")


def test_a_dead_cluster_is_reported_at_once(toy_dataset, tmp_path, monkeypatch):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        monkeypatch.setenv("RAY_ADDRESS", f"127.0.0.1:{reserved.getsockname()[1]}")
        with pytest.raises(gozero.GozeroError, match="cannot use the Ray cluster"):
            gozero.train(toy_dataset.path, output=tmp_path)


def test_a_closed_pipe_is_silent_and_a_full_stdout_is_an_error(store):
    query = [sys.executable, "-m", "gozero", "query", store, "FROM predictions", "--format=tsv"]
    with subprocess.Popen(query, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""
    if os.path.exists("/dev/full"):
        with open("/dev/full", "w") as full:
            run = subprocess.run(query, stdout=full, stderr=subprocess.PIPE, text=True)
        assert (run.returncode, run.stderr[:30]) == (1, "error: No space left on device")
