"""The weights that the methods train."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from gozero.arrays import Array
from gozero.embeddings.shapes import Box
from gozero.learning.axioms import IndexedAxioms
from gozero.learning.el_losses import Ball

# No class may satisfy its axioms by being empty.
_SMALLEST_RADIUS = 0.1
_HIDDEN = 256


class Points(nn.Module):
    """Calling it with indices and lengths gives those classes' shapes, split into those lengths."""

    shape: Any = Ball
    smallest = _SMALLEST_RADIUS

    def __init__(self, axioms: IndexedAxioms, width: int, generator: torch.Generator) -> None:
        super().__init__()
        centres, relations = (
            torch.randn(len(names), width, generator=generator) * width**-0.5
            for names in (axioms.classes, axioms.relations)
        )
        self.centres, self.relations = nn.Parameter(centres), nn.Parameter(relations / 10)
        self.sizes: nn.Parameter | None = None

    def forward(self, classes: Array, lengths: Sequence[int]) -> Iterator[Any]:
        centres, sizes = self.rows(torch.as_tensor(classes))
        return map(self.shape, centres.split(lengths), sizes.split(lengths))

    def rows(self, classes: Tensor) -> tuple[Tensor, Tensor]:
        centres = self.centres.index_select(0, classes)
        if self.sizes is None:
            return centres, centres.new_zeros(len(centres))
        return centres, self.sizes.index_select(0, classes).abs() + self.smallest

    def translations(self, relations: Array) -> Tensor:
        return self.relations.index_select(0, torch.as_tensor(relations))


class Balls(Points):
    def __init__(self, axioms: IndexedAxioms, width: int, generator: torch.Generator) -> None:
        super().__init__(axioms, width, generator)
        self.sizes = nn.Parameter(torch.full([len(self.centres)], 0.5))


class Boxes(Points):
    shape = Box

    def __init__(self, axioms: IndexedAxioms, width: int, generator: torch.Generator) -> None:
        super().__init__(axioms, width, generator)
        self.smallest *= width**-0.5
        self.sizes = nn.Parameter(torch.full_like(self.centres, 0.5 * width**-0.5))


class Siamese(Points):
    """Points that a small network places on the unit sphere, given fixed vectors."""

    def __init__(self, axioms: IndexedAxioms, vectors: Array, generator: torch.Generator) -> None:
        width = vectors.shape[1]
        super().__init__(axioms, width, generator)
        del self.centres
        self.relations.requires_grad_(False).zero_()
        inputs = functional.normalize(torch.tensor(vectors))
        self.inputs = (inputs - inputs.mean(0)) / inputs.std(0, correction=0).clamp(1e-6)
        self.first = nn.Parameter(torch.randn(width, _HIDDEN, generator=generator) * width**-0.5)
        self.second = nn.Parameter(torch.randn(_HIDDEN, width, generator=generator) / _HIDDEN**0.5)
        self.bias = nn.Parameter(torch.zeros(_HIDDEN))

    def rows(self, classes: Tensor) -> tuple[Tensor, Tensor]:
        distinct, place = classes.unique(return_inverse=True)
        hidden = torch.addmm(self.bias, self.inputs[distinct], self.first).relu()
        points = functional.normalize(hidden @ self.second).index_select(0, place)
        return points, points.new_zeros(len(points))
