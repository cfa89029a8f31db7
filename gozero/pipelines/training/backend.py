"""Where Ray Train is adapted. These are its internals, so Ray is pinned to one minor version."""

import os
import tempfile
import uuid
from datetime import timedelta
from typing import Any

import ray
import torch.distributed
from ray.train.torch import config
from ray.train.v2.torch.torch_trainer import TorchTrainer

# Each starts a process. No datasets are passed in, and the cleaner needs the dashboard:
# where there is none, it holds up the end of training until a time-out.
_UNWANTED_CALLBACKS = ("DatasetsCallback", "PlacementGroupCleanerCallback")
_ABORT_SECONDS = 5


class Trainer(TorchTrainer):
    _controller: Any = None

    def fit(self) -> Any:
        try:
            return super().fit()
        except KeyboardInterrupt:
            if self._controller is not None:
                ray.wait([self._controller.abort.remote()], timeout=_ABORT_SECONDS)
            raise

    def _register_sigint_handler(self, controller: Any) -> None:
        """Ray Train's own handler stays for good, and exits as if all had gone well."""
        self._controller = controller

    def _create_default_callbacks(self) -> list[Any]:
        callbacks = super()._create_default_callbacks()
        return [one for one in callbacks if type(one).__name__ not in _UNWANTED_CALLBACKS]


class Rendezvous(config.TorchConfig):
    """torch's TCP rendezvous listens on every interface, so one machine meets in a file."""

    @property
    def backend_cls(self) -> type["_Backend"]:
        return _Backend


class _Backend(config._TorchBackend):
    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        size = len(worker_group)
        if size == 1:
            return
        if len(set(worker_group.execute(lambda: ray.get_runtime_context().get_node_id()))) > 1:
            super().on_start(worker_group, backend_config)
            return
        name = f"gozero-rendezvous-{uuid.uuid4().hex}"
        joins = [
            worker_group.execute_single_async(rank, _join, backend_config, name, rank, size)
            for rank in range(size)
        ]
        ray.get(joins)


def _join(settings: config.TorchConfig, name: str, rank: int, size: int) -> None:
    torch.distributed.init_process_group(
        settings.backend,
        store=torch.distributed.FileStore(os.path.join(tempfile.gettempdir(), name), size),
        rank=rank,
        world_size=size,
        timeout=timedelta(seconds=settings.timeout_s),
    )
