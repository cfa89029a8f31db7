"""What every network has in common: it scores sigmoid(protein · class + bias)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn

from gozero.arrays import Array, Column
from gozero.model.domains import Domains
from gozero.model.inputs import Inputs


class Noise:
    """The randomness of training. Each network owns one, so that threads cannot reorder it."""

    def __init__(self, seed: list[int], device: torch.device) -> None:
        self.rng = np.random.default_rng(seed)
        self._generator = torch.Generator(device).manual_seed(int(self.rng.integers(2**63)))

    def dropout(self, values: Tensor, rate: float) -> Tensor:
        draws = torch.rand(values.shape, generator=self._generator, device=values.device)
        return values * ((draws >= rate) / (1 - rate))

    def jitter(self, values: Tensor, spread: float) -> Tensor:
        draws = torch.randn(values.shape, generator=self._generator, device=values.device)
        return values + spread * draws


@dataclass(frozen=True)
class Shape:
    """All that is needed to build an encoder again."""

    domains: int
    clades: int
    sequence: int
    hidden: int
    output: int
    # The first layer is rectified and the last normalised. Format 1 has no such field: it is so.
    rectified: bool = False


class Encoder(nn.Module):
    """Maps proteins to vectors, with noise while training."""

    reads_domains: ClassVar[bool] = True
    reads_domain_names: ClassVar[bool] = False
    reads_sequence: ClassVar[bool] = False

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape

    def initialise(self, domains: Domains, sequences: Array | None) -> None:
        """Set what only training needs set, given the features of some training sequences."""

    def finalise(self) -> None:
        """Drop what only training needs, so that the weights fit a new encoder of this shape."""

    @staticmethod
    def sequence_features(sequences: Column) -> Array:
        raise NotImplementedError

    def forward(self, inputs: Inputs, noise: Noise | None = None) -> Tensor:
        raise NotImplementedError


class Classes(nn.Module):
    """Maps term indices to vectors and biases. The biases add to each class's log-odds."""

    # Whether a class that was never annotated gets a meaningful vector.
    zero_shot: ClassVar[bool] = True

    def forward(self, terms: Array) -> tuple[Tensor, Tensor]:
        raise NotImplementedError

    def penalty(self, noise: Noise) -> Tensor | float:
        return 0.0

    def part_table(self) -> tuple[pa.Array, Tensor] | None:
        """The names and vectors that classes are composed from, if they are."""
        return None


class Member(nn.Module):
    """One network that is trained on its own loss."""

    def __init__(self, encoder: Encoder, classes: Classes) -> None:
        super().__init__()
        self.encoder, self.classes = encoder, classes


def rows_of(table: Tensor, indices: Array) -> Tensor:
    return table.index_select(0, torch.as_tensor(indices, device=table.device))
