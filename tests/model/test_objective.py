import numpy as np
import pytest
import scipy.sparse as sp
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from gozero.arrays import lists_to_matrix
from gozero.model import objective
from gozero.model.networks.mlp import FreeClasses
from gozero.model.objective import Loss, Objective, aspect_weights, log_odds
from gozero.model.sparse import product

CPU = torch.device("cpu")


@pytest.fixture
def case(toy_dataset):
    torch.manual_seed(0)
    ontology, count = toy_dataset.ontology, toy_dataset.train_count
    labels = lists_to_matrix(toy_dataset.read("train")["labels"][:6], len(ontology)).toarray()
    labels[0, ontology.aspect_of == 1] = False
    classes, proteins = FreeClasses(len(ontology), 4), torch.randn(6, 4, requires_grad=True)
    logits = proteins @ classes.table.T + classes.bias + torch.tensor(log_odds(ontology, count))
    weights = torch.tensor(aspect_weights(ontology, count)).float()
    mask = (count > 0) & [np.isin(ontology.aspect_of, ontology.aspect_of[row]) for row in labels]
    losses = functional.binary_cross_entropy_with_logits(
        logits, torch.tensor(labels).float(), reduction="none"
    )
    return proteins, sp.csr_array(labels), classes, (losses * weights)[mask].sum()


def test_it_is_cross_entropy_over_trained_classes_and_annotated_aspects(toy_dataset, case):
    proteins, labels, classes, expected = case
    loss = Objective(toy_dataset.ontology, toy_dataset.train_count, Loss(), CPU)
    found = loss(proteins, labels, classes, np.random.default_rng(0))
    torch.testing.assert_close(found, expected)
    leaves = [proteins, *classes.parameters()]
    torch.testing.assert_close(*(torch.autograd.grad(x, leaves) for x in (found, expected)))


def test_ranking_adds_a_softmax_over_proteins_and_evenness_weighs_them(toy_dataset, monkeypatch):
    monkeypatch.setattr(objective, "_RARE", 0.4)
    torch.manual_seed(0)
    ontology, count = toy_dataset.ontology, toy_dataset.train_count
    every = lists_to_matrix(toy_dataset.read("train")["labels"], len(ontology)).toarray()
    classes, proteins = FreeClasses(len(ontology), 4), torch.randn(30, 4, requires_grad=True)
    logits = proteins @ classes.table.T + classes.bias + torch.tensor(log_odds(ontology, count))
    expected, ranked = 0, 0
    for term in np.flatnonzero(count):
        sizes = every[:, ontology.aspect_of == ontology.aspect_of[term]].sum(axis=1)
        rows = np.flatnonzero(sizes[:30])
        weights = torch.tensor(sizes[sizes > 0].mean() / sizes[rows].clip(3)).float().sqrt()
        scores, labels = logits[rows, term], torch.tensor(every[rows, term]).float()
        loss = functional.binary_cross_entropy_with_logits(scores, labels, weights, reduction="sum")
        if count[term] < 0.4 * np.count_nonzero(sizes) and (found := labels @ weights):
            loss += 2 * (found * (weights @ scores.exp() / found).log() - labels * weights @ scores)
            ranked += 1
        expected += aspect_weights(ontology, count)[term] * loss
    loss = Objective(ontology, count, Loss(ranking=2, evenness=0.5), CPU)
    found = loss(proteins, sp.csr_array(every[:30]), classes, np.random.default_rng(0))
    assert ranked
    torch.testing.assert_close(found, expected)
    leaves = [proteins, *classes.parameters()]
    gradients = (torch.autograd.grad(x, leaves) for x in (found, expected))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_sampling_classes_leaves_it_unbiased(toy_dataset, case, monkeypatch):
    monkeypatch.setattr(objective, "_SAMPLED_CLASSES", 15)
    proteins, labels, classes, expected = case
    loss = Objective(toy_dataset.ontology, toy_dataset.train_count, Loss(), CPU)
    rng = np.random.default_rng(0)
    draws = [loss(proteins, labels, classes, rng).item() for _ in range(300)]
    assert np.std(draws) > 0
    assert np.mean(draws) == pytest.approx(expected.item(), abs=4 * np.std(draws) / 300**0.5)


def test_it_trains_in_bfloat16_too(toy_dataset, case):
    proteins, labels, classes, expected = case
    loss = Objective(toy_dataset.ontology, toy_dataset.train_count, Loss(), CPU)
    with torch.autocast("cpu", torch.bfloat16):
        found = loss(proteins, labels, classes, np.random.default_rng(0))
    gradients = [torch.autograd.grad(x, classes.table)[0].to_dense() for x in (found, expected)]
    torch.testing.assert_close(*gradients, atol=0.05, rtol=0.05)


@given(st.integers(0, 5), st.integers(1, 6), st.floats(0, 1), st.integers(0, 99))
def test_the_sparse_product_is_the_dense_one(rows, columns, density, seed):
    rng = np.random.default_rng(seed)
    dense = (rng.random((rows, columns)) * (rng.random((rows, columns)) < density)).astype("f4")
    table = torch.tensor(rng.random((columns, 3), "f4"), requires_grad=True)
    results = product(sp.csr_array(dense), table), torch.tensor(dense) @ table
    torch.testing.assert_close(*results)
    gradients = (torch.autograd.grad((r**2).sum(), table)[0].to_dense() for r in results)
    torch.testing.assert_close(*gradients)
