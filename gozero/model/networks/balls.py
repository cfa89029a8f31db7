"""DeepGOZero's classes: balls that the axioms constrain (equations 6 and 7)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor, nn

from gozero.arrays import Array, positions
from gozero.model.networks import el_losses
from gozero.model.networks.base import Classes, Noise, rows_of
from gozero.model.networks.el_losses import Ball
from gozero.ontology import Ontology
from gozero.ontology.normalise import Form

_MARGIN = 0.1
_AXIOMS_A_STEP = 512  # Of each form.
# Each form's loss, and whether each of its arguments is a class or a relation.
_LOSSES: dict[Form, tuple[Callable[..., Tensor], str]] = {
    Form.NF1: (el_losses.subclass, "cc"),
    Form.NF2: (el_losses.intersection, "ccc"),
    Form.NF3: (el_losses.subclass_existential, "crc"),
    Form.NF4: (el_losses.existential_subclass, "rcc"),
}


class IndexedAxioms(NamedTuple):
    """Classes are numbered from the live terms on."""

    forms: dict[Form, Array]  # [axiom, argument]
    classes: int
    relations: int


def index_axioms(ontology: Ontology) -> IndexedAxioms:
    arguments = {}
    for form, (_, kinds) in _LOSSES.items():
        axioms = ontology.axioms.filter(pc.equal(ontology.axioms["form"], str(form)))
        if len(axioms):
            arguments[form] = [(k, axioms[c]) for k, c in zip(kinds, "abc", strict=False)]
    chunks: dict[str, list[pa.Array]] = {"c": [ontology.ids], "r": []}
    for columns in arguments.values():
        for kind, column in columns:
            chunks[kind] += column.chunks
    names = {kind: pa.chunked_array(chunks[kind], pa.string()).unique() for kind in chunks}
    forms = {
        form: np.stack([positions(column, names[kind]) for kind, column in columns], axis=1)
        for form, columns in arguments.items()
    }
    return IndexedAxioms(forms, len(names["c"]), len(names["r"]))


class BallClasses(Classes):
    def __init__(self, axioms: IndexedAxioms, width: int) -> None:
        super().__init__()
        self.forms = axioms.forms

        def uniform(*shape: int) -> nn.Parameter:
            return nn.Parameter(torch.empty(shape).uniform_(-(width**-0.5), width**-0.5))

        self.centres = uniform(axioms.classes, width)
        self.radii = uniform(axioms.classes)
        self.relations = uniform(axioms.relations, width)
        self.has_function = uniform(width)
        self.norm = nn.BatchNorm1d(width, track_running_stats=False)

    def forward(self, terms: Array) -> tuple[Tensor, Tensor]:
        return rows_of(self.centres, terms) + self.has_function, rows_of(self.radii, terms).abs()

    def penalty(self, noise: Noise) -> Tensor | float:
        """The sum of the four mean losses, on a sample of the axioms."""
        samples = {f: noise.rng.choice(axioms, _AXIOMS_A_STEP) for f, axioms in self.forms.items()}
        columns = [
            (kind, column)
            for form, sample in samples.items()
            for kind, column in zip(_LOSSES[form][1], sample.T, strict=True)
        ]
        if not columns:
            return 0.0
        # One look-up for all forms, since each one costs a gradient the size of the table.
        classes = np.concatenate([column for kind, column in columns if kind == "c"])
        centres = self.norm(rows_of(self.centres, classes)).split(_AXIOMS_A_STEP)
        balls = map(Ball, centres, rows_of(self.radii, classes).abs().split(_AXIOMS_A_STEP))
        values = (next(balls) if k == "c" else rows_of(self.relations, c) for k, c in columns)
        losses = (_LOSSES[form] for form in samples)
        return sum(loss(*[next(values) for _ in kinds], _MARGIN).mean() for loss, kinds in losses)
