import csv
import gzip
import shutil
from pathlib import Path

import duckdb
import pytest
from typer.testing import CliRunner

from gozero.cli import app
from gozero.errors import ConfigError, GozeroError
from gozero.ontology import Ontology
from gozero.store import blocks, connect, export, render

KINASE = {"GO:0016301": 0.9}


@pytest.fixture
def exported(tmp_path):
    def run(store, format, **options):
        path = tmp_path / f"out.{format}"
        export(store, path, format=format, overwrite=True, **options)
        return path

    return run


def cells(path):
    return [line.split("\t") for line in path.read_text().splitlines() if line[0] != "!"]


def pairs(store, min_score):
    sql = f"SELECT protein, term FROM predictions WHERE score >= {min_score}"
    return set(connect(store).sql(sql).fetchall())


def test_topgo_has_the_most_specific_terms_at_the_cut_off(store, exported):
    kinases = "P1\tGO:0016301\nP2\tGO:0016301\n"
    assert (
        exported(store, "topgo").read_text() == kinases + "P4\tGO:0005488,GO:0006412,GO:0005681\n"
    )
    assert cells(exported(store, "topgo", min_score=0.45))[2][1].split(",") == [
        *("GO:0005488", "GO:0005634", "GO:0006412")
    ]
    assert exported(store, "topgo", min_score=0.9).read_text() == kinases
    assert exported(store, "topgo", min_score=1).read_text() == ""


def test_clusterprofiler_has_term_then_gene_with_ancestors(store, exported):
    found = [(protein, term) for term, protein in cells(exported(store, "clusterprofiler"))]
    assert sorted(found) == sorted(pairs(store, 0.3))


@pytest.mark.parametrize("chunk", [1, 1000])
def test_the_tsv_is_the_predictions_view(make_store, exported, monkeypatch, chunk):
    monkeypatch.setattr(render, "_TEXT_ROWS", chunk)
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 3 * chunk)
    store = make_store({f"P{i}": {"GO:0005681": 1 / (1 + i % 4)} | KINASE for i in range(9)})
    with exported(store, "tsv").open() as file:
        found = list(csv.DictReader(file, delimiter="\t"))
    view = connect(store).sql("SELECT COLUMNS(*)::VARCHAR FROM predictions").to_arrow_table()
    assert len(found) == len(view) and all(row in found for row in view.to_pylist())


def test_cafa_scores_have_three_figures_and_are_above_zero(make_store, shard_of, exported):
    proteins, (scores,) = shard_of({"P1": KINASE | {"GO:0008150": 1}})
    scores = scores.set_column(2, "score", [[0.0, 0.99996, 0.0123456, 0.0123456]])
    assert cells(exported(make_store((proteins, [scores])), "cafa")) == [
        ["P1", "GO:0003674", "1"],
        ["P1", "GO:0003824", "0.0123"],
        ["P1", "GO:0016301", "0.0123"],
    ]


def test_cafa_keeps_the_best_1500_terms_with_their_ancestors(make_store, exported, tmp_path):
    stanzas = [
        f"[Term]\nid: X:{i}\nis_a: X:{i + 1000}\n[Term]\nid: X:{i + 1000}\n" for i in range(800)
    ]
    (tmp_path / "x.obo").write_text("".join(stanzas))
    direct = {f"X:{i}": 0.5 for i in range(799)} | {"X:799": 0.9}
    store = make_store({"P1": direct}, ontology=Ontology.read(tmp_path / "x.obo"))
    kept = [int(row[1][2:]) for row in cells(exported(store, "cafa"))]
    assert len(kept) == 1500 and kept[:2] == [1799, 799]
    assert {term + 1000 for term in kept if term < 1000} <= set(kept)
    with pytest.raises(GozeroError, match="cannot hold any term"):
        exported(store, "gaf")


def test_gaf_columns(make_store, exported):
    direct = KINASE | {"GO:0006412": 0.5, "GO:0005681": 0.5, "GO:0005488": 0.9}
    store = make_store({"P12345": direct, "g1": {"GO:0005634": 0.5, "GO:0008150": 0.9}})
    path = exported(store, "gaf", reference="PMID:1", assigned_by="Lab")
    version, author, date = path.read_text().splitlines()[:3]
    assert (version, author) == ("!gaf-version: 2.2", "!generated-by: Lab")
    day = date.removeprefix("!date-generated: ").replace("-", "")
    assert cells(path) == [
        [
            *(database, protein, protein, relation, term, "PMID:1", "IEA", "InterPro:IPR000001"),
            *(aspect, "", "", "protein", "taxon:9606", day, "Lab", "", ""),
        ]
        for database, protein, relation, term, aspect in [
            ("UniProtKB", "P12345", "involved_in", "GO:0006412", "P"),
            ("UniProtKB", "P12345", "enables", "GO:0016301", "F"),
            ("UniProtKB", "P12345", "part_of", "GO:0005681", "C"),
            ("Lab", "g1", "located_in", "GO:0005634", "C"),
        ]
    ]


