"""Writes what is generated from the code.

python -m tests.formats.generate schemas     rewrites schemas/
python -m tests.formats.generate fixtures    adds the fixture of each format version that has none
"""

import json
import re
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pyarrow.parquet as pq

import gozero
from gozero import storage
from gozero.dataset import Dataset
from gozero.manifest import FORMAT_VERSIONS
from gozero.model.presets import PRESETS
from gozero.operations import history
from gozero.operations.spec import Spec
from gozero.store.history import connect_history
from tests import toy as world

FIXTURES = Path(__file__).parent
SCHEMAS = FIXTURES.parents[1] / "schemas"
KINDS = ("dataset", "model", "store")
EXPECTED = "expected.json"
# Scored from their domains, so that no outside program is needed.
QUERIES = {p.id: p.domains for p in world.make_proteins(3, seed=1, prefix="Q")}


def build(folder):
    """A dataset, a model and a store, and the baseline model that has a file of its own."""
    with mock.patch.object(world, "PROTEINS", 10 * world.FAMILIES):
        toy = world.write_toy(folder / "toy")
    rounds = world.make_proteins(10 * world.FAMILIES)
    few = [replace(p, sequence=p.sequence[:20]) for p in rounds[:: world.FAMILIES // 8]]
    options = {name: path for name, path in vars(toy).items() if name != "proteins"}
    proteins = world.write_proteins(toy.proteins, few)
    dataset = gozero.prepare(proteins, output=folder / "dataset", **options)
    narrow = replace(PRESETS["default"], hidden=4, width=4, merged_width=4, members=2)
    with mock.patch.dict(PRESETS, default=narrow):
        model = world.train_in_process(dataset, folder / "model", epochs=3)
    queries = world.make_proteins(len(QUERIES), seed=1, prefix="Q")
    world.write_proteins(folder / "queries.tsv", queries, sequences=False)
    gozero.annotate(folder / "queries.tsv", model=model.path, output=folder / "store")
    mapping = folder / "interpro2go"
    mapping.write_text(f"InterPro:IPR000100 Name > GO:nucleus ; {world.NUCLEUS}\n")
    settings = {"preset": "interpro2go", "interpro2go": str(mapping)}
    world.train_in_process(dataset, folder / "model-baseline", **settings)


def observe(kind, path):
    """What a user gets from a folder, which every later version must give too."""
    if kind == "dataset":
        dataset = Dataset.open(path)
        ids = dataset.ontology.ids.to_pylist()
        examples = dataset.read("test", ["protein", "annotations"]).to_pylist()
        return {
            f"{row['protein']} {ids[term]}": 1 for row in examples for term in row["annotations"]
        }
    if kind == "model":
        table = gozero.load_model(path).predict(QUERIES, terms=[*world.HELD_OUT, world.NUCLEUS])
    else:
        with gozero.connect(path) as store:
            table = store.sql(
                "FROM predictions WHERE most_specific AND aspect = 'cc'"
            ).to_arrow_table()
    return {f"{row['protein']} {row['term']}": row["score"] for row in table.to_pylist()}


def contracts(folder):
    """{name in schemas/: text}, from the folders of `build`."""
    with history.recorded(str(folder / "state/job"), "job", lambda: None):
        pass
    with gozero.connect(folder / "store") as store, connect_history(folder / "state") as runs:
        views = {"store": _views(store), "history": _views(runs)}
    contents = {
        "job.schema.json": {"$schema": "https://json-schema.org/draft/2020-12/schema"}
        | Spec.model_json_schema(),
        "parquet.json": {kind: _layout(kind, folder) for kind in KINDS},
        "sql.json": views,
    }
    return {name: json.dumps(content, indent=2) + "\n" for name, content in contents.items()}


def _layout(kind, folder):
    files = {
        re.sub(r"\d{5}", "*", path.relative_to(root).as_posix()): {
            field.name: str(field.type) for field in pq.read_schema(path)
        }
        for root in folder.glob(f"{kind}*")
        for path in root.rglob("*.parquet")
    }
    return {"format_version": FORMAT_VERSIONS[kind], "files": dict(sorted(files.items()))}


def _views(connection):
    names = "SELECT view_name FROM duckdb_views() WHERE schema_name = 'main' AND NOT internal"
    return {
        name: {column: kind for column, kind, *_ in connection.sql(f"DESCRIBE {name}").fetchall()}
        for (name,) in sorted(connection.sql(names).fetchall())
    }


def add_fixtures(folder, destination):
    for kind in KINDS:
        if not (target := destination / f"{kind}-{FORMAT_VERSIONS[kind]}").exists():
            shutil.copytree(folder / kind, target)
            for path in target.glob("*.json"):
                path.write_text(path.read_text().replace(str(folder), "/example"))
            storage.write_json(str(target / EXPECTED), observe(kind, target))


def main(what):
    with tempfile.TemporaryDirectory() as scratch:
        build(folder := Path(scratch))
        if what == "fixtures":
            add_fixtures(folder, FIXTURES)
        else:
            for name, text in contracts(folder).items():
                (SCHEMAS / name).write_text(text)


if __name__ == "__main__":
    if sys.argv[1:] not in (["schemas"], ["fixtures"]):
        sys.exit(__doc__)
    main(sys.argv[1])
