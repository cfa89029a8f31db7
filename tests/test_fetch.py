"""`fetch` against a server on loopback that is laid out as the providers' are."""

import os
from pathlib import Path

import pytest
from typer.testing import CliRunner

import gozero
from gozero.cli import app
from gozero.dataset import Dataset
from gozero.errors import ConfigError, GozeroError
from gozero.ontology.taxonomy import Taxonomy
from gozero.operations import jobs
from gozero.operations.spec import Spec
from gozero.pipelines.fetching import web
from tests.providers import (
    COMPLETE,
    ENTRIES,
    GO,
    INTERPRO,
    NCBI,
    OBO,
    SWISSPROT,
    published,
    serving,
)


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.setattr(web, "PAUSES", (0, 0))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving(published()) as server:
        server.fetch = lambda *data, **options: [
            Path(path)
            for path in gozero.fetch(*data, output=tmp_path / "data", mirror=server.url, **options)
        ]
        yield server


def ranges(server, path):
    return [asked for requested, asked in server.requests if requested == path]


def test_what_is_fetched_feeds_prepare(server, tmp_path):
    data = tmp_path / "data"
    result = CliRunner().invoke(app, ["fetch", "-o", str(data), "--mirror", server.url])
    assert [os.path.relpath(path, data) for path in result.stdout.splitlines()] == [
        "go.obo",
        "taxon-constraints/go-computed-taxon-constraints.obo",
        "taxon-constraints/go-taxon-groupings.obo",
        "taxdump.tar.gz",
        "swissprot.dat.gz",
        "entry.list",
    ]
    split = tmp_path / "split.tsv"
    split.write_text("".join(f"P{i:05}\t{'train' if i else 'valid'}\n" for i in range(200)))
    gozero.prepare(
        data / "swissprot.dat.gz",
        ontology=data / "go.obo",
        taxonomy=data / "taxdump.tar.gz",
        taxon_constraints=data / "taxon-constraints",
        domain_names=data / "entry.list",
        split=split,
        output=tmp_path / "dataset",
    )
    dataset = Dataset.open(tmp_path / "dataset")
    assert sum(map(dataset.size, ("train", "valid", "test"))) == 200
    taxonomy = Taxonomy.load(dataset.path)
    assert [taxonomy.forbidden(taxon, dataset.ontology).sum() for taxon in (9606, 562)] == [0, 1]


def test_dated_releases_and_a_proteome(server):
    names = ["go@2024-01-17", "constraints", "taxonomy@2024-01-01"]
    names += ["swissprot@2021_04", "swissprot@2026_01", "up000000625"]
    go, constraints, _, taxonomy, *entries = server.fetch(names)
    assert (go.name, constraints.parent.name) == (
        "go-2024-01-17.obo",
        "taxon-constraints-2024-01-17",
    )
    assert Taxonomy.read(str(taxonomy)).lineage(562) == [562, 2, 1]
    assert [path.read_bytes() for path in entries] == [ENTRIES] * 3
    assert not any("current.geneontology" in path for path, _ in server.requests)


def test_a_second_run_asks_no_server(server):
    first = server.fetch()
    server.requests.clear()
    assert server.fetch() == first
    assert not server.requests


def test_overwrite_downloads_only_what_is_newer(server):
    go, _ = server.fetch(["go", "swissprot"])
    server.files[GO] = OBO + b"\n"
    server.fetch(["go", "swissprot"], overwrite=True)
    assert go.read_bytes() == OBO + b"\n"
    assert len(ranges(server, SWISSPROT)) == 1


def test_a_retraining_job_gets_new_releases_but_keeps_the_taxonomy(server, tmp_path):
    names = ["go", "go@2024-01-17", "taxonomy"]
    go, *_ = server.fetch(names)
    server.files[GO] = OBO + b"\n"
    server.requests.clear()
    fetch = {"data": names, "output": str(go.parent), "mirror": server.url}
    prepare = {"proteins": str(tmp_path / "absent"), "ontology": str(go)}
    retrain = {"registry": str(tmp_path / "registry"), "prepare": prepare}
    with pytest.raises(GozeroError, match="absent"):
        jobs.perform(Spec(state=str(tmp_path / "state"), fetch=fetch, retrain=retrain))
    assert (go.read_bytes(), server.requests) == (OBO + b"\n", [(GO, None)])


@pytest.mark.parametrize("update", [False, True])
def test_a_changed_file_is_kept(server, update):
    (go,) = server.fetch("go")
    go.write_text("edited")
    with pytest.raises(GozeroError, match="--overwrite"):
        server.fetch("go", update=update)
    assert go.read_text() == "edited"


@pytest.mark.parametrize("server_has_ranges", [True, False])
def test_dropped_connections_are_outlasted(server, server_has_ranges):
    server.ranges = server_has_ranges
    server.faults[SWISSPROT] = iter(["busy", "drop", "drop"])
    assert server.fetch("swissprot")[0].read_bytes() == ENTRIES
    assert ranges(server, SWISSPROT)[2] == "bytes=99-"


@pytest.mark.parametrize("content", [OBO, OBO.replace(b"2026", b"2027")])
def test_a_later_run_resumes_unless_the_file_has_changed(server, tmp_path, content):
    server.faults[GO] = iter(["drop", "busy", "busy"])
    with pytest.raises(GozeroError, match="Repeat the command"):
        server.fetch("go")
    assert not (tmp_path / "data/go.obo").exists()
    server.files[GO] = content
    assert server.fetch("go")[0].read_bytes() == content
    assert ranges(server, GO)[-1] == "bytes=99-"
    assert sorted(os.listdir(tmp_path / "data")) == [".go.obo.json", "go.obo"]


@pytest.mark.parametrize(
    ("name", "path", "message"),
    [
        ("swissprot", SWISSPROT, "MD5"),
        ("swissprot", f"{COMPLETE}/RELEASE.metalink", "not a Metalink"),
        ("taxonomy", f"{NCBI}/taxdump.tar.gz", "MD5"),
        ("taxonomy@2024-01-01", f"{NCBI}/taxdump_archive/taxdmp_2024-01-01.zip", "damaged"),
        ("go", GO, "error page"),
        ("interpro@96.0", f"{INTERPRO}/releases/96.0/entry.list", "error page"),
    ],
)
def test_a_wrong_download_is_not_kept(server, tmp_path, name, path, message):
    server.files[path] = b"<html><p>Down for maintenance</html>"
    with pytest.raises(GozeroError, match=message):
        server.fetch(name)
    assert not list(tmp_path.glob("data/*"))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("go@2020-02-02", "404.*lists GO's releases"),
        ("swissprot@2001_01", "the latest is 2026_01"),
        ("UP000000001", "no reference proteome"),
    ],
)
def test_what_was_never_published(server, name, message):
    with pytest.raises(GozeroError, match=message):
        server.fetch(name)


def test_a_password_in_a_mirror_is_refused_and_not_repeated(server, tmp_path):
    with pytest.raises(ConfigError, match="without a password") as refusal:
        gozero.fetch("go", output=tmp_path, mirror=server.url.replace("//", "//me:secret@"))
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("name", ["trembl", "go@yesterday", "UP000000625@2021_04"])
def test_unknown_names_are_refused(server, name):
    with pytest.raises(ConfigError, match="reference proteome's id"):
        server.fetch(name)
