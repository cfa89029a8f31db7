"""Training, in the two steps that a pipeline runs: `fit` on every worker, then `finish` once."""

import tempfile
from collections import deque
from collections.abc import Callable

import torch

from gozero.config.training import TrainingConfig
from gozero.dataset import Dataset
from gozero.model.examples import COLUMNS
from gozero.model.loop import fit
from gozero.model.presets import PRESETS
from gozero.model.publish import finish

__all__ = ["COLUMNS", "finish", "fit", "needs_fitting", "train_in_process"]


def needs_fitting(config: TrainingConfig) -> bool:
    return config.preset in PRESETS


def train_in_process(
    dataset: Dataset, config: TrainingConfig, output: str, device: str = "cpu"
) -> None:
    """Both steps on this machine, with no Ray, no lock and no resuming."""
    if not needs_fitting(config):
        return finish(dataset, config, None, output, {})
    latest: deque[Callable[[str], None]] = deque(maxlen=1)
    fit(
        *(dataset, config, dataset.shards("train", COLUMNS)),
        device=torch.device(device),
        resume=None,
        on_step=lambda done, total: None,
        on_epoch=lambda metrics, save: latest.append(save),
    )
    with tempfile.TemporaryDirectory() as checkpoint:
        latest.pop()(checkpoint)
        return finish(dataset, config, checkpoint, output, {})
