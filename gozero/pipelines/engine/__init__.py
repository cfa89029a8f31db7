"""Applies one function to every unfinished shard, in this process or with Ray Data."""

import logging
from collections.abc import Generator
from contextlib import closing

import torch

from gozero.config.verbs import Device, Engine
from gozero.errors import GozeroError
from gozero.pipelines.engine.job import Load, Publish, Source
from gozero.pipelines.output import Output
from gozero.pipelines.progress import progress

__all__ = ["Publish", "local_device", "process_shards"]

log = logging.getLogger(__name__)


def local_device(wanted: Device) -> str:
    return "cuda" if wanted != "cpu" and torch.cuda.is_available() else "cpu"


def process_shards(
    label: str,
    shards: Source,
    done: set[int],
    output: Output,
    *,
    here: Publish,
    load: Load,
    engine: Engine,
    device: Device,
) -> None:
    """`here` does the work in this process, and `load` makes the same function in an actor."""
    pending = [shard for shard in range(len(shards)) if shard not in done]
    if not pending:
        return
    if engine == "ray" or (engine == "auto" and len(shards) > 1):
        from gozero.pipelines.engine.on_ray import process_on_ray

        published = process_on_ray(load, shards, pending, output, device)
    elif device == "cuda" and local_device(device) != "cuda":
        raise GozeroError("torch finds no GPU here. To use a cluster's, pass --engine ray")
    else:
        published = _process_here(here, shards, pending, output.folder)
    if done:
        log.info("Resuming: %d of %d shards are done", len(done), len(shards))
    with closing(published), progress(label, "shards") as update:
        update(len(done), len(shards))
        for count, _ in enumerate(published, len(done) + 1):
            output.check_lock()
            update(count, len(shards))


def _process_here(
    publish: Publish, shards: Source, pending: list[int], folder: str
) -> Generator[int, None, None]:
    for shard in pending:
        publish(shards.read(shard), folder, shard)
        yield shard
