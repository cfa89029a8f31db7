"""The EL Embeddings losses (equations 8 to 11): how far balls are from satisfying an axiom."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from gozero.ontology.normalise import Form

# Each takes the arguments of its form, then a margin.
Losses = dict[Form, Callable[..., Tensor]]


class Ball(NamedTuple):
    centre: Tensor  # [axiom, dimension]
    radius: Tensor  # [axiom]

    def moved(self, translation: Tensor) -> "Ball":
        return Ball(self.centre + translation, self.radius)


def subclass(c: Ball, d: Ball, margin: float) -> Tensor:
    """C ⊑ D, equation 8."""
    return (distance(c, d) + c.radius - d.radius - margin).relu()


def intersection(c: Ball, d: Ball, e: Ball, margin: float) -> Tensor:
    """C ⊓ D ⊑ E, equation 9. Its third term takes the radius of D, where the paper prints C."""
    return (
        _overlap(c, d, margin)
        + (distance(c, e) - c.radius - margin).relu()
        + (distance(d, e) - d.radius - margin).relu()
        + (torch.minimum(c.radius, d.radius) - e.radius - margin).relu()
    )


def existential_subclass(relation: Tensor, c: Ball, d: Ball, margin: float) -> Tensor:
    """∃R.C ⊑ D, equation 10."""
    return _overlap(c.moved(-relation), d, margin)


def subclass_existential(c: Ball, relation: Tensor, d: Ball, margin: float) -> Tensor:
    """C ⊑ ∃R.D, equation 11."""
    return subclass(c.moved(relation), d, margin)


def disjoint(c: Ball, d: Ball, margin: float) -> Tensor:
    """C ⊓ D ⊑ ⊥."""
    return (c.radius + d.radius - distance(c, d) - margin).relu()


PUBLISHED: Losses = {
    Form.NF1: subclass,
    Form.NF2: intersection,
    Form.NF3: subclass_existential,
    Form.NF4: existential_subclass,
}


def _overlap(c: Ball, d: Ball, margin: float) -> Tensor:
    return (distance(c, d) - c.radius - d.radius - margin).relu()


def distance(c: Ball, d: Ball) -> Tensor:
    return torch.linalg.vector_norm(c.centre - d.centre, dim=-1)
