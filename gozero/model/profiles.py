"""Finds the proteins that a model cannot tell apart, so that each distinct input is scored once."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import scipy.sparse as sp

from gozero.arrays import Array, positions
from gozero.model.evidence import UNSCORED, Evidence
from gozero.model.inputs import Vocabulary
from gozero.ontology import Ontology
from gozero.ontology.taxonomy import Taxonomy


def distinct_profiles(
    evidence: Evidence,
    vocabulary: Vocabulary,
    taxonomy: Taxonomy,
    ontology: Ontology,
    everyone: bool,
) -> tuple[Evidence, Array]:
    """The distinct inputs, by status and then species, and each protein's position in them.

    Species with the same clades and forbidden terms are one. A protein with no evidence has the
    position -1, unless `everyone` is to be scored.
    """
    species_of = _species(evidence.taxa, vocabulary, taxonomy, ontology)
    sequence = positions(evidence.sequences, evidence.sequences.unique())
    keys = (_row_hashes(evidence.domains), sequence, species_of, evidence.status)
    order = np.lexsort(keys)
    order = order[(evidence.status[order] != UNSCORED) | everyone]
    first = np.ones(len(order), bool)
    first[1:] = np.any([np.diff(key[order]) != 0 for key in keys], axis=0)
    profile = np.full(len(evidence), -1)
    profile[order] = np.cumsum(first) - 1
    return replace(evidence, taxa=species_of)[order[first]], profile


def _species(taxa: Array, vocabulary: Vocabulary, taxonomy: Taxonomy, ontology: Ontology) -> Array:
    """For each taxon, the smallest of those with the same clades and forbidden terms."""
    distinct, inverse = np.unique(taxa, return_inverse=True)
    few, among = np.unique(
        taxonomy.representatives(distinct, vocabulary.clades), return_inverse=True
    )
    clades, alike = vocabulary.clade_matrix(few), dict[object, int]()
    species = [
        alike.setdefault(
            (clades.indices[a:b].tobytes(), taxonomy.forbidden(t, ontology).tobytes()), t
        )
        for t, (a, b) in zip(few.tolist(), pairwise(clades.indptr), strict=True)
    ]
    return np.array(species, int)[among][inverse]


def _row_hashes(matrix: sp.csr_array) -> Array:
    """64 bits for each row's set of columns."""
    salts = np.random.default_rng(0).integers(2**64, size=matrix.shape[1], dtype=np.uint64)
    totals = np.concatenate([np.zeros(1, np.uint64), np.cumsum(salts[matrix.indices])])
    return np.diff(totals[matrix.indptr])
