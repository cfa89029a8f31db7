"""The training loop. It is a plain function, which Ray Train launches on every worker."""

import math
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, distributed, nn
from torch.optim import AdamW, Optimizer, swa_utils

from gozero.arrays import Array
from gozero.config.training import TrainingConfig
from gozero.dataset import Dataset
from gozero.learning.loop import descend, run_epochs
from gozero.model import checkpoint
from gozero.model.checkpoint import History
from gozero.model.examples import COLUMNS, Examples, Task
from gozero.model.networks.base import Member, Noise
from gozero.model.objective import Objective
from gozero.model.presets import Preset
from gozero.model.threads import side_by_side

# Small datasets get smaller batches, so that an epoch still has about this many steps.
_STEPS_AN_EPOCH = 80
_SMALLEST_BATCH = 16
_VALIDATION_BATCH = 1024
_STEPS_AN_AVERAGE = 8


def fit(
    dataset: Dataset,
    config: TrainingConfig,
    examples: Iterable[pa.Table],
    *,
    device: torch.device,
    resume: str | None,
    on_step: Callable[[int, int], None],
    on_epoch: Callable[[dict[str, float], Callable[[str], None]], None],
) -> None:
    """Train on this worker's share of the training split, with gradients summed over workers."""
    history = History.load(resume) if resume else History()
    if history.finished:
        return
    trainer = _Trainer(Task.of(dataset, config), config, examples, device)
    best = checkpoint.best_weights(resume) if resume else {}
    if resume:
        checkpoint.restore(resume, trainer.network, trainer.moving, trainer.optimisers)
    for epoch in run_epochs(
        trainer.network,
        partial(trainer.epoch, on_step=on_step),
        trainer.validate if dataset.size("valid") else None,
        epochs=trainer.epochs,
        patience=config.patience,
        past=history.epochs,
        best=best,
    ):
        history.epochs.append(epoch.metrics)
        history.finished = epoch.last
        state: dict[str, Any] = {
            "history": history,
            "network": trainer.network,
            "moving": trainer.moving,
            "best": epoch.best,
            "optimisers": trainer.optimisers,
        }
        on_epoch(epoch.metrics, partial(checkpoint.save, **state))


class _Trainer:
    def __init__(
        self, task: Task, config: TrainingConfig, share: Iterable[pa.Table], device: torch.device
    ) -> None:
        dataset, preset = task.dataset, task.preset
        together = distributed.is_initialized()
        self.rank = distributed.get_rank() if together else 0
        self.workers = distributed.get_world_size() if together else 1
        self.seed, self.device, self.dataset = config.seed, device, dataset
        self.train = task.examples(share)
        valid = dataset.read("valid", COLUMNS)
        self.valid = task.examples([valid.take(np.arange(self.rank, len(valid), self.workers))])
        usual = max(_SMALLEST_BATCH, dataset.size("train") // _STEPS_AN_EPOCH)
        self.batch_size = config.batch_size or min(preset.batch_size, usual)
        self.steps = math.ceil(dataset.size("train") / self.batch_size)
        self.epochs = config.epochs or preset.epochs
        self.learning_rate = config.learning_rate or preset.learning_rate
        self.members = task.members(config.seed)
        self.moving = nn.ModuleList(self.members).to(device)
        self.network = deepcopy(self.moving) if preset.averaged_share else self.moving
        # Sparse gradients add into these. Fresh ones at each step would take a quarter of the time.
        for parameter in self.moving.parameters():
            parameter.grad = torch.zeros_like(parameter)
        self.averaged_steps = preset.averaged_share * self.epochs * self.steps
        self.optimisers = [_optimiser(member, preset) for member in self.members]
        self.objective = Objective(dataset.ontology, dataset.train_count, preset.loss, device)

    def epoch(self, epoch: int, on_step: Callable[[int, int], None]) -> float:
        """Returns the mean loss of a protein. Every member sees the data in its own order."""
        indices = range(len(self.members))
        batches = [self.train.batches(self.steps, [self.seed, epoch, i]) for i in indices]
        noise = [Noise([self.seed, epoch, i, self.rank], self.device) for i in indices]
        total, loss = self.epochs * self.steps, 0.0
        for step in range(self.steps):
            done = epoch * self.steps + step
            work = [(self.members[i], batches[i][step], noise[i]) for i in indices]
            loss += sum(side_by_side(lambda arguments: self._backward(*arguments), work))
            self._sum([p.grad for p in self.moving.parameters()])
            update = partial(descend, peak=self.learning_rate, done=done, total=total)
            list(side_by_side(update, self.optimisers))
            if self.averaged_steps and (self.steps - step - 1) % _STEPS_AN_AVERAGE == 0:
                self._average(min(step + 1, _STEPS_AN_AVERAGE))
            on_step(done + 1, total)
        return self._mean(loss, "train")

    def validate(self) -> float:
        @torch.no_grad()
        def loss(member: Any) -> float:
            rng = np.random.default_rng(0)
            starts = range(0, len(self.valid), _VALIDATION_BATCH)
            batches = (self.valid[start : start + _VALIDATION_BATCH] for start in starts)
            return sum(self._loss(member, batch, None, rng).item() for batch in batches)

        return self._mean(sum(side_by_side(loss, list(self.network))), "valid")

    def _average(self, steps: int) -> None:
        update = swa_utils.get_ema_multi_avg_fn(math.exp(-steps / self.averaged_steps))
        update(list(self.network.parameters()), list(self.moving.parameters()), None)

    def _backward(self, member: Member, rows: Array, noise: Noise) -> float:
        member.zero_grad(set_to_none=False)
        loss = self._loss(member, self.train[rows], noise, noise.rng) if len(rows) else None
        if loss is not None:
            penalty = member.classes.penalty(noise)
            (loss / self.batch_size + penalty / self.workers).backward()
        return 0.0 if loss is None else loss.item()

    def _loss(
        self, member: Member, batch: Examples, noise: Noise | None, rng: np.random.Generator
    ) -> Tensor:
        with _mixed_precision(self.device):
            proteins = member.encoder(batch.inputs, noise)
            return self.objective(proteins, batch.labels, member.classes, rng)

    def _sum(self, tensors: list[Any]) -> None:
        if self.workers > 1:
            for request in [distributed.all_reduce(t, async_op=True) for t in tensors]:
                request.wait()

    def _mean(self, loss: float, split: str) -> float:
        total = torch.tensor(loss, device=self.device)
        self._sum([total])
        return total.item() / self.dataset.size(split) / len(self.members)


def _optimiser(member: Member, preset: Preset) -> Optimizer:
    decays = {"encoder.domain_table": preset.domain_decay, "classes.table": preset.class_decay}
    groups = [
        {
            "params": [parameter],
            "weight_decay": decays.get(name, 0.0),
            "share": 1 if name in decays or name == "classes.bias" else preset.layer_pace,
        }
        for name, parameter in member.named_parameters()
    ]
    return AdamW(groups, betas=(0.9, preset.size_memory), fused=True)


def _mixed_precision(device: torch.device) -> AbstractContextManager[Any]:
    """bfloat16 where the hardware has it. Emulated, it is far slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(device.type, torch.bfloat16, enabled=native)
