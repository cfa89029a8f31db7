"""Splits keep related proteins together, stay put, and say what leaks."""

import random
from datetime import date

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gozero import diamond, readers, schemas
from gozero.errors import GozeroError
from gozero.ontology import Ontology
from gozero.ontology.taxonomy import Taxonomy
from gozero.pipelines.split import assign_splits, usable_annotations
from gozero.pipelines.split.dates import PROTEIN_BINDING
from tests.toy import FAMILIES, make_proteins

NO_ANNOTATIONS = schemas.ANNOTATIONS.empty_table()
needs_diamond = pytest.mark.skipif(not diamond.is_installed(), reason="needs DIAMOND")


def table(rows, schema=schemas.PROTEINS):
    return pa.Table.from_pylist([dict(zip(schema.names, row, strict=True)) for row in rows], schema)


def plain(count, sets):
    return [(f"P{n}", 1 + n % 3, [f"IPR{n % sets}"], None) for n in range(count)]


def assign(rows, policy=None, annotations=NO_ANNOTATIONS, **options):
    splits, audit = assign_splits(table(rows), annotations, policy, **options)
    return dict(zip((row[0] for row in rows), splits.to_pylist(), strict=True)), audit


def as_previous(splits):
    return pa.table({"protein": list(splits), "split": pa.array(splits.values(), pa.string())})


@given(st.integers(3, 60), st.randoms(use_true_random=False))
def test_domain_sets_stay_together_whatever_the_order_and_ids(sets, rng):
    rows = plain(60, sets)
    splits, audit = assign(rows)
    assert set(splits.values()) == {"train", "valid", "test"}
    assert len({(row[2][0], splits[row[0]]) for row in rows}) == sets
    assert audit["shared_with_train"]["test"]["same_domains"] == 0
    renamed = [(f"Q{row[0][::-1]}", *row[1:]) for row in rng.sample(rows, len(rows))]
    assert {id[:0:-1]: split for id, split in assign(renamed)[0].items()} == splits


def test_shares_hold_and_new_proteins_move_nothing():
    (few, _), (many, audit) = assign(plain(2000, 5000)), assign(plain(8000, 5000))
    assert few.items() <= many.items()
    shares = [audit["proteins"][name] / 8000 for name in schemas.SPLITS]
    assert shares == pytest.approx([0.81, 0.09, 0.10], abs=0.02)


def test_proteins_without_domains_are_not_one_group():
    splits, _ = assign([(f"P{n}", 1, [], None) for n in range(100)])
    assert set(splits.values()) == {"train", "valid", "test"}


def test_a_huge_group_trains():
    for number in range(20):
        huge = [(f"H{n}", 1, [f"PF{number}"], None) for n in range(200)]
        assert assign(plain(100, 100) + huge)[0]["H0"] == "train"


def test_a_previous_assignment_is_kept_and_a_bridge_is_left_out():
    old = [("A", 1, ["a"], "MKV"), ("B", 1, ["b"], "MLL"), ("C", 1, ["c"], "MAA")]
    new = [("likeB", 1, ["b"], "MCC"), ("bridge", 1, ["a"], "MAA")]
    before = {"A": "test", "B": "valid", "C": "train", "gone": "test"}
    splits, audit = assign(old + new, "domains", previous=as_previous(before))
    assert splits == {"A": "test", "B": "valid", "C": "train", "likeB": "valid", "bridge": None}
    assert audit["proteins"]["left_out"] == 1


def test_a_file_is_followed_and_audited(tmp_path):
    (tmp_path / "s.csv").write_text("protein,split\nP0,train\nP1,valid\nP3,test\nP9,test\n")
    splits, audit = assign(plain(4, 3), str(tmp_path / "s.csv"))
    assert splits == {"P0": "train", "P1": "valid", "P2": None, "P3": "test"}
    assert audit["shared_with_train"] == {
        "valid": {"same_domains": 0, "same_species": 0},
        "test": {"same_domains": 1, "same_species": 1},
    }


def test_species():
    rows = [*plain(300, 100), ("unknown", None, ["x"], None)]
    splits, audit = assign(rows, "species:2")
    assert all((splits[row[0]] == "test") == (row[1] == 2) for row in rows)
    assert splits["unknown"] is None
    assert audit["proteins"]["valid"] > 0
    assert audit["shared_with_train"]["valid"]["same_domains"] == 0
    assert audit["shared_with_train"]["test"]["same_species"] == 0


def test_a_tested_species_takes_its_strains_and_leaves_out_what_may_be_one(toy):
    rows = [(f"P{taxon}", taxon, [], None) for taxon in (2, 562, 83333, 9606)]
    splits, _ = assign(rows, "species:562", taxonomy=Taxonomy.read(str(toy.taxonomy)))
    assert splits == {"P2": None, "P562": "test", "P83333": "test", "P9606": "train"}


