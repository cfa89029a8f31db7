import numpy as np
import pyarrow as pa
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from gozero.config.scoring import ScoringConfig
from gozero.model import Scorer, groups, scorer, screen
from gozero.model.classes import NEVER
from gozero.model.logits import Logits
from gozero.model.screen import Classes, Screen
from gozero.model.selection import Wanted, select, slot_terms


def by_cell(parts):
    cells = [cell for part in parts for cell in zip(*(c.tolist() for c in part), strict=True)]
    found = {(slot, protein): logit for slot, protein, logit in cells}
    assert len(found) == len(cells)
    return found


@given(
    trained=st.integers(0, 600),
    unseen=st.integers(0, 600),
    zero_shot=st.sampled_from([0, 1, 20]),
    cut_off=st.sampled_from([-7.0, -3.0, 2.0]),
    noise=st.sampled_from([0.03, 1.0]),
    unusable=st.sampled_from([0, 0.1, 0.95, 1]),
    seed=st.integers(0, 99),
)
def test_it_finds_what_a_full_search_of_its_sample_does(
    trained, unseen, zero_shot, cut_off, noise, unusable, seed
):
    torch.manual_seed(seed)
    terms = slot_terms(np.repeat([1, 0], [trained, unseen]))
    families = torch.randn(6, 17)[torch.randint(6, (len(terms),))]
    head = 0.4 * families + noise * torch.randn(len(terms), 17)
    head[:, -1] -= 6
    head[torch.as_tensor(terms < 0) | (torch.rand(len(terms)) < unusable), -1] = NEVER
    vectors = functional.pad(torch.randn(9, 16), (0, 1), value=1.0)
    banned = (torch.rand(2, len(terms)) < torch.tensor([[0], [0.7]])).numpy()
    logits = Logits(head, vectors, np.arange(9) // 5, banned, None, 4)
    wanted = Wanted(trained, cut_off, zero_shot)

    found = by_cell(Screen(Classes.of(head, trained), wanted, logits).select(logits))

    assert found == pytest.approx(by_cell(select(logits, wanted)), abs=1e-4)


@pytest.fixture
def rows(toy_model, toy_dataset):
    def score(**settings):
        config = ScoringConfig(evidence="domains", **settings)
        _, tables = Scorer(toy_model, config).annotate(toy_dataset.read("train"))
        listed = pa.concat_tables(tables).to_pylist()
        return {(r["profile"], r["term"], r["most_specific"]): r["score"] for r in listed}

    return score


@pytest.mark.parametrize("settings", [{}, {"zero_shot": 0, "min_score": 0.3}])
def test_only_a_large_input_is_screened_and_it_keeps_its_rows(rows, monkeypatch, settings):
    screens = []
    monkeypatch.setattr(scorer, "Screen", lambda *given: screens.append(1) or Screen(*given))
    monkeypatch.setattr(screen, "_FEWEST_CLASSES", 1)
    monkeypatch.setattr(groups, "_SIZE", 4)
    exact = rows(**settings)
    assert not screens
    monkeypatch.setattr(screen, "_FEWEST_PROTEINS", 1)
    assert rows(**settings) == pytest.approx(exact, abs=1.1e-3)
    assert screens
