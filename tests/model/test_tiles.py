import pyarrow as pa
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from gozero.config.scoring import ScoringConfig
from gozero.model import Scorer, scorer, tiles
from gozero.model.classes import NEVER
from gozero.model.tiles import Screen, ScreenedTile


@given(st.integers(1, 3000), st.integers(1, 60), st.integers(0, 99))
def test_a_screened_cell_is_exact_or_under_the_cut_off(rare, width, seed):
    torch.manual_seed(seed)
    head = torch.randn(rare + 7, width + 1) * torch.linspace(0.02, 0.3, width + 1)
    head[:, -1] -= 4
    tile = ScreenedTile(head, 5, Screen(head, slice(3, 3 + rare), cut_off=-2))
    for count in (5, 5, 2):
        proteins = functional.pad(torch.randn(count, width), (0, 1), value=1.0)
        exact = head @ proteins.T
        tile.score(proteins)
        scored = tile.logits > NEVER
        assert scored[:3].all() and scored[3 + rare :].all() and scored[exact > -1.99].all()
        torch.testing.assert_close(tile.logits[scored], exact[scored], atol=1e-4, rtol=0)
        tile.complete((~scored).view(-1).nonzero().view(-1))
        torch.testing.assert_close(tile.logits, exact, atol=1e-4, rtol=0)


@pytest.mark.parametrize("settings", [{}, {"zero_shot": 0, "min_score": 0.3}])
def test_screening_keeps_a_models_rows(toy_model, toy_dataset, monkeypatch, settings):
    proteins, screened = toy_dataset.read("train"), []

    def rows():
        found = Scorer(toy_model, ScoringConfig(evidence="domains", **settings)).annotate(proteins)
        listed = pa.concat_tables(found[1]).to_pylist()
        return {(r["profile"], r["term"], r["most_specific"]): r["score"] for r in listed}

    exact = rows()
    monkeypatch.setattr(scorer, "_FEW_CORES", 10**6)
    monkeypatch.setattr(scorer, "_COMMON_CLASSES", 4)
    monkeypatch.setattr(scorer, "Screen", lambda *given: screened.append(1) or Screen(*given))
    monkeypatch.setattr(tiles, "_CHUNK", 8)
    monkeypatch.setattr(tiles, "_DIRECTIONS", 4)
    assert rows() == pytest.approx(exact, abs=1.1e-3)
    assert screened
