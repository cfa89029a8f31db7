"""Ontologies as text for word2vec: random walks, axioms and annotations."""

import re
from collections.abc import Iterator

import numpy as np

from gozero.arrays import Array
from gozero.embeddings.projections import EQUIVALENT, SUBCLASS
from gozero.ontology.document import Document
from gozero.ontology.expressions import And, Axiom, EquivalentTo, Expression, SubRoleOf

Sentence = list[str]

_WALKS = 3  # From each class, and one more for each of its edges.
_STEPS = 8


def walks(edges: Array, classes: list[str], relations: list[str], seed: int) -> list[Sentence]:
    """Classes and relations in turn, from `edges` [edge, 3]. A dead end stops a walk."""
    rng = np.random.default_rng(seed)
    edges = edges[np.argsort(edges[:, 0], kind="stable")]
    degree = np.bincount(edges[:, 0], minlength=len(classes))
    first = np.cumsum(degree) - degree
    here = np.repeat(np.flatnonzero(degree), _WALKS + degree[degree > 0])
    columns, lengths = [here], np.ones(len(here), int)
    for _ in range(_STEPS):
        going = degree[here] > 0
        taken = edges[np.where(going, first[here] + rng.integers(degree[here].clip(1)), 0)]
        here = np.where(going, taken[:, 2], here)
        columns += [taken[:, 1] + len(classes), here]
        lengths += 2 * going
    words = np.array(classes + relations, object)[np.stack(columns, axis=1)]
    return [walk[:length] for walk, length in zip(words.tolist(), lengths.tolist(), strict=True)]


def axioms(document: Document) -> list[Sentence]:
    """One sentence an axiom, those outside EL included."""
    outside = (re.findall(r"[^\s()]+", skipped.axiom) for skipped in document.skipped)
    return [*map(_axiom, document.axioms), *filter(None, outside)]


def annotations(document: Document) -> Iterator[Sentence]:
    """Each class, followed by the words of its label, and by those of its definition."""
    for term in document.terms.values():
        for text in () if term.obsolete else filter(None, (term.name, term.definition)):
            yield [term.id, *re.findall(r"\w+", text.lower())]


def _axiom(axiom: Axiom) -> Sentence:
    if isinstance(axiom, SubRoleOf):
        return [*axiom.chain, "subPropertyOf", axiom.sup]
    verb = EQUIVALENT if isinstance(axiom, EquivalentTo) else SUBCLASS
    return [*_words(axiom[0]), verb, *_words(axiom[1])]


def _words(expression: Expression) -> Sentence:
    if isinstance(expression, str):
        return [expression]
    if isinstance(expression, And):
        return [word for part in expression.parts for word in ("and", *_words(part))][1:]
    return [expression.relation, "some", *_words(expression.filler)]
