"""The verb, from files to JSON, text and a report."""

import gzip
import json
import re

import numpy as np
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

import gozero
from gozero.cli import app
from gozero.errors import GozeroError
from gozero.evaluation import report
from tests.evaluation.definitions import Plain
from tests.evaluation.worlds import make_world, write_rows


@pytest.fixture
def world():
    return make_world(7, proteins=60)


@pytest.fixture
def files(world, tmp_path):
    return world.write(tmp_path)


def evaluate(files, predictions=None, **options):
    usual = {name: files[name] for name in ("truth", "ontology", "ia")}
    return gozero.evaluate(predictions or files["predictions"], **usual | options)


def run(files, *arguments):
    options = [f"--{name}={files[name]}" for name in ("truth", "ontology")]
    result = CliRunner().invoke(app, ["evaluate", *map(str, arguments), *options])
    assert result.exit_code == 0, result.exception
    return result.stdout


@pytest.mark.parametrize("convention", ["cafa", "paper"])
def test_json_has_the_aspects_at_the_top(world, files, convention):
    options = [f"--{name}={files[name]}" for name in ("known", "train")]
    options += [f"--convention={convention}", *[f"--ia={files['ia']}"] * (convention == "cafa")]
    found = json.loads(run(files, files["predictions"].parent, "--json", *options))
    assert list(found) == ["mf", "bp"]
    for aspect, metrics in found.items():
        expected = Plain(world, convention, known=True).by_protein(aspect)
        assert {name: metrics[name] for name in expected} == pytest.approx(expected)


def test_text_shows_each_method(world, files):
    write_rows(files["predictions"].with_name("half.tsv"), world.predictions[::2])
    text = run(files, files["predictions"].parent, "--bootstrap=20")
    fmax = Plain(world).by_protein("mf")["fmax"]
    assert re.search(rf"mf +method.tsv +\d+ +{fmax:.3f}", text)
    assert "Against the first" in text


def test_a_submission_reads_like_a_clean_table(world, files, tmp_path):
    rows = [" ".join(map(str, row)) for row in reversed(world.predictions)]
    text = "\r\n".join(["AUTHOR Lab", "MODEL 1", "KEYWORDS other.", *rows, "END"])
    (tmp_path / "lab.txt.gz").write_bytes(gzip.compress(text.encode()))
    assert evaluate(files, tmp_path / "lab.txt.gz") == evaluate(files)


def test_eggnog_calls_score_one(world, files, tmp_path):
    header = ["#query", "seed_ortholog", "evalue", "score", "eggNOG_OGs", "max_annot_lvl"]
    rows = [[*header, "COG_category", "Description", "Preferred_name", "GOs", "EC"]]
    for protein in world.taxon:
        terms = ",".join(term for owner, term in world.truth if owner == protein)
        rows.append([protein, *"-" * 8, terms or "-", "-"])
    found = evaluate(files, write_rows(tmp_path / "x.emapper.annotations", rows), keep_roots=True)
    assert [(m["fmax"], m["smin"], m["aupr"], m["auc"]) for m in found.values()] == [
        (1, 0, 1, 1)
    ] * 2


def test_an_aspect_without_predictions_scores_nothing(world, files, tmp_path):
    rows = [row for row in world.predictions if world.aspect[row[1]] == "mf"]
    bp = evaluate(files, write_rows(tmp_path / "mf.tsv", rows), bootstrap=10)["bp"]
    assert (bp["fmax"], bp["coverage"], bp["auc"], bp["ece"]) == (0, 0, 0.5, None)
    assert bp["smin"] > 0


