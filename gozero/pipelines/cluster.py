"""The Ray cluster that a job runs on: the user's, or one embedded in this process."""

import logging
import os
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any
from unittest import mock

import psutil
import ray
import ray.data
from ray._common.utils import get_default_ray_temp_dir
from ray._private import node, ray_constants, utils, worker
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from gozero.config.verbs import Device
from gozero.errors import GozeroError
from gozero.pipelines.sizing import Node

log = logging.getLogger(__name__)

_DEFAULTS = {
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.2",
}
_LOOPBACK_INTERFACE = "lo0" if sys.platform == "darwin" else "lo"
_EMBEDDED = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Despite its name, it works on Linux too.
    "GLOO_SOCKET_IFNAME": _LOOPBACK_INTERFACE,
    "NCCL_SOCKET_IFNAME": _LOOPBACK_INTERFACE,
    "RAY_worker_niceness": "0",  # At Ray's 15, any other busy program starves the workers.
    # Nothing would collect the metrics.
    "RAY_enable_metrics_collection": "0",
    "RAY_TRAIN_METRICS_ENABLED": "0",
    # One machine is not drained, and its workers are only ever late because it is busy.
    "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",
    "RAY_TRAIN_WORKER_GROUP_START_TIMEOUT_S": "600",
}
_CONNECT_SECONDS = 15
_PROBE_SECONDS = 120
_QUIET: dict[str, Any] = {"logging_level": "ERROR", "log_to_driver": False}


@contextmanager
def ray_session(device: Device = "auto", workers: int = 1) -> Iterator[None]:
    """Use the Ray that is initialised, or else the one at RAY_ADDRESS, or else start one.

    Whoever initialised Ray shuts it down, so nested sessions share a cluster.
    """
    with ExitStack() as stack:
        # Ray Data narrates every job, and prints a trace for each fault that it gets past. Its log
        # files still have all of that.
        for handler in logging.getLogger("ray.data").handlers:
            if handler.name == "console":
                stack.enter_context(mock.patch.object(handler, "level", logging.CRITICAL))
        if not ray.is_initialized():
            stack.enter_context(mock.patch.dict(os.environ, _DEFAULTS | os.environ))
            address = os.environ.get("RAY_ADDRESS", "")
            if embedded := address in ("", "local"):
                gpus = _gpus(device, workers)
                stack.enter_context(confined_to_loopback())
            stack.callback(_stop if embedded else ray.shutdown)
            # Ray would replace the program's handler of SIGTERM, and never put it back.
            with mock.patch.object(utils, "set_sigterm_handler"):
                _start(gpus) if embedded else _attach(address)
        yield


@contextmanager
def confined_to_loopback() -> Iterator[None]:
    """A Ray that is started inside contacts, and listens on, nothing but this machine."""
    # Even without a dashboard, the API server asks cloud metadata addresses where it runs. One
    # machine needs neither it, nor the autoscaler, nor the log forwarder, which are slow to start.
    unwanted = ("start_api_server", "start_monitor", "start_log_monitor")
    nothing: dict[str, Any] = dict.fromkeys(unwanted, lambda *_, **__: None)
    with (
        mock.patch.dict(os.environ, _EMBEDDED),
        mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        mock.patch.multiple(node.Node, **nothing),
    ):
        yield


def nodes() -> list[Node]:
    resources = (entry["Resources"] for entry in ray.nodes() if entry["Alive"])
    return [Node(*(r.get(name, 0) for name in ("CPU", "GPU", "memory"))) for r in resources]


def wait_for_losses() -> None:
    """Ray counts a lost node for a while. Wait until each node has answered or been given up."""
    probe = ray.remote(num_cpus=0, max_retries=-1)(lambda: None)
    places = [NodeAffinitySchedulingStrategy(n["NodeID"], False) for n in ray.nodes() if n["Alive"]]
    answers = [probe.options(scheduling_strategy=place).remote() for place in places]
    ray.wait(answers, num_returns=len(answers), timeout=_PROBE_SECONDS)


def _gpus(device: Device, workers: int) -> int:
    """Those of this machine. Another cluster may grow, but this one would wait for ever."""
    import torch

    gpus = torch.cuda.device_count()  # Ray would also count those that this torch cannot use.
    if device == "cuda" and not gpus:
        raise GozeroError("torch finds no GPU here. To use a cluster's, set RAY_ADDRESS")
    if device != "cpu" and 0 < gpus < workers:
        remedy = "Ask for fewer, or pass --device cpu"
        raise GozeroError(f"{workers} workers need a GPU each, and torch finds {gpus}. {remedy}")
    return gpus


def _start(gpus: int) -> None:
    log.info("Starting Ray on this machine")
    cpus = int(utils.get_num_cpus(override_docker_cpu_warning=True))
    if sys.platform == "linux":  # Ray does not see the cores that Slurm or taskset allow.
        cpus = min(cpus, len(os.sched_getaffinity(0)))
    try:
        ray.init("local", num_cpus=max(1, cpus), num_gpus=gpus, include_dashboard=False, **_QUIET)
    except Exception as error:  # Ray raises plain `Exception`s.
        logs = os.path.join(get_default_ray_temp_dir(), "session_latest", "logs")
        raise GozeroError(
            f"Ray could not start: {str(error).rstrip('.')}. See raylet.err and gcs_server.err in "
            f"{logs} (RAY_TMPDIR moves that folder). If the machine was busy, repeat the command"
        ) from error


def _stop() -> None:
    """Left to themselves, Ray's workers and the programs that they run outlive it for a while."""
    own = worker._global_node
    started: list[Any] = own.all_processes.get("raylet", []) if own else []
    workers = []
    with suppress(psutil.Error):
        workers = [c for s in started for c in psutil.Process(s.process.pid).children(True)]
    ray.shutdown(wait_for_processes=True)
    deadline = time.monotonic() + 10
    for process in workers:
        with suppress(psutil.Error):
            process.kill()
            while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                time.sleep(0.01)


def _attach(address: str) -> None:
    log.info("Connecting to the Ray cluster at %s", address)
    try:
        host, _, port = address.rpartition(":")
        if port.isdigit() and "://" not in host:  # Ray would try a dead address for minutes.
            socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
        ray.init(address, **_QUIET)
    except Exception as error:  # Also another version of Ray or Python, or a wrong token.
        raise GozeroError(f"cannot use the Ray cluster at RAY_ADDRESS={address}: {error}") from None
