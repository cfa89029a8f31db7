"""Reading speed by format, and the memory that grouping takes as the input grows.

Inputs are real files repeated under new ids, uncompressed. Each is read by a process of its own,
and the time is that of reading alone, without the imports.
"""

import gzip
import re
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
from Bio import SeqIO, SwissProt
from Bio.UniProt.GOA import gafiterator

from benchmarks.measure import Measurement, data, measure, print_table, scratch
from gozero import readers, schemas

_MATCHES = "proteomes/ecoli_k12.interproscan.tsv.gz"
_GFF3 = "formats/interproscan6/ips6dev_test.faa.head300.gff3"
# The sample, what comes before each id in it, gozero's reader, and the peer. A `loop` is a plain
# Python script that builds the same table in memory, and checks nothing.
CASES = {
    "UniProt TSV": ("swissprot/proteins.tsv.gz", rb"^", "proteins", "loop-uniprot"),
    "InterProScan TSV": (_MATCHES, rb"^", "proteins", "loop-interproscan"),
    "InterProScan GFF3": (_GFF3, rb"^tr\|", "proteins", "loop-gff3"),
    "protein2ipr": ("formats/protein2ipr/test.protein2ipr.dat", rb"^", "proteins", "loop-ipr"),
    "GAF": ("gaf/goa_human_2019.gaf.gz", rb"^UniProtKB\t", "annotations", "biopython-gaf"),
    "CAFA predictions": ("formats/cafa/cafaeval_example/pred_1.tsv", rb"^", "scores", "loop-cafa"),
    "FASTA": ("proteomes/yeast.fasta.gz", rb"^>sp\|", "proteins", "biopython-fasta"),
    "flat file": ("formats/uniprot_flat/multi_ex.txt", rb"^AC   ", "proteins", "biopython-swiss"),
}


def main(quick: bool) -> None:
    folder = scratch("readers")
    size = (20 if quick else 150) * 10**6
    rows = []
    for name, (sample, before_id, reader, peer) in CASES.items():
        path = repeat(sample, before_id, size, folder / "input")
        ours, theirs = run(reader, path), run(peer, path)
        speed, peer_speed = (path.stat().st_size / 1e6 / float(m.stdout) for m in (ours, theirs))
        figures = f"{speed:.0f}", peer, f"{peer_speed:.0f}", f"{speed / peer_speed:.1f}x"
        rows.append((name, *figures, f"{ours.peak_gb:.2f}"))
    print_table(("format", "MB/s", "peer", "peer MB/s", "ratio", "peak GB"), rows)
    rows = []
    for scale in (3, 12):
        path = repeat(*CASES["protein2ipr"][:2], scale * size, folder / "input")
        ours, megabytes = run("proteins", path), path.stat().st_size / 1e6
        speed = megabytes / float(ours.stdout)
        rows.append((f"{megabytes:.0f}", f"{speed:.0f}", f"{ours.peak_gb:.2f}"))
    print_table(("unsorted protein2ipr, MB", "MB/s", "peak GB"), rows)
    path.unlink()


def repeat(sample: str, before_id: bytes, size: int, path: Path) -> Path:
    """Each copy puts its own number, in random order, before every id."""
    text = data(sample).read_bytes()
    text = gzip.decompress(text) if sample.endswith(".gz") else text
    header = re.match(rb"Entry\t.*\n|([!#].*\n)*", text)[0]
    body = text[len(header) : text.rfind(b"\n", 0, size) + 1]
    pieces = re.sub(rb"(?m)(" + before_id + rb")(?=\w)", b"\\1\0", body).split(b"\0")
    with path.open("wb") as file:
        file.write(header)
        for copy in np.random.default_rng(0).permutation(-(-size // len(body))):
            file.write((b"%d" % copy).join(pieces))
    return path


def run(reader: str, path: Path) -> Measurement:
    return measure(sys.executable, "-m", "benchmarks.readers", "--read", reader, path)


def cells(path: str) -> Iterator[list[str]]:
    with open(path) as file:
        yield from (line.rstrip("\n").split("\t") for line in file if line[0] != "#")


def loop_uniprot(path: str) -> pa.Table:
    rows = sorted(islice(cells(path), 1, None))
    columns = [(r[0], int(r[2]), sorted(r[3].split(";")[:-1]), r[4]) for r in rows]
    return pa.table(list(map(list, zip(*columns, strict=True))), schema=schemas.PROTEINS)


def loop_matches(domains: Callable[[list[str]], list[str]], path: str) -> pa.Table:
    groups = defaultdict(set)
    for row in cells(path):
        groups[row[0]].update(domains(row))
    ids = sorted(groups)
    return pa.table({"protein": ids, "domains": [sorted(groups[id] - {"", "-"}) for id in ids]})


def loop_cafa(path: str) -> pa.Table:
    proteins, terms, scores = [], [], []
    for protein, term, score in cells(path):
        proteins.append(protein)
        terms.append(term)
        scores.append(float(score))
    return pa.table({"protein": proteins, "term": terms, "score": scores})


def biopython_gaf(path: str) -> Iterator[dict]:
    with open(path) as file:
        yield from gafiterator(file)


_ATTRIBUTE = re.compile(r"(?:Name=|InterPro:)([^;]*)")
READERS = {
    "proteins": readers.read_proteins,
    "annotations": readers.read_annotations,
    "scores": readers.read_predictions,
    "loop-uniprot": loop_uniprot,
    "loop-interproscan": partial(loop_matches, lambda row: [row[4], *row[11:12]]),
    "loop-gff3": partial(loop_matches, lambda row: _ATTRIBUTE.findall(row[8])),
    "loop-ipr": partial(loop_matches, lambda row: [row[1], row[3]]),
    "loop-cafa": loop_cafa,
    "biopython-gaf": biopython_gaf,
    "biopython-fasta": lambda path: SeqIO.parse(path, "fasta"),
    "biopython-swiss": SwissProt.parse,
}

if __name__ == "__main__":
    if sys.argv[1:2] == ["--read"]:
        read, start = READERS[sys.argv[2]], time.perf_counter()
        for _ in read(sys.argv[3]):
            pass
        print(time.perf_counter() - start)
    else:
        main("--quick" in sys.argv)
