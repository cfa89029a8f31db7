"""Protein similarity search with the DIAMOND program."""

import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from gozero.arrays import Column
from gozero.errors import GozeroError

# `query` and `reference` are row numbers.
HITS = pa.schema(
    [
        ("query", pa.int32()),
        ("reference", pa.int32()),
        ("bitscore", pa.float32()),
    ]
)

# The first with `--ignore-warnings`, without which a peptide such as GTGG is refused as DNA.
_OLDEST = "2.0.10"

HINT = (
    "`diamond` is not on PATH. Install it with `apt install diamond-aligner`, "
    "`brew install diamond` or `conda install -c bioconda diamond`"
)


def is_installed() -> bool:
    return shutil.which("diamond") is not None


def search(
    queries: Column, references: Column, *, options: Sequence[str] = (), threads: int | None = None
) -> pa.Table:
    """Hits with an e-value of at most 0.001. Null sequences are skipped."""
    if not is_installed():
        raise GozeroError(f"comparing sequences needs DIAMOND, and {HINT}")
    with tempfile.TemporaryDirectory(prefix="gozero-diamond-") as folder:
        query, reference, hits = (Path(folder, n) for n in ("query.faa", "reference.faa", "hits"))
        if not (_write_fasta(query, queries) and _write_fasta(reference, references)):
            return HITS.empty_table()
        command = ["diamond", "blastp", "--query", str(query), "--db", str(reference)]
        command += ["--out", str(hits), "--tmpdir", folder, "--evalue", "0.001"]
        command += ["--quiet", "--ignore-warnings", *options]
        command += ["--outfmt", "6", "qseqid", "sseqid", "bitscore"]
        command += ["--threads", str(threads)] if threads else []
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        if run.returncode:
            problem = f"DIAMOND failed with status {run.returncode}: {run.stderr.strip()}"
            raise GozeroError(f"{problem} (gozero needs version {_OLDEST} or newer)")
        if not hits.stat().st_size:
            return HITS.empty_table()
        return pyarrow.csv.read_csv(
            hits,
            pyarrow.csv.ReadOptions(column_names=HITS.names),
            pyarrow.csv.ParseOptions(delimiter="\t"),
            pyarrow.csv.ConvertOptions(column_types=HITS),
        )


def _write_fasta(path: Path, sequences: Column) -> bool:
    """Whether there was any sequence to write."""
    with path.open("w") as file:
        file.writelines(f">{i}\n{text}\n" for i, text in enumerate(sequences.to_pylist()) if text)
        return file.tell() > 0
