"""Describes each class by parts that it shares with others: axioms, relations and words.

A class's vector is the weighted sum of its parts' vectors, so a class that no protein was annotated
with has a vector as soon as its parts do.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from gozero.arrays import Array, incidence, positions
from gozero.model.sparse import unit_rows
from gozero.model.text import Words, by_rarity
from gozero.ontology import Ontology, levels
from gozero.ontology.ontology import IS_A

_DECAY = 0.8  # An ancestor's weight, for each step up.
_MIN_CLASSES = 2


class Parts(NamedTuple):
    weights: sp.csr_array  # [term, part]
    names: pa.Array

    def select(self, names: pa.Array) -> sp.csr_array:
        """The weights with these columns; a part that does not occur here is empty."""
        found = positions(names, self.names)
        columns = incidence(found, np.arange(len(names)), (len(self.names), len(names)))
        return (self.weights @ columns).astype(np.float32)


def class_parts(ontology: Ontology) -> Parts:
    groups = _groups(ontology)
    names = [pc.binary_join_element_wise(key, part.names, " ") for key, part in groups.items()]
    weights = sp.hstack([part.weights for part in groups.values()], format="csr", dtype=np.float32)
    return Parts(weights, pa.concat_arrays(names))


def learnable_parts(ontology: Ontology, trained: Array) -> Parts:
    """The parts that several trained classes share, and one part of its own for each of those."""
    weights, names = class_parts(ontology)
    uses = np.bincount(weights[trained].indices, minlength=len(names))
    own = pc.starts_with(names, "self ").to_numpy(zero_copy_only=False)
    keep = np.flatnonzero(uses >= np.where(own, 1, _MIN_CLASSES))
    return Parts(weights[:, keep], names.take(keep))


def _groups(ontology: Ontology) -> dict[str, Parts]:
    return _axiom_groups(ontology) | _text_groups(ontology)


def _axiom_groups(ontology: Ontology) -> dict[str, Parts]:
    """Classes as parts: above a class, pointed to by it, and pointing to it."""

    def targets(relations: list[str] | None) -> sp.csr_array:
        return ontology.edges(relations) + ontology.edges(relations, defining=True)

    above = sum(_DECAY**steps * level for steps, level in enumerate(levels(ontology.parents)))
    lineage = unit_rows(by_rarity(above, power=0.5))
    related = targets(None) > ontology.ancestors
    groups = {
        "self": 0.3 * sp.eye_array(len(ontology), format="csr"),
        "class": lineage + unit_rows(related @ lineage) + 0.5 * unit_rows(related.T.tocsr()),
    }
    for relation in sorted(set(ontology.links["relation"].unique().to_pylist()) - {IS_A}):
        groups[f"some {relation}"] = 0.5 * unit_rows(targets([relation]) @ lineage)
    return {key: Parts(weights, ontology.ids) for key, weights in groups.items()}


def _text_groups(ontology: Ontology) -> dict[str, Parts]:
    """Word stems of names and definitions, and pieces of names."""
    count, terms = len(ontology), ontology.terms
    words = Words.of(pa.chunked_array(terms["name"].chunks + terms["definition"].chunks))
    stems, stem_names = words.stems()
    grams, gram_names = words._replace(found=words.found[:count]).grams()
    in_name, anywhere = stems[:count], stems[:count] + stems[count:]
    return {
        "word": Parts(unit_rows(by_rarity(in_name)) + unit_rows(by_rarity(anywhere)), stem_names),
        "letters": Parts(0.8 * unit_rows(by_rarity(grams)), gram_names),
    }
