"""Species: their lineages, and the terms that are impossible in each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from gozero.arrays import Array
from gozero.ontology.ontology import Ontology


@dataclass(frozen=True, eq=False)
class Taxonomy:
    @classmethod
    def read(cls, taxonomy: str | None, constraints: Sequence[str] = ()) -> Self:
        return cls()

    @classmethod
    def load(cls, folder: str) -> Self:
        return cls()

    def save(self, folder: str) -> None:
        pass

    def __bool__(self) -> bool:
        return False

    def knows(self, taxon: int) -> bool:
        return False

    def lineage(self, taxon: int) -> list[int]:
        return [taxon]

    def forbidden(self, taxon: int, ontology: Ontology) -> Array:
        return np.zeros(len(ontology), bool)
