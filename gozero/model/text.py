"""Describes texts by their word stems, and by pieces of words, which link chemical names."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from gozero.arrays import Column, flatten, incidence, positions

_STEM = 6
_GRAM = 5


class Words(NamedTuple):
    """Each method gives a [text, piece] matrix, and the pieces."""

    found: sp.csr_array  # [text, word]
    vocabulary: pa.Array

    @classmethod
    def of(cls, texts: Column) -> Self:
        rows, words = flatten(pc.split_pattern_regex(pc.utf8_lower(texts), r"[^\pL\pN]+"))
        vocabulary = words.unique()
        shape = len(texts), len(vocabulary)
        return cls(incidence(rows, positions(words, vocabulary), shape), vocabulary)

    def stems(self) -> tuple[sp.csr_array, pa.Array]:
        return self._pieces(lambda word: [word[:_STEM]])

    def grams(self) -> tuple[sp.csr_array, pa.Array]:
        def split(word: str) -> list[str]:
            marked = f"<{word}>"
            return [marked[i : i + _GRAM] for i in range(max(1, len(marked) - _GRAM + 1))]

        return self._pieces(split)

    def _pieces(self, split: Callable[[str], Iterable[str]]) -> tuple[sp.csr_array, pa.Array]:
        lists = [list(split(word)) if word else [] for word in self.vocabulary.to_pylist()]
        rows, pieces = flatten(pa.array(lists, pa.list_(pa.string())))
        names = pieces.unique()
        shape = len(self.vocabulary), len(names)
        return self.found @ incidence(rows, positions(pieces, names), shape), names


def by_rarity(matrix: sp.csr_array, power: float = 1.0) -> sp.csr_array:
    """Columns weighted by their inverse frequency."""
    uses = np.maximum(np.bincount(matrix.indices, minlength=matrix.shape[1]), 1)
    return (matrix @ sp.diags_array(np.log((matrix.shape[0] + 1) / uses) ** power)).tocsr()
