"""The `cafa` convention against cafaeval 1.3, from the `oracles` extra."""

import gzip
import random

import numpy as np
import pytest

import gozero
from gozero.ontology.obo import read_obo
from tests.evaluation.worlds import NAMESPACES, make_world, write_rows

oracle = pytest.importorskip("cafaeval.evaluation")

ASPECTS = {name: aspect for aspect, name in NAMESPACES.items()} | {"cellular_component": "cc"}
CURVES = {
    "coverage": "cov",
    "precision": "pr",
    "recall": "rc",
    "f": "f",
    "weighted_precision": "pr_w",
    "weighted_recall": "rc_w",
    "weighted_f": "f_w",
    "remaining_uncertainty": "ru_w",
    "misinformation": "mi_w",
    "s": "s_w",
}
OPTIONS = [
    {},
    {"keep_roots": True},
    {"propagation": "fill"},
    {"max_terms": 2},
    {"propagation": "fill", "max_terms": 1, "step": 0.001},
]


def assert_agrees(predictions, ontology, truth, ia, **options):
    ours = gozero.evaluate(predictions, ontology=ontology, truth=truth, ia=ia, **options)
    theirs, _ = oracle.cafa_eval(
        *map(str, (ontology, predictions.parent, truth)),
        ia=str(ia),
        no_orphans=not options.get("keep_roots"),
        prop=options.get("propagation", "max"),
        max_terms=options.get("max_terms"),
        th_step=options.get("step", 0.01),
        n_cpu=1,
    )
    curves = ours.tables["curves"].to_pandas().query("coverage > 0")
    assert len(curves) == len(theirs)
    for namespace, expected in theirs.groupby("ns"):
        aspect = ASPECTS.get(namespace, namespace)
        found = curves[curves.aspect == aspect][list(CURVES)]
        np.testing.assert_allclose(found, expected[list(CURVES.values())], rtol=0, atol=1e-9)
        best = {"fmax": expected.f.max(), "wfmax": expected.f_w.max(), "smin": expected.s_w.min()}
        best["coverage"] = expected["cov"].max()
        assert {name: ours[aspect][name] for name in best} == pytest.approx(best, abs=1e-9)


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("seed", range(4))
def test_random_worlds(tmp_path, seed, options):
    world = make_world(seed, on_thresholds=False)
    world.predictions = [row for row in world.predictions if row[2] != 0.505]
    files = world.write(tmp_path)
    assert_agrees(*(files[name] for name in ("predictions", "ontology", "truth", "ia")), **options)


@pytest.mark.real_data
@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_its_own_example(data, tmp_path, options):
    folder = data / "formats/cafa/cafaeval_example"
    rows = [line.split() for line in (folder / "pred_1.tsv").read_text().splitlines()]
    (tmp_path / "methods").mkdir()
    # Off the thresholds, where cafaeval's float drift plays no part.
    nudged = [(protein, term, round(float(score) + 0.0004, 4)) for protein, term, score in rows]
    weights = {term: int(term[-2:]) % 5 for _, term, _ in rows}
    assert_agrees(
        write_rows(tmp_path / "methods/nudged.tsv", nudged),
        *(folder / "IDPO_disorder_function.obo", folder / "ground_truth.tsv"),
        write_rows(tmp_path / "ia.tsv", weights.items()),
        **options,
    )


@pytest.mark.real_data
@pytest.mark.system
@pytest.mark.parametrize("options", [{}, {"propagation": "fill", "max_terms": 20}], ids=str)
def test_transferred_annotations_over_go(data, go, tmp_path, options):
    """The annotations name merged and obsolete terms too, as real files do."""
    rng, terms = random.Random(0), {}
    with gzip.open(data / "swissprot/annotations.tsv.gz", "rt") as file:
        for protein, term, *_ in list(map(str.split, file))[1:20_000]:
            terms.setdefault(protein, []).append(term)
    order = list(terms)
    stanzas = read_obo(str(data / "go/go-2026-06-15.obo.gz")).terms.values()
    alt_ids = {term.id: term.alt_ids[0] for term in stanzas if term.alt_ids and not term.obsolete}
    truth, predictions = [], []
    for place in range(4, 1000, 8):
        truth += [(order[place], term) for term in terms[order[place]]]
        near = [term for other in order[place - 4 : place + 4] for term in terms[other]]
        scores = (round(rng.randrange(100) / 100 + 0.0053, 4) for _ in near)
        predictions += [(order[place], term, next(scores)) for term in near if rng.random() < 0.7]
    for rows in (truth, predictions):
        rows[::5] = [(row[0], alt_ids.get(row[1], row[1]), *row[2:]) for row in rows[::5]]
    (tmp_path / "methods").mkdir()
    (tmp_path / "go.obo").write_bytes(
        gzip.decompress((data / "go/go-2026-06-15.obo.gz").read_bytes())
    )
    assert_agrees(
        write_rows(tmp_path / "methods/near.tsv", predictions),
        *(tmp_path / "go.obo", write_rows(tmp_path / "truth.tsv", truth)),
        write_rows(tmp_path / "ia.tsv", [(id, rng.randrange(9)) for id in go.ids.to_pylist()]),
        **options,
    )
