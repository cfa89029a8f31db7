"""Training, in the two steps that a pipeline runs: `fit` on every worker, then `finish` once."""

import tempfile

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


def train_in_process(dataset: Dataset, config: TrainingConfig, output: str) -> None:
    """Both steps on this machine's CPU, with no Ray, no lock and no resuming."""
    with tempfile.TemporaryDirectory() as checkpoint:
        if fitted := needs_fitting(config):
            fit(
                *(dataset, config, dataset.shards("train", COLUMNS)),
                device=torch.device("cpu"),
                resume=None,
                on_step=lambda done, total: None,
                on_epoch=lambda metrics, save: save(checkpoint),
            )
        finish(dataset, config, checkpoint if fitted else None, output, {})
