"""Ray Train and Ray Data, on one embedded cluster."""

import shutil
import signal

import numpy as np
import pytest
import ray

import gozero
from gozero.errors import GozeroError
from gozero.model import Scorer
from gozero.pipelines.cluster import ray_session
from tests import toy as world
from tests.pipelines.conftest import SHARD_SIZE
from tests.pipelines.harness import assert_same_store, corrupt, files

SETTINGS = {"epochs": 10, "batch_size": 64}


@pytest.fixture(scope="module", autouse=True)
def cluster():
    with ray_session():
        yield
        assert ray.is_initialized()
    assert not ray.is_initialized()


@pytest.fixture(scope="module")
def uneven(toy, tmp_path_factory):
    """A dataset of 639 training proteins in three files, which two workers cannot halve."""
    folder = tmp_path_factory.mktemp("uneven")
    (folder / "split.tsv").write_text(toy.split.read_text().replace("P00001\ttrain\n", ""))
    options = {"ontology": toy.ontology, "annotations": toy.annotations}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("gozero.pipelines.prepare.SHARD_ROWS", 300)
        dataset = gozero.prepare(
            toy.proteins, output=folder / "dataset", split=folder / "split.tsv", **options
        )
    assert (dataset.size("train"), len(dataset.files("train"))) == (639, 3)
    return dataset


@pytest.fixture(scope="module")
def one_worker(uneven, tmp_path_factory):
    return gozero.train(uneven.path, output=tmp_path_factory.mktemp("model"), **SETTINGS)


def scores(model, dataset):
    return Scorer(model).dense(dataset.read("test", ["protein", "taxon", "domains", "sequence"]))


def test_one_worker_runs_the_plain_loop(one_worker, uneven, tmp_path):
    plain = world.train_in_process(uneven, tmp_path, **SETTINGS)
    np.testing.assert_allclose(scores(one_worker, uneven), scores(plain, uneven), atol=0.02)
    assert not any("unfinished" in name for name in files(one_worker.path))


def test_two_workers_with_uneven_shares_match_one(one_worker, uneven, tmp_path, capfd):
    handler = signal.getsignal(signal.SIGINT)
    two_workers = gozero.train(uneven.path, output=tmp_path, workers=2, **SETTINGS)
    assert np.abs(scores(two_workers, uneven) - scores(one_worker, uneven)).mean() < 0.01
    assert signal.getsignal(signal.SIGINT) is handler
    assert capfd.readouterr() == ("", "")


def test_a_finished_model_is_kept(one_worker, uneven):
    before = files(one_worker.path)
    assert gozero.train(uneven.path, output=one_worker.path, **SETTINGS).id == one_worker.id
    with pytest.raises(GozeroError, match="differs in seed"):
        gozero.train(uneven.path, output=one_worker.path, seed=1, **SETTINGS)
    assert files(one_worker.path) == before


def test_a_corrupted_dataset_shard_is_named(uneven, tmp_path):
    corrupt(shutil.copytree(uneven.path, tmp_path / "dataset") / "train/00001.parquet")
    with pytest.raises(
        GozeroError, match=r"00001\.parquet: cannot read.*Prepare the dataset again"
    ):
        gozero.train(tmp_path / "dataset", output=tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_ray_data_writes_what_one_process_writes(
    queries, toy_model, undisturbed_store, tmp_path, capfd
):
    gozero.annotate(queries, model=toy_model.path, output=tmp_path, shard_size=SHARD_SIZE)
    assert_same_store(tmp_path, undisturbed_store)
    assert capfd.readouterr() == ("", "")
