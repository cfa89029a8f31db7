"""`gozero evaluate` against cafaeval and cafaeval-protea, as whole processes on the same files.

    python -m benchmarks.evaluation --setup    once: a venv for each peer (they share a name)
    python -m benchmarks.evaluation            about 1.5M rows; --quick takes a tenth of them
    python -m benchmarks.evaluation --large    gozero alone on 25M and 100M rows (2.5 GB of disk)

The truth is the Swiss-Prot test split. A protein's predictions are the terms that training proteins
with its domains have, with term frequency as a prior. The large files repeat them under new ids.
"""

import argparse
import csv
import gzip
import json
import subprocess
import venv
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import scipy.sparse as sp

import gozero
from benchmarks.measure import GO, GOZERO, Measurement, data, measure, print_table, scratch
from gozero.arrays import flatten, incidence, lists_to_matrix, positions
from gozero.dataset import Dataset

PEERS = {"cafaeval": "1.3.0", "cafaeval-protea": "0.1.0"}
# cafaeval-protea reads files with it, if it is there.
PEER_EXTRA = "pyarrow"
ROWS_A_PROTEIN = 385
LARGE = (25_000_000, 100_000_000)

_ASPECTS = {"molecular_function": "mf", "biological_process": "bp", "cellular_component": "cc"}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    for flag in ("--setup", "--quick", "--large", "--no-peers"):
        parser.add_argument(flag, action="store_true")
    arguments, work = parser.parse_args(), scratch("evaluation")
    if arguments.setup:
        for peer, version in PEERS.items():
            venv.create(work / peer, with_pip=True)
            wanted = (f"{peer}=={version}", PEER_EXTRA)
            subprocess.run([work / peer / "bin/pip", "install", *wanted], check=True)
        return
    dataset = _prepare(work)
    test = dataset.read("test")
    test = test.slice(0, len(test) // 10) if arguments.quick else test
    tables = _predict(dataset, test), _truth(dataset, test)
    if arguments.large:
        _scale(work, *tables)
    else:
        _compare(work, *tables, peers=[] if arguments.no_peers else list(PEERS))


def _compare(work: Path, predictions: pa.Table, truth: pa.Table, peers: list[str]) -> None:
    if missing := [peer for peer in peers if not (work / peer / "bin/cafaeval").exists()]:
        raise SystemExit(f"{missing[0]} is not set up: run with --setup, or with --no-peers.")
    _write_inputs(work, predictions, truth)
    ours = _gozero(work)
    metrics = json.loads(ours.stdout)
    rows = [("gozero", f"{ours.seconds:.1f}", "1.0", f"{ours.peak_gb:.2f}", "")]
    for peer in peers:
        run = measure(
            *(work / peer / "bin/cafaeval", work / "go.obo", work / "methods", work / "truth.tsv"),
            *("-ia", work / "ia.tsv", "-no_orphans", "-threads", 0, "-out_dir", work / "results"),
        )
        gap = _gap(metrics, work / "results/evaluation_all.tsv")
        figures = f"{run.seconds:.1f}", f"{run.seconds / ours.seconds:.1f}", f"{run.peak_gb:.2f}"
        rows.append((f"{peer} {PEERS[peer]}", *figures, f"{gap:.4f}"))
    header = (f"{len(predictions):,} rows", "seconds", "x gozero", "peak GB", "largest metric gap")
    print_table(header, rows)
    print("The gap is over Fmax, wFmax and Smin. The peers print three decimals.")


def _scale(work: Path, predictions: pa.Table, truth: pa.Table) -> None:
    rows = []
    for size in LARGE:
        copies = -(-size // len(predictions))
        _write_inputs(work, predictions, truth, copies)
        count = copies * len(predictions)
        for engine in ("local", "ray"):
            run = _gozero(work, "--engine", engine)
            timing = f"{run.seconds:.0f}", f"{run.seconds / count * 1e6:.2f}", f"{run.peak_gb:.2f}"
            rows.append((f"{count:,}", engine, *timing, json.loads(run.stdout)["bp"]["fmax"]))
    (work / "methods/transfer.tsv").unlink()
    print_table(("rows", "engine", "seconds", "seconds a million", "peak GB", "BP Fmax"), rows)


def _gozero(work: Path, *options: str) -> Measurement:
    files = {"--truth": "truth.tsv", "--ontology": "go.obo", "--ia": "ia.tsv"}
    paths = (f"{option}={work / name}" for option, name in files.items())
    return measure(*GOZERO, "-q", "evaluate", work / "methods", *paths, "--json", *options)


def _gap(ours: dict[str, dict[str, float]], results: Path) -> float:
    with results.open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    return max(
        abs(best(float(row[column]) for row in rows if row["ns"] == name) - ours[aspect][metric])
        for name, aspect in _ASPECTS.items()
        for metric, column, best in (
            ("fmax", "f", max),
            ("wfmax", "f_w", max),
            ("smin", "s_w", min),
        )
    )


def _prepare(work: Path) -> Dataset:
    (work / "go.obo").write_bytes(gzip.decompress(data(GO).read_bytes()))
    dataset = gozero.prepare(
        data("swissprot/proteins.tsv.gz"),
        annotations=data("swissprot/annotations.tsv.gz"),
        split=data("swissprot/split.tsv.gz"),
        ontology=data(GO),
        output=work / "dataset",
        overwrite=True,
    )
    _write(
        work / "ia.tsv",
        pa.table({"term": dataset.ontology.ids, "ia": dataset.term_statistics["ia"]}),
    )
    return dataset


def _predict(dataset: Dataset, test: pa.Table) -> pa.Table:
    def domains(proteins: pa.Table) -> sp.csr_array:
        rows, items = flatten(proteins["domains"])
        shape = (len(proteins), len(dataset.domains))
        return incidence(rows, positions(items, dataset.domains["domain"]), shape).astype("f4")

    train = dataset.read("train", ["domains", "labels"])
    counts = domains(train).T @ lists_to_matrix(train["labels"], len(dataset.ontology))
    shares = sp.diags_array(1 / (dataset.domains["train_count"].to_numpy() + 1)) @ counts
    given, prior, parts = domains(test), dataset.train_count / len(train), []
    for start in range(0, len(test), 256):
        block = given[start : start + 256]
        scores = ((block @ shares).toarray() + prior) / (block.sum(axis=1)[:, None] + 1)
        terms = np.argpartition(-scores, ROWS_A_PROTEIN, axis=1)[:, :ROWS_A_PROTEIN]
        parts.append((terms.ravel(), np.take_along_axis(scores, terms, 1).ravel()))
    terms, scores = map(np.concatenate, zip(*parts, strict=True))
    # Three decimals, as CAFA asks, but never a threshold: cafaeval's float drift would show there.
    thousandths = np.maximum(1, (scores * 1000).astype(int))
    columns = {
        "protein": test["protein"].take(np.repeat(np.arange(len(test)), ROWS_A_PROTEIN)),
        "term": dataset.ontology.ids.take(terms),
        "score": (thousandths + (thousandths % 10 == 0)) / 1000,
    }
    return pa.table(columns)


def _truth(dataset: Dataset, test: pa.Table) -> pa.Table:
    rows, terms = flatten(test["annotations"])
    return pa.table(
        {"protein": test["protein"].take(rows), "term": dataset.ontology.ids.take(terms)}
    )


def _write_inputs(work: Path, predictions: pa.Table, truth: pa.Table, copies: int = 1) -> None:
    (work / "methods").mkdir(exist_ok=True)
    _write(work / "methods/transfer.tsv", predictions, copies)
    _write(work / "truth.tsv", truth, copies)


def _write(path: Path, table: pa.Table, copies: int = 1) -> None:
    """Each copy after the first has its own ending on the ids in the first column."""
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
    with pyarrow.csv.CSVWriter(path, table.schema, write_options=options) as writer:
        for copy in range(copies):
            ids = pc.binary_join_element_wise(table[0], f"_{copy}" if copy else "", "")
            writer.write(table.set_column(0, table.field(0), ids))


if __name__ == "__main__":
    main()
