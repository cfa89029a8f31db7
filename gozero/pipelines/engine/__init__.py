"""Applies one function to every unfinished shard, in this process or with Ray Data."""

import logging
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import torch

from gozero.config.verbs import Device, Engine
from gozero.errors import GozeroError
from gozero.pipelines.engine.job import Finish, Load, Publish, Source
from gozero.pipelines.engine.local import process_here
from gozero.pipelines.output import Output
from gozero.pipelines.progress import progress

__all__ = ["Finish", "Publish", "local_device", "process_shards"]

log = logging.getLogger(__name__)

_SHARDS_WORTH_RAY = 4
# Threads share Python's lock, so more cores than these go further as separate processes.
_CORES_OF_ONE_PROCESS = 8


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
    meanwhile: Callable[[], None] = lambda: None,
) -> None:
    """Begin `output` once the engine has started, and publish the shards that are not `done`.

    `here` does the work in this process, and `load` makes the same function in an actor.
    """
    pending = [shard for shard in range(len(shards)) if shard not in done]
    if engine == "auto":
        engine = "ray" if _ray_is_faster(len(shards), len(pending), device) else "local"
    with ExitStack() as stack:
        if pending and engine == "ray":
            from gozero.pipelines.cluster import ray_session
            from gozero.pipelines.engine.on_ray import process_on_ray

            stack.enter_context(ray_session(device))
            published = process_on_ray(load, shards, pending, output, device)
        elif pending and device == "cuda" and local_device(device) != "cuda":
            remedy = "For a cluster's, set RAY_ADDRESS and --engine ray"
            raise GozeroError(f"torch finds no GPU here. {remedy}")
        else:
            place = local_device(device)
            published = process_here(here, shards.read, pending, output.folder, place)
        output.begin()
        other_work = stack.enter_context(ThreadPoolExecutor(1)).submit(meanwhile)
        if done:
            log.info("Resuming: %d of %d shards are done", len(done), len(shards))
        with closing(published), progress(label, "shards") as update:
            update(len(done), len(shards))
            for count, _ in enumerate(published, len(done) + 1):
                output.check_lock()
                update(count, len(shards))
        other_work.result()


def _ray_is_faster(shards: int, pending: int, device: Device) -> bool:
    """Ray takes seconds to start, so one machine uses it only for what one process cannot reach."""
    ray = sys.modules.get("ray")
    if (ray and ray.is_initialized()) or os.environ.get("RAY_ADDRESS"):
        return shards > 1
    if pending < _SHARDS_WORTH_RAY:
        return False
    if local_device(device) == "cuda":
        return torch.cuda.device_count() > 1
    return torch.get_num_threads() > _CORES_OF_ONE_PROCESS
