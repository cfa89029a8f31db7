import numpy as np
import pyarrow as pa
import pytest

from gozero import schemas
from gozero import store as stores
from gozero.ontology import Ontology

# term: (name, namespace, further lines)
TERMS = {
    "GO:0003674": ("molecular_function", "molecular_function", []),
    "GO:0003824": (
        "catalytic activity",
        "molecular_function",
        ["is_a: GO:0003674", "subset: slim"],
    ),
    "GO:0016301": ("kinase activity", "molecular_function", ["is_a: GO:0003824", "alt_id: GO:1"]),
    "GO:0005488": (
        "binding",
        "molecular_function",
        ["is_a: GO:0003674", "subset: gocheck_do_not_annotate"],
    ),
    "GO:0008150": ("biological_process", "biological_process", []),
    "GO:0006412": ("translation", "biological_process", ["is_a: GO:0008150", "subset: slim"]),
    "GO:0005575": ("cellular_component", "cellular_component", []),
    "GO:0005634": ("nucleus", "cellular_component", ["is_a: GO:0005575", "subset: slim"]),
    "GO:0032991": ("protein-containing complex", "cellular_component", ["is_a: GO:0005575"]),
    "GO:0005681": (
        'spliceosomal "complex", 5\'',
        "cellular_component",
        ["is_a: GO:0032991", "relationship: part_of GO:0005634"],
    ),
}
NEVER_ANNOTATED = "GO:0005681"
RUN = {
    "model_id": "m1",
    "model_path": "/models/it's",
    "ontology_release": "2026-01-01",
    "inputs": [{"path": "in.tsv", "sha256": "ab"}],
    "settings": {"min_score": 0.05, "terms": []},
    "started": "2026-01-02T03:04:05+00:00",
}


@pytest.fixture(scope="session")
def obo(tmp_path_factory):
    path = tmp_path_factory.mktemp("ontology") / "go.obo"
    stanzas = (
        "\n".join(["[Term]", f"id: {term}", f"name: {name}", f"namespace: {space}", *lines])
        for term, (name, space, lines) in TERMS.items()
    )
    header = "format-version: 1.2\ndata-version: releases/2026-01-01"
    path.write_text("\n\n".join([header, *stanzas]) + "\n\n")
    return path


@pytest.fixture(scope="session")
def ontology(obo):
    return Ontology.read(obo)


@pytest.fixture(scope="session")
def shard_of(ontology):
    """Scorer output from {protein: {term: score}}, propagated. Equal proteins share a profile."""

    def build(proteins, ontology=ontology):
        profiles, rows, listed = {}, [], []
        reach = ontology.ancestors.toarray()
        for protein, direct in proteins.items():
            key = tuple(direct.items())
            if direct and key not in profiles:
                profile = profiles[key] = len(profiles)
                own = np.zeros(len(ontology))
                own[ontology.resolve(list(direct))] = list(direct.values())
                score = (own[:, None] * reach).max(axis=0)
                leaf = reach[score > 0].sum(axis=0) == 1
                rows += [(profile, t, score[t], leaf[t]) for t in np.flatnonzero(score)]
            status = "domains" if direct else "no_known_domain"
            domains = ["IPR000001", "PF00001"] if direct else []
            listed.append((protein, 9606, domains, None, None, status, profiles.get(key)))
        return _table(listed, schemas.SCORED_PROTEINS), [_table(rows, schemas.SCORES)]

    return build


@pytest.fixture(scope="session")
def make_store(ontology, shard_of, tmp_path_factory):
    """A store from one {protein: {term: score}} for each shard, or from the scorer's tables."""

    def build(*shards, folder=None, rejected=(), ontology=ontology, **run):
        folder = str(folder or tmp_path_factory.mktemp("store"))
        count = [0 if term == NEVER_ANNOTATED else 7 for term in ontology.ids.to_pylist()]
        ones = np.ones(len(ontology))
        statistics = pa.table([count, ones, ones], schema=schemas.TERM_STATISTICS)
        stores.write_reference(folder, ontology, statistics)
        for number, shard in enumerate(shards):
            tables = shard_of(shard, ontology) if isinstance(shard, dict) else shard
            stores.write_shard(folder, number, *tables)
        stores.finish(folder, RUN | run, _table(rejected, schemas.REJECTED))
        return folder

    return build


@pytest.fixture(scope="session")
def store(make_store):
    kinase = {"GO:0016301": 0.9, "GO:0005681": 0.01}
    return make_store(
        {"P2": kinase, "P1": kinase, "P3": {}},
        {"P4": {"GO:0006412": 0.6, "GO:0005488": 0.8, "GO:0005634": 0.5, "GO:0005681": 0.4}},
        rejected=[("in.tsv", 7, "no id")],
    )


def _table(rows, schema):
    return pa.Table.from_pylist([dict(zip(schema.names, r, strict=True)) for r in rows], schema)
