import numpy as np
import pytest
import torch
from scipy.special import expit

from gozero.model.calibration import Calibration, ClassFeatures, Pairs

ASPECTS = ["mf", "bp", "cc"]


def test_it_recovers_each_kind_of_class_and_the_blend(toy_dataset):
    rng, size = np.random.default_rng(0), len(toy_dataset.ontology)
    table = torch.tensor(np.c_[np.ones(size), np.zeros(size)], dtype=torch.float32)
    features = ClassFeatures.of(table, toy_dataset.ontology, toy_dataset.train_count, ASPECTS)
    term, product = rng.integers(size, size=100_000), rng.normal(0, 2, 100_000)
    zero_shot = features.zero_shot[term]
    truth = expit(np.where(zero_shot, 0.5 * product - 3, 1.5 * product + features.bias[term]))
    label = rng.random(len(term)) < truth
    pairs = Pairs(term, product, label, np.ones(len(term)), np.full(len(term), np.nan))

    scale, bias = Calibration.fit(pairs, features).apply(table, features).numpy().T

    errors = np.abs(expit(scale[term] * product + bias[term]) - truth)
    assert max(errors[zero_shot].mean(), errors[~zero_shot].mean()) < 0.01
    assert Calibration.fit(pairs._replace(transferred=1.0 * label), features).blend > 0.99
    assert Calibration.fit(pairs._replace(transferred=rng.random(len(term))), features).blend < 0.02


def test_with_no_data_it_changes_nothing(toy_model):
    count = toy_model.term_statistics["train_count"].to_numpy()
    features = ClassFeatures.of(toy_model.classes, toy_model.ontology, count, ASPECTS)
    nothing = Pairs(np.zeros(0, int), *np.zeros((4, 0)))
    fitted = Calibration.fit(nothing, features).apply(toy_model.classes, features)
    assert fitted.numpy() == pytest.approx(Calibration().apply(toy_model.classes, features).numpy())


def test_the_card_states_precision_at_each_cut_off(toy_model):
    rows = [r for r in toy_model.manifest["cut_offs"] if r["evidence"] == "domains"]
    low, high = (next(r for r in rows if r["cut_off"] == cut_off) for cut_off in (0.05, 0.5))
    assert high["precision"] > max(low["precision"], 0.5)
    assert high["recall"] <= low["recall"]
    with open(f"{toy_model.path}/CARD.md") as card:
        assert f"| mf | 0.5 | {high['rows']} | {high['precision']:.3f} |" in card.read()
