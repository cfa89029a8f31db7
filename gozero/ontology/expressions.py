"""Class expressions and axioms of the description logic EL. A named class is its id."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

TOP = "owl:Thing"
BOTTOM = "owl:Nothing"


@dataclass(frozen=True, slots=True)
class Some:
    relation: str
    filler: "Expression"

    def __str__(self) -> str:
        return f"{self.relation} some {_bracketed(self.filler)}"


@dataclass(frozen=True, slots=True)
class And:
    parts: tuple["Expression", ...]

    def __str__(self) -> str:
        return " and ".join(map(_bracketed, self.parts))


Expression = str | Some | And


class SubClassOf(NamedTuple):
    sub: Expression
    sup: Expression


class EquivalentTo(NamedTuple):
    left: Expression
    right: Expression


class SubRoleOf(NamedTuple):
    chain: tuple[str, ...]
    sup: str


Axiom = SubClassOf | EquivalentTo | SubRoleOf


def disjoint(left: Expression, right: Expression) -> SubClassOf:
    return SubClassOf(And((left, right)), BOTTOM)


def conjuncts(expression: Expression) -> list[str | Some]:
    if isinstance(expression, And):
        return [leaf for part in expression.parts for leaf in conjuncts(part)]
    return [expression]


def signature(axioms: Iterable[Axiom]) -> tuple[set[str], set[str]]:
    """The named classes and the relations that occur in these axioms."""
    classes: set[str] = set()
    relations: set[str] = set()
    pending: list[Expression] = []
    for axiom in axioms:
        if isinstance(axiom, SubRoleOf):
            relations.update(axiom.chain, [axiom.sup])
        else:
            pending += axiom
    for expression in pending:
        if isinstance(expression, str):
            classes.add(expression)
        elif isinstance(expression, Some):
            relations.add(expression.relation)
            pending.append(expression.filler)
        else:
            pending += expression.parts
    return classes, relations


def _bracketed(expression: Expression) -> str:
    return f"({expression})" if isinstance(expression, And) else str(expression)
