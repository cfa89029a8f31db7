import numpy as np
import pyarrow as pa
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gozero import diamond
from gozero.config.training import TrainingConfig
from gozero.model import Model, checkpoint, training
from gozero.model.examples import Examples, Task
from gozero.model.networks.ensemble import merge
from gozero.model.presets import PRESETS
from tests.toy import TERMS, make_proteins, train_in_process


def fit(dataset, folder, resume=None, **settings):
    """The folder of each epoch's checkpoint."""
    saved = []

    def on_epoch(metrics, save):
        saved.append(folder / str(metrics["epoch"]))
        saved[-1].mkdir(parents=True)
        save(str(saved[-1]))

    config, shards = TrainingConfig(**settings), dataset.shards("train", training.COLUMNS)
    options = {"device": torch.device("cpu"), "on_step": lambda *_: None, "on_epoch": on_epoch}
    training.fit(dataset, config, shards, resume=resume, **options)
    return saved


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_resuming_gives_the_same_weights_and_another_seed_does_not(toy_dataset, tmp_path, preset):
    settings = {"preset": preset, "epochs": 2, "batch_size": 200}
    first, last = fit(toy_dataset, tmp_path / "a", **settings)
    (resumed,) = fit(toy_dataset, tmp_path / "b", resume=first, **settings)
    other = fit(toy_dataset, tmp_path / "c", seed=1, **settings)[-1]
    weights = [(folder / "best.safetensors").read_bytes() for folder in (last, resumed, other)]
    assert weights[0] == weights[1] != weights[2]


def test_training_stops_once_validation_stalls_and_keeps_the_best(toy_dataset, tmp_path):
    saved = fit(toy_dataset, tmp_path, preset="mlp", epochs=60, patience=1, learning_rate=0.05)
    history = checkpoint.History.load(saved[-1])
    assert len(saved) < 60
    assert history.finished
    assert history.epochs[-1]["valid_loss"] > history.epochs[-2]["valid_loss"]
    torch.testing.assert_close(*map(checkpoint.best_weights, saved[-2:]), atol=0, rtol=0)


@given(st.sets(st.integers(0, 2**32 - 1), min_size=1), st.integers(1, 5), st.integers(1, 4))
def test_batches_do_not_depend_on_how_workers_share_the_proteins(keys, steps, workers):
    keys = np.array(sorted(keys), np.uint64)

    def batches(share):
        return [set(share[rows]) for rows in Examples(None, None, share).batches(steps, [0])]

    shared = [batches(keys[rank::workers]) for rank in range(workers)]
    assert [set().union(*parts) for parts in zip(*shared, strict=True)] == batches(keys)
    assert sum(map(len, batches(keys))) == len(keys)


@torch.no_grad()
def test_merged_members_give_their_mean_logit(toy_dataset):
    task = Task(toy_dataset, PRESETS["default"])
    members, terms = task.members(seed=0), np.arange(len(toy_dataset.ontology))
    encoder, table, _ = merge(members, task.sample, np.ones(len(terms)), width=len(terms))
    each = [m.encoder(task.sample) @ m.classes(terms)[0].T + m.classes(terms)[1] for m in members]
    merged = encoder(task.sample) @ table[:, :-1].T + table[:, -1]
    torch.testing.assert_close(merged, torch.stack(each).mean(0), atol=1e-3, rtol=0)


@pytest.mark.parametrize(("preset", "zero_shot"), [("paper", True), ("mlp", False)])
def test_the_papers_networks_learn(toy_dataset, tmp_path, preset, zero_shot):
    protein = make_proteins(1, seed=3)[0]
    model = train_in_process(toy_dataset, tmp_path, preset=preset, epochs=5)
    rows = model.predict({"p": protein.domains}).to_pylist()
    assert {row["term"] for row in rows if row["score"] > 0.5} >= set(protein.terms[:1])
    assert any(row["zero_shot"] for row in rows) == zero_shot


def test_the_cnn_reads_sequences_and_no_domains(toy_dataset, tmp_path):
    protein = make_proteins(1, seed=3)[0]
    model = train_in_process(toy_dataset, tmp_path, preset="cnn", epochs=2)
    first, last = model.manifest["epochs"]
    assert last["train_loss"] < first["train_loss"]
    rows = model.predict({"a": protein.sequence, "b": protein.domains})
    assert rows.group_by(["protein", "status"]).aggregate([]).to_pylist() == [
        {"protein": "a", "status": "sequence"}
    ]


def test_frequency_gives_each_term_its_share(toy_dataset, tmp_path):
    model = train_in_process(toy_dataset, tmp_path, preset="frequency")
    term, root = toy_dataset.ontology.resolve([TERMS["binding"], TERMS["molecular_function"]])
    share = toy_dataset.train_count[term] / toy_dataset.train_count[root]
    (score,) = model.predict({"p": []}, terms=[TERMS["binding"]])["score"].to_pylist()
    assert score == pytest.approx(share, abs=0.002)


def test_interpro2go_gives_mapped_terms_and_their_ancestors(toy_dataset, tmp_path):
    mapping = tmp_path / "interpro2go"
    mapping.write_text(f"InterPro:IPR000001 Kringle > GO:zinc binding ; {TERMS['zinc binding']}\n")
    options = {"preset": "interpro2go", "interpro2go": str(mapping)}
    rows = train_in_process(toy_dataset, tmp_path / "m", **options).predict({"p": ["IPR000001"]})
    assert set(rows["name"].to_pylist()) == {"zinc binding", "binding", "molecular_function"}
    assert set(rows["score"].to_pylist()) == {1}
    assert Model.load(tmp_path / "m").predict({"p": ["IPR000001"]}, min_score=1) == rows


@pytest.mark.skipif(not diamond.is_installed(), reason="diamond is not installed")
def test_diamond_score_is_equation_1(toy_dataset, tmp_path):
    model = train_in_process(toy_dataset, tmp_path, preset="diamond")
    sequence, train = make_proteins(1, seed=3)[0].sequence, toy_dataset.read("train")
    (hits,) = model.references.search(pa.array([sequence])).to_pylist()
    labels = dict(zip(train["protein"].to_pylist(), train["labels"].to_pylist(), strict=True))
    rows = model.predict({"p": sequence}, min_score=0.001)
    total = sum(hit["bitscore"] for hit in hits)
    assert len(rows) == len({term for hit in hits for term in labels[hit["protein"]]})
    for term, score in zip(model.ontology.resolve(rows["term"]), rows["score"], strict=True):
        having = sum(hit["bitscore"] for hit in hits if term in labels[hit["protein"]])
        assert score.as_py() == pytest.approx(having / total, abs=6e-4)
