"""Pairs of similar sequences, as [2, pair] arrays of rows."""

import numpy as np

from gozero import diamond
from gozero.arrays import Array, Column

# Five bits a residue fill 60 of a key's 64.
_PEPTIDE = 12
# A quarter of the peptides find nearly as many relatives as all of them do.
_MIXER, _SAMPLED_BELOW = np.uint64(0x9E3779B97F4A7C15), 2**62
_BLOCK = 512


def aligned_pairs(queries: Column, references: Column, identity: float) -> Array:
    """Those that DIAMOND aligns at `identity` percent or more."""
    options = ["--id", str(identity), "--max-target-seqs", "0"]
    options += ["--sensitive"] if identity < 50 else []
    hits = diamond.search(queries, references, options=options)
    return np.stack([hits["query"].to_numpy(), hits["reference"].to_numpy()])


def peptide_pairs(sequences: Column) -> Array:
    """Enough pairs to connect all the sequences that share a sampled peptide."""
    blocks = (_peptides(sequences, start) for start in range(0, len(sequences), _BLOCK))
    keys, rows = map(np.concatenate, zip(*blocks, strict=True))
    order = np.argsort(keys)
    same = np.flatnonzero(np.diff(keys[order]) == 0)
    return np.stack([rows[order[same]], rows[order[same + 1]]])


def _peptides(sequences: Column, start: int) -> tuple[Array, Array]:
    """The sampled peptides of one block, and their rows."""
    texts = sequences[start : start + _BLOCK].fill_null("").to_pylist()
    residues = np.frombuffer("".join(texts).encode("ascii", "replace"), np.uint8) & 31
    rows = np.repeat(np.arange(start, start + len(texts), dtype=np.int32), list(map(len, texts)))
    ends = rows[_PEPTIDE - 1 :]
    keys = np.zeros(len(ends), np.uint64)
    for offset in range(_PEPTIDE):
        keys <<= 5
        keys |= residues[offset : offset + len(keys)]
    kept = (rows[: len(ends)] == ends) & (keys * _MIXER < _SAMPLED_BELOW)
    return keys[kept], ends[kept]
