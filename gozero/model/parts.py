"""Describes each class by parts that it shares with others: axioms, relations and words.

A class's vector is the weighted sum of its parts' vectors, so a class that no protein was annotated
with has a vector as soon as its parts do.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from gozero.arrays import Array, Column, flatten, incidence, positions
from gozero.model.sparse import unit_rows
from gozero.ontology import Ontology
from gozero.ontology.ontology import IS_A

_DECAY = 0.8  # An ancestor's weight, for each step up.
_STEM = 6
_GRAM = 5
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

    lineage = unit_rows(_rarity(_decayed_ancestors(ontology.parents), power=0.5))
    related = targets(None) > ontology.ancestors
    groups = {
        "self": 0.3 * sp.eye_array(len(ontology), format="csr"),
        "class": lineage + unit_rows(related @ lineage) + 0.5 * unit_rows(related.T.tocsr()),
    }
    for relation in sorted(set(ontology.links["relation"].unique().to_pylist()) - {IS_A}):
        groups[f"some {relation}"] = 0.5 * unit_rows(targets([relation]) @ lineage)
    return {key: Parts(weights, ontology.ids) for key, weights in groups.items()}


def _text_groups(ontology: Ontology) -> dict[str, Parts]:
    """Word stems of names and definitions, and pieces of names, which link chemical words."""
    count = len(ontology)
    texts = pa.chunked_array(ontology.terms["name"].chunks + ontology.terms["definition"].chunks)
    rows, tokens = flatten(pc.split_pattern_regex(pc.utf8_lower(texts), r"[^\pL\pN]+"))
    vocabulary = tokens.unique()
    words = incidence(rows, positions(tokens, vocabulary), (2 * count, len(vocabulary)))
    in_name, anywhere = words[:count], words[:count] + words[count:]
    stems, stem_names = _pieces(vocabulary, lambda word: [word[:_STEM]])
    grams, gram_names = _pieces(vocabulary, _grams)
    by_stem = unit_rows(_rarity(in_name @ stems)) + unit_rows(_rarity(anywhere @ stems))
    return {
        "word": Parts(by_stem, stem_names),
        "letters": Parts(0.8 * unit_rows(_rarity(in_name @ grams)), gram_names),
    }


def _grams(word: str) -> list[str]:
    marked = f"<{word}>"
    return [marked[start : start + _GRAM] for start in range(max(1, len(marked) - _GRAM + 1))]


def _pieces(words: Column, split: Callable[[str], Iterable[str]]) -> tuple[sp.csr_array, pa.Array]:
    """[word, piece], and the pieces."""
    lists = [list(split(word)) if word else [] for word in words.to_pylist()]
    rows, pieces = flatten(pa.array(lists, pa.list_(pa.string())))
    names = pieces.unique()
    return incidence(rows, positions(pieces, names), (len(words), len(names))), names


def _decayed_ancestors(parents: sp.csr_array) -> sp.csr_array:
    reach = frontier = sp.eye_array(parents.shape[0], dtype=bool, format="csr")
    weights, weight = reach.astype(np.float32), 1.0
    while frontier.nnz:
        frontier = (frontier @ parents) > reach
        reach, weight = reach + frontier, weight * _DECAY
        weights = weights + weight * frontier
    return weights


def _rarity(matrix: sp.csr_array, power: float = 1.0) -> sp.csr_array:
    """Columns weighted by their inverse frequency."""
    uses = np.maximum(np.bincount(matrix.indices, minlength=matrix.shape[1]), 1)
    return (matrix @ sp.diags_array(np.log((matrix.shape[0] + 1) / uses) ** power)).tocsr()
