"""Writes what is generated from the code.

python -m tests.formats.generate schemas     rewrites schemas/
python -m tests.formats.generate fixtures    adds the fixture of each format version that has none

See README.md beside this file.
"""

import json
import re
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pyarrow.parquet as pq

import gozero
from gozero import locate, storage
from gozero.dataset import Dataset
from gozero.embeddings import Embedding
from gozero.manifest import FORMAT_VERSIONS
from gozero.model.language_model import LanguageModel, StoredFeatures
from gozero.model.presets import PRESETS
from gozero.operations import history
from gozero.operations.spec import Spec
from gozero.store.history import connect_history
from tests import toy as world
from tests.operations.lab import Lab, rows

FIXTURES = Path(__file__).parent
SCHEMAS = FIXTURES.parents[1] / "schemas"
# The current version of each format, by the name of its fixtures.
VERSIONS = {kind.replace(" ", "-"): version for kind, version in FORMAT_VERSIONS.items()}
VERSIONS["registry"] = locate.FORMAT_VERSION
EXPECTED = "expected.json"
LENIENT_GATE = {"tolerance": 1, "min_proteins": 1}
# Scored from their domains, so that no outside program is needed.
QUERIES = {p.id: p.domains for p in world.make_proteins(3, seed=1, prefix="Q")}


def build(folder):
    """A folder of each kind, and the baseline model that has a file of its own."""
    with mock.patch.object(world, "PROTEINS", 10 * world.FAMILIES):
        toy = world.write_toy(folder / "toy")
    options = {name: path for name, path in vars(toy).items() if name != "proteins"}
    proteins = world.write_proteins(toy.proteins, few_proteins())
    options["domain_names"] = folder / "names.dat"
    named = (f"IPR{100 + n:06}\t{name}\n" for n, name in enumerate(world.TERMS))
    options["domain_names"].write_text("".join(named))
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
    with mock.patch.multiple(LanguageModel, loaded=None, __call__=_letter_counts):
        settings = {"shard_residues": 1000, "engine": "local"}
        gozero.features(dataset.path, output=folder / "features", **settings)
    for method in ("elem", "elbe"):
        output = folder / "vector-set" / method
        gozero.embed(toy.ontology, method=method, dimensions=2, epochs=3, output=output)
    _build_registry(folder, toy)


def few_proteins():
    rounds = world.make_proteins(10 * world.FAMILIES)
    return [replace(p, sequence=p.sequence[:20]) for p in rounds[:: world.FAMILIES // 8]]


def _letter_counts(_model, sequences):
    """Stands in for a language model, which would have to be downloaded."""
    return np.array([[*map(text.count, "ACDE")] for text in sequences.to_pylist()], np.float32)


def _build_registry(folder, toy):
    """Two promoted versions, each with a store."""
    lab = Lab(folder / "toy", toy, root=folder)
    lab.content["retrain"]["gate"] = LENIENT_GATE
    lab.save()
    lab.proteome(2)
    for size in (40, 60):
        lab.release(size)
        lab.run()


def observe(kind, path):
    """Numbers that a user gets from a folder, which every later version must give too."""
    return _OBSERVERS[kind](path)


def _dataset(path):
    dataset = Dataset.open(path)
    ids = dataset.ontology.ids.to_pylist()
    examples = dataset.read("test", ["protein", "annotations"]).to_pylist()
    return {f"{row['protein']} {ids[term]}": 1 for row in examples for term in row["annotations"]}


def _model(path):
    return _scores(gozero.load_model(path).predict(QUERIES, terms=[*world.HELD_OUT, world.NUCLEUS]))


def _store(path):
    with gozero.connect(path) as store:
        found = store.sql("FROM predictions WHERE most_specific AND aspect = 'cc'")
        return _scores(found.to_arrow_table())


def _scores(table):
    return {f"{row['protein']} {row['term']}": row["score"] for row in table.to_pylist()}


def _features(path):
    sequences = Dataset.open(FIXTURES / "dataset-1").read("test")["sequence"]
    values = StoredFeatures(str(path))(sequences)
    return {f"{sequences[row]} {n}": float(value) for (row, n), value in np.ndenumerate(values)}


def _vector_set(path):
    ends = [world.TERMS["nucleus complex"]], "part_of", [world.NUCLEUS]
    return {name: Embedding.open(path / name).scores(*ends).item() for name in ("elem", "elbe")}


def _registry(path):
    found = {}
    for row in rows("models", "list", path):
        version = f"{path}@{row['version']}"
        name = f"{row['version']} {row['status']} {gozero.load_model(version).id}"
        found[name] = row["mf_wfmax"]
        found |= {f"{name} {key}": score for key, score in _store(f"{version}/ours").items()}
    return found


_OBSERVERS = {
    "dataset": _dataset,
    "model": _model,
    "store": _store,
    "features": _features,
    "vector-set": _vector_set,
    "registry": _registry,
}


def contracts(folder):
    """{name in schemas/: text}, from the folders of `build`."""
    with history.recorded(str(folder / "state/job"), "job", lambda: None):
        pass
    with gozero.connect(folder / "store") as store, connect_history(folder / "state") as runs:
        views = {"store": _views(store), "history": _views(runs)}
    contents = {
        "job.schema.json": {"$schema": "https://json-schema.org/draft/2020-12/schema"}
        | Spec.model_json_schema(),
        "parquet.json": {kind: _layout(kind, folder) for kind in VERSIONS if kind != "registry"},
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
    return {"format_version": VERSIONS[kind], "files": dict(sorted(files.items()))}


def _views(connection):
    names = "SELECT view_name FROM duckdb_views() WHERE schema_name = 'main' AND NOT internal"
    return {
        name: {column: kind for column, kind, *_ in connection.sql(f"DESCRIBE {name}").fetchall()}
        for (name,) in sorted(connection.sql(names).fetchall())
    }


def add_fixtures(folder, destination):
    for kind, version in VERSIONS.items():
        if not (target := destination / f"{kind}-{version}").exists():
            shutil.copytree(folder / kind, target)
            for path in target.rglob("*.json"):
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
