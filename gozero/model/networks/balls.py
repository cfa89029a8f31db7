"""DeepGOZero's classes: balls that the axioms constrain (equations 6 and 7)."""

from collections.abc import Iterator, Sequence
from functools import partial

import torch
from torch import Tensor, nn

from gozero.arrays import Array
from gozero.learning.axioms import IndexedAxioms, index_forms, look_up
from gozero.learning.el_losses import PUBLISHED, Ball
from gozero.model.networks.base import Classes, Noise, rows_of
from gozero.ontology import Ontology

_MARGIN = 0.1
_AXIOMS_A_STEP = 512  # Of each form.


def index_axioms(ontology: Ontology) -> IndexedAxioms:
    return index_forms(ontology.axioms, PUBLISHED, ontology.ids)


class BallClasses(Classes):
    def __init__(self, axioms: IndexedAxioms, width: int) -> None:
        super().__init__()
        self.forms = axioms.forms

        def uniform(*shape: int) -> nn.Parameter:
            return nn.Parameter(torch.empty(shape).uniform_(-(width**-0.5), width**-0.5))

        self.centres = uniform(len(axioms.classes), width)
        self.radii = uniform(len(axioms.classes))
        self.relations = uniform(len(axioms.relations), width)
        self.has_function = uniform(width)
        self.norm = nn.BatchNorm1d(width, track_running_stats=False)

    def forward(self, terms: Array) -> tuple[Tensor, Tensor]:
        return rows_of(self.centres, terms) + self.has_function, rows_of(self.radii, terms).abs()

    def penalty(self, noise: Noise) -> Tensor | float:
        """The sum of the four mean losses, on a sample of the axioms."""
        samples = {f: noise.rng.choice(axioms, _AXIOMS_A_STEP) for f, axioms in self.forms.items()}
        arguments = look_up(samples, self._balls, partial(rows_of, self.relations))
        return sum(PUBLISHED[form](*given, _MARGIN).mean() for form, given in arguments.items())

    def _balls(self, classes: Array, lengths: Sequence[int]) -> Iterator[Ball]:
        centres = self.norm(rows_of(self.centres, classes)).split(lengths)
        return map(Ball, centres, rows_of(self.radii, classes).abs().split(lengths))