def test_without_diamond_close_relatives_still_stay_together(monkeypatch):
    monkeypatch.setattr(diamond, "is_installed", lambda: False)
    rng = random.Random(0)
    families = ["".join(rng.choices("ACDEFGHIKLMNPQRSTVWY", k=80)) for _ in range(200)]
    rows = [(f"{n} {cut}", 1, [], s[cut:]) for cut in (0, 3, 7) for n, s in enumerate(families)]
    splits, _ = assign([*rows, ("200 short", 1, [], "MKV"), ("201 none", 1, [], None)])
    assert len({(id.split()[0], split) for id, split in splits.items()}) == 202
    assert set(splits.values()) == {"train", "valid", "test"}


def test_time(tmp_path):
    aspects = {PROTEIN_BINDING: "mf", "GO:1": "mf", "GO:2": "bp"}
    stanzas = (f"[Term]\nid: {id}\nnamespace: {aspect}\n" for id, aspect in aspects.items())
    (tmp_path / "o.obo").write_text("\n".join(["format-version: 1.2\n", *stanzas]))
    # Protein, term, year, and whether a dataset may hold it.
    history = [
        ("old", "GO:1", 2015, True),
        ("old", "GO:2", 2018, False),
        ("middle", "GO:1", 2018, True),
        ("middle", "GO:2", 2019, False),
        ("new", "GO:1", 2019, True),
        ("new", PROTEIN_BINDING, 2019, True),
        ("new", "GO:2", 2020, False),
        ("binder", PROTEIN_BINDING, 2019, False),
        ("mixed", PROTEIN_BINDING, 2019, False),
        ("mixed", "GO:2", 2019, True),
        ("late", "GO:1", 2020, False),
    ]
    dated = table(
        [(p, term, date(year, 1, 1)) for p, term, year, _ in history], schemas.ANNOTATIONS
    )
    expected = {"old": "train", "middle": "valid", "new": "test", "mixed": "test"}
    expected |= {"binder": None, "late": None}
    rows, policy = [(id, 1, [], None) for id in expected], "time:2018-01-01,2019-01-01,2020-01-01"
    assert assign(rows, policy, dated)[0] == expected
    splits, ontology = pa.array(expected.values()), Ontology.read(tmp_path / "o.obo")
    usable = usable_annotations(table(rows), splits, dated, policy, ontology)
    assert usable == dated.filter([row[3] for row in history])
    one_date, _ = assign(rows, "time:2019-01-01", dated)
    assert ({one_date["old"], one_date["middle"]}, one_date["late"]) == ({"train", "valid"}, "test")


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ("identity:0.5", "percentage"),
        ("identity:50", "needs sequences"),
        ("time:2020-01-01,2019-01-01", "rising order"),
        ("time:2020-01-01", "needs a date on every annotation"),
        ("species:9606", "no protein has that taxon"),
        ("species:1,2,3", "another species"),
        ("random", "no policy, and no such file"),
    ],
)
def test_refusals(policy, message):
    with pytest.raises(GozeroError, match=message):
        assign(plain(9, 9), policy, table([("P0", "GO:1", None)], schemas.ANNOTATIONS))


@needs_diamond
@pytest.mark.system
@pytest.mark.parametrize(("policy", "mutated"), [(None, 0), ("identity:30", 0.2)])
def test_families_stay_together(policy, mutated):
    rng = random.Random(0)

    def mutate(sequence):
        return "".join(rng.choice("ADEGKLSV") if rng.random() < mutated else a for a in sequence)

    rows = [(p.id, p.taxon, [p.id], mutate(p.sequence)) for p in make_proteins(FAMILIES * 8)]
    splits, audit = assign(rows, policy)
    together = {(number % FAMILIES, split) for number, split in enumerate(splits.values())}
    assert len(together) <= FAMILIES + 2 * bool(mutated)
    assert audit["shared_with_train"]["test"]["similar_sequence"] == 0
    by_species = assign(rows, "species:83333")[1]
    assert mutated or by_species["shared_with_train"]["test"]["similar_sequence"] > 0


@pytest.mark.real_data
def test_time_split_of_a_gaf(data, go):
    dated = pa.concat_tables(readers.read_annotations([str(data / "gaf/sgd_2025.gaf.gz")]))
    rows = [(id, 559292, [], None) for id in dated["protein"].unique().to_pylist()]
    policy = "time:2012-01-01,2015-01-01"
    splits, audit = assign(rows, policy, dated)
    assert min(audit["proteins"][name] for name in schemas.SPLITS) > 50
    usable = usable_annotations(table(rows), pa.array(splits.values()), dated, policy, go)
    years = {name: set() for name in schemas.SPLITS}
    for row in usable.to_pylist():
        years[splits[row["protein"]]].add(row["date"].year)
    assert max(years["train"]) < 2012 <= min(years["valid"])
    assert max(years["valid"]) < 2015 <= min(years["test"])
