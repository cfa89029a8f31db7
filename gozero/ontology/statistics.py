"""How common and how informative each term is in a set of annotated proteins."""

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from gozero import schemas
from gozero.arrays import Array
from gozero.ontology.ontology import Ontology

FILE = "term_statistics.parquet"

_BLOCK = 4096


def term_statistics(ontology: Ontology, labels: sp.csr_array) -> pa.Table:
    """`schemas.TERM_STATISTICS` from propagated labels [protein, term].

    Information content is -log2 P(term | annotated in its aspect), and information accretion is
    -log2 P(term | all its parents). One imagined protein that has every term keeps both finite.
    """
    count = np.bincount(labels.indices, minlength=len(ontology))
    in_aspect = (labels @ ontology.aspect_matrix).sum(axis=0)[ontology.aspect_of]
    with_parents = _with_parents(ontology, labels, count)
    ic, ia = (np.log2((total + 1) / (count + 1)) for total in (in_aspect, with_parents))
    return pa.table([count.astype(np.int32), ic, ia], schema=schemas.TERM_STATISTICS)


def _with_parents(ontology: Ontology, labels: sp.csr_array, count: Array) -> Array:
    """How many proteins have all the parents of each term. For a root, those that have it."""
    parent_count = np.diff(ontology.parents.indptr).astype(np.int32)
    total = np.select([parent_count == 0, parent_count == 1], [count, ontology.parents @ count])
    children = ontology.parents.multiply(parent_count[:, None] > 1).T.tocsr().astype(np.int32)
    children.eliminate_zeros()
    for start in range(0, labels.shape[0], _BLOCK):
        held = labels[start : start + _BLOCK].astype(np.int32) @ children
        complete = held.indices[held.data == parent_count[held.indices]]
        total += np.bincount(complete, minlength=len(ontology))
    return total
