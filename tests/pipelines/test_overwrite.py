"""With --overwrite, a fault that can be known at the start must not cost the earlier output."""

import shutil
from pathlib import Path

import pytest
import ray
import torch

import gozero
from gozero.errors import GozeroError
from tests import toy as world
from tests.pipelines.harness import files

FIXTURES = Path(__file__).parents[1] / "formats"
NO_START = r"Ray could not start: .*timed out during startup\. See .*/session_latest/logs"


@pytest.fixture(autouse=True)
def broken_ray_and_no_gpu(monkeypatch):
    def init(*_, **__):
        raise Exception("The current node timed out during startup.")

    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    monkeypatch.setattr(ray, "init", init)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)


@pytest.fixture
def fails(tmp_path):
    def check(verb, source, message, **options):
        earlier = FIXTURES / {"train": "model-1", "annotate": "store-1"}[verb]
        output = shutil.copytree(earlier, tmp_path / "output", dirs_exist_ok=True)
        with pytest.raises(GozeroError, match=message):
            getattr(gozero, verb)(source, output=output, overwrite=True, **options)
        assert files(output) == files(earlier)

    return check


def test_a_model_outlives_missing_hardware(fails, toy_dataset, monkeypatch):
    fails("train", toy_dataset.path, NO_START)
    fails("train", toy_dataset.path, "finds no GPU", device="cuda")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    fails("train", toy_dataset.path, "2 workers need a GPU each", workers=2)
    fails("train", toy_dataset.path, NO_START, workers=2, device="cpu")


def test_a_model_outlives_inputs_that_do_not_fit(fails, toy, toy_dataset):
    fails("train", toy_dataset.path, "no embedding", features=str(FIXTURES / "features-1"))
    fails("train", toy_dataset.path, "split.tsv", preset="interpro2go", interpro2go=str(toy.split))
    domains_only = min(FIXTURES.glob("registry-1/datasets/*"))
    for preset in ("cnn", "diamond"):
        fails("train", domains_only, "needs a dataset with sequences", preset=preset)


def test_a_store_outlives_missing_hardware_and_a_damaged_model(fails, tmp_path):
    proteins = world.write_proteins(tmp_path / "a.tsv", world.make_proteins(3), sequences=False)
    model = shutil.copytree(FIXTURES / "model-1", tmp_path / "model")
    fails("annotate", proteins, NO_START, model=model, engine="ray")
    fails("annotate", proteins, "finds no GPU", model=model, device="cuda")
    (model / "encoder.safetensors").write_bytes(b"damaged")
    fails("annotate", proteins, "damaged or replaced", model=model)
