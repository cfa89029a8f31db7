"""Relaxes the taxon constraints that the training annotations, or other constraints, contradict.

Constraints are written apart from the ontology, so a new edge in it or a wrong row in them can ban
a term from the very species that have it.
"""

from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from gozero.arrays import Array, incidence
from gozero.ontology.ontology import Ontology, closure
from gozero.ontology.taxonomy import Taxonomy

# Curators err too: a handful of bacterial proteins are annotated to the nucleus.
_FEWEST_PROTEINS = 3
_LEAST_SHARE = 0.05

Constraint = dict[str, Any]


class Reconciled(NamedTuple):
    taxonomy: Taxonomy
    # The constraints that were contradicted, as they were given.
    relaxed: list[Constraint]


def with_annotations(
    taxonomy: Taxonomy, ontology: Ontology, annotations: sp.csr_array, taxa: Array
) -> Reconciled:
    """Agree with `annotations` [protein, term] and the proteins' `taxa`, and then with itself."""
    first = _relax(taxonomy, ontology, annotations, taxa, _FEWEST_PROTEINS, _LEAST_SHARE)
    second = with_itself(first.taxonomy, ontology)
    return Reconciled(second.taxonomy, first.relaxed + second.relaxed)


def with_itself(taxonomy: Taxonomy, ontology: Ontology) -> Reconciled:
    """A term that is only in some taxa is possible there, whatever is said of the terms above."""
    terms = taxonomy.constrained(ontology)
    forbidden = cache(partial(taxonomy.forbidden, ontology=ontology))
    lost = [
        (term, taxon)
        for term, constraint in zip(terms, taxonomy.constraints.to_pylist(), strict=True)
        if term >= 0 and constraint["only"]
        if all(forbidden(taxon)[term] for taxon in constraint["taxa"])
        for taxon in constraint["taxa"]
    ]
    terms, taxa = np.array(lost, int).reshape(-1, 2).T
    claims = incidence(np.arange(len(lost)), terms, (len(lost), len(ontology)))
    return _relax(taxonomy, ontology, claims, taxa, 1, 0)


def _relax(
    taxonomy: Taxonomy,
    ontology: Ontology,
    claims: sp.csr_array,
    taxa: Array,
    fewest: int,
    share: float,
) -> Reconciled:
    """Each row of `claims` says that its taxon has its terms."""
    if not (len(taxonomy.constraints) and claims.nnz):
        return Reconciled(taxonomy, [])
    terms, edges = taxonomy.constrained(ontology), ontology.implied
    species, member = np.unique(taxa, return_inverse=True)
    members = incidence(member, np.arange(len(taxa)), (len(species), len(taxa))).astype(np.int32)
    direct, held = members @ claims, members @ (claims @ closure(edges))  # [species, term]
    counts = held[:, terms].toarray() * (terms >= 0)
    against = counts * np.array([taxonomy.violated(taxon) for taxon in species])
    contradicted = against.sum(axis=0) >= np.maximum(fewest, share * counts.sum(axis=0))
    kept, relaxed = [], []
    for row, constraint in enumerate(taxonomy.constraints.to_pylist()):
        if not contradicted[row]:
            kept.append(constraint)
            continue
        relaxed.append(constraint)
        witnesses = np.flatnonzero(against[:, row])
        if constraint["only"]:
            given = constraint["taxa"]
            branches = {_branch(taxonomy, taxon, given) for taxon in species[witnesses]}
            kept.append(constraint | {"taxa": sorted({*given, *branches})})
        # If the term itself is not in dispute, the fault lies in an edge below it.
        if not direct[witnesses].sum(axis=0)[terms[row]]:
            children = edges[:, [terms[row]]].nonzero()[0]
            clear = children[held[witnesses].sum(axis=0)[children] == 0]
            kept += [constraint | {"term": id} for id in ontology.ids.take(clear).to_pylist()]
    constraints = pa.Table.from_pylist(kept, taxonomy.constraints.schema)
    return Reconciled(replace(taxonomy, constraints=constraints), relaxed)


def _branch(taxonomy: Taxonomy, taxon: int, others: list[int]) -> int:
    """The largest clade that has `taxon` and none of `others`."""
    shared = {ancestor for other in others for ancestor in taxonomy.lineage(other)}
    return [clade for clade in taxonomy.lineage(taxon) if clade not in shared][-1]
