"""What a sequence says without any search: its composition, ends and hydrophobic stretches."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gozero.arrays import Array, Column

AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
# Any other letter is the last code.
CODES = len(AMINO_ACIDS) + 1
# Kyte and Doolittle's hydropathy.
_HYDROPATHY = np.array(
    [18, 25, -35, -35, 28, -4, -32, 45, -39, 38, 19, -35, -16, -35, -45, -8, -7, 42, -9, -13, 0]
)
_CODE_OF = np.full(256, CODES - 1, np.int32)
_CODE_OF[list(AMINO_ACIDS.encode())] = range(CODES - 1)
# Targeting signals sit at the start, and retention signals at the end.
_START_WINDOWS = ((1, 2), (2, 10), (10, 25), (25, 60))
_END_WINDOWS = ((0, 1), (1, 4), (4, 30))
_HELIX = 19
_HYDROPATHY_EDGES = _HELIX * np.array([-25, -20, -10, 0, 8, 12, 16, 20, 25])
_LENGTH_EDGES = np.geomspace(50, 3000, 14)
_BLOCK = 2048

_WIDTH = (
    CODES * (1 + len(_START_WINDOWS) + len(_END_WINDOWS))
    + 2 * (len(_HYDROPATHY_EDGES) + 1)
    + len(_LENGTH_EDGES)
)


def residues(sequences: Column) -> tuple[Array, Array, Array]:
    """The code of every residue, the row that it belongs to and its position there."""
    text = pc.ascii_upper(sequences.fill_null("")).cast(pa.binary())
    lengths = pc.binary_length(text).to_numpy(zero_copy_only=False)
    codes = _CODE_OF[np.frombuffer(b"".join(text.to_pylist()), np.uint8)]
    rows = np.repeat(np.arange(len(lengths)), lengths)
    return codes, rows, np.arange(len(codes)) - (np.cumsum(lengths) - lengths)[rows]


def composition(sequences: Column) -> Array:
    """[protein, feature]; a row of zeros where there is no sequence."""
    starts = range(0, len(sequences), _BLOCK)
    blocks = [_composition(sequences[start : start + _BLOCK]) for start in starts]
    return np.concatenate([np.empty((0, _WIDTH), np.float32), *blocks])


def _composition(sequences: Column) -> Array:
    codes, rows, position = residues(sequences)
    count = len(sequences)
    lengths = np.bincount(rows, minlength=count)
    from_end = lengths[rows] - 1 - position

    def shares(values: Array, width: int, where: Array | slice = slice(None)) -> Array:
        counts = np.bincount(rows[where] * width + values[where], minlength=count * width)
        counts = counts.reshape(count, width)
        return np.asarray(np.sqrt(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)))

    total = np.concatenate([np.zeros(_HELIX, int), np.cumsum(_HYDROPATHY[codes])])
    hydropathy = np.searchsorted(_HYDROPATHY_EDGES, total[_HELIX:] - total[:-_HELIX])
    whole_helix, bins = position >= _HELIX - 1, len(_HYDROPATHY_EDGES) + 1
    features = [
        shares(codes, CODES),
        *(shares(codes, CODES, (position >= a) & (position < b)) for a, b in _START_WINDOWS),
        *(shares(codes, CODES, (from_end >= a) & (from_end < b)) for a, b in _END_WINDOWS),
        shares(hydropathy, bins, whole_helix & (position < 45)),
        shares(hydropathy, bins, whole_helix & (position >= 45)),
        lengths[:, None] > _LENGTH_EDGES,
    ]
    return np.concatenate(features, axis=1, dtype=np.float32)
