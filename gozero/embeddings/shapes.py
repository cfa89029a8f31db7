"""Classes as balls, boxes or points, and relations as translations.

With no margin, each loss is zero only if its axiom is true of the shapes. The published losses for
C ⊓ D ⊑ E and ∃R.C ⊑ D ask only for an overlap, so those two are made strict here.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.linalg import vector_norm

from gozero.learning import el_losses
from gozero.learning.el_losses import Ball, Losses
from gozero.ontology.normalise import Form


class Box(NamedTuple):
    centre: Tensor  # [axiom, dimension]
    half_widths: Tensor  # [axiom, dimension]

    def moved(self, translation: Tensor) -> "Box":
        return Box(self.centre + translation, self.half_widths)

    @property
    def radius(self) -> Tensor:
        return vector_norm(self.half_widths, dim=-1)


def _ball_meet(c: Ball, d: Ball) -> Ball:
    """The smallest ball around the intersection: a weighted mean of the two inequalities."""
    gap, c2, d2 = el_losses.distance(c, d) ** 2, c.radius**2, d.radius**2
    t = ((gap + c2 - d2) / (2 * gap + 1e-12)).clamp(0, 1)
    square = torch.lerp(c2, d2, t) - t * (1 - t) * gap
    return Ball(torch.lerp(c.centre, d.centre, t[:, None]), square.clamp(1e-8).sqrt())


def _box_meet(c: Box, d: Box) -> Box:
    """Where the boxes are apart, the gap between them, which draws them together."""
    low = torch.maximum(c.centre - c.half_widths, d.centre - d.half_widths)
    high = torch.minimum(c.centre + c.half_widths, d.centre + d.half_widths)
    return Box((low + high) / 2, (high - low).abs() / 2)


def _box_subclass(c: Box, d: Box, margin: float) -> Tensor:
    excess = (c.centre - d.centre).abs() + c.half_widths - d.half_widths
    return (vector_norm(excess.relu(), dim=-1) - margin).relu()


def _box_disjoint(c: Box, d: Box, margin: float) -> Tensor:
    """Boxes are disjoint as soon as they are apart along one axis."""
    overlap = c.half_widths + d.half_widths - (c.centre - d.centre).abs()
    return (overlap.amin(dim=-1) - margin).relu()


def _losses(
    subclass: Callable[..., Tensor], meet: Callable[..., Any], disjoint: Callable[..., Tensor]
) -> Losses:
    return {
        Form.NF1: subclass,
        Form.NF2: lambda c, d, e, margin: subclass(meet(c, d), e, margin),
        Form.NF3: lambda c, r, d, margin: subclass(c.moved(r), d, margin),
        Form.NF4: lambda r, c, d, margin: subclass(c.moved(-r), d, margin),
        Form.DISJOINT: disjoint,
    }


def _same_translation(r: Tensor, s: Tensor, margin: float) -> Tensor:
    return (vector_norm(r - s, dim=-1) - margin).relu()


_BALLS = _losses(el_losses.subclass, _ball_meet, el_losses.disjoint)
_ROLES: Losses = {
    Form.SUBROLE: _same_translation,
    Form.CHAIN: lambda r, s, t, margin: _same_translation(r + s, t, margin),
}
LOSSES: dict[str, Losses] = {
    "elem": _BALLS,
    "emel": _BALLS | _ROLES,
    # Points are balls of no radius, so this is the distance from head + relation to tail.
    "transe": {Form.NF3: el_losses.subclass_existential},
    "elbe": _losses(_box_subclass, _box_meet, _box_disjoint),
}
