"""How many workers a cluster runs, and what each of them reserves."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from gozero.config.verbs import Device

# What a process that scores a shard may need.
_SCORER_BYTES = 2.5e9


@dataclass(frozen=True)
class Node:
    cpus: float
    gpus: float
    memory: float


@dataclass(frozen=True)
class Pool:
    size: int
    # For each worker.
    cpus: float
    gpus: int

    @property
    def threads(self) -> int:
        return max(1, int(self.cpus))

    def __str__(self) -> str:
        gpu = "a GPU and " * self.gpus
        return f"{self.size} worker(s), each with {gpu}{self.threads} thread(s)"


def training_pool(nodes: Sequence[Node], device: Device, workers: int | None) -> Pool:
    gpu = _uses_gpus(nodes, device)
    return _pool(nodes, workers or max(1, gpu * int(sum(node.gpus for node in nodes))), gpu)


def scoring_pool(nodes: Sequence[Node], device: Device, shards: int) -> Pool:
    """A worker for each GPU, or else for each core that has the memory; fewer for few shards."""
    gpu = _uses_gpus(nodes, device)
    slots = (n.gpus if gpu else min(n.cpus, max(1, n.memory // _SCORER_BYTES)) for n in nodes)
    return _pool(nodes, max(1, min(shards, sum(map(int, slots)))), gpu)


def _uses_gpus(nodes: Sequence[Node], device: Device) -> bool:
    return device == "cuda" or (device == "auto" and any(node.gpus for node in nodes))


def _pool(nodes: Sequence[Node], size: int, gpu: bool) -> Pool:
    """Give each worker the most cores with which all of them still fit on the nodes."""
    # A node that takes `count` workers can offer each this many cores.
    offers = sorted(
        (
            node.cpus / count
            for node in nodes
            for count in range(1, (int(node.gpus) if gpu else size) + 1)
            if node.cpus
        ),
        reverse=True,
    )
    # With too few offers, the cluster has to grow, and its new nodes are of unknown size.
    cpus = offers[size - 1] if len(offers) >= size else min([1, *offers])
    return Pool(size, math.floor(cpus) if cpus >= 1 else math.floor(cpus * 1000) / 1000, int(gpu))
