"""Training and annotation on one GPU, against the same machine's CPU, and whether they agree."""

import time
from collections.abc import Iterator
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
    """In the last epoch, when the device is warm."""
    return float(dataset.size("train") / model.manifest["epochs"][-1]["seconds"])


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


def rates(dataset: Dataset, model: Model) -> Iterator[tuple[str, float, float]]:
    """Of each job, on the CPU and on the GPU."""
    path = synthetic(dataset, model, POOL, redundant=False)
    scorers = [Scorer(model, device=device) for device in SCORED]
    proteins = pa.concat_tables(readers.read_proteins([str(path)]))
    evidence = gather(model, scorers[0].config, proteins)
    print(agreement(scorers, evidence[np.arange(COMPARED)]))
    cpu, gpu = (scoring_rate(s, evidence[np.arange(SCORED[s.device.type])]) for s in scorers)
    yield "the scorer", cpu, gpu
    command = *GOZERO, "annotate", path, "--model", model.path, "-o", scratch("gpu") / "store"
    options = "--overwrite", "--engine=local", f"--shard-size={POOL // 8}", "--device"
    cpu, gpu = (POOL / measure(*command, *options, device).seconds for device in SCORED)
    yield "file to store", cpu, gpu
    with TemporaryDirectory() as folder:
        training.train_in_process(dataset, TrainingConfig(epochs=2), folder)
        yield "training", training_rate(dataset, Model.load(folder)), training_rate(dataset, model)


def main() -> None:
    dataset = accuracy.dataset("full")
    model = accuracy.train(dataset, TrainingConfig(), scratch("gpu") / "model")
    print("Test Fmax, trained on the GPU:", accuracy.by_aspect(accuracy.tested(model), "fmax"))
    header = ["proteins/s", f"{torch.get_num_threads()} cores", torch.cuda.get_device_name()]
    rows = ([job, f"{a:,.0f}", f"{b:,.0f}", f"{b / a:.1f}x"] for job, a, b in rates(dataset, model))
    print_table([*header, "ratio"], rows)


if __name__ == "__main__":
    if torch.cuda.is_available():
        main()
    else:
        print("There is no GPU to measure.")
