"""The state of training after an epoch, as safetensors and JSON in a local folder."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.optim import Optimizer

from gozero.learning.loop import epochs_since_best

_HISTORY = "history.json"
_WEIGHTS = "weights.safetensors"
_BEST = "best.safetensors"
_MOVING = "moving.safetensors"
_OPTIMISER = "optimiser.safetensors"


@dataclass
class History:
    epochs: list[dict[str, float]] = field(default_factory=list)
    finished: bool = False

    @classmethod
    def load(cls, folder: str) -> Self:
        return cls(**json.loads(Path(folder, _HISTORY).read_text()))

    @property
    def epochs_since_best(self) -> int:
        return epochs_since_best(self.epochs)


def save(
    folder: str,
    history: History,
    network: nn.Module,
    moving: nn.Module,
    best: dict[str, Tensor],
    optimisers: list[Optimizer],
) -> None:
    """Only what is needed to go on: once training has finished, just the best weights.

    `moving` is what the optimisers change, and `network` is either that or its average.
    """
    Path(folder, _HISTORY).write_text(json.dumps(asdict(history)))
    save_file(best, Path(folder, _BEST))
    if history.finished:
        return
    if history.epochs_since_best:
        save_file(network.state_dict(), Path(folder, _WEIGHTS))
    if moving is not network:
        save_file(moving.state_dict(), Path(folder, _MOVING))
    moments = {
        f"{member}.{parameter}.{name}": value
        for member, optimiser in enumerate(optimisers)
        for parameter, state in optimiser.state_dict()["state"].items()
        for name, value in state.items()
    }
    save_file(moments, Path(folder, _OPTIMISER))


def best_weights(folder: str) -> dict[str, Tensor]:
    return load_file(Path(folder, _BEST))


def restore(
    folder: str, network: nn.Module, moving: nn.Module, optimisers: list[Optimizer]
) -> None:
    """Put an unfinished training back where it was."""
    latest = _WEIGHTS if History.load(folder).epochs_since_best else _BEST
    network.load_state_dict(load_file(Path(folder, latest)))
    if moving is not network:
        moving.load_state_dict(load_file(Path(folder, _MOVING)))
    states = [optimiser.state_dict() for optimiser in optimisers]
    for key, value in load_file(Path(folder, _OPTIMISER)).items():
        member, parameter, name = key.split(".")
        states[int(member)]["state"].setdefault(int(parameter), {})[name] = value.clone()
    for optimiser, state in zip(optimisers, states, strict=True):
        optimiser.load_state_dict(state)
