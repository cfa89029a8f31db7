"""The baseline for speed: the paper as plain dense float32 PyTorch, with one model an aspect."""

import time

import numpy as np
import torch
from torch import Tensor, nn

from gozero.dataset import Dataset
from gozero.ontology.normalise import Form

WIDTH = 1024
BATCH = 37
MARGIN = 0.1


def block(inputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(inputs, WIDTH), nn.ReLU(), nn.BatchNorm1d(WIDTH), nn.Dropout(0.1)
    )


class DeepGOZero(nn.Module):
    def __init__(self, dataset: Dataset) -> None:
        super().__init__()
        classes = {id: i for i, id in enumerate(dataset.ontology.ids.to_pylist())}
        relations: dict[str, int] = {"has function": 0}
        relation_at = {Form.NF1: None, Form.NF2: None, Form.NF3: 1, Form.NF4: 0}
        rows: dict[str, list[list[int]]] = {form: [] for form in relation_at}
        for form, *names in zip(*dataset.ontology.axioms.to_pydict().values(), strict=True):
            if form in rows:
                tables = [relations if i == relation_at[form] else classes for i in range(3)]
                pairs = zip(tables, names, strict=True)
                rows[form].append([t.setdefault(name, len(t)) for t, name in pairs if name])
        self.axioms = [torch.tensor(axioms).T for axioms in rows.values()]
        self.first, self.second = block(len(dataset.domains)), block(WIDTH)
        self.centres, self.radii = nn.Embedding(len(classes), WIDTH), nn.Embedding(len(classes), 1)
        self.relations, self.norm = nn.Embedding(len(relations), WIDTH), nn.BatchNorm1d(WIDTH)

    def forward(self, domains: Tensor, terms: Tensor) -> Tensor:
        hidden = self.first(domains)
        hidden = hidden + self.second(hidden)
        classes = self.centres(terms) + self.relations.weight[0]
        return torch.sigmoid(hidden @ classes.T + self.radii(terms).abs().T)

    def axiom_loss(self) -> Tensor:
        def balls(*indices: Tensor) -> list[tuple[Tensor, Tensor]]:
            return [(self.norm(self.centres(i)), self.radii(i).abs()[:, 0]) for i in indices]

        def hinge(values: Tensor) -> Tensor:
            return (values - MARGIN).relu().mean()

        nf1, nf2, nf3, nf4 = self.axioms
        (c, rc), (d, rd) = balls(*nf1)
        loss = hinge((c - d).norm(dim=1) + rc - rd)
        (c, rc), (d, rd), (e, re) = balls(*nf2)
        loss += hinge((c - d).norm(dim=1) - rc - rd) + hinge((c - e).norm(dim=1) - rc)
        loss += hinge((d - e).norm(dim=1) - rd) + hinge(torch.minimum(rc, rd) - re)
        (c, rc), (d, rd) = balls(nf3[0], nf3[2])
        loss += hinge((c + self.relations(nf3[1]) - d).norm(dim=1) + rc - rd)
        (c, rc), (d, rd) = balls(nf4[1], nf4[2])
        return loss + hinge((c - self.relations(nf4[0]) - d).norm(dim=1) - rc - rd)


def training_rate(dataset: Dataset) -> float:
    """Proteins a second through all three models. One network stands in for each in turn."""
    network, seconds = DeepGOZero(dataset), []
    optimiser = torch.optim.Adam(network.parameters())
    terms = _terms(dataset, dataset.train_count > 0)
    for aspect in (terms[0], *terms):
        start = time.perf_counter()
        optimiser.zero_grad()
        scores = network(_proteins(dataset, BATCH), aspect)
        loss = nn.functional.binary_cross_entropy(scores, torch.zeros_like(scores))
        (loss + network.axiom_loss()).backward()
        optimiser.step()
        seconds.append(time.perf_counter() - start)
    return BATCH / sum(seconds[1:])


@torch.no_grad()
def scoring_rate(dataset: Dataset, count: int = 2048) -> float:
    """Proteins a second against every term, in one batch, with no input or output."""
    network, proteins = DeepGOZero(dataset).eval(), _proteins(dataset, count)
    start = time.perf_counter()
    for aspect in _terms(dataset, np.True_):
        network(proteins, aspect)
    return count / (time.perf_counter() - start)


def _proteins(dataset: Dataset, count: int) -> Tensor:
    return (torch.rand(count, len(dataset.domains)) < 5 / len(dataset.domains)).float()


def _terms(dataset: Dataset, mask: np.ndarray | np.bool_) -> list[Tensor]:
    aspect_of = dataset.ontology.aspect_of
    return [torch.tensor(np.flatnonzero(mask & (aspect_of == a))) for a in np.unique(aspect_of)]
