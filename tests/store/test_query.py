import csv
import io
import json
import re
import shutil
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest
from typer.testing import CliRunner

from gozero.cli import app
from gozero.errors import GozeroError
from gozero.store import Store, connect

KINASE = {"GO:0016301": 0.9}


def query(store, sql, format="table", **options):
    arguments = ["query", store, sql, "--format", format]
    return (
        CliRunner().invoke(app, arguments, catch_exceptions=False, **options).stdout_bytes.decode()
    )


def test_predictions_are_listed_for_each_protein_of_a_profile(store):
    sql = "FROM predictions WHERE term IN ('GO:0016301', 'GO:0005634') ORDER BY protein, term"
    kinase = ("GO:0016301", "kinase activity", "mf", 0.9, False, True)
    nucleus = ("GO:0005634", "nucleus", "cc", 0.01, False, False)
    assert connect(store).sql(sql).fetchall() == [
        *((protein, *row) for protein in ("P1", "P2") for row in (nucleus, kinase)),
        ("P4", "GO:0005634", "nucleus", "cc", 0.5, False, False),
    ]


@pytest.mark.parametrize(
    ("sql", "row"),
    [
        ("SELECT DISTINCT term FROM predictions WHERE zero_shot", ("GO:0005681",)),
        ("SELECT taxon, status FROM proteins WHERE protein = 'P3'", (9606, "no_known_domain")),
        ("SELECT aspect, train_count, ic FROM terms WHERE name = 'nucleus'", ("cc", 7, 1)),
        (
            "SELECT list(ancestor ORDER BY ancestor) FROM ancestors WHERE term = 'GO:0005681'",
            (["GO:0005575", "GO:0005634", "GO:0005681", "GO:0032991"],),
        ),
        ("FROM rejected", ("in.tsv", 7, "no id")),
        (
            "SELECT model_path, inputs[1].sha256, settings ->> 'min_score', started FROM runs",
            ("/models/it's", "ab", "0.05", datetime(2026, 1, 2, 3, 4, 5)),
        ),
        ("SELECT proteins, scored, predictions, rejected FROM runs", (4, 3, 22, 1)),
    ],
)
def test_views(store, sql, row):
    assert connect(store).sql(sql).fetchall() == [row]


def test_runs_shows_what_the_model_did_not_know(make_store):
    store = make_store(
        {"P1": KINASE}, counts={"domains": 8, "unknown_domains": 2}, unknown_taxa=[5]
    )
    sql = "SELECT proteins, unknown_domain_share, unknown_taxa FROM runs"
    assert connect(Store.open(store)).sql(sql).fetchall() == [(1, 0.25, [5])]


def test_a_store_with_nothing_scored_has_empty_predictions(make_store):
    sql = "SELECT (SELECT count(*) FROM predictions), count(*) FROM proteins"
    assert connect(make_store({"P1": {}})).sql(sql).fetchall() == [(0, 1)]


def test_files_that_the_manifest_does_not_list_are_ignored(make_store):
    folder = Path(make_store({"P1": KINASE}))
    for kind in ("proteins", "scores"):
        shutil.copy(folder / kind / "00000.parquet", folder / kind / "00001.parquet")
    assert connect(folder).sql("SELECT count(*) FROM predictions").fetchall() == [(3,)]


@pytest.mark.parametrize("name", ["it's", "run[1]", "run*", "term=x", "é ü"])
def test_a_folder_name_is_only_a_name(make_store, tmp_path, name):
    make_store({"other": KINASE}, folder=tmp_path / "run1")
    folder = make_store({"P1": KINASE}, folder=tmp_path / name)
    sql = "SELECT protein, term FROM predictions WHERE most_specific"
    assert connect(folder).sql(sql).fetchall() == [("P1", "GO:0016301")]


@pytest.mark.parametrize("shard", [0, 1])
def test_a_missing_shard_is_an_error(make_store, shard):
    folder = make_store({"P1": KINASE}, {"P2": KINASE})
    Path(folder, f"scores/0000{shard}.parquet").unlink()
    with pytest.raises(GozeroError, match=f"0000{shard}.parquet"):
        query(folder, "SELECT count(*) FROM predictions")


@pytest.mark.parametrize(("format", "separator"), [("tsv", "\t"), ("csv", ",")])
def test_delimited_text_reads_back(store, format, separator):
    sql = """SELECT 'a,"b"' || chr(9) || chr(10) || 'é' AS "x,y", -1.5 AS n, NULL AS n"""
    rows = list(csv.reader(io.StringIO(query(store, sql, format)), delimiter=separator))
    assert rows == [["x,y", "n", "n"], ['a,"b"\t\né', "-1.5", ""]]


def test_a_formula_stays_text_in_a_spreadsheet(store):
    sql = "SELECT unnest(['=1+1', '@SUM(A1)', '-2+cmd|x', '-', '-3.5', 'a=b']) AS x"
    assert query(store, sql, "csv").split() == [
        "x",
        "'=1+1",
        "'@SUM(A1)",
        "'-2+cmd|x",
        "-",
        "-3.5",
        "a=b",
    ]


def test_json_keeps_types(store):
    sql = "SELECT '=a' AS x, 0.25::DOUBLE AS x, 'nan'::DOUBLE AS n, [1, 2] AS \"it's\""
    expected = {"x": "=a", "x_1": 0.25, "n": None, "it's": [1, 2]}
    assert json.loads(query(store, sql, "json")) == [expected]
    assert json.loads(query(store, "SELECT 1 WHERE false", "json")) == []


def test_a_table_is_aligned(store):
    text = query(store, "-", input="FROM (VALUES ('a{}', 1), (NULL, 100)) t(name, n)")
    assert text == "name    n\n----  ---\na{}     1\nNULL  100\n"


@pytest.mark.parametrize("format", ["table", "tsv", "json"])
def test_a_large_result_comes_whole_and_in_order(store, format):
    text = query(store, "SELECT range AS n FROM range(140000) ORDER BY n DESC", format)
    assert list(map(int, re.findall(r"\d+", text))) == list(range(139999, -1, -1))


@pytest.mark.parametrize("format", ["table", "tsv", "json"])
@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("SELEC 1", "syntax error"),
        ("SELECT scor FROM predictions", "score"),
        ("SELECT protein::INTEGER FROM proteins", "Could not convert"),
        (
            "SELECT if(range < 2e6, 0, error('late')) FROM range(2000001) WHERE range % 9 = 2",
            "late",
        ),
    ],
)
def test_bad_sql_gets_a_message(store, format, sql, cause):
    with pytest.raises(GozeroError, match=cause):
        query(store, sql, format)


def test_a_query_imports_little(store):
    command = [sys.executable, "-X", "importtime", "-m", "gozero", "query", store, "FROM terms"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "duckdb" in imported and not imported & {"torch", "ray", "scipy", "pandas"}
