"""Epochs with early stopping, and optimisation steps on a schedule."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from torch import Tensor, nn
from torch.optim import Optimizer

from gozero.errors import GozeroError

Metrics = dict[str, float]

_WARM_UP = 0.1


class Epoch(NamedTuple):
    metrics: Metrics
    best: dict[str, Tensor]  # The weights with the lowest validation loss so far, or the latest.
    last: bool


def run_epochs(
    network: nn.Module,
    train: Callable[[int], float],
    validate: Callable[[], float] | None,
    *,
    epochs: int,
    patience: int,
    past: Sequence[Metrics] = (),
    best: dict[str, Tensor] | None = None,
) -> Iterator[Epoch]:
    """Call `train` with each epoch's index. A resumed run gives its `past` and its `best`."""
    history, best = list(past), best or {}
    for epoch in range(len(history), epochs):
        start = time.perf_counter()
        metrics = {"epoch": epoch + 1, "train_loss": train(epoch)}
        metrics["seconds"] = round(time.perf_counter() - start, 2)
        if validate:
            metrics["valid_loss"] = validate()
        if not all(map(math.isfinite, metrics.values())):
            raise GozeroError("training diverged; try a lower learning rate")
        history.append(metrics)
        waited = epochs_since_best(history)
        if not waited:
            best = {k: v.to("cpu", copy=True) for k, v in network.state_dict().items()}
        yield Epoch(metrics, best, waited >= patience or epoch + 1 == epochs)
        if waited >= patience:
            return


def epochs_since_best(history: Sequence[Metrics]) -> int:
    losses = [epoch.get("valid_loss", 0.0) for epoch in reversed(history)]
    return losses.index(min(losses)) if losses else 0


def descend(optimiser: Optimizer, peak: float, done: int, total: int) -> None:
    """Take one of `total` steps. The learning rate rises to `peak`, then falls towards zero.

    A group of parameters may name its `share` of that rate.
    """
    pace = min((done + 1) / _WARM_UP, (total - done) / (1 - _WARM_UP), total) / total
    for group in optimiser.param_groups:
        group["lr"] = peak * pace * group.get("share", 1)
    optimiser.step()
