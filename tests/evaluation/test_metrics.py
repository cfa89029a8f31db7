"""The metrics against their definitions, on random worlds."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.evaluation.definitions import Plain
from tests.evaluation.worlds import make_world

SEEDS = st.integers(0, 10**6)
CONVENTIONS = st.sampled_from(["cafa", "paper"])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("world")


@settings(max_examples=30)
@given(SEEDS, CONVENTIONS, st.booleans())
def test_protein_metrics_follow_their_definitions(folder, seed, convention, known):
    world = make_world(seed)
    plain = Plain(world, convention, known=known)
    metrics = world.measure(folder, convention=convention, known=known).metrics
    for aspect in ("mf", "bp"):
        expected = plain.by_protein(aspect)
        kinds = {"": set(world.aspect), "_zero_shot": plain.untrained}
        kinds["_trained"] = set(world.aspect) - plain.untrained
        expected |= {f"ece{kind}": plain.calibration_error(aspect, kinds[kind]) for kind in kinds}
        assert {name: metrics[aspect][name] for name in expected} == pytest.approx(
            expected, abs=1e-7
        )


@given(SEEDS, CONVENTIONS, st.booleans())
def test_class_metrics_follow_their_definitions(folder, seed, convention, known):
    world = make_world(seed)
    plain = Plain(world, convention, known=known)
    result = world.measure(folder, convention=convention, known=known, size=5)
    found = {row["term"]: row for row in result.tables["classes"].to_pylist()}
    expected = {term: row for term in world.aspect if (row := plain.by_class(term))}
    assert found.keys() == expected.keys()
    for term, row in expected.items():
        if term in plain.untrained:
            baseline = plain.by_class(term, baseline=True)
            row |= {f"parent_{name}": baseline[name] for name in row if name != "positives"}
        assert found[term]["zero_shot"] == (term in plain.untrained)
        assert {name: found[term][name] for name in row} == pytest.approx(row)
    if expected:
        mean = np.mean([row["auc"] for row in expected.values()])
        assert result.metrics["all"]["auc"] == pytest.approx(mean)


@settings(max_examples=20)
@given(SEEDS, st.integers(1, 13), st.sampled_from(["max", "fill"]), st.sampled_from([None, 2]))
def test_sharding_changes_nothing(folder, seed, size, propagation, max_terms):
    options = {"propagation": propagation, "max_terms": max_terms, "bootstrap": 20, "known": True}
    whole, parts = (make_world(seed).measure(folder, size=n, **options) for n in (1024, size))
    assert whole.tables["classes"] == parts.tables["classes"]
    for aspect, samples in whole.samples.items():
        for name, sample in samples.items():
            np.testing.assert_allclose(parts.samples[aspect][name], sample, atol=1e-12)
