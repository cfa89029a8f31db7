"""Turns what is known of proteins into the numbers that a network reads."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from gozero.arrays import Array, Column, flatten, incidence, positions
from gozero.ontology.taxonomy import Taxonomy

# A clade with fewer training proteins than this would be learned as noise.
_MIN_CLADE = 20


@dataclass(frozen=True)
class Inputs:
    """One row a protein. An empty or zero row means that the evidence is missing."""

    domains: sp.csr_array
    clades: sp.csr_array
    sequence: Array | None

    def __len__(self) -> int:
        return int(self.domains.shape[0])

    def __getitem__(self, rows: Array | slice) -> "Inputs":
        sequence = None if self.sequence is None else self.sequence[rows]
        return Inputs(self.domains[rows], self.clades[rows], sequence)


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The domains and clades that a model knows.

    `clades` maps a taxon to a feature. Taxa with the same training species under them share one,
    and features are numbered from the largest clade to the smallest.
    """

    domains: pa.Array
    clades: dict[int, int]
    taxonomy: Taxonomy

    @classmethod
    def learn(cls, domains: pa.Array, taxa: pa.Table, taxonomy: Taxonomy) -> Self:
        counts = dict(zip(taxa["taxon"].to_pylist(), taxa["train_count"].to_pylist(), strict=True))
        under: defaultdict[int, list[int]] = defaultdict(list)
        for species in counts:
            for taxon in taxonomy.lineage(species):
                under[taxon].append(species)
        sizes = {tuple(group): sum(counts[s] for s in group) for group in under.values()}
        large = sorted((g for g in sizes if sizes[g] >= _MIN_CLADE), key=lambda g: (-sizes[g], g))
        feature = {group: index for index, group in enumerate(large)}
        clades = {t: feature[tuple(g)] for t, g in under.items() if tuple(g) in feature}
        return cls(domains, clades, taxonomy)

    @cached_property
    def clade_count(self) -> int:
        return max(self.clades.values(), default=-1) + 1

    def domain_matrix(self, domains: Column) -> sp.csr_array:
        rows, names = flatten(domains)
        shape = len(domains), len(self.domains)
        return incidence(rows, positions(names, self.domains), shape).astype(np.float32)

    def clade_matrix(self, taxa: Array) -> sp.csr_array:
        """Taxon 0 is an unknown species."""
        distinct, inverse = np.unique(taxa, return_inverse=True)
        pairs = [
            (row, self.clades[taxon])
            for row, species in enumerate(distinct.tolist())
            for taxon in self.taxonomy.lineage(species)
            if taxon in self.clades
        ]
        rows, features = np.array(pairs, int).reshape(-1, 2).T
        shape = len(distinct), self.clade_count
        return incidence(rows, features, shape).astype(np.float32)[inverse]


def taxa_of(proteins: pa.Table, default: int | None = None) -> Array:
    return np.asarray(proteins["taxon"].fill_null(default or 0).to_numpy())
