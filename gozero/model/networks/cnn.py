"""DeepGOCNN: parallel convolutions over the one-hot sequence, each pooled by its maximum.

The published network has 512 filters for each of 16 widths up to 128, over 2,000 residues. That is
about a thousand times the work of this one.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from gozero.arrays import Array, Column
from gozero.model.composition import CODES, residues
from gozero.model.inputs import Inputs
from gozero.model.networks.base import Encoder, Noise, Shape

_WIDTHS = (8, 16, 24, 32)
_LENGTH = 600


class CnnEncoder(Encoder):
    reads_domains = False
    reads_sequence = True

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        filters = shape.output // len(_WIDTHS)
        self.convolutions = nn.ModuleList(nn.Conv1d(CODES, filters, width) for width in _WIDTHS)
        self.norm = nn.LayerNorm(shape.output)

    @staticmethod
    def sequence_features(sequences: Column) -> Array:
        """Residue codes from 1, padded with 0."""
        codes, rows, position = residues(sequences)
        kept = position < _LENGTH
        padded = np.zeros((len(sequences), _LENGTH), np.uint8)
        padded[rows[kept], position[kept]] = codes[kept] + 1
        return padded

    def forward(self, inputs: Inputs, noise: Noise | None = None) -> Tensor:
        codes = torch.as_tensor(inputs.sequence, device=self.norm.weight.device).long()
        one_hot = functional.one_hot(codes, CODES + 1)[..., 1:].transpose(1, 2).float()
        pooled = [convolution(one_hot).max(dim=2).values for convolution in self.convolutions]
        return self.norm(torch.cat(pooled, dim=1))
