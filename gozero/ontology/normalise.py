"""Rewrites EL axioms into normal forms, as a conservative extension of the ontology."""

from collections.abc import Iterable
from enum import StrEnum

from gozero.ontology.expressions import (
    BOTTOM,
    And,
    Axiom,
    EquivalentTo,
    Expression,
    Some,
    SubRoleOf,
    conjuncts,
)


class Form(StrEnum):
    NF1 = "nf1"  # a ⊑ b
    NF2 = "nf2"  # a ⊓ b ⊑ c
    NF3 = "nf3"  # a ⊑ ∃b.c
    NF4 = "nf4"  # ∃a.b ⊑ c
    DISJOINT = "disjoint"  # a ⊓ b ⊑ ⊥
    SUBROLE = "subrole"  # a ⊑ b
    CHAIN = "chain"  # a ∘ b ⊑ c


Normal = tuple[Form, str, str, str | None]


def normalise(axioms: Iterable[Axiom]) -> list[Normal]:
    """Normal forms that entail, between the original classes, exactly what `axioms` do."""
    normaliser = _Normaliser()
    for axiom in axioms:
        if isinstance(axiom, SubRoleOf):
            normaliser.include_role(*axiom)
            continue
        normaliser.include(*axiom)
        if isinstance(axiom, EquivalentTo):
            normaliser.include(axiom.right, axiom.left)
    return list(normaliser.forms)


def is_auxiliary(name: str) -> bool:
    return name.startswith("[")


class _Normaliser:
    """An auxiliary class is named for the expression it stands for, in square brackets.

    No real id has brackets and spaces, so the names are fresh. They also do not depend on the
    order of the axioms, and an expression that occurs twice gets one class.
    """

    def __init__(self) -> None:
        self.forms: dict[Normal, None] = {}

    def include(self, sub: Expression, sup: Expression) -> None:
        if isinstance(sup, And):
            for part in sup.parts:
                self.include(sub, part)
        elif isinstance(sup, Some):
            self._add(Form.NF3, self._above(sub), sup.relation, self._below(sup.filler))
        elif isinstance(sub, And):
            self._include_conjunction(sorted(set(conjuncts(sub)), key=str), sup)
        elif sup == BOTTOM:
            self._add(Form.DISJOINT, self._above(sub), self._above(sub))
        elif isinstance(sub, Some):
            self._add(Form.NF4, sub.relation, self._above(sub.filler), sup)
        elif sub != sup:
            self._add(Form.NF1, sub, sup)

    def include_role(self, chain: tuple[str, ...], sup: str) -> None:
        *head, last = chain
        if not head:
            self._add(Form.SUBROLE, last, sup)
        elif len(head) == 1:
            self._add(Form.CHAIN, head[0], last, sup)
        else:
            name = f"[{' o '.join(head)}]"
            self.include_role(tuple(head), name)
            self._add(Form.CHAIN, name, last, sup)

    def _include_conjunction(self, parts: list[str | Some], sup: str) -> None:
        *head, last = parts
        if not head:
            self.include(last, sup)
            return
        left = self._above(head[0] if len(head) == 1 else And(tuple(head)))
        if sup == BOTTOM:
            self._add(Form.DISJOINT, left, self._above(last))
        else:
            self._add(Form.NF2, left, self._above(last), sup)

    def _above(self, expression: Expression) -> str:
        """A named class that subsumes `expression`."""
        if isinstance(expression, str):
            return expression
        name = f"[{expression}]"
        self.include(expression, name)
        return name

    def _below(self, expression: Expression) -> str:
        """A named class that `expression` subsumes."""
        if isinstance(expression, str):
            return expression
        name = f"[{expression}]"
        self.include(name, expression)
        return name

    def _add(self, form: Form, a: str, b: str, c: str | None = None) -> None:
        self.forms[form, a, b, c] = None
