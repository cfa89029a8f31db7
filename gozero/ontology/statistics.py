"""How common and how informative each term is in a set of annotated proteins."""

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from gozero import schemas
from gozero.ontology.ontology import Ontology

FILE = "term_statistics.parquet"

_BLOCK = 4096


def term_statistics(ontology: Ontology, labels: sp.csr_array) -> pa.Table:
    """`schemas.TERM_STATISTICS` from propagated labels [protein, term].

    Information content is -log2 P(term | annotated in its aspect), and information accretion is
    -log2 P(term | all its parents). One imagined protein that has every term keeps both finite.
    """
    count = np.bincount(labels.indices, minlength=len(ontology))
    children = ontology.parents.T.tocsr().astype(np.int32)
    parent_count = np.diff(ontology.parents.indptr)
    in_aspect = (labels @ ontology.aspect_matrix).sum(axis=0)[ontology.aspect_of]
    with_parents = np.where(ontology.is_root, count, 0)
    for start in range(0, labels.shape[0], _BLOCK):
        held = labels[start : start + _BLOCK].astype(np.int32) @ children
        complete = held.indices[held.data == parent_count[held.indices]]
        with_parents += np.bincount(complete, minlength=len(ontology))
    ic, ia = (np.log2((total + 1) / (count + 1)) for total in (in_aspect, with_parents))
    return pa.table([count.astype(np.int32), ic, ia], schema=schemas.TERM_STATISTICS)
