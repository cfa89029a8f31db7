"""From a dataset to a model."""

import logging
from dataclasses import asdict
from itertools import chain
from typing import Any

from gozero import manifest, storage
from gozero.config.train import TrainConfig
from gozero.config.training import TrainingConfig
from gozero.config.verbs import part, takes
from gozero.dataset import Dataset
from gozero.errors import GozeroError, InputError
from gozero.model import Model, training
from gozero.pipelines.output import Output, claim
from gozero.pipelines.training import checkpoints

log = logging.getLogger(__name__)


@takes(TrainConfig)
def train(config: TrainConfig) -> Model:
    """Write a model to `output`. The same call resumes an interrupted run from its last epoch."""
    dataset = Dataset.open(config.dataset)
    mapping = config.interpro2go and storage.absolute(config.interpro2go)
    features = config.features and storage.absolute(config.features)
    learning = part(config, TrainingConfig, interpro2go=mapping, features=features)
    identity = asdict(learning) | {"dataset": dataset.manifest["id"], "workers": config.workers}
    identity["interpro2go"] = mapping and storage.sha256(mapping)
    identity["features"] = features and manifest.read_manifest(features, "features")["id"]
    with claim(config.output, "model", identity, config.overwrite) as output:
        if output.finished:
            log.info("%s is already trained with these settings", output.folder)
        else:
            _build(config, dataset, learning, output)
    return Model.load(output.folder)


def _build(config: TrainConfig, dataset: Dataset, learning: TrainingConfig, output: Output) -> None:
    run: dict[str, Any] = {"started": manifest.now()}
    if (config.workers or 1) > dataset.size("train"):
        raise GozeroError(f"{config.workers} workers cannot share {dataset.size('train')} proteins")
    _verify(dataset)
    output.begin()
    if fitted := training.needs_fitting(learning):
        from gozero.pipelines.training import driver

        run["workers"] = driver.fit(config, dataset, learning, output.work).size
    log.info("Calibrating")
    with checkpoints.restored(output.work) as checkpoint:
        if fitted and checkpoint is None:
            raise GozeroError(f"{output.folder}: the checkpoint is damaged; repeat the command")
        output.check_lock()
        training.finish(dataset, learning, checkpoint, output.folder, run)
    log.info("Wrote %s", output.folder)


def _verify(dataset: Dataset) -> None:
    """Reading checks every page, so damage is found before any worker starts."""
    try:
        for _ in chain(dataset.shards("train"), dataset.shards("valid")):
            pass
    except InputError as error:
        raise InputError(f"{error}. Prepare the dataset again, with --overwrite") from None
