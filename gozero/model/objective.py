"""The loss over the annotated classes, estimated from a sample of them."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from gozero.arrays import Array
from gozero.model.networks.base import Classes, rows_of
from gozero.ontology import Ontology

# Classes drawn for each batch, on top of those that one of its proteins has.
_SAMPLED_CLASSES = 2500
# The largest share of an aspect's proteins that a class may have, and still be ranked.
_RARE = 0.03
_LOGIT_LIMIT = 30


class Loss(NamedTuple):
    """Binary cross-entropy, with two additions."""

    # The weight of a softmax over the proteins of a batch, for each rare class. It teaches a class
    # to pick out its proteins, which is all that a never-annotated one is good for.
    ranking: float = 0.0
    # From 0, where every label counts the same, to 1, where every protein does, as in Fmax.
    evenness: float = 0.0


def aspect_weights(ontology: Ontology, train_count: Array) -> Array:
    """By term. Unweighted, the aspect with the most labels would shape the network for the rest."""
    labels = np.maximum(np.bincount(ontology.aspect_of, train_count), 1)
    return np.asarray(np.minimum((labels.max() / labels) ** 0.6, 3)[ontology.aspect_of])


def log_odds(ontology: Ontology, train_count: Array) -> Array:
    """Of each class, among the training proteins that are annotated in its aspect."""
    negatives = _aspect_sizes(ontology, train_count)[ontology.aspect_of] - train_count
    return np.asarray(np.log((train_count + 0.5) / (negatives + 0.5)), np.float32)


def label_counts(ontology: Ontology, labels: sp.csr_array) -> Array:
    """[protein, aspect]. An aspect in which a protein has no label says nothing about it."""
    return np.asarray((labels.astype(np.int32) @ ontology.aspect_matrix).toarray())


class Objective:
    def __init__(
        self, ontology: Ontology, train_count: Array, loss: Loss, device: torch.device
    ) -> None:
        self.ontology, self.evenness = ontology, loss.evenness
        self.prior = torch.as_tensor(log_odds(ontology, train_count), device=device)
        self.weight = aspect_weights(ontology, train_count)
        self.chance = _sampling_chances(train_count)
        sizes = _aspect_sizes(ontology, train_count)
        self.ranking = loss.ranking * (train_count < _RARE * sizes[ontology.aspect_of])
        self.usual_labels = np.bincount(ontology.aspect_of, train_count) / np.maximum(sizes, 1)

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
        by_class = vectors, bias, weights, bias.new_tensor(self.ranking[terms])
        # Terms are sorted by aspect, so each aspect is one run of them.
        aspect_of = self.ontology.aspect_of[terms]
        starts = np.flatnonzero(np.diff(aspect_of, prepend=-1))
        sizes = np.diff(starts, append=len(terms)).tolist()
        counts, labels = label_counts(self.ontology, labels), labels[:, terms]
        blocks = zip(*(tensor.split(sizes) for tensor in by_class), strict=True)
        loss = proteins.new_zeros((), dtype=torch.float32)
        for aspect, start, size, block in zip(
            aspect_of[starts], starts, sizes, blocks, strict=True
        ):
            rows = np.flatnonzero(counts[:, aspect])
            row, column = labels[rows][:, start : start + size].nonzero()
            shares = self.usual_labels[aspect] / np.maximum(counts[rows, aspect], 3)
            shares **= self.evenness
            found = bias.new_tensor(np.bincount(column, shares[row], size))
            pairs = torch.as_tensor(np.stack([row, column]), dtype=torch.int64, device=bias.device)
            by_protein = rows_of(proteins, rows), bias.new_tensor(shares)
            loss = loss + _BlockLoss.apply(*by_protein, *block, found, pairs)
        return loss


class _BlockLoss(torch.autograd.Function):
    """Takes the positives as index pairs, and keeps one [protein, class] matrix and no more."""

    @staticmethod
    def forward(
        context: Any,
        proteins: Tensor,
        protein_weights: Tensor,
        vectors: Tensor,
        bias: Tensor,
        class_weights: Tensor,
        ranking: Tensor,
        found: Tensor,
        pairs: Tensor,
    ) -> Tensor:
        """`found` is the weight of each class's positives."""
        products = torch.addmm(bias, proteins, vectors.T)
        logits = products.float().clamp_(-_LOGIT_LIMIT, _LOGIT_LIMIT)
        row, column = pairs
        with torch.autocast(logits.device.type, enabled=False):
            pull = 1 + ranking[column]
            loss = -(logits[row, column] * pull * protein_weights[row]) @ class_weights[column]
            odds = logits.exp_()
            totals = (protein_weights @ odds).clamp_(min=1e-30)
            wholes = odds + 1
            errors = (odds / wholes).addcmul_(odds, ranking * found / totals)
            losses = protein_weights @ wholes.log_() + ranking * found.xlogy(totals)
            errors[row, column] -= pull
            loss += (losses - ranking * found.xlogy(found)) @ class_weights
        errors = errors.to(products.dtype)
        context.save_for_backward(proteins, protein_weights, vectors, class_weights, errors)
        return loss

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        proteins, protein_weights, vectors, class_weights, errors = context.saved_tensors
        across, down = (gradient * class_weights)[:, None], protein_weights[:, None]
        # A last column of ones gives the gradient of the bias in the same product.
        weighted = torch.cat([proteins * down, down], dim=1).to(errors.dtype)
        by_class = (errors.T @ weighted) * across
        by_protein = (errors @ (vectors * across).to(errors.dtype)) * down
        return by_protein, None, by_class[:, :-1], by_class[:, -1], None, None, None, None


def _aspect_sizes(ontology: Ontology, train_count: Array) -> Array:
    """The number of training proteins that are annotated in each aspect."""
    sizes = np.zeros(len(ontology.aspects))
    np.maximum.at(sizes, ontology.aspect_of, train_count)
    return sizes


def _sampling_chances(train_count: Array) -> Array:
    """In proportion to the root of a class's size, since larger classes have larger gradients."""
    root = np.sqrt(train_count)
    if np.count_nonzero(root) <= _SAMPLED_CLASSES:
        return np.asarray(root > 0, float)
    scale = 1.0
    for _ in range(30):
        scale *= _SAMPLED_CLASSES / np.minimum(scale * root, 1).sum()
    return np.asarray(np.minimum(scale * root, 1))
