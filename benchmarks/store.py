"""Size, writing, look-ups and exports of a store, against one plain Parquet table of strings.

Each protein is a distinct profile, the worst case for the store. Its terms are the propagated
annotations of five random Swiss-Prot proteins and of five random terms, about 200 in all. Scores
are drawn independently from 256 values, so they compress worse than a model's. The store gets each
batch by term, as the scorer gives it, and the plain table by protein.
"""

import argparse
import shutil
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import scipy.sparse as sp
from pyarrow import csv

from benchmarks.measure import GO, GOZERO, data, measure, print_table, scratch
from gozero import schemas, store
from gozero.arrays import incidence, positions
from gozero.manifest import now
from gozero.ontology import Ontology
from gozero.ontology.statistics import term_statistics

POOL = 20_000
BATCH = 10_000
LOOKUPS = 9
RANDOM = np.random.default_rng(0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="20M rows in place of 100M")
    target = 20_000_000 if parser.parse_args().quick else 100_000_000
    shutil.rmtree(scratch("store"))
    folder, plain = scratch("store") / "store", scratch("store") / "plain.parquet"
    ontology = Ontology.read(data(GO))
    pool = profile_pool(ontology)
    count = -(-target * POOL // pool.nnz // BATCH) * BATCH
    ids = pa.array([f"A0A{number:07X}" for number in RANDOM.permutation(count)])
    ours, rows = write_store(folder, ontology, pool, ids)
    theirs = write_plain(plain, ontology, pool, ids)
    sizes = sum(file.stat().st_size for file in folder.rglob("*.parquet")), plain.stat().st_size
    results = [
        compared("bytes a row, all files", [size / rows for size in sizes]),
        compared("write, CPU ns a row", [seconds / rows * 1e9 for seconds in (ours, theirs)]),
        *lookups(folder, plain, ids, ontology, pool),
    ]
    print(f"{rows:,} rows of {count:,} proteins\n")
    print_table(["measure", "gozero", "plain Parquet in DuckDB", "ratio"], results)
    print_table(
        ["whole process", "seconds", "peak GB", "plain Parquet in DuckDB, s", "ratio"],
        processes(folder, plain, ids[0].as_py()),
    )


def profile_pool(ontology: Ontology) -> sp.csr_array:
    options = csv.ParseOptions(delimiter="\t")
    pairs = csv.read_csv(data("swissprot/annotations.tsv.gz"), parse_options=options)
    proteins = pairs[0].unique()
    shape = len(proteins), len(ontology)
    direct = incidence(positions(pairs[0], proteins), ontology.resolve(pairs[1]), shape)
    rows = np.repeat(np.arange(POOL), 5)
    mixed, rare = (incidence(rows, RANDOM.integers(n, size=len(rows)), (POOL, n)) for n in shape)
    return (mixed @ direct + rare) @ ontology.ancestors


def scores(pool: sp.csr_array, count: int, order: str) -> Iterator[pa.Table]:
    random = np.random.default_rng(1)
    for start in range(0, count, BATCH):
        profile, term = pool[random.choice(POOL, BATCH, replace=False)].nonzero()
        score = np.ceil(random.random(len(term)) ** 3 * 256) / 256
        leaf = random.random(len(term)) < 0.2
        table = pa.table([profile + np.int64(start), term, score, leaf], schema=schemas.SCORES)
        yield table.sort_by(order)


def write_store(
    folder: Path, ontology: Ontology, pool: sp.csr_array, ids: pa.Array
) -> tuple[float, int]:
    store.write_reference(str(folder), ontology, term_statistics(ontology, pool))
    count = len(ids)
    known = {"protein": ids, "profile": np.arange(count), "status": pa.repeat("domains", count)}
    columns = [known.get(f.name, pa.nulls(count, f.type)) for f in schemas.SCORED_PROTEINS]
    proteins = pa.table(columns, schema=schemas.SCORED_PROTEINS)
    seconds = cpu_seconds(
        lambda t: store.write_shard(str(folder), 0, proteins, t), scores(pool, count, "term")
    )
    run = {"model_id": "none", "inputs": [], "settings": {}, "started": now()}
    store.finish(str(folder), run, schemas.REJECTED.empty_table())
    return seconds, store.Store.open(folder).manifest["counts"]["rows"]


def write_plain(path: Path, ontology: Ontology, pool: sp.csr_array, ids: pa.Array) -> float:
    schema = pa.schema({"protein": pa.string(), "term": pa.string(), "score": pa.float64()})

    def write(tables: Iterator[pa.Table]) -> None:
        with pq.ParquetWriter(path, schema, compression="zstd") as writer:
            for table in tables:
                names = pc.take(ids, table["profile"]), pc.take(ontology.ids, table["term"])
                writer.write_table(pa.table([*names, table["score"]], schema=schema))

    return cpu_seconds(write, scores(pool, len(ids), "profile"))


def cpu_seconds(write: Callable[[Iterator[pa.Table]], object], source: Iterator[pa.Table]) -> float:
    """What `write` spends between its requests for the next table, and after the last."""
    making = 0.0

    def tables() -> Iterator[pa.Table]:
        nonlocal making
        asked = time.process_time()
        for table in source:
            making += time.process_time() - asked
            yield table
            asked = time.process_time()

    start = time.process_time()
    write(tables())
    return time.process_time() - start - making


def lookups(
    folder: Path, plain: Path, ids: pa.Array, ontology: Ontology, pool: sp.csr_array
) -> Iterator[list[str]]:
    share = np.bincount(pool.indices, minlength=len(ontology)) / POOL
    cases = {"by protein": ("protein", ids.take(RANDOM.integers(len(ids), size=LOOKUPS)))}
    for wanted in (0.001, 0.01, 0.1):
        nearest = np.argsort(abs(share - wanted))[:LOOKUPS]
        cases[f"by a term of {wanted:.1%} of proteins"] = "term", ontology.ids.take(nearest)
    baseline = duckdb.connect()
    baseline.read_parquet(str(plain)).create_view("predictions")
    connections = store.connect(folder), baseline
    for name, (column, values) in cases.items():
        queries = [f"SELECT * FROM predictions WHERE {column} = '{value}'" for value in values]
        yield compared(f"{name}, warm, ms", [median_ms(each, queries) for each in connections])


def median_ms(connection: duckdb.DuckDBPyConnection, queries: Sequence[str]) -> float:
    """The first query only warms the connection."""
    seconds = []
    for query in queries:
        start = time.perf_counter()
        connection.sql(query).to_arrow_table()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds[1:]) * 1000


