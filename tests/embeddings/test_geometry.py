"""The shapes are checked as sets of points, with none of the code that trained them."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gozero.config.embed import EmbeddingConfig
from gozero.embeddings import methods
from gozero.embeddings.shapes import LOSSES, Box
from gozero.learning.el_losses import Ball
from gozero.ontology.document import Document
from gozero.ontology.expressions import BOTTOM, And, Some, SubClassOf, SubRoleOf
from gozero.ontology.files import read_document
from gozero.ontology.normalise import Form

FAMILY = read_document(str(Path(__file__).parents[2] / "docs/family.ofn"))
POINTS = np.stack(np.meshgrid(*[np.linspace(-3, 3, 301)] * 2), axis=-1).reshape(-1, 2)


def inside(points, centre, size, slack=0.0):
    if np.ndim(size):
        return (np.abs(points - centre) < size + slack).all(axis=1)
    return np.linalg.norm(points - centre, axis=1) < size + slack


def members(embedding, expression, points, slack):
    match expression:
        case And(parts):
            return np.all([members(embedding, part, points, slack) for part in parts], axis=0)
        case Some(relation, filler):
            step = embedding.relation_vectors[embedding.relations.to_pylist().index(relation)]
            return members(embedding, filler, points + step, slack)
    if expression == BOTTOM:
        return np.zeros(len(points), bool)
    row = embedding.terms.to_pylist().index(expression)
    return inside(points, embedding.vectors[row], embedding.sizes[row], slack)


@pytest.mark.parametrize("method", ["elem", "elbe"])
def test_the_family_in_two_dimensions_is_a_model_of_its_axioms(method):
    embedding = methods.fit(FAMILY, EmbeddingConfig(method=method, dimensions=2))
    assert embedding.manifest["axiom_loss"] < 1e-4
    assert len(FAMILY.axioms) == 12
    for sub, sup in FAMILY.axioms:
        below = members(embedding, sub, POINTS, -1e-3)
        assert below.any() or sup == BOTTOM
        assert not (below & ~members(embedding, sup, POINTS, 1e-3)).any(), (sub, sup)


@pytest.mark.parametrize("method", ["elem", "elbe"])
def test_a_contradiction_keeps_the_loss_above_zero(method):
    father, female = (f"http://example.org/family#{name}" for name in ("Father", "Female"))
    document = replace(FAMILY, axioms=[*FAMILY.axioms, SubClassOf(father, female)])
    config = EmbeddingConfig(method=method, dimensions=2, epochs=300)
    assert methods.fit(document, config).manifest["axiom_loss"] > 3e-3


@given(st.integers(0, 1000), st.sampled_from(["elem", "elbe"]))
def test_an_axiom_that_costs_nothing_is_true(seed, method):
    rng, shape = np.random.default_rng(seed), Box if method == "elbe" else Ball
    centres, step = rng.normal(0, 0.5, (3, 2)), rng.normal(0, 0.3, 2)
    sizes = rng.uniform(0.1, 1.5, (3, 2) if shape is Box else 3)
    c, d, e = (shape(torch.tensor(centres[[i]]), torch.tensor(sizes[[i]])) for i in range(3))
    r, points = torch.tensor(step[None]), POINTS[::7]
    in_c, in_d, in_e = (inside(points, *pair) for pair in zip(centres, sizes, strict=True))
    reaches_d = inside(points + step, centres[1], sizes[1])
    for form, arguments, counterexamples in [
        (Form.NF1, (c, d), in_c & ~in_d),
        (Form.NF2, (c, d, e), in_c & in_d & ~in_e),
        (Form.NF3, (c, r, d), in_c & ~reaches_d),
        (Form.NF4, (r, d, e), reaches_d & ~in_e),
        (Form.DISJOINT, (c, d), in_c & in_d),
    ]:
        assert LOSSES[method][form](*arguments, 0.0) > 0 or not counterexamples.any(), form


def test_emel_composes_relations():
    links = [SubClassOf("A", Some("r", "B")), SubClassOf("B", Some("s", "C"))]
    document = Document(axioms=[*links, SubRoleOf(("r", "s"), "t"), SubRoleOf(("t",), "u")])
    embedding = methods.fit(document, EmbeddingConfig(method="emel", dimensions=2, epochs=300))
    vectors = dict(zip(embedding.relations.to_pylist(), embedding.relation_vectors, strict=True))
    assert np.allclose(vectors["r"] + vectors["s"], vectors["u"], atol=5e-3)
    sub, sup = (members(embedding, e, POINTS, 0) for e in ("A", Some("u", "C")))
    assert (sub & sup).sum() > 0.98 * sub.sum() > 0