@pytest.mark.parametrize(
    ("changes", "with_from"),
    [
        ({"domains": ["PF00001", "PS50011", "odd"]}, "Pfam:PF00001|Prosite:PS50011"),
        ({"status": "homology", "homologs": [{"protein": "P12345"}]}, "UniProtKB:P12345"),
        ({"status": "sequence"}, "gozero:m1"),
    ],
)
def test_gaf_always_has_evidence_and_a_taxon(make_store, shard_of, exported, changes, with_from):
    proteins, scores = shard_of({"P1": KINASE})
    changed = proteins.to_pylist()[0] | changes | {"taxon": None}
    store = make_store((proteins.from_pylist([changed], proteins.schema), scores))
    (row,) = cells(exported(store, "gaf"))
    assert (row[7], row[12]) == (with_from, "taxon:32644")


def test_the_duckdb_file_needs_no_store(store, tmp_path):
    copy = shutil.copytree(store, tmp_path / "copy")
    export(copy, tmp_path / "it's.duckdb", format="duckdb")
    shutil.rmtree(copy)
    database = duckdb.connect(tmp_path / "it's.duckdb", read_only=True)
    views = ["predictions", "proteins", "terms", "ancestors", "runs", "rejected"]
    for source in [*views, "specific_terms('P4')", "enrichment(['P4'])", "proteins_under('GO:1')"]:
        sql = f"FROM {source} ORDER BY ALL"
        assert database.sql(sql).fetchall() == connect(store).sql(sql).fetchall()


def test_nothing_is_overwritten_unasked(store, tmp_path):
    path = tmp_path / "mine"
    path.write_text("mine")
    with pytest.raises(GozeroError, match="--overwrite"):
        export(store, path, format="tsv")
    with pytest.raises(GozeroError, match="folder"):
        export(store, tmp_path, format="tsv", overwrite=True)
    with pytest.raises(GozeroError, match="part of the store"):
        export(store, Path(store, "manifest.json"), format="tsv", overwrite=True)
    assert path.read_text() == "mine"


def test_awkward_ids(make_store, exported):
    store = make_store({"=cmd() x": KINASE})
    assert cells(exported(store, "tsv"))[1][0] == "'=cmd() x"
    assert cells(exported(store, "topgo"))[0][0] == "=cmd() x"
    with pytest.raises(GozeroError, match="cannot hold the protein id '=cmd"):
        exported(store, "cafa")


@pytest.mark.parametrize("setting", [{"min_score": 30}, {"reference": "a\tb"}, {"assigned_by": ""}])
def test_bad_settings(store, exported, setting):
    with pytest.raises(ConfigError, match=next(iter(setting))):
        exported(store, "gaf", **setting)


def test_the_command_writes_stdout_or_gzip(store, tmp_path):
    def run(output):
        result = CliRunner().invoke(app, ["export", store, "--format", "topGO", "-o", output])
        assert result.exit_code == 0, result.output
        return result.stdout_bytes

    run(str(tmp_path / "out.gz"))
    assert gzip.decompress((tmp_path / "out.gz").read_bytes()) == run("-") != b""


def test_goatools_loads_its_format(store, exported):
    reader = pytest.importorskip("goatools.anno.idtogos_reader")
    loaded = reader.IdToGosReader(str(exported(store, "goatools"))).id2gos
    assert {(p, term) for p, terms in loaded.items() for term in terms} == pairs(store, 0.3)


def test_goatools_loads_and_accepts_the_gaf(store, exported, tmp_path):
    reader = pytest.importorskip("goatools.anno.gaf_reader")
    gaf = reader.GafReader(str(exported(store, "gaf")))
    assert gaf.chk_associations(str(tmp_path / "errors.txt"))
    assert gaf.get_ns2assc() == {
        "MF": {"P1": {"GO:0016301"}, "P2": {"GO:0016301"}},
        "BP": {"P4": {"GO:0006412"}},
        "CC": {"P4": {"GO:0005681"}},
    }


def test_cafaeval_scores_the_cafa_file(store, obo, exported, tmp_path):
    evaluation = pytest.importorskip("cafaeval.evaluation")
    (tmp_path / "predictions").mkdir()
    exported(store, "cafa").rename(tmp_path / "predictions/gozero.tsv")
    truth = tmp_path / "truth.tsv"
    truth.write_text("P1\tGO:0016301\nP4\tGO:0016301\nP4\tGO:0006412\nP4\tGO:0005634\n")
    _, best = evaluation.cafa_eval(str(obo), str(tmp_path / "predictions"), str(truth), n_cpu=1)
    fmax = best["f"].reset_index().set_index("ns")["f"]
    # In MF, P1 is right; P4 has the root of its three terms, and one wrong term.
    precision, recall = (1 + 1 / 2) / 2, (1 + 1 / 3) / 2
    assert fmax["molecular_function"] == pytest.approx(2 / (1 / precision + 1 / recall))
    assert fmax["biological_process"] == fmax["cellular_component"] == 1
