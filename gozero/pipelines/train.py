"""From a dataset to a model."""

import logging
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import pyarrow as pa

from gozero import manifest, readers, storage
from gozero.config.train import TrainConfig
from gozero.config.training import TrainingConfig
from gozero.config.verbs import part, takes
from gozero.dataset import Dataset
from gozero.errors import GozeroError, InputError
from gozero.model import Model, training
from gozero.model.language_model import StoredFeatures
from gozero.model.presets import PRESETS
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
    _require_inputs(learning, dataset)
    if fitted := training.needs_fitting(learning):
        from gozero.pipelines.training import driver

        run["workers"] = driver.fit(config, dataset, learning, output).size
    else:
        output.begin()
    log.info("Calibrating")
    with checkpoints.restored(output.work) as checkpoint:
        if fitted and checkpoint is None:
            raise GozeroError(f"{output.folder}: the checkpoint is damaged; repeat the command")
        output.check_lock()
        training.finish(dataset, learning, checkpoint, output.folder, run)
    log.info("Wrote %s", output.folder)


def _sequences(dataset: Dataset, split: str) -> Iterator[pa.Array]:
    """Reading whole shards checks every page, so damage is found before any worker starts."""
    try:
        for shard in dataset.shards(split):
            yield from shard["sequence"].chunks
    except InputError as error:
        raise InputError(f"{error}. Prepare the dataset again, with --overwrite") from None


def _require_inputs(learning: TrainingConfig, dataset: Dataset) -> None:
    """Checked before an earlier model is deleted."""
    splits = "train", "valid"
    counts = {s: sum(len(c) - c.null_count for c in _sequences(dataset, s)) for s in splits}
    preset = PRESETS.get(learning.preset)
    needs_sequences = not preset.encoder.reads_domains if preset else learning.preset == "diamond"
    if needs_sequences and not counts["train"]:
        raise GozeroError(f"the {learning.preset} preset needs a dataset with sequences")
    if learning.features:
        sequences = [chunk for split in splits for chunk in _sequences(dataset, split)]
        StoredFeatures(learning.features)(pa.chunked_array(sequences))
    if learning.interpro2go:
        readers.read_interpro2go(learning.interpro2go)
