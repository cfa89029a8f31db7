"""The default network: proteins from any evidence, classes composed from their parts."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
import torch
from torch import Tensor, nn
from torch.nn import functional

from gozero.arrays import Array, Column
from gozero.model import composition
from gozero.model.domains import Domains
from gozero.model.inputs import Inputs
from gozero.model.networks.base import Classes, Encoder, Noise, Shape, rows_of
from gozero.model.parts import Parts
from gozero.model.sparse import product, scale_rows, unit_rows

# Training hides evidence at these rates, so that the network works with whatever it is given.
_HIDE_DOMAIN = 0.18
_HIDE_SPECIES = 0.1
_SHORTEN_LINEAGE = 0.2
_SEQUENCE_ALONE = 0.05
# A domain of this many training proteins is hidden half the time on top, as new proteins often
# have domains that training never saw.
_RARE_DOMAIN = 0.7

_DROPOUT = 0.12
_SEQUENCE_NOISE = 0.5
_SEQUENCE_SCALE = 0.2
# The sequence's share of the vector of a protein that also has domains.
_SEQUENCE_SHARE = 0.15


class EvidenceEncoder(Encoder):
    """Reads domains or a sequence, and averages the two vectors when it has both.

    Given both at once, it would learn to recognise each training protein by its sequence.
    """

    reads_domain_names = True
    reads_sequence = True

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.domain_table = nn.Parameter(torch.empty(shape.domains, shape.hidden))
        self.clade_table = nn.Parameter(torch.empty(shape.clades, shape.hidden))
        self.sequence_table = nn.Parameter(torch.empty(shape.sequence, shape.hidden))
        self.centre = nn.Buffer(torch.zeros(shape.sequence))
        self.scale = nn.Buffer(torch.zeros(shape.sequence))
        self.offset = nn.Parameter(torch.zeros(shape.hidden))
        self.norm = nn.LayerNorm(shape.hidden)
        self.block = nn.Linear(shape.hidden, shape.hidden)
        last_norm = nn.LayerNorm(shape.hidden) if shape.rectified else nn.Identity()
        self.output = nn.Sequential(last_norm, nn.Linear(shape.hidden, shape.output))
        # While training, `domain_table` holds the parts that domains are composed from.
        self.domains: Domains | None = None

    def initialise(self, domains: Domains, sequences: Array | None) -> None:
        self.domains = domains
        self.domain_table = nn.Parameter(torch.empty(domains.parts.shape[1], self.shape.hidden))
        nn.init.normal_(self.domain_table, std=0.007)
        for table in (self.clade_table, self.sequence_table):
            nn.init.normal_(table, std=0.02)
        if sequences is not None:
            spread, centre = torch.std_mean(torch.as_tensor(sequences), dim=0, correction=0)
            self.centre.copy_(centre)
            self.scale.copy_(1 / (spread + 0.02))

    def finalise(self) -> None:
        if self.domains:
            self.domain_table = nn.Parameter(product(self.domains.parts, self.domain_table))
            self.domains = None

    @staticmethod
    def sequence_features(sequences: Column) -> Array:
        return composition.composition(sequences)

    def forward(self, inputs: Inputs, noise: Noise | None = None) -> Tensor:
        if noise and self.domains:
            return self._encode(_hide_evidence(inputs, self.domains.train_count, noise.rng), noise)
        by_domains = self._encode(replace(inputs, sequence=None))
        if inputs.sequence is None:
            return by_domains
        by_sequence = self._encode(replace(inputs, domains=0 * inputs.domains))
        share = np.where(inputs.domains.sum(axis=1), _SEQUENCE_SHARE, 1) * inputs.sequence.any(1)
        return by_domains.lerp(by_sequence, by_domains.new_tensor(share[:, None]))

    def _encode(self, inputs: Inputs, noise: Noise | None = None) -> Tensor:
        domains = unit_rows(inputs.domains)
        parts = domains @ self.domains.parts if self.domains else domains
        hidden = self.offset + product(parts, self.domain_table)
        hidden = hidden + product(unit_rows(inputs.clades), self.clade_table)
        if inputs.sequence is not None:
            features = torch.as_tensor(inputs.sequence, device=hidden.device)
            standard = (features - self.centre) * self.scale
            standard = noise.jitter(standard, _SEQUENCE_NOISE) if noise else standard
            present = _SEQUENCE_SCALE * features.any(dim=1, keepdim=True)
            hidden = hidden + (standard * present) @ self.sequence_table
        hidden = functional.gelu(self.norm(hidden)) if self.shape.rectified else self.norm(hidden)
        update = functional.gelu(self.block(hidden))
        return self.output(hidden + (noise.dropout(update, _DROPOUT) if noise else update))


class ComposedClasses(Classes):
    def __init__(self, parts: Parts, width: int) -> None:
        super().__init__()
        self.parts = parts
        self.table = nn.Parameter(0.01 * torch.randn(len(parts.names), width))
        self.bias = nn.Parameter(torch.zeros(parts.weights.shape[0]))

    def forward(self, terms: Array) -> tuple[Tensor, Tensor]:
        return product(self.parts.weights[terms], self.table), rows_of(self.bias, terms)

    def part_table(self) -> tuple[pa.Array, Tensor]:
        return self.parts.names, self.table


def _hide_evidence(inputs: Inputs, train_count: Array, rng: np.random.Generator) -> Inputs:
    domains, sequence, count = inputs.domains, inputs.sequence, len(inputs)
    seen = train_count[domains.indices]
    shown = (1 - _HIDE_DOMAIN) * seen / (seen + _RARE_DOMAIN)
    domains = _keep(domains, rng.random(domains.nnz) < shown)
    if sequence is not None:
        alone = sequence.any(axis=1) & (rng.random(count) < _SEQUENCE_ALONE)
        # A protein that has lost all its domains is another chance to learn from sequences.
        alone |= domains.sum(axis=1) == 0
        domains, sequence = scale_rows(domains, ~alone), sequence * alone[:, None]
    depth = np.diff(inputs.clades.indptr)
    draw = rng.random(count)
    kept = np.where(draw < _HIDE_SPECIES + _SHORTEN_LINEAGE, rng.integers(depth + 1), depth)
    kept = np.where(draw < _HIDE_SPECIES, 0, np.maximum(kept, 1))
    end = np.repeat(inputs.clades.indptr[:-1] + kept, depth)
    return Inputs(domains, _keep(inputs.clades, np.arange(len(end)) < end), sequence)


def _keep(matrix: sp.csr_array, entries: Array) -> sp.csr_array:
    return sp.csr_array((matrix.data * entries, matrix.indices, matrix.indptr), matrix.shape)
