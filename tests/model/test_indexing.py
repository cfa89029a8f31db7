import numpy as np
import pyarrow as pa
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gozero.config.scoring import ScoringConfig
from gozero.model import Scorer, logits, scorer
from gozero.model.indexing import runs


@given(st.lists(st.tuples(st.integers(-(2**62), 2**62), st.integers(1, 5))), st.integers(0, 2))
def test_runs_are_laid_end_to_end(pairs, step):
    firsts, lengths = torch.tensor(pairs, dtype=torch.int64).view(-1, 2).T
    expected = [first + step * i for first, length in pairs for i in range(length)]
    assert runs(firsts, lengths, step).tolist() == expected


@pytest.mark.parametrize("settings", [{}, {"zero_shot": 0, "min_score": 0.9}])
def test_the_operations_for_a_gpu_keep_the_same_rows(toy_model, toy_dataset, monkeypatch, settings):
    def rows():
        config = ScoringConfig(evidence="domains", **settings)
        table = pa.concat_tables(Scorer(toy_model, config).annotate(toy_dataset.read("test"))[1])
        return np.array(table.sort_by([("profile", "ascending"), ("term", "ascending")]).columns)

    expected = rows()
    monkeypatch.setattr(torch.Tensor, "is_cpu", False, raising=False)
    for module in (scorer, logits):
        monkeypatch.setattr(module, "to_host", torch.Tensor.numpy)  # No memory can be pinned here.
    assert expected.size
    np.testing.assert_allclose(rows(), expected, atol=1.1e-3, rtol=0)
