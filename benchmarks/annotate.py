"""`gozero annotate` as a whole process, file in to store out, against the dense networks alone.

A distinct input is a real protein's species and domains, plus one domain of another protein. The
redundant inputs draw from a million of those by Zipf's law, with an exponent of 1.
"""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from benchmarks import accuracy, dense_paper
from benchmarks.measure import GOZERO, data, measure, print_table, scratch
from gozero.arrays import incidence, matrix_to_lists
from gozero.dataset import Dataset
from gozero.model import Model
from gozero.store import Store

POOL = 1_000_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="leave out the redundant inputs")
    quick = parser.parse_args().quick
    dataset, model = accuracy.dataset("full"), accuracy.model("full")
    proteome = "--taxon", 83333, data("proteomes/ecoli_k12.interproscan.tsv.gz")
    jobs: dict[str, tuple[object, ...]] = {
        "E. coli, InterProScan": proteome,
        "E. coli, FASTA": (data("proteomes/ecoli_k12.faa.gz"),),
        "500,000 distinct": (synthetic(dataset, model, 500_000, redundant=False),),
    }
    for count in () if quick else (1_000_000, 10_000_000):
        jobs[f"{count:,} redundant"] = (synthetic(dataset, model, count, redundant=True),)
    baseline, rows = dense_paper.scoring_rate(dataset), []
    for name, arguments in jobs.items():
        output = scratch("annotate") / "store"
        run = measure(
            *GOZERO, "annotate", *arguments, "--model", model.path, "-o", output, "--overwrite"
        )
        counts = Store.open(output).manifest["counts"]
        rate = counts["proteins"] / run.seconds
        size = sum(file.stat().st_size for file in output.rglob("*") if file.is_file())
        speed = [f"{run.seconds:.1f}", f"{rate:,.0f}", f"{rate / baseline:.1f}x"]
        stored = [f"{counts['predictions'] / counts['scored']:.0f}", f"{size / 1e6:,.0f}"]
        rows.append([name, *speed, f"{run.peak_gb:.1f}", *stored])
    print(f"The baseline scores {baseline:.0f} proteins/s.\n")
    header = ["input", "seconds", "proteins/s", "ratio", "peak GB", "rows a protein", "store, MB"]
    print_table(header, rows)


def synthetic(dataset: Dataset, model: Model, count: int, *, redundant: bool) -> Path:
    path = scratch("annotate") / f"{count}-{'redundant' if redundant else 'distinct'}.tsv"
    if not path.exists():
        rng, rows = np.random.default_rng(0), np.arange(count)
        if redundant:
            weights = 1 / np.arange(1, POOL + 1)
            rows = rng.choice(POOL, count, p=weights / weights.sum())
        ids = pc.binary_join_element_wise("X", pa.array(rng.permutation(count)).cast("string"), "")
        table = distinct_inputs(dataset, model).take(rows).add_column(0, "Entry", ids)
        style = csv.WriteOptions(delimiter="\t", quoting_style="none", quoting_header="none")
        csv.write_csv(table, path, style)
    return path


def distinct_inputs(dataset: Dataset, model: Model) -> pa.Table:
    rng, real = np.random.default_rng(0), dataset.read("train", ["taxon", "domains"])
    known = model.vocabulary.domain_matrix(real["domains"]).astype(bool)
    rows = rng.integers(len(real), size=2 * POOL)
    extra = rng.choice(known.indices, len(rows))
    shape = len(rows), known.shape[1]
    sets = matrix_to_lists(known[rows] + incidence(np.arange(len(rows)), extra, shape))
    names = pa.ListArray.from_arrays(sets.offsets, model.domains.take(sets.values))
    texts = pc.binary_join(names, ";")
    first = np.unique(texts.dictionary_encode().indices.to_numpy(), return_index=True)[1]
    table = pa.table({"Organism (ID)": real["taxon"].take(rows), "InterPro": texts})
    return table.take(rng.choice(first, POOL, replace=False))


if __name__ == "__main__":
    main()
