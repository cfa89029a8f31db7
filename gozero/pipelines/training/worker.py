"""What each Ray Train worker runs."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import ray.train
import ray.train.torch
import torch

from gozero import storage
from gozero.config.training import TrainingConfig
from gozero.dataset import Dataset
from gozero.errors import GozeroError
from gozero.failures import describe
from gozero.model import training
from gozero.pipelines.training import checkpoints, shares

# In the work folder, for the driver: the steps `done`, their `total`, and the `epochs` so far.
PROGRESS = "progress.json"

_SECONDS_BETWEEN_REPORTS = 1


@dataclass(frozen=True)
class Job:
    dataset: str
    config: TrainingConfig
    work: str
    threads: int
    # A reference to `shares.Blocks`.
    blocks: Any

    def run(self) -> None:
        try:
            self._fit()
        except Exception as error:
            # As a GozeroError, it tells the driver that another attempt would not help.
            if message := describe(error):
                raise GozeroError(message) from None
            raise

    def _fit(self) -> None:
        torch.set_num_threads(self.threads)
        for path in (self.dataset, self.work):
            storage.outlast_outages(path)
        context = ray.train.get_context()
        rank, workers = context.get_world_rank(), context.get_world_size()
        share = shares.spans(ray.get(self.blocks), rank, workers)
        reporter = _Reporter(self.work, leads=rank == 0)
        with checkpoints.restored(self.work) as checkpoint:
            training.fit(
                Dataset.open(self.dataset),
                self.config,
                (ray.get(block)[rows] for block, rows in share),
                device=ray.train.torch.get_device(),
                resume=checkpoint,
                on_step=reporter.step,
                on_epoch=reporter.epoch,
            )


class _Reporter:
    def __init__(self, work: str, leads: bool) -> None:
        self.work, self.leads, self.written = work, leads, 0.0
        self.state: dict[str, Any] = {"done": 0, "total": 1, "epochs": []}

    def step(self, done: int, total: int) -> None:
        self.state |= {"done": done, "total": total}
        if self.leads and time.monotonic() - self.written > _SECONDS_BETWEEN_REPORTS:
            self._write()

    def epoch(self, metrics: dict[str, Any], save: Callable[[str], None]) -> None:
        if self.leads:
            checkpoints.publish(self.work, save)
            self.state["epochs"].append(metrics)
            self._write()

    def _write(self) -> None:
        storage.write_json(storage.join(self.work, PROGRESS), self.state)
        self.written = time.monotonic()
