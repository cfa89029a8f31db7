"""Ontologies as graphs, whose edges are (class, relation, class)."""

from collections import defaultdict
from collections.abc import Iterator

from gozero.config.embed import Projection
from gozero.ontology.document import Document
from gozero.ontology.expressions import (
    BOTTOM,
    TOP,
    Axiom,
    EquivalentTo,
    Expression,
    Some,
    SubRoleOf,
    conjuncts,
)

Edge = tuple[str, str, str]

SUBCLASS, SUPERCLASS, EQUIVALENT = "subClassOf", "superClassOf", "equivalentTo"


def project(document: Document, projection: Projection) -> list[Edge]:
    """The distinct edges, sorted."""
    axioms = document.axioms
    if projection != "taxonomy":
        axioms = axioms + [axiom for skipped in document.skipped for axiom in skipped.nearest]
    edges = {edge for axiom in axioms for edge in _edges(axiom, projection)}
    if projection == "taxonomy":
        edges = {edge for edge in edges if edge[1] == SUBCLASS}
    elif projection == "owl2vec":
        edges |= {(sup, SUPERCLASS, sub) for sub, relation, sup in edges if relation == SUBCLASS}
        wider = defaultdict(list)
        for axiom in axioms:
            if isinstance(axiom, SubRoleOf) and len(axiom.chain) == 1:
                wider[axiom.chain[0]].append(axiom.sup)
        edges |= {(a, sup, b) for a, relation, b in edges for sup in wider.get(relation, ())}
    ends = (TOP, BOTTOM)
    return sorted(edge for edge in edges if edge[0] not in ends and edge[2] not in ends)


def _edges(axiom: Axiom, projection: Projection) -> Iterator[Edge]:
    if isinstance(axiom, SubRoleOf):
        return
    left, right = axiom
    equivalence = isinstance(axiom, EquivalentTo)
    label = EQUIVALENT if equivalence and projection == "dl2vec" else SUBCLASS
    if isinstance(left, str):
        yield from ((left, *target) for target in _targets(right, label))
    backwards = equivalence or (projection == "owl2vec" and isinstance(left, Some))
    if backwards and isinstance(right, str):
        yield from ((right, *target) for target in _targets(left, label))


def _targets(expression: Expression, label: str, nested: bool = False) -> Iterator[tuple[str, str]]:
    """Each named class in an expression, with the outermost relation that leads to it."""
    for part in conjuncts(expression):
        if isinstance(part, str):
            yield label, part
        else:
            yield from _targets(part.filler, label if nested else part.relation, nested=True)
