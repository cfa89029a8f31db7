"""The Ray cluster that a job runs on: the user's, or one embedded in this process."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from unittest import mock

import ray
from ray._private import node, ray_constants

from gozero.errors import GozeroError

log = logging.getLogger(__name__)

_QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_DATA_DISABLE_PROGRESS_BARS": "1",
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.2",
}
_LOOPBACK = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled://",
    "GLOO_SOCKET_IFNAME": "lo0" if os.uname().sysname == "Darwin" else "lo",
    "NCCL_SOCKET_IFNAME": "lo",
}


@dataclass(frozen=True)
class Node:
    cpus: float
    gpus: float
    memory: float


@contextmanager
def ray_session() -> Iterator[None]:
    """Use the Ray that is initialised, or else the one at RAY_ADDRESS, or else start one.

    Whoever initialised Ray shuts it down, so nested sessions share a cluster.
    """
    if ray.is_initialized():
        yield
        return
    address = os.environ.get("RAY_ADDRESS", "")
    embedded = address in ("", "local")
    with mock.patch.dict(os.environ, _QUIET | (_LOOPBACK if embedded else {})):
        try:
            if embedded:
                with mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False):
                    _start()
                    yield
            else:
                _attach(address)
                yield
        finally:
            ray.shutdown()


def nodes() -> list[Node]:
    resources = (entry["Resources"] for entry in ray.nodes() if entry["Alive"])
    return [Node(*(r.get(name, 0) for name in ("CPU", "GPU", "memory"))) for r in resources]


def _start() -> None:
    log.info("Starting Ray on this machine")
    # Even without a dashboard, the API server asks cloud metadata addresses who it is. One machine
    # needs neither it, nor the autoscaler, nor the log forwarder, and each takes time to start.
    unwanted = ("start_api_server", "start_monitor", "start_log_monitor")
    with mock.patch.multiple(node.Node, **dict.fromkeys(unwanted, mock.DEFAULT)):
        ray.init("local", include_dashboard=False, logging_level="ERROR", log_to_driver=False)


def _attach(address: str) -> None:
    log.info("Connecting to the Ray cluster at %s", address)
    try:
        ray.init(address, logging_level="ERROR", log_to_driver=False)
    except ConnectionError as error:
        raise GozeroError(f"cannot use the Ray cluster at RAY_ADDRESS={address}: {error}") from None
