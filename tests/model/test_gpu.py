import numpy as np
import pytest
import torch

from gozero.config.scoring import ScoringConfig
from gozero.config.training import TrainingConfig
from gozero.model import Model, Scorer, training
from tests.model.test_scorer import DOMAINS, recall
from tests.toy import HELD_OUT

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


def trained(dataset, folder, **settings):
    training.train_in_process(dataset, TrainingConfig(**settings), str(folder), "cuda")
    return Model.load(folder)


@pytest.mark.parametrize("preset", ["default", "paper", "mlp"])
def test_a_gpu_learns(toy_dataset, tmp_path, preset):
    assert recall(trained(toy_dataset, tmp_path, preset=preset, epochs=4).predict(DOMAINS)) > 0.7


def test_a_seed_gives_the_same_default_model(toy_dataset, tmp_path):
    first, again = (trained(toy_dataset, tmp_path / name, epochs=1) for name in "ab")
    assert first.id == again.id


@pytest.mark.parametrize("settings", [{}, {"terms": tuple(HELD_OUT)}, {"min_score": 0}])
def test_a_gpu_keeps_the_rows_that_a_cpu_does(toy_model, toy_dataset, settings):
    proteins = toy_dataset.read("test")

    def rows(device):
        scorer = Scorer(toy_model, ScoringConfig(**settings), device=device, search=False)
        found = [row for table in scorer.annotate(proteins)[1] for row in table.to_pylist()]
        kept = {(r["profile"], r["term"], r["most_specific"]): r["score"] for r in found}
        return kept, scorer.dense(proteins)

    (cpu, cpu_dense), (gpu, gpu_dense) = rows("cpu"), rows("cuda")
    assert cpu
    assert gpu == pytest.approx(cpu, abs=1.1e-3)
    np.testing.assert_allclose(gpu_dense, cpu_dense, atol=1e-5)
