"""The paper's perceptron over domains (equations 2 to 5)."""

import torch
from torch import Tensor, nn

from gozero.arrays import Array
from gozero.model.domains import Domains
from gozero.model.inputs import Inputs
from gozero.model.networks.base import Classes, Encoder, Noise, Shape, rows_of
from gozero.model.sparse import product

_DROPOUT = 0.3


class MlpEncoder(Encoder):
    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.domain_table = nn.Parameter(torch.empty(shape.domains, shape.hidden))
        self.offset = nn.Parameter(torch.zeros(shape.hidden))
        self.second = nn.Linear(shape.hidden, shape.hidden)
        self.norms = nn.ModuleList(nn.BatchNorm1d(shape.hidden) for _ in range(2))

    def initialise(self, domains: Domains, sequences: Array | None) -> None:
        bound = max(self.shape.domains, 1) ** -0.5
        nn.init.uniform_(self.domain_table, -bound, bound)

    def forward(self, inputs: Inputs, noise: Noise | None = None) -> Tensor:
        hidden = self._block(product(inputs.domains, self.domain_table) + self.offset, 0, noise)
        return hidden + self._block(self.second(hidden), 1, noise)

    def _block(self, affine: Tensor, index: int, noise: Noise | None) -> Tensor:
        norm = self.norms[index]
        norm.train(noise is not None and len(affine) > 1)
        hidden = norm(affine.relu())
        return noise.dropout(hidden, _DROPOUT) if noise else hidden


class FreeClasses(Classes):
    """A plain output layer, which knows nothing of a class that it was not trained on."""

    zero_shot = False

    def __init__(self, count: int, width: int) -> None:
        super().__init__()
        self.table = nn.Parameter(0.01 * torch.randn(count, width))
        self.bias = nn.Parameter(torch.zeros(count))

    def forward(self, terms: Array) -> tuple[Tensor, Tensor]:
        return rows_of(self.table, terms), rows_of(self.bias, terms)
