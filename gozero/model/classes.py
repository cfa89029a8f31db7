"""The class vectors of a model, for its own ontology or for another release of it."""

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
import torch
from torch import Tensor

from gozero.arrays import Array, incidence, positions
from gozero.model.parts import class_parts
from gozero.model.saved import SavedModel
from gozero.model.sparse import product, row_shares
from gozero.ontology import Ontology

# The bias of a class that cannot be scored. It is finite, so that products stay numbers.
NEVER = -1e30


def carry_over(model: SavedModel, ontology: Ontology, new_axioms: bool) -> tuple[pa.Table, Tensor]:
    """The term statistics and the class table.

    New terms are composed and, with new axioms, so are all that are not trained.
    """
    source = _predecessors(
        model.ontology, ontology, model.term_statistics["train_count"].to_numpy()
    )
    statistics = _carried_statistics(model.term_statistics, source, ontology)
    table = unscorable(model.classes[source], source < 0)
    if model.parts is not None:
        trained = statistics["train_count"].to_numpy() > 0
        composed = product(class_parts(ontology).select(model.parts.names), model.parts.vectors)
        if model.manifest["format_version"] == 1:
            # Its zero-shot vectors, and their calibration, are of the mean over descendants.
            composed[trained] = table[trained]
            composed = product(row_shares(ontology.ancestors.T.tocsr()), composed)
        kept = torch.as_tensor(trained if new_axioms else source >= 0)
        table[~kept] = composed[~kept]
    return statistics, table


def successors(old: Ontology, new: Ontology) -> sp.csr_array:
    """[old term, new term], through alt ids and replacements."""
    return incidence(np.arange(len(old)), new.resolve(old.ids), (len(old), len(new)))


def _predecessors(old: Ontology, new: Ontology, train_count: Array) -> Array:
    """Each new term's old index, or -1. Itself if trained, or else the best trained merged one."""
    target, source = new.resolve(old.ids), np.full(len(new) + 1, -1)
    itself = (positions(old.ids, new.ids) >= 0) & (train_count > 0)
    order = np.lexsort((train_count, itself))
    source[target[order]] = order
    return source[:-1]


def _carried_statistics(statistics: pa.Table, source: Array, ontology: Ontology) -> pa.Table:
    """A new term has no training protein, and so the highest information content of its aspect."""
    count, ic, ia = (np.where(source >= 0, c.to_numpy()[source], 0) for c in statistics.columns)
    highest = np.zeros(len(ontology.aspects))
    np.maximum.at(highest, ontology.aspect_of, ic)
    ic = np.where(source >= 0, ic, highest[ontology.aspect_of])
    parents_ic = (ontology.parents * ic).max(axis=1).toarray()
    ia = np.where(source >= 0, ia, ic - parents_ic)
    return pa.table([count, ic, ia], schema=statistics.schema)


def unscorable(table: Tensor, terms: Array) -> Tensor:
    table = table.clone()
    table[terms] = 0
    table[torch.as_tensor(terms), -1] = NEVER
    return table
