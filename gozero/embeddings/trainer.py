"""Fits shapes to axioms. It is the training of every method but word2vec."""

import logging
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.optim import Adam

from gozero.arrays import Array
from gozero.config.embed import EmbeddingConfig
from gozero.embeddings import ranking
from gozero.embeddings.embedding import Embedding
from gozero.embeddings.spaces import Points
from gozero.learning.axioms import IndexedAxioms, look_up
from gozero.learning.el_losses import Losses
from gozero.learning.loop import descend, run_epochs
from gozero.ontology.normalise import Form

log = logging.getLogger(__name__)

_BATCH = 8192
# Each step updates every class, so with more of them an epoch would take quadratic time.
_MOST_STEPS = 64
_EPOCHS = 20
_FEWEST_STEPS = 1000
_LEARNING_RATE = 0.03
_PATIENCE_SHARE = 0.25
# Each filler is ranked against the others in a block of this many axioms.
_BLOCK = 128
_SHARPNESS = 10.0
_VALIDATION_HEADS = 1024


class Trainer:
    def __init__(
        self, space: Points, axioms: IndexedAxioms, losses: Losses, config: EmbeddingConfig
    ) -> None:
        self.space, self.axioms, self.losses, self.config = space, axioms, losses, config
        self.count = sum(map(len, axioms.forms.values()))
        self.steps = min(math.ceil(self.count / _BATCH), _MOST_STEPS)
        self.epochs = config.epochs or max(_EPOCHS, _FEWEST_STEPS // self.steps)
        self.optimiser = Adam(space.parameters(), fused=True)
        _, relation, filler = axioms.forms.get(Form.NF3, np.zeros((0, 3), int)).T
        pairs = relation.astype(np.int64) * len(axioms.classes) + filler
        _, self.pair, counts = np.unique(pairs, return_inverse=True, return_counts=True)
        self.log_counts = torch.tensor(counts).log()

    def fit(self, valid: Sequence[ranking.Links] = ()) -> Embedding:
        """With `valid`, the weights of the epoch that ranked those links best."""
        sample = [links.sample(_VALIDATION_HEADS) for links in valid]

        def validate() -> float:
            return ranking.measure(self.embedding().scores, sample)["filtered"]["mean_rank"]

        patience = max(5, int(self.epochs * _PATIENCE_SHARE))
        plan: dict[str, Any] = {"epochs": self.epochs, "patience": patience}
        for epoch in run_epochs(self.space, self.epoch, validate if valid else None, **plan):
            if epoch.last or epoch.metrics["epoch"] % math.ceil(self.epochs / 10) == 0:
                log.info(", ".join(f"{name} {value:.4g}" for name, value in epoch.metrics.items()))
        self.space.load_state_dict(epoch.best)
        embedding = self.embedding()
        embedding.manifest["epochs"] = epoch.metrics["epoch"]
        if self.losses:
            embedding.manifest["axiom_loss"] = self._axiom_loss()
        return embedding

    def epoch(self, epoch: int) -> float:
        """Visits every axiom once, and returns the mean loss."""
        rng = np.random.default_rng([self.config.seed, epoch])
        forms, total = self.axioms.forms, 0.0
        orders = {f: np.array_split(rng.permutation(len(forms[f])), self.steps) for f in forms}
        peak = self.config.learning_rate or _LEARNING_RATE
        for step in range(self.steps):
            self.optimiser.zero_grad()
            loss = self._loss({form: order[step] for form, order in orders.items()})
            (loss * self.steps / self.count).backward()
            descend(self.optimiser, peak, epoch * self.steps + step, self.epochs * self.steps)
            total += loss.item()
        return total / self.count

    @torch.no_grad()
    def embedding(self) -> Embedding:
        centres, sizes = self.space.rows(torch.arange(len(self.axioms.classes)))
        classes = self.axioms.classes, centres.numpy()
        relations = self.axioms.relations, self.space.relations.numpy().copy()
        sized = self.space.sizes is not None
        return Embedding(*classes, *relations, True, sizes.numpy() if sized else None)

    def _loss(self, chosen: dict[Form, Array]) -> Tensor:
        rows = chosen.get(Form.NF3, np.zeros(0))
        if contrasted := self.config.contrast and len(rows):
            # Blocks of equal size, each of one relation as far as possible. A few rows repeat.
            rows = rows[np.argsort(self.axioms.forms[Form.NF3][rows, 1], kind="stable")]
            blocks = math.ceil(len(rows) / _BLOCK)
            rows = np.resize(rows, (blocks, math.ceil(len(rows) / blocks)))
            chosen = chosen | {Form.NF3: rows.ravel()}
        batch = {form: self.axioms.forms[form][some] for form, some in chosen.items()}
        arguments = look_up(batch, self.space, self.space.translations)
        loss = self._violation(arguments)
        if contrasted:
            loss = loss + self.config.contrast * self._contrast(rows, *arguments[Form.NF3])
        return loss

    def _violation(self, arguments: dict[Form, list[Any]]) -> Tensor:
        forms = (form for form in self.losses if form in arguments)
        losses = (self.losses[f](*arguments[f], self.config.margin).sum() for f in forms)
        return sum(losses, torch.zeros(()))

    def _contrast(self, rows: Array, c: Any, relation: Tensor, d: Any) -> Tensor:
        """The cross-entropy of picking each D of C ⊑ ∃R.D from the fillers of R in its block.

        Those come up in proportion to how often they are fillers, which is corrected for. Unlike
        corrupting each axiom on its own, this takes one matrix product and no further look-up.
        """
        heads, tails = (
            (c.centre + relation).unflatten(0, rows.shape),
            d.centre.unflatten(0, rows.shape),
        )
        squares = heads.square().sum(2)[:, :, None] + tails.square().sum(2)[:, None]
        gaps = squares.baddbmm(heads, tails.mT, alpha=-2).clamp(1e-6).sqrt()
        pairs, roles = map(torch.as_tensor, (self.pair[rows], self.axioms.forms[Form.NF3][rows, 1]))
        bias = d.radius.view(rows.shape) * _SHARPNESS - self.log_counts[pairs]
        unfit = (pairs[:, :, None] == pairs[:, None]) | (roles[:, :, None] != roles[:, None])
        unfit.diagonal(dim1=1, dim2=2).fill_(False)
        logits = bias[:, None].sub(gaps, alpha=_SHARPNESS).masked_fill_(unfit, -1e4)
        return -logits.log_softmax(2).diagonal(dim1=1, dim2=2).sum()

    @torch.no_grad()
    def _axiom_loss(self) -> float:
        forms, look = self.axioms.forms.items(), (self.space, self.space.translations)
        batches = ({f: rows[i :: self.steps] for f, rows in forms} for i in range(self.steps))
        return sum(self._violation(look_up(batch, *look)).item() for batch in batches) / self.count