def test_comparisons_are_paired(world, files, tmp_path):
    same = write_rows(tmp_path / "same.tsv", world.predictions)
    hints = [(*pair, 1) for pair in world.truth[::6]]
    better = write_rows(tmp_path / "better.tsv", world.predictions + hints)
    found = evaluate(files, [files["predictions"], same, better])
    unchanged = found["same.tsv"]["mf"]["versus"]["method.tsv"]
    assert unchanged["fmax"] == unchanged["auc"] == {"difference": 0, "low": 0, "high": 0, "p": 1}
    gain = found["better.tsv"]["mf"]["versus"]["method.tsv"]["fmax"]
    assert 0 < gain["low"] < gain["difference"] < gain["high"]
    assert gain["p"] < 0.05
    low, high = found["method.tsv"]["mf"]["intervals"]["fmax"]
    assert gain["high"] - gain["low"] < high - low


def test_an_interval_is_as_wide_as_the_sampling_error(tmp_path):
    world = make_world(1, proteins=300)
    sample = world.measure(tmp_path, bootstrap=2000).samples["mf"]
    share, count = sample["coverage"][0], sample["proteins"][0]
    assert sample["coverage"][1:].mean() == pytest.approx(share, abs=0.002)
    error = np.sqrt(share * (1 - share) / count)
    assert sample["coverage"][1:].std() == pytest.approx(error, rel=0.1)


def test_report(world, files, tmp_path):
    odd = write_rows(tmp_path / "<b>$x_{$.tsv", world.predictions[::2])
    options = {"train": files["train"], "report": tmp_path / "report", "bootstrap": 20}
    found = evaluate(files, [files["predictions"], odd], **options)
    page = (tmp_path / "report/report.html").read_text()
    assert "&lt;b&gt;$x" in page
    assert "<b>$x" not in page
    assert re.findall(r'(?:src|href)="(\w+)', page) == ["data"] * 6
    assert f"{found['method.tsv']['bp']['fmax']:.3f}" in page
    assert str(tmp_path) not in page
    for name in report.TABLES:
        assert pq.read_table(tmp_path / f"report/{name}.parquet") == found.tables[name]
    with pytest.raises(GozeroError, match="--overwrite"):
        evaluate(files, **options)
    assert (tmp_path / "report/report.html").read_text() == page


@pytest.mark.parametrize(
    ("role", "rows", "message"),
    [
        ("predictions", [("Q1", "GO:0000001", 0.5)], "none of its proteins is in the truth"),
        ("predictions", [("P00000", "HP:0000001", 0.5)], "no term is in the ontology"),
        ("predictions", [("P00000", "GO:0000001", 55)], "not from 0 to 1"),
        ("truth", [("P00000", "HP:0000001")], "no term is in the ontology"),
        ("ia", [("HP:0000001", 2)], "none of its terms"),
        ("terms", [("HP:0000001",)], "no live term"),
    ],
)
def test_files_that_do_not_match_are_refused(files, tmp_path, role, rows, message):
    with pytest.raises(GozeroError, match=f"other.tsv.*{message}"):
        evaluate(files, **{role: write_rows(tmp_path / "other.tsv", rows)})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ontology": None}, "--ontology is needed"),
        ({"truth": ()}, "either --truth or --dataset"),
        ({"model": "m"}, "needs --dataset"),
        ({"hide_species": True}, "need --model"),
        ({"convention": "paper", "propagation": "fill"}, "paper convention"),
        ({"step": 0}, "step must be"),
    ],
)
def test_impossible_settings_are_refused(files, options, message):
    with pytest.raises(GozeroError, match=message):
        evaluate(files, **options)


@pytest.mark.system
def test_ray_gives_the_same_numbers(tmp_path):
    files = make_world(3, proteins=2500).write(tmp_path)
    options = {"known": files["known"], "train": files["train"], "bootstrap": 50}
    local, on_ray = (evaluate(files, engine=engine, **options) for engine in ("local", "ray"))
    ours, theirs = local.results["method.tsv"], on_ray.results["method.tsv"]
    assert (theirs.metrics, theirs.tables) == (ours.metrics, ours.tables)
    np.testing.assert_allclose(theirs.samples["mf"]["smin"], ours.samples["mf"]["smin"], rtol=1e-12)
