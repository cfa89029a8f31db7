"""Binary cross-entropy over the annotated classes, estimated from a sample of them."""

from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn import functional

from gozero.arrays import Array
from gozero.model.networks.base import Classes, rows_of
from gozero.ontology import Ontology

# Classes drawn for each batch, on top of those that one of its proteins has.
_SAMPLED_CLASSES = 2500


def aspect_weights(ontology: Ontology, train_count: Array) -> Array:
    """By term. Unweighted, the aspect with the most labels would shape the network for the rest."""
    labels = np.maximum(np.bincount(ontology.aspect_of, train_count), 1)
    return np.asarray(np.minimum((labels.max() / labels) ** 0.6, 3)[ontology.aspect_of])


def log_odds(ontology: Ontology, train_count: Array) -> Array:
    """Of each class, among the training proteins that are annotated in its aspect."""
    totals = np.zeros(len(ontology.aspects))
    np.maximum.at(totals, ontology.aspect_of, train_count)
    negatives = totals[ontology.aspect_of] - train_count
    return np.asarray(np.log((train_count + 0.5) / (negatives + 0.5)), np.float32)


def annotated_aspects(ontology: Ontology, labels: sp.csr_array) -> Array:
    """[protein, aspect]. An aspect in which a protein has no label says nothing about it."""
    aspects = np.eye(len(ontology.aspects), dtype=bool)[ontology.aspect_of]
    return np.asarray((labels @ sp.csr_array(aspects)).toarray())


class Objective:
    def __init__(self, ontology: Ontology, train_count: Array, device: torch.device) -> None:
        self.ontology = ontology
        self.prior = torch.as_tensor(log_odds(ontology, train_count), device=device)
        self.weight = aspect_weights(ontology, train_count)
        self.chance = _sampling_chances(train_count)

    def __call__(
        self, proteins: Tensor, labels: sp.csr_array, classes: Classes, rng: np.random.Generator
    ) -> Tensor:
        """An unbiased estimate of the loss, summed over proteins and classes."""
        present = np.zeros(len(self.chance), bool)
        present[labels.indices] = True
        chance = np.where(present & (self.chance > 0), 1, self.chance)
        terms = np.flatnonzero(rng.random(len(chance)) < chance)
        vectors, bias = classes(terms)
        bias = bias + rows_of(self.prior, terms)
        weights = bias.new_tensor(self.weight[terms] / chance[terms])
        # Terms are sorted by aspect, so each aspect is one run of them.
        aspect_of = self.ontology.aspect_of[terms]
        starts = np.flatnonzero(np.diff(aspect_of, prepend=-1))
        sizes = np.diff(starts, append=len(terms)).tolist()
        annotated = annotated_aspects(self.ontology, labels)
        blocks = zip(
            starts, sizes, *(t.split(sizes) for t in (vectors, bias, weights)), strict=True
        )
        loss = proteins.new_zeros((), dtype=torch.float32)
        for start, size, *block in blocks:
            rows = np.flatnonzero(annotated[:, aspect_of[start]])
            positives = np.stack(labels[rows][:, terms[start : start + size]].nonzero())
            pairs = torch.as_tensor(positives, dtype=torch.int64, device=bias.device)
            loss = loss + _CrossEntropy.apply(rows_of(proteins, rows), *block, pairs)
        return loss


class _CrossEntropy(torch.autograd.Function):
    """Takes the positives as index pairs, and makes one [protein, class] matrix and no more."""

    @staticmethod
    def forward(
        context: Any,
        proteins: Tensor,
        vectors: Tensor,
        bias: Tensor,
        weights: Tensor,
        pairs: Tensor,
    ) -> Tensor:
        logits = torch.addmm(bias, proteins, vectors.T)
        positives = pairs[0], pairs[1]
        losses = functional.softplus(logits).sum(0, dtype=torch.float32)
        loss = (losses * weights).sum() - (logits[positives] * weights[pairs[1]]).sum()
        errors = logits.sigmoid_()
        errors[positives] -= 1
        context.save_for_backward(proteins, vectors, weights, errors)
        return loss

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        proteins, vectors, weights, errors = context.saved_tensors
        weights = (gradient * weights)[:, None]
        return (
            errors @ (vectors * weights).to(errors.dtype),
            (errors.T @ proteins.to(errors.dtype)) * weights,
            errors.sum(0, dtype=torch.float32) * weights[:, 0],
            None,
            None,
        )


def _sampling_chances(train_count: Array) -> Array:
    """In proportion to the root of a class's size, since larger classes have larger gradients."""
    root = np.sqrt(train_count)
    if np.count_nonzero(root) <= _SAMPLED_CLASSES:
        return np.asarray(root > 0, float)
    scale = 1.0
    for _ in range(30):
        scale *= _SAMPLED_CLASSES / np.minimum(scale * root, 1).sum()
    return np.asarray(np.minimum(scale * root, 1))
