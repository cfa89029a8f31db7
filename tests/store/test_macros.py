from collections import Counter

import duckdb
import numpy as np
import pytest
from scipy import stats

from gozero.store import connect


def rows(store, sql):
    return connect(store).sql(sql).fetchall()


def test_specific_terms_follow_the_cut_off(store):
    sql = "SELECT term FROM specific_terms('P4', min_score := {}) WHERE aspect = 'cc'"
    assert rows(store, sql.format(0.4)) == [("GO:0005681",)]
    assert rows(store, sql.format(0.45)) == [("GO:0005634",)]


def test_specific_terms_without_a_cut_off_are_the_flagged_ones(store):
    flagged = "SELECT term FROM predictions WHERE protein = 'P1' AND most_specific ORDER BY 1"
    assert rows(store, "SELECT term FROM specific_terms('P1', 0) ORDER BY 1") == rows(
        store, flagged
    )


@pytest.mark.parametrize("term", ["GO:0003824", "catalytic activity", "GO:1"])
def test_proteins_under_takes_an_id_a_name_or_an_alt_id(store, term):
    assert rows(store, f"FROM proteins_under('{term}')") == [("P1", 9606, 0.9), ("P2", 9606, 0.9)]


@pytest.mark.parametrize("call", ["specific_terms('{}')", "enrichment(['{}'])"])
def test_a_uniprot_header_means_its_accession(store, call):
    plain, header = (rows(store, f"FROM {call.format(id)}") for id in ("P1", "sp|P1|KIN_HUMAN"))
    assert plain and plain == header


def test_a_slim_rolls_up(store):
    assert rows(store, "SELECT protein, name FROM slim('slim', 0.55) ORDER BY ALL") == [
        ("P1", "catalytic activity"),
        ("P2", "catalytic activity"),
        ("P4", "translation"),
    ]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("specific_terms('P9')", "no protein P9"),
        ("proteins_under('GO:9')", "no live term"),
        ("slim('goslim_typo')", "no subset goslim_typo"),
        ("enrichment(['P3'])", "none of these proteins"),
        ("enrichment(['P1', 'EGFR', 'TP53'])", "no protein EGFR; it lacks 2 of"),
        ("enrichment(['P1'], background := ['P2', 'EGFR'])", "no protein EGFR"),
    ],
)
def test_a_misspelt_argument_is_not_an_empty_answer(store, call, message):
    with pytest.raises(duckdb.Error, match=message):
        rows(store, f"FROM {call}")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("restricted", [False, True])
def test_enrichment_agrees_with_scipy(make_store, ontology, seed, restricted):
    random = np.random.default_rng(seed)
    terms = ontology.ids.to_pylist()
    direct = {
        f"P{i}": {str(t): random.choice([0.1, 0.8]) for t in random.choice(terms, i % 3)}
        for i in range(600)
    }
    items = list(direct.items())
    store = make_store(dict(items[:250]), dict(items[250:]))
    chosen = [p for p, own in items if terms[seed + 1] in own][: 40 * seed + 3]
    chosen += ["P0", "P1", "P1"]
    background = list(direct)[::2] if restricted else None
    universe = {p for p in [*(background or direct), *chosen] if direct[p]}
    pairs = rows(store, "SELECT protein, term FROM predictions WHERE score >= 0.3")
    total = Counter(term for protein, term in pairs if protein in universe)
    hits = Counter(term for protein, term in pairs if protein in chosen)
    size = len(universe & set(chosen))
    p = [stats.hypergeom.sf(hits[term] - 1, len(universe), total[term], size) for term in total]
    expected = dict(zip(total, zip(p, stats.false_discovery_control(p), strict=True), strict=True))

    call = f"enrichment({chosen}, background := {background or 'NULL'})"
    found = rows(store, f"SELECT * EXCLUDE (name, aspect) FROM {call}")
    assert {row[0] for row in found} == set(hits)
    for term, *counts, fold, p_value, fdr in found:
        assert counts == [hits[term], size, total[term], len(universe)]
        assert fold == pytest.approx(hits[term] / size / (total[term] / len(universe)))
        assert (p_value, fdr) == pytest.approx(expected[term], rel=1e-8, abs=0)
