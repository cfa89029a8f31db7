"""`fetch` against a server on loopback that is laid out as the providers' are."""

import gzip
import hashlib
import io
import os
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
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

UNIPROT = "/ftp.uniprot.org/pub/databases/uniprot"
COMPLETE = f"{UNIPROT}/current_release/knowledgebase/complete"
SWISSPROT = f"{COMPLETE}/uniprot_sprot.dat.gz"
NCBI = "/ftp.ncbi.nlm.nih.gov/pub/taxonomy"
GO = "/current.geneontology.org/ontology/go.obo"

OBO = b"""format-version: 1.2
data-version: releases/2026-01-01
default-namespace: cellular_component

[Term]
id: GO:0005575
name: cellular_component

[Term]
id: GO:0005634
name: nucleus
is_a: GO:0005575
"""
CONSTRAINTS = b"""format-version: 1.2

[Term]
id: GO:0005634
relationship: RO:0002162 NCBITaxon_Union:0000001
"""
GROUPINGS = b"""format-version: 1.2

[Term]
id: NCBITaxon_Union:0000001
union_of: NCBITaxon:2759
union_of: NCBITaxon:2157
"""
TREE = {1: 1, 2: 1, 2157: 1, 2759: 1, 9606: 2759, 562: 2}
NODES = "".join(f"{taxon}\t|\t{parent}\t|\tno rank\t|\n" for taxon, parent in TREE.items()).encode()
ENTRIES = gzip.compress(
    "".join(
        f"ID   X{i}_HUMAN   Reviewed;   4 AA.\nAC   P{i:05};\nOX   NCBI_TaxID=9606;\n"
        f"DR   GO; GO:0005634; C:nucleus; IDA:UniProtKB.\nDR   InterPro; IPR{i % 40:06}; X.\n"
        "SQ   SEQUENCE   4 AA;\n     MKLV\n//\n"
        for i in range(200)
    ).encode()
)


def md5(content):
    return hashlib.md5(content).hexdigest()


def tar(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


def uniprot_folder(folder, release, files):
    listed = "".join(
        f'<file name="{name}"><verification><hash type="md5">{md5(content)}</hash>'
        "</verification></file>"
        for name, content in files.items()
    )
    metalink = (
        f'<metalink xmlns="http://www.metalinker.org/" version="3.0"><version>{release}</version>'
        f"<files>{listed}</files></metalink>"
    )
    files = files | {"RELEASE.metalink": metalink.encode()}
    return {f"{folder}/{name}": content for name, content in files.items()}


def published():
    taxdump, dated = tar({"nodes.dmp": NODES}), io.BytesIO()
    with zipfile.ZipFile(dated, "w") as archive:
        archive.writestr("nodes.dmp", NODES)
    files = {
        f"{NCBI}/taxdump.tar.gz": taxdump,
        f"{NCBI}/taxdump.tar.gz.md5": f"{md5(taxdump)}  taxdump.tar.gz\n".encode(),
        f"{NCBI}/taxdump_archive/taxdmp_2024-01-01.zip": dated.getvalue(),
    }
    for root in ("/current.geneontology.org", "/release.geneontology.org/2024-01-17"):
        files[f"{root}/ontology/go.obo"] = OBO
        files[f"{root}/ontology/imports/go-computed-taxon-constraints.obo"] = CONSTRAINTS
        files[f"{root}/ontology/imports/go-taxon-groupings.obo"] = GROUPINGS
    old = tar({"uniprot_sprot.fasta.gz": b"other", "uniprot_sprot.dat.gz": ENTRIES})
    return (
        files
        | uniprot_folder(COMPLETE, "2026_01", {"uniprot_sprot.dat.gz": ENTRIES})
        | uniprot_folder(
            f"{UNIPROT}/previous_releases/release-2021_04/knowledgebase",
            "2021_04",
            {"knowledgebase2021_04.tar.gz": b"huge", "uniprot_sprot-only2021_04.tar.gz": old},
        )
        | uniprot_folder(
            f"{UNIPROT}/current_release/knowledgebase/reference_proteomes/Bacteria/UP000000625",
            "2026_01",
            {"UP000000625_83333_additional.dat.gz": b"other", "UP000000625_83333.dat.gz": ENTRIES},
        )
    )


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requests.append((self.path, self.headers["Range"]))
        fault = next(server.faults.get(self.path, iter(())), None)
        if self.path not in server.files or fault == "busy":
            self.send_error(503 if fault else 404)
            return
        content = server.files[self.path]
        tag = f'"{md5(content)}"'
        partial = server.ranges and self.headers["Range"] and self.headers["If-Range"] == tag
        content = content[int(self.headers["Range"][6:-1]) :] if partial else content
        self.send_response(206 if partial else 200)
        self.send_header("ETag", tag)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[:100] if fault == "drop" else content)

    def log_message(self, *args):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.setattr(web, "PAUSES", (0, 0))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.faults, server.requests, server.ranges = published(), {}, [], True
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.fetch = lambda *data, **options: [
            Path(path)
            for path in gozero.fetch(*data, output=tmp_path / "data", mirror=server.url, **options)
        ]
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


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
    ]
    split = tmp_path / "split.tsv"
    split.write_text("".join(f"P{i:05}\t{'train' if i else 'valid'}\n" for i in range(200)))
    gozero.prepare(
        data / "swissprot.dat.gz",
        ontology=data / "go.obo",
        taxonomy=data / "taxdump.tar.gz",
        taxon_constraints=data / "taxon-constraints",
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
