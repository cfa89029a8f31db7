import random

import numpy as np
import pyarrow as pa
import pytest
import scipy.sparse as sp

from gozero import schemas, store
from gozero.ontology import Ontology, statistics
from tests.operations.lab import rows

# Each term's OBO lines. X:0 is the root.
OLD = {1: "is_a: X:0", 2: "is_a: X:0", 3: "is_a: X:1", 4: "is_a: X:0", 5: "is_a: X:1"}
OLD |= {6: "is_a: X:0", 7: "is_a: X:0"}
NEW = OLD | {3: "is_a: X:2", 4: "is_obsolete: true\nreplaced_by: X:6", 5: "is_obsolete: true"}
NEW |= {8: "is_a: X:0"}


def write(folder, terms, scores, domains=None, min_score=0.2):
    """`scores` is {protein: {term number: score}}. The same scores make one profile."""
    stanzas = (f"[Term]\nid: X:{n}\nname: t{n}\n{text}\n\n" for n, text in {0: "", **terms}.items())
    (path := folder.with_suffix(".obo")).write_text("format-version: 1.2\n\n" + "".join(stanzas))
    ontology, folder = Ontology.read(path), str(folder)
    labels = sp.csr_array(np.ones((1, len(ontology)), bool))
    store.write_reference(folder, ontology, statistics.term_statistics(ontology, labels))
    profiles = [dict(found) for found in {tuple(s.items()) for s in scores.values() if s}]
    proteins = [
        {"protein": p, "domains": (domains or {}).get(p, [])}
        | {"profile": profiles.index(s) if s else None}
        for p, s in scores.items()
    ]
    cells = [
        {"profile": profile, "term": ontology.resolve([f"X:{n}"])[0], "score": score}
        | {"most_specific": False}
        for profile, found in enumerate(profiles)
        for n, score in found.items()
    ]
    table = pa.Table.from_pylist(proteins, schemas.SCORED_PROTEINS)
    store.write_shard(folder, 0, table, [pa.Table.from_pylist(cells, schemas.SCORES)])
    store.finish(folder, {"settings": {"min_score": min_score}}, schemas.REJECTED.empty_table())
    return folder


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    cases = {
        "moved": ({3: 0.8, 1: 0.8}, {3: 0.8, 2: 0.8}),
        "lifted": ({3: 0.8, 1: 0.9, 2: 0.3}, {3: 0.8, 1: 0.9, 2: 0.8}),
        "merged": ({4: 0.7}, {6: 0.7}),
        "obsolete": ({5: 0.6, 1: 0.6}, {8: 0.5}),
        "model": ({1: 0.5, 6: 0.3, 7: 0.9}, {2: 0.5, 6: 0.4, 7: 0.85}),
        # The model gained the child and dropped the other, so their links explain nothing.
        "child": ({7: 0.9}, {7: 0.9, 3: 0.8, 2: 0.8}),
        "no child": ({3: 0.8, 1: 0.8, 7: 0.9}, {7: 0.9}),
        "faint": ({7: 0.1}, {6: 0.15}),
        "edited": ({7: 0.5}, {7: 0.9}),
        "unscored": ({7: 0.5}, {}),
    }
    folder = tmp_path_factory.mktemp("diff")
    before, after = ({p: pair[side] for p, pair in cases.items()} for side in (0, 1))
    return (
        write(folder / "a", OLD, before | {"gone": {7: 0.5}}, min_score=0.1),
        write(folder / "b", NEW, after | {"new": {7: 0.5}}, {"edited": ["IPR1"]}),
    )


def test_each_change_has_its_cause(stores):
    columns = ("protein", "term", "change", "cause", "detail")
    assert [tuple(row[c] for c in columns) for row in rows("diff", *stores)] == [
        ("child", "X:2", "gained", "model", ""),
        ("child", "X:3", "gained", "model", ""),
        ("edited", "X:7", "changed", "input", "other domains"),
        ("gone", "X:7", "lost", "input", "removed protein"),
        ("lifted", "X:2", "changed", "ontology", "now implied by X:3"),
        ("merged", "X:4", "lost", "ontology", "replaced by X:6"),
        ("merged", "X:6", "gained", "ontology", "now implied by X:4"),
        ("model", "X:1", "lost", "model", ""),
        ("model", "X:2", "gained", "model", ""),
        ("model", "X:6", "changed", "model", ""),
        ("moved", "X:1", "lost", "ontology", "no longer implied by X:3"),
        ("moved", "X:2", "gained", "ontology", "now implied by X:3"),
        ("new", "X:7", "gained", "input", "new protein"),
        ("no child", "X:1", "lost", "model", ""),
        ("no child", "X:3", "lost", "model", ""),
        ("obsolete", "X:1", "lost", "ontology", "no longer implied by X:5"),
        ("obsolete", "X:5", "lost", "ontology", "obsolete term"),
        ("obsolete", "X:8", "gained", "ontology", "new term"),
        ("unscored", "X:7", "lost", "model", ""),
    ]


def test_the_summary_counts_the_rows(stores):
    summary = rows("diff", *stores, "--summary", "--min-score=0")
    assert sum(row["rows"] for row in summary) == len(rows("diff", *stores)) + 2


def test_it_agrees_with_comparing_dictionaries(tmp_path):
    rng = random.Random(0)

    def scores():
        kinds = [
            {n: rng.randint(1, 8) / 8 for n in rng.sample(list(OLD), k % 7)} for k in range(20)
        ]
        return {f"P{number}": rng.choice(kinds) for number in rng.sample(range(200), 180)}

    a, b, expected = scores(), scores(), set()
    for protein, term in ((p, n) for p in a | b for n in OLD):
        x, y = (side.get(protein, {}).get(term, 0) for side in (a, b))
        if (x >= 0.5) != (y >= 0.5):
            expected.add((protein, f"X:{term}", "gained" if y > x else "lost"))
        elif x >= 0.5 and abs(x - y) >= 0.25:
            expected.add((protein, f"X:{term}", "changed"))
    stores = write(tmp_path / "a", OLD, a), write(tmp_path / "b", OLD, b)
    found = rows("diff", *stores, "--min-score=0.5", "--min-change=0.25")
    assert [(row["protein"], row["term"], row["change"]) for row in found] == sorted(expected)
    assert {row["cause"] for row in found} == {"input", "model"}
