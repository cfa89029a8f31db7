"""Turns a network's raw scores into probabilities, without adding a step to scoring.

A calibrated logit is `scale * (protein · class) + bias`, where the scale and the bias are linear in
features of the class. Both fold into the class table. Trained and never-annotated classes have
weights of their own, and so has each kind of evidence.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import torch
from scipy.special import expit
from torch import Tensor

from gozero.arrays import Array, positions
from gozero.model.classes import NEVER
from gozero.model.objective import log_odds
from gozero.ontology import Ontology

# The scale depends on this many leading features.
_SCALE_FEATURES = 2
# How strongly weights are pulled to no change, in units of one observation.
_RIDGE = 4.0


class ClassFeatures(NamedTuple):
    values: Array  # [term, feature]
    bias: Array
    zero_shot: Array

    @classmethod
    def of(cls, table: Tensor, ontology: Ontology, train_count: Array, aspects: list[str]) -> Self:
        """`aspects` are those that the model was trained with."""
        aspect_of = positions(ontology.terms["aspect"], pa.array(aspects))
        ancestors, size = ontology.ancestors, np.log1p(train_count)
        sizes = np.where(train_count > 0, size, size.max())[ancestors.indices]
        learned = np.where(table[:, -1].numpy() > NEVER, table[:, -1].numpy(), 0)
        columns = [
            np.ones(len(size)),
            size / 4,
            learned,
            np.minimum.reduceat(sizes, ancestors.indptr[:-1]) / 4,
            np.log(np.bincount(ancestors.indices)) / 2,
            table[:, :-1].norm(dim=1).numpy(),
            *(aspect_of == aspect for aspect in range(len(aspects))),
        ]
        bias = table[:, -1].numpy() + log_odds(ontology, train_count)
        # An aspect with no training protein is a vocabulary that the ontology imports.
        bias[(np.bincount(ontology.aspect_of, train_count) == 0)[ontology.aspect_of]] = NEVER
        return cls(np.stack(columns, axis=1, dtype=np.float32), bias, train_count == 0)


class Pairs(NamedTuple):
    """A weighted sample of (protein, term) pairs."""

    term: Array
    product: Array
    label: Array
    weight: Array
    # The transferred score, or NaN for a protein that has none.
    transferred: Array


@dataclass(frozen=True)
class Calibration:
    trained: list[float] | None = None
    zero_shot: list[float] | None = None
    # The share of the transferred score in the final one, for a trained class.
    blend: float = 0.25

    @classmethod
    def fit(cls, pairs: Pairs, features: ClassFeatures) -> Self:
        values = features.values[pairs.term]
        design = np.hstack([values[:, :_SCALE_FEATURES] * pairs.product[:, None], values])
        logits = pairs.product + features.bias[pairs.term]
        zero_shot, weights = features.zero_shot[pairs.term], []
        for rows in (~zero_shot, zero_shot):
            found = _logistic(design[rows], logits[rows], pairs.label[rows], pairs.weight[rows])
            logits[rows] += design[rows] @ found
            weights.append(found.tolist())
        fitted = cls(*weights)
        rows = ~zero_shot & ~np.isnan(pairs.transferred)
        if not rows.any():
            return fitted
        network, weight = expit(logits[rows]), pairs.weight[rows]
        change, error = pairs.transferred[rows] - network, pairs.label[rows] - network
        blend = (weight * change * error).sum() / ((weight * change**2).sum() + _RIDGE)
        return replace(fitted, blend=float(np.clip(blend, 0, 1)))

    def apply(self, table: Tensor, features: ClassFeatures) -> Tensor:
        scale, bias = np.ones_like(features.bias), features.bias.copy()
        for rows, weights in (
            (~features.zero_shot, self.trained),
            (features.zero_shot, self.zero_shot),
        ):
            if weights:
                values = features.values[rows]
                scale[rows] += values[:, :_SCALE_FEATURES] @ weights[:_SCALE_FEATURES]
                bias[rows] += values @ weights[_SCALE_FEATURES:]
        # A scale of zero or less would undo the ranking of a class's proteins.
        scales = torch.as_tensor(scale).clamp(min=0.1)[:, None]
        return torch.cat([table[:, :-1] * scales, torch.as_tensor(bias)[:, None]], dim=1)


def _logistic(design: Array, offset: Array, label: Array, weight: Array) -> Array:
    """Ridge-penalised logistic regression, by Newton's method with a bounded step."""
    design = design.astype(np.float64)
    weights, ridge = np.zeros(design.shape[1]), _RIDGE * np.eye(design.shape[1])
    for _ in range(100 if len(design) else 0):
        chance = expit(offset + design @ weights)
        gradient = design.T @ (weight * (chance - label)) + ridge @ weights
        curvature = (design.T * (weight * chance * (1 - chance))) @ design + ridge
        step = np.linalg.solve(curvature, gradient)
        change = np.abs(design @ step).max()
        weights -= step / max(1, change / 3)
        if change < 1e-3:
            break
    return weights
