"""What the benchmarks share: their folders, a timed process and a table."""

import os
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

GOZERO = (sys.executable, "-m", "gozero")
GO = "go/go-2026-06-15.obo.gz"


class Measurement(NamedTuple):
    seconds: float
    peak_gb: float
    stdout: str


def data(name: str) -> Path:
    if "GOZERO_DATA" not in os.environ:
        raise SystemExit("Set GOZERO_DATA to the folder of public data; see docs/benchmarks.md.")
    return Path(os.environ["GOZERO_DATA"], name).resolve()


def scratch(name: str) -> Path:
    folder = Path("bench-work", name).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def measure(*command: object) -> Measurement:
    """Run a whole process. Memory is the peak proportional set size of it and its children."""
    start, peak = time.perf_counter(), 0
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True)
    while True:
        try:
            stdout, _ = process.communicate(timeout=0.25)
            break
        except subprocess.TimeoutExpired:
            peak = max(peak, _memory(process.pid))
    if process.returncode:
        raise SystemExit(f"{command} failed with status {process.returncode}")
    return Measurement(time.perf_counter() - start, peak / 1e9, stdout)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()


def _memory(pid: int) -> int:
    total = 0
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.Error):
                total += process.memory_full_info().pss
    return total
