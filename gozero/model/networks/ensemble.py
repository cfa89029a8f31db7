"""Merges trained members into one encoder and one class table, so that scoring is one product."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn

from gozero.arrays import Array
from gozero.model.inputs import Inputs
from gozero.model.networks.base import Encoder, Member


class Ensemble(nn.Module):
    """The members' vectors side by side and, if there are several, projected to `width`."""

    def __init__(self, members: list[Encoder], width: int) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)
        joint = len(members) * members[0].shape.output
        self.projection = nn.Linear(joint, width) if len(members) > 1 else nn.Identity()

    def forward(self, inputs: Inputs) -> Tensor:
        return self.projection(torch.cat([member(inputs) for member in self.members], dim=1))


@dataclass(frozen=True)
class PartTable:
    names: pa.Array
    vectors: Tensor


@torch.no_grad()
def merge(
    members: list[Member], sample: Inputs, importance: Array, width: int
) -> tuple[Ensemble, Tensor, PartTable | None]:
    """The encoder, the classes and their parts, which give the members' mean logit.

    The projection is most faithful to the classes of most `importance`.
    The last column of a class's or a part's vector is its bias.
    """
    for member in members:
        member.encoder.finalise()
    ensemble = Ensemble([member.encoder for member in members], width)
    vectors, biases = zip(*(m.classes(np.arange(len(importance))) for m in members), strict=True)
    classes = torch.cat(vectors, dim=1) / len(members)
    to_classes = torch.eye(classes.shape[1], classes.shape[1] + 1)
    if isinstance(ensemble.projection, nn.Linear):
        variants = [sample, Inputs(sample.domains, sample.clades, None)]
        if sample.sequence is not None:
            variants.append(Inputs(0 * sample.domains, sample.clades, sample.sequence))
        proteins = torch.cat([torch.cat([m.encoder(v) for m in members], 1) for v in variants])
        weights = classes.new_tensor(importance)
        to_proteins, to_classes = _project(proteins, classes * weights[:, None], width)
        mean = proteins.mean(0)
        ensemble.projection.weight.copy_(to_proteins.T)
        ensemble.projection.bias.copy_(-mean @ to_proteins)
        to_classes = torch.cat([to_classes, mean[:, None]], dim=1)
    table = classes @ to_classes
    table[:, -1] += torch.stack(biases).mean(0)
    parts = [found for member in members if (found := member.classes.part_table())]
    if not parts:
        return ensemble, table, None
    joint = torch.cat([vectors for _, vectors in parts], dim=1) / len(members)
    return ensemble, table, PartTable(parts[0][0], joint @ to_classes)


def _project(proteins: Tensor, classes: Tensor, width: int) -> tuple[Tensor, Tensor]:
    """The maps of both sides that keep most of the variance of `proteins @ classes.T`."""
    variances, axes = torch.linalg.eigh(torch.cov(proteins.T.double(), correction=0))
    spreads = variances.clamp(min=1e-6 * variances.max().item() + 1e-12).sqrt()
    whitened = classes.double() @ (axes * spreads)
    kept = torch.linalg.eigh(whitened.T @ whitened).eigenvectors[:, -width:]
    return ((axes / spreads) @ kept).float(), ((axes * spreads) @ kept).float()
