"""Training and annotation on one GPU, against the same machine's CPU, and whether they agree."""

import time
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import torch

from benchmarks import accuracy
from benchmarks.annotate import POOL, synthetic
from benchmarks.measure import GOZERO, measure, print_table, scratch
from gozero import readers
from gozero.config.training import TrainingConfig
from gozero.dataset import Dataset
from gozero.model import Model, Scorer, training
from gozero.model.evidence import Evidence, gather

SCORED = {"cpu": 100_000, "cuda": POOL}
COMPARED = 20_000


def training_rate(dataset: Dataset, model: Model) -> float:
    """The first epoch, which warms the device up, is left out."""
    seconds = [epoch["seconds"] for epoch in model.manifest["epochs"][1:]]
    return float(dataset.size("train") / np.mean(seconds))


def scoring_rate(scorer: Scorer, evidence: Evidence) -> float:
    """From gathered evidence to the kept rows in the host's memory."""
    list(scorer.select(evidence[np.arange(SCORED["cpu"] // 2)])[1])
    start = time.perf_counter()
    profile, tables = scorer.select(evidence)
    for _ in tables:
        pass
    return float((profile.max() + 1) / (time.perf_counter() - start))


def agreement(scorers: list[Scorer], evidence: Evidence) -> str:
    cpu, gpu = (pa.concat_tables(scorer.select(evidence)[1]) for scorer in scorers)
    both = cpu.join(gpu, ["profile", "term"], join_type="inner", right_suffix="_gpu")
    gap = np.abs(both["score"].to_numpy() - both["score_gpu"].to_numpy()).max()
    shared = len(both) / max(len(cpu), len(gpu))
    return f"{shared:.4%} of {len(cpu):,} rows are shared, with scores within {gap:.3f}."


def main() -> None:
    dataset, rates = accuracy.dataset("full"), dict[str, list[float]]()
    model = accuracy.train(dataset, TrainingConfig(), scratch("gpu") / "model")
    with TemporaryDirectory() as folder:
        training.train_in_process(dataset, TrainingConfig(epochs=2), folder)
        rates["training"] = [training_rate(dataset, m) for m in (Model.load(folder), model)]
    path = synthetic(dataset, model, POOL, redundant=False)
    scorers = [Scorer(model, device=device) for device in SCORED]
    proteins = pa.concat_tables(readers.read_proteins([str(path)]))
    evidence = gather(model, scorers[0].config, proteins)
    rates["the scorer"] = [
        scoring_rate(scorer, evidence[np.arange(count)])
        for scorer, count in zip(scorers, SCORED.values(), strict=True)
    ]
    command = *GOZERO, "annotate", path, "--model", model.path, "-o", scratch("gpu") / "store"
    options = "--overwrite", "--engine=local", f"--shard-size={POOL // 8}", "--device"
    rates["file to store"] = [POOL / measure(*command, *options, d).seconds for d in SCORED]
    header = ["proteins/s", f"{torch.get_num_threads()} cores", torch.cuda.get_device_name()]
    rows = ([name, f"{a:,.0f}", f"{b:,.0f}", f"{b / a:.1f}x"] for name, (a, b) in rates.items())
    print_table([*header, "ratio"], rows)
    print(agreement(scorers, evidence[np.arange(COMPARED)]))
    print("Test Fmax, trained on the GPU:", accuracy.by_aspect(accuracy.tested(model), "fmax"))


if __name__ == "__main__":
    if torch.cuda.is_available():
        main()
    else:
        print("There is no GPU to measure.")
