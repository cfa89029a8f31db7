"""A server on loopback that is laid out as GO's, UniProt's, InterPro's and NCBI's are."""

import gzip
import hashlib
import io
import tarfile
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests import toy as world

UNIPROT = "/ftp.uniprot.org/pub/databases/uniprot"
COMPLETE = f"{UNIPROT}/current_release/knowledgebase/complete"
SWISSPROT = f"{COMPLETE}/uniprot_sprot.dat.gz"
NCBI = "/ftp.ncbi.nlm.nih.gov/pub/taxonomy"
INTERPRO = "/ftp.ebi.ac.uk/pub/databases/interpro"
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
NAMES = b"ENTRY_AC\tENTRY_TYPE\tENTRY_NAME\n" + b"".join(
    b"IPR%06d\tDomain\tToy domain %d\n" % (number, number) for number in range(320)
)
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
        f"{INTERPRO}/current_release/entry.list": NAMES,
        f"{INTERPRO}/releases/96.0/entry.list": NAMES,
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


def flat_file(proteins):
    entries = (
        f"ID   {p.id}_TOY   Reviewed;   10 AA.\nAC   {p.id};\nOX   NCBI_TaxID=9606;\n"
        + "".join(f"DR   GO; {term}; F:name; IDA:UniProtKB.\n" for term in p.terms)
        + "".join(f"DR   InterPro; {domain}; Name.\n" for domain in p.domains)
        + f"SQ   SEQUENCE   10 AA;\n     {p.sequence[10:20]}\n//\n"
        for p in proteins
    )
    return gzip.compress("".join(entries).encode())


def toy_release(toy):
    """The toy world as GO and Swiss-Prot, with two proteomes."""
    swissprot = {"uniprot_sprot.dat.gz": flat_file(world.make_proteins(1200))}
    files = published() | uniprot_folder(COMPLETE, "2026_01", swissprot)
    proteomes = f"{UNIPROT}/current_release/knowledgebase/reference_proteomes"
    proteins = flat_file(world.make_proteins(20, seed=1, prefix="Q"))
    for folder, name in {"Eukaryota/UP000005640": "9606", "Bacteria/UP000000625": "83333"}.items():
        proteome = {f"{folder[-11:]}_{name}.dat.gz": proteins}
        files |= uniprot_folder(f"{proteomes}/{folder}", "2026_01", proteome)
    return files | {GO: toy.ontology.read_bytes()}


@contextmanager
def serving(files):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.faults, server.requests, server.ranges = files, {}, [], True
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