def processes(folder: Path, plain: Path, protein: str) -> Iterator[list[str]]:
    output = scratch("store") / "export"
    select = f"SELECT * FROM {{}} WHERE protein = '{protein}'"
    cafa = f"SELECT protein, term, printf('%.3g', score) FROM '{plain}'"
    cases = {
        "query by protein": (
            ["query", folder, select.format("predictions")],
            select.format(f"'{plain}'"),
        ),
        "export cafa": (
            ["export", folder, "--format", "cafa", "-o", output, "--overwrite"],
            f"COPY ({cafa}) TO '{output}' (DELIMITER '\t', HEADER false)",
        ),
    }
    for name, (arguments, sql) in cases.items():
        ours = measure(*GOZERO, *arguments)
        theirs = measure(sys.executable, "-c", f"import duckdb; print(duckdb.sql({sql!r}))").seconds
        figures = ours.seconds, ours.peak_gb, theirs
        yield [name, *(f"{figure:.2f}" for figure in figures), f"{theirs / ours.seconds:.1f}x"]
    output.unlink()


def compared(name: str, figures: Sequence[float]) -> list[str]:
    ours, theirs = figures
    return [name, f"{ours:.3g}", f"{theirs:.3g}", f"{theirs / ours:.1f}x"]


if __name__ == "__main__":
    main()
