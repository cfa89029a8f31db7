"""The domains that a network learns, each composed from a part of its own and from its name.

So rare domains share what is learned, and one that no training protein has is still of use.
"""

from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from gozero.arrays import Array, positions
from gozero.model.sparse import unit_rows
from gozero.model.text import Words, by_rarity

_GRAM_WEIGHT = 0.7


class Domains(NamedTuple):
    ids: pa.Array
    train_count: Array
    parts: sp.csr_array  # [domain, part]

    @classmethod
    def of(cls, trained: pa.Table, names: pa.Table) -> Self:
        """From `schemas.DOMAINS` and `schemas.DOMAIN_NAMES`. The trained domains come first."""
        others = names["domain"].filter(positions(names["domain"], trained["domain"]) < 0)
        ids = pa.chunked_array(trained["domain"].chunks + others.chunks, pa.string())
        rows = positions(ids, names["domain"])
        words = Words.of(names["name"].take(pa.array(rows, mask=rows < 0)).fill_null(""))
        stems, grams = (unit_rows(by_rarity(found)) for found, _ in (words.stems(), words.grams()))
        named = sp.hstack([stems, _GRAM_WEIGHT * grams], format="csr")
        uses = (named > 0).sum(axis=0), (named[: len(trained)] > 0).sum(axis=0)
        shared = named[:, (uses[0] > 1) & (uses[1] > 0)]
        own = sp.eye_array(len(ids), len(trained), format="csr")
        parts = sp.hstack([own, shared], format="csr", dtype=np.float32)
        count = np.pad(trained["train_count"].to_numpy(), (0, len(others)))
        kept = np.flatnonzero(np.diff(parts.indptr))
        return cls(ids.take(kept).combine_chunks(), count[kept], parts[kept])
