"""Launches the training loop with Ray Train, and launches it again if a worker or node is lost."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import pyarrow.fs
from ray.exceptions import RayActorError
from ray.train.v2.api.config import FailureConfig, RunConfig, ScalingConfig
from ray.train.v2.api.exceptions import TrainingFailedError

from gozero import storage, telemetry
from gozero.config.train import TrainConfig
from gozero.config.training import TrainingConfig
from gozero.dataset import Dataset
from gozero.errors import GozeroError
from gozero.model import training
from gozero.pipelines import cluster, sizing
from gozero.pipelines.background import in_background
from gozero.pipelines.output import Output
from gozero.pipelines.progress import progress
from gozero.pipelines.training import checkpoints, shares, worker
from gozero.pipelines.training.backend import Rendezvous, Trainer

log = logging.getLogger(__name__)

ATTEMPTS = 5


def fit(
    config: TrainConfig, dataset: Dataset, learning: TrainingConfig, output: Output
) -> sizing.Pool:
    """Begin `output` once Ray has started, and leave the last checkpoint in its work folder."""
    work = output.work
    with cluster.ray_session(config.device, config.workers or 1):
        output.begin()
        if storage.exists(storage.join(work, checkpoints.NAME)):
            log.info("Resuming from the last checkpoint")
        # Ray Train could restart the workers itself, but it would ask for the cores of a lost node
        # for ever, and would repeat errors that only the user can fix.
        for attempt in range(1, ATTEMPTS + 1):
            pool = sizing.training_pool(cluster.nodes(), config.device, config.workers)
            log.info("Training on %d proteins with %s", dataset.size("train"), pool)
            try:
                with _progress_shown(work):
                    _trainer(dataset, learning, work, pool).fit()
                return pool
            except RayActorError as error:
                problem = "Ray Train's controller died, perhaps for lack of memory"
                raise GozeroError(f"{problem}. Repeat the command to resume") from error
            except TrainingFailedError as error:
                failure = _cause(error)
                log.warning("Attempt %d of %d failed: %s", attempt, ATTEMPTS, failure)
                telemetry.report("retry", count=1)
                last = error
                cluster.wait_for_losses()
    raise GozeroError(f"training failed: {failure}. Repeat the command to resume") from last


def _trainer(dataset: Dataset, learning: TrainingConfig, work: str, pool: sizing.Pool) -> Trainer:
    blocks = shares.read_blocks.remote(dataset.files("train"), list(training.COLUMNS))
    job = worker.Job(dataset.path, learning, work, pool.threads, blocks)
    remote = pyarrow.fs.PyFileSystem(pyarrow.fs.FSSpecHandler(storage.filesystem(work)))
    return Trainer(
        job.run,
        torch_config=Rendezvous(),
        scaling_config=ScalingConfig(
            num_workers=pool.size,
            use_gpu=bool(pool.gpus),
            resources_per_worker={"CPU": pool.cpus} | ({"GPU": pool.gpus} if pool.gpus else {}),
        ),
        run_config=RunConfig(
            name="ray",
            storage_path=work.removeprefix("s3://"),
            storage_filesystem=remote if storage.is_remote(work) else None,
            failure_config=FailureConfig(max_failures=0, controller_failure_limit=0),
        ),
    )


def _cause(error: TrainingFailedError) -> str:
    """One line about a failure that another attempt may get past. Any other is raised."""
    failures = list(getattr(error, "worker_failures", {}).values())
    for failure in failures:
        if isinstance(failure, GozeroError):
            raise GozeroError(str(failure)) from None
    cause = failures[0] if failures else getattr(error, "controller_failure", error)
    return f"{type(cause).__name__}: {str(cause).strip().partition(chr(10))[0]}"


@contextmanager
def _progress_shown(work: str) -> Iterator[None]:
    path, stopped = storage.join(work, worker.PROGRESS), threading.Event()

    def follow() -> None:
        logged, last_look = 0, False
        while not last_look:
            last_look = stopped.wait(0.5)
            with suppress(
                Exception
            ):  # No report yet, or storage trouble that the workers meet too.
                state = storage.read_json(path)
                update(state["done"], state["total"])
                for metrics in state["epochs"][logged:]:
                    log.info(", ".join(f"{name} {value:.4g}" for name, value in metrics.items()))
                    telemetry.report("epoch", **metrics)
                logged = len(state["epochs"])

    storage.remove(path)
    with progress("Training", "steps") as update:
        follower = in_background(follow)
        try:
            yield
        finally:
            stopped.set()
        follower.result()
