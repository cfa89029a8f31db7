"""`gozero train` as a whole process, against the paper's dense training step."""

import argparse

from benchmarks import accuracy, dense_paper
from benchmarks.measure import GOZERO, measure, print_table, scratch
from gozero.model import Model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one worker only")
    dataset, rows = accuracy.dataset("full"), []
    counts = (1,) if parser.parse_args().quick else (1, 2)
    baseline = dense_paper.training_rate(dataset)
    for workers in counts:
        output = scratch("train") / f"workers-{workers}"
        run = measure(
            *GOZERO, "train", dataset.path, "-o", output, "--overwrite", "--workers", workers
        )
        model = Model.load(output)
        epochs = model.manifest["epochs"]
        rate = dataset.size("train") * len(epochs) / sum(epoch["seconds"] for epoch in epochs)
        speed = [f"{rate:,.0f}", f"{baseline:.1f}", f"{rate / baseline:,.0f}x"]
        fmax = accuracy.by_aspect(accuracy.tested(model), "fmax")
        rows.append([workers, f"{run.seconds:.0f}", f"{run.peak_gb:.1f}", *speed, fmax])
    header = ["workers", "seconds", "peak GB", "proteins/s in the epochs", "baseline", "ratio"]
    print_table([*header, "test Fmax"], rows)


if __name__ == "__main__":
    main()
