"""Writes a model's folder from a checkpoint, or from the dataset alone for a plain baseline."""

import hashlib
import json
from dataclasses import asdict
from typing import Any

import pyarrow as pa
import safetensors.torch
import torch
from torch import Tensor, nn

from gozero import storage
from gozero.arrays import incidence, matrix_to_lists, positions
from gozero.config.training import TrainingConfig
from gozero.dataset import DOMAINS_FILE, Dataset
from gozero.manifest import write_manifest
from gozero.model import homology, saved
from gozero.model.calibration import Calibration
from gozero.model.card import model_card
from gozero.model.checkpoint import History, best_weights
from gozero.model.classes import unscorable
from gozero.model.examples import Task
from gozero.model.networks.ensemble import merge
from gozero.model.objective import aspect_weights
from gozero.model.saved import SavedModel
from gozero.model.validation import Validation
from gozero.ontology import statistics
from gozero.ontology.taxonomy import Taxonomy
from gozero.readers import read_interpro2go
from gozero.schemas import Status


def finish(
    dataset: Dataset,
    config: TrainingConfig,
    checkpoint: str | None,
    output: str,
    run: dict[str, Any],
) -> None:
    folder = _Folder(output)
    dataset.ontology.save(output)
    Taxonomy.load(dataset.path).save(output)
    folder.table(statistics.FILE, dataset.term_statistics)
    folder.table(saved.SEEN_PROTEINS, _seen_proteins(dataset))
    if config.preset not in ("frequency", "interpro2go"):
        _write_references(folder, dataset)
    features = None
    if checkpoint:
        task = Task.of(dataset, config)
        content, features = _write_network(folder, task, checkpoint), task.features
    else:
        content = _write_baseline(folder, dataset, config)
    content |= {"settings": asdict(config), "files": folder.hashes, "cut_offs": []}
    if dataset.size("valid"):
        # The model reads its manifest as it goes, so it scores with the calibration once it is set.
        validation = Validation(SavedModel(output, content, features), dataset)
        if checkpoint:
            content["calibration"] = validation.calibrate()
        content["cut_offs"] = validation.cut_offs()
    identity = json.dumps([dataset.manifest["id"], folder.hashes, content["calibration"]])
    sizes = {split: dataset.size(split) for split in ("train", "valid")}
    manifest = {
        "id": hashlib.sha256(identity.encode()).hexdigest()[:16],
        "ontology_release": dataset.ontology.release,
        "dataset": {"id": dataset.manifest["id"], "inputs": dataset.manifest["inputs"], **sizes},
        **run,
        **content,
    }
    storage.write_bytes(storage.join(output, saved.CARD), model_card(manifest).encode())
    write_manifest(output, "model", manifest)


class _Folder:
    def __init__(self, path: str) -> None:
        self.path = path
        self.hashes: dict[str, str] = {}

    def table(self, name: str, table: pa.Table) -> None:
        storage.write_table(storage.join(self.path, name), table)
        self._record(name)

    def tensors(self, name: str, tensors: dict[str, Tensor]) -> None:
        storage.write_bytes(storage.join(self.path, name), safetensors.torch.save(tensors))
        self._record(name)

    def vocabulary(self, domains: pa.Array, clades: dict[int, int]) -> None:
        self.table(DOMAINS_FILE, pa.table({"domain": domains}))
        columns = [pa.array(list(c), pa.int32()) for c in (clades, clades.values())]
        self.table(saved.CLADES, pa.table(columns, names=["taxon", "feature"]))

    def _record(self, name: str) -> None:
        self.hashes[name] = storage.sha256(storage.join(self.path, name))


def _write_network(folder: _Folder, task: Task, checkpoint: str) -> dict[str, Any]:
    dataset, preset = task.dataset, task.preset
    members, width = task.members(seed=0), preset.merged_width or preset.width
    nn.ModuleList(members).load_state_dict(best_weights(checkpoint))
    # Errors in the logits of large classes change more predictions.
    count = dataset.train_count
    importance = (count + 1) ** 0.25 * aspect_weights(dataset.ontology, count) ** 0.5
    encoder, table, parts = merge(members, task.sample, importance, width)
    if parts:
        folder.table(saved.PART_NAMES, pa.table({"part": parts.names}))
        folder.tensors(saved.PARTS, {"parts": parts.vectors})
    elif not members[0].classes.zero_shot:
        table = unscorable(table, count == 0)
    weights = encoder.state_dict().items()
    folder.tensors(saved.ENCODER, {k: v.half() if "domain_table" in k else v for k, v in weights})
    folder.tensors(saved.CLASSES, {"classes": table})
    folder.vocabulary(task.vocabulary.domains, task.vocabulary.clades)
    network = {"shape": asdict(members[0].encoder.shape), "members": len(members), "width": width}
    return {
        "network": network | {"language_model": task.features and task.features.name},
        "reads_domains": preset.encoder.reads_domains,
        "reads_sequence": task.sample.sequence is not None,
        "epochs": History.load(checkpoint).epochs,
        "calibration": {},
    }


def _write_baseline(folder: _Folder, dataset: Dataset, config: TrainingConfig) -> dict[str, Any]:
    """With no network, a class scores its log-odds, or else just what is transferred to it."""
    ontology, domains = dataset.ontology, dataset.domains["domain"].combine_chunks()
    if config.interpro2go:
        mapping = read_interpro2go(config.interpro2go)
        domains = mapping["domain"].unique()
        pairs = positions(mapping["domain"], domains), ontology.resolve(mapping["term"])
        labels = incidence(*pairs, (len(domains), len(ontology))) @ ontology.ancestors
        folder.table(saved.DOMAIN_TERMS, pa.table({"labels": matrix_to_lists(labels)}))
    scored = (dataset.train_count > 0) & (config.preset == "frequency")
    folder.tensors(saved.CLASSES, {"classes": unscorable(torch.zeros(len(ontology), 1), ~scored)})
    folder.vocabulary(domains, {})
    return {
        "network": None,
        "reads_domains": config.preset == "interpro2go",
        "reads_sequence": False,
        "epochs": [],
        "calibration": {s: asdict(Calibration(blend=1)) for s in (Status.DOMAINS, Status.HOMOLOGY)},
    }


def _write_references(folder: _Folder, dataset: Dataset) -> None:
    references = dataset.read("train", homology.COLUMNS).drop_null()
    if len(references):
        folder.table(saved.REFERENCES, references)


def _seen_proteins(dataset: Dataset) -> pa.Table:
    tables = {split: dataset.read(split, ["protein"]) for split in ("train", "valid")}
    return pa.concat_tables(
        table.append_column("split", pa.repeat(split, len(table)))
        for split, table in tables.items()
    )
