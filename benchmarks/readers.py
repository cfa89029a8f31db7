"""Reading speed by format, and the memory that grouping takes as the input grows.

Inputs are real files repeated under new ids, uncompressed. Each is read by a process of its own,
and the time is that of reading alone, without the imports.
"""

import gzip
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.measure import Measurement, data, measure, print_table, scratch

# The sample, what comes before each id in it, gozero's reader, and the peer.
CASES = {
    "UniProt TSV": ("swissprot/proteins.tsv.gz", rb"^", "proteins", "python"),
    "InterProScan TSV": ("proteomes/ecoli_k12.interproscan.tsv.gz", rb"^", "proteins", "python"),
    "protein2ipr": ("formats/protein2ipr/test.protein2ipr.dat", rb"^", "proteins", "python"),
    "GAF": ("gaf/goa_human_2019.gaf.gz", rb"^UniProtKB\t", "annotations", "biopython-gaf"),
    "CAFA predictions": ("formats/cafa/cafaeval_example/pred_1.tsv", rb"^", "scores", "python"),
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
    header = re.match(rb"Entry\t.*\n|(!.*\n)*", text)[0]
    body = text[len(header) : text.rfind(b"\n", 0, size) + 1]
    pieces = re.sub(rb"(?m)(" + before_id + rb")(?=\w)", b"\\1\0", body).split(b"\0")
    with path.open("wb") as file:
        file.write(header)
        for copy in np.random.default_rng(0).permutation(-(-size // len(body))):
            file.write((b"%d" % copy).join(pieces))
    return path


def run(reader: str, path: Path) -> Measurement:
    return measure(sys.executable, "-m", "benchmarks.readers", "--read", reader, path)


def python_loop(path: str) -> list[set[str]]:
    """The least that a script would do: split each line, and gather one cell by protein."""
    groups: dict[str, set[str]] = {}
    with open(path) as file:
        for line in file:
            cells = line.split("\t")
            groups.setdefault(cells[0], set()).add(cells[1])
    return list(groups.values())


def load(reader: str) -> Callable:
    if reader == "python":
        return python_loop
    if reader.startswith("biopython"):
        from Bio import SeqIO, SwissProt
        from Bio.UniProt.GOA import gafiterator

        return {
            "biopython-gaf": lambda path: gafiterator(Path(path).open()),
            "biopython-fasta": lambda path: SeqIO.parse(path, "fasta"),
            "biopython-swiss": SwissProt.parse,
        }[reader]
    from gozero import readers

    return {
        "proteins": readers.read_proteins,
        "annotations": readers.read_annotations,
        "scores": readers.read_predictions,
    }[reader]


if __name__ == "__main__":
    if sys.argv[1:2] == ["--read"]:
        read, start = load(sys.argv[2]), time.perf_counter()
        for _ in read(sys.argv[3]):
            pass
        print(time.perf_counter() - start)
    else:
        main("--quick" in sys.argv)
