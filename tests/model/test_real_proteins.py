"""The default preset, trained briefly on Swiss-Prot and checked on its validation split."""

import numpy as np
import pyarrow as pa
import pytest

import gozero
from gozero.config.scoring import ScoringConfig
from gozero.evaluation import Truth, measure_scores
from gozero.model import Scorer, scorer, screen
from tests.toy import train_in_process

pytestmark = pytest.mark.real_data


@pytest.fixture(scope="module")
def trained(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("swissprot")
    dataset = gozero.prepare(
        data / "swissprot/proteins.tsv.gz",
        ontology=data / "go/go-2026-06-15.obo.gz",
        annotations=data / "swissprot/annotations.tsv.gz",
        split=data / "swissprot/split.tsv.gz",
        domain_names=data / "interpro/entry.list.gz",
        output=folder / "dataset",
    )
    return dataset, train_in_process(dataset, folder / "model", epochs=3, batch_size=None)


def stored(dataset, model):
    """[protein, term] as a store would have it, and its Fmax in each aspect."""
    proteins, tables = Scorer(model, ScoringConfig(evidence="domains")).annotate(
        dataset.read("valid")
    )
    rows, profile = pa.concat_tables(tables), proteins["profile"].fill_null(-1).to_numpy()
    scores = np.zeros((profile.max() + 2, len(dataset.ontology)), np.float32)
    scores[rows["profile"].to_numpy(), rows["term"].to_numpy()] = rows["score"].to_numpy()
    metrics = measure_scores(Truth.of_dataset(dataset, "valid"), scores[profile]).metrics
    return scores[profile], np.array([metrics[aspect]["fmax"] for aspect in ("mf", "bp", "cc")])


def test_it_learns_and_screening_keeps_its_rows_and_its_fmax(trained, monkeypatch):
    monkeypatch.setattr(screen, "_FEWEST_PROTEINS", 1)
    screened, fmax = stored(*trained)
    monkeypatch.setattr(screen, "_FEWEST_PROTEINS", 10**9)
    exact, exact_fmax = stored(*trained)
    same = np.isclose(screened[exact > 0], exact[exact > 0], rtol=0.1, atol=0)
    assert same.mean() > 0.999
    assert np.abs(fmax - exact_fmax).max() < 0.001
    assert (fmax > [0.62, 0.42, 0.66]).all()


@pytest.mark.parametrize("settings", [{}, {"min_score": 0.9, "zero_shot": 5}])
def test_a_large_input_keeps_its_rows_far_beyond_the_sample(trained, monkeypatch, settings):
    (dataset, model), screens = trained, []
    monkeypatch.setattr(scorer, "Screen", lambda *given: screens.append(1) or screen.Screen(*given))

    def rows():
        config = ScoringConfig(evidence="domains", **settings)
        return pa.concat_tables(Scorer(model, config).annotate(dataset.read("train"))[1])

    screened = rows()
    monkeypatch.setattr(scorer, "pays", lambda *_: False)
    exact = rows()
    both = exact.join(screened, ["profile", "term"], join_type="inner", right_suffix="_screened")
    same = np.isclose(both["score"], both["score_screened"], rtol=0.1, atol=0)
    assert len(screens) == 1
    assert same.sum() / max(len(exact), len(screened)) > 0.999
    lost = exact.join(screened, ["profile", "term"], join_type="left anti")
    assert np.count_nonzero(np.asarray(lost["score"]) >= 0.3) < 5e-5 * len(exact)
