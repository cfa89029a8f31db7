"""`gozero annotate` as a whole process, file in to store out, against the dense networks alone.

A distinct input is a real protein's species and domains, plus one domain of another protein. The
redundant inputs draw from a million of those by Zipf's law, with an exponent of 1. For many
species, made-up ones are hung at random in the part of NCBI's tree that GO's constraints name.
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from benchmarks import accuracy, dense_paper
from benchmarks.measure import GOZERO, data, measure, print_table, scratch
from gozero.arrays import incidence, matrix_to_lists
from gozero.config.annotate import AnnotateConfig
from gozero.config.scoring import ScoringConfig
from gozero.dataset import Dataset
from gozero.model import Model
from gozero.ontology import taxon_conflicts
from gozero.ontology.taxonomy import Taxonomy
from gozero.parallel import in_parallel
from gozero.pipelines.annotation.shards import Shards
from gozero.pipelines.annotation.survey import Survey
from gozero.readers import read_proteins
from gozero.store import Store

POOL = 1_000_000
SPECIES = 100_000
ON_ONE_CORE = "the same, on one core"
CELLULAR = 131567
TSV = csv.WriteOptions(delimiter="\t", quoting_style="none", quoting_header="none")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only the first three inputs")
    quick = parser.parse_args().quick
    dataset, model = accuracy.dataset("full"), accuracy.model("full")
    proteome = "--taxon", 83333, data("proteomes/ecoli_k12.interproscan.tsv.gz")
    distinct = synthetic(dataset, model, 500_000, redundant=False)
    jobs: dict[str, tuple[object, ...]] = {
        "E. coli, InterProScan": (model.path, *proteome),
        "E. coli, FASTA": (model.path, data("proteomes/ecoli_k12.faa.gz")),
        "500,000 distinct": (model.path, distinct),
    }
    if not quick:
        jobs[ON_ONE_CORE] = model.path, distinct
        on_ray = "--engine", "ray", "--shard-size", 125_000
        jobs["the same, on Ray in four shards"] = model.path, distinct, *on_ray
        jobs[f"the same, of {SPECIES:,} species"] = of_many_species(model, distinct)
        for count in (1_000_000, 10_000_000):
            inputs = synthetic(dataset, model, count, redundant=True)
            jobs[f"{count:,} redundant"] = model.path, inputs
    baseline, rows = dense_paper.scoring_rate(dataset), []
    for name, arguments in jobs.items():
        output = scratch("annotate") / "store"
        command = ("taskset", "--cpu-list", "0", *GOZERO) if name == ON_ONE_CORE else GOZERO
        run = measure(*command, "annotate", "--model", *arguments, "-o", output, "--overwrite")
        counts = Store.open(output).manifest["counts"]
        rate = counts["proteins"] / run.seconds
        size = sum(file.stat().st_size for file in output.rglob("*") if file.is_file())
        speed = [f"{run.seconds:.1f}", f"{rate:,.0f}", f"{rate / baseline:.1f}x"]
        stored = [f"{counts['predictions'] / counts['scored']:.0f}", f"{size / 1e6:,.0f}"]
        rows.append([name, *speed, f"{run.peak_gb:.1f}", *stored])
    print(f"The baseline scores {baseline:.0f} proteins/s.\n")
    header = ["input", "seconds", "proteins/s", "ratio", "peak GB", "rows a protein", "store, MB"]
    print_table(header, rows)
    if not quick:
        print_table(["reading, seconds", "CPU seconds", "in one thread"], [reading(model, inputs)])


def reading(model: Model, path: Path) -> list[str]:
    """From a file to its shards. The calling thread's share is what more cores cannot shorten."""
    clocks = time.perf_counter, time.process_time, time.thread_time
    survey, starts = Survey(model, ScoringConfig()), [clock() for clock in clocks]
    with tempfile.TemporaryFile() as spill:
        batches = in_parallel(survey.add, read_proteins([str(path)]))
        Shards(batches, AnnotateConfig.shard_size, spill)
    return [f"{clock() - start:.1f}" for clock, start in zip(clocks, starts, strict=True)]


def synthetic(dataset: Dataset, model: Model, count: int, *, redundant: bool) -> Path:
    path = scratch("annotate") / f"{count}-{'redundant' if redundant else 'distinct'}.tsv"
    if not path.exists():
        rng, rows = np.random.default_rng(0), np.arange(count)
        if redundant:
            weights = 1 / np.arange(1, POOL + 1)
            rows = rng.choice(POOL, count, p=weights / weights.sum())
        ids = pc.binary_join_element_wise("X", pa.array(rng.permutation(count)).cast("string"), "")
        table = distinct_inputs(dataset, model).take(rows).add_column(0, "Entry", ids)
        csv.write_csv(table, path, TSV)
    return path


def of_many_species(model: Model, proteins: Path) -> tuple[Path, Path]:
    """The model with a taxonomy and taxon constraints, and the proteins with species from it."""
    folder, path = scratch("annotate") / "model", scratch("annotate") / "species.tsv"
    constraints = [str(data(f"taxon/{kind}_in_taxon.tsv")) for kind in ("never", "only")]
    real = Taxonomy.read(str(data("taxon/ncbitaxon_import.obo")), constraints)
    real = taxon_conflicts.with_itself(real, model.ontology).taxonomy
    organisms = [t for t in real.tree["taxon"].to_pylist() if CELLULAR in real.lineage(t)]
    rng, species = np.random.default_rng(0), 10**8 + np.arange(SPECIES)
    added = [species, rng.choice(organisms, SPECIES), np.zeros(SPECIES, bool)]
    tree = pa.concat_tables([real.tree, pa.table(added, schema=real.tree.schema)])
    shutil.copytree(model.path, folder, dirs_exist_ok=True)
    Taxonomy(tree, real.constraints).save(str(folder))
    table = csv.read_csv(proteins, parse_options=csv.ParseOptions(delimiter="\t"))
    csv.write_csv(
        table.set_column(1, "Organism (ID)", [rng.choice(species, len(table))]), path, TSV
    )
    return folder, path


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
