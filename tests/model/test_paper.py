"""The paper's network and losses against plain transcriptions of its equations."""

import math

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from hypothesis import given
from hypothesis import strategies as st

from gozero.learning import el_losses
from gozero.learning.el_losses import Ball
from gozero.model.inputs import Inputs
from gozero.model.networks.base import Noise, Shape
from gozero.model.networks.mlp import MlpEncoder
from gozero.model.presets import PRESETS

GAMMA = 0.1
vectors = st.lists(st.floats(-2, 2), min_size=3, max_size=3).map(np.array)
radii = st.floats(0, 3)


def ball(centre, radius):
    return Ball(torch.tensor(centre[None]), torch.tensor([radius], dtype=torch.float64))


def nf1(c, rc, d, rd):
    return max(0, math.dist(c, d) + rc - rd - GAMMA)


def nf2(c, rc, d, rd, e, re):
    return (
        max(0, math.dist(c, d) - rc - rd - GAMMA)
        + max(0, math.dist(c, e) - rc - GAMMA)
        + max(0, math.dist(d, e) - rd - GAMMA)
        + max(0, min(rc, rd) - re - GAMMA)
    )


@given(vectors, radii, vectors, radii)
def test_equation_8(c, rc, d, rd):
    loss = el_losses.subclass(ball(c, rc), ball(d, rd), GAMMA)
    assert loss.item() == pytest.approx(nf1(c, rc, d, rd), abs=1e-9)


@given(vectors, radii, vectors, radii, vectors, radii)
def test_equation_9(c, rc, d, rd, e, re):
    loss = el_losses.intersection(ball(c, rc), ball(d, rd), ball(e, re), GAMMA)
    assert loss.item() == pytest.approx(nf2(c, rc, d, rd, e, re), abs=1e-9)


@given(vectors, vectors, radii, vectors, radii)
def test_equation_10(r, c, rc, d, rd):
    loss = el_losses.existential_subclass(torch.tensor(r), ball(c, rc), ball(d, rd), GAMMA)
    expected = max(0, np.linalg.norm(c - r - d) - rc - rd - GAMMA)
    assert loss.item() == pytest.approx(expected, abs=1e-9)


@given(vectors, vectors, radii, vectors, radii)
def test_equation_11(r, c, rc, d, rd):
    loss = el_losses.subclass_existential(ball(c, rc), torch.tensor(r), ball(d, rd), GAMMA)
    expected = max(0, np.linalg.norm(c + r - d) + rc - rd - GAMMA)
    assert loss.item() == pytest.approx(expected, abs=1e-9)


def test_equations_2_to_4():
    torch.manual_seed(0)
    encoder = MlpEncoder(Shape(domains=7, clades=0, sequence=0, hidden=5, output=5))
    encoder.initialise(None, None)
    x = (np.random.default_rng(0).random((16, 7)) < 0.4).astype(np.float32)
    inputs = Inputs(sp.csr_array(x), sp.csr_array((16, 0)), None)
    encoder(inputs, Noise([0], torch.device("cpu")))
    weights = {name: value.numpy() for name, value in encoder.state_dict().items()}

    def block(x, w, b, norm):
        mean, variance = weights[f"{norm}.running_mean"], weights[f"{norm}.running_var"]
        standard = (np.maximum(x @ w + b, 0) - mean) / np.sqrt(variance + 1e-5)
        return standard * weights[f"{norm}.weight"] + weights[f"{norm}.bias"]

    h = block(x, weights["domain_table"], weights["offset"], "norms.0")
    h = h + block(h, weights["second.weight"].T, weights["second.bias"], "norms.1")
    assert weights["norms.0.running_mean"].any()
    np.testing.assert_allclose(encoder(inputs).detach(), h, atol=1e-5)


def test_equation_6(toy_dataset):
    classes = PRESETS["paper"].classes(toy_dataset.ontology, toy_dataset.train_count > 0)(4)
    vectors, bias = classes(np.array([3, 9]))
    for row, term in enumerate((3, 9)):
        assert torch.equal(vectors[row], classes.has_function + classes.centres[term])
        assert bias[row] == abs(classes.radii[term])


def test_the_axiom_losses_can_be_brought_down(toy_dataset):
    torch.manual_seed(0)
    classes = PRESETS["paper"].classes(toy_dataset.ontology, toy_dataset.train_count > 0)(8)
    noise, optimiser = Noise([0], torch.device("cpu")), torch.optim.Adam(classes.parameters(), 0.03)
    losses = []
    for _ in range(150):
        optimiser.zero_grad()
        losses.append(classes.penalty(noise))
        losses[-1].backward()
        optimiser.step()
    assert losses[-1] < losses[0] / 20
