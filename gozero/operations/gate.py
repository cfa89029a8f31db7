"""Whether a candidate may replace the current model.

Both are measured on proteins that neither was trained or selected on, and against two truths: the
candidate's test split, and the current model's. A release with corrupted labels can look fine by
its own labels, but not by those that were accepted before.
"""

import logging
from dataclasses import asdict, dataclass
from typing import Any

import pyarrow as pa

from gozero import schemas, storage
from gozero.arrays import lists_to_matrix, positions
from gozero.config.evaluate import EvaluateConfig
from gozero.config.operations import GateConfig
from gozero.dataset import Dataset
from gozero.manifest import now, read_manifest
from gozero.operations.history import RefusedError
from gozero.operations.registry import Registry
from gozero.pipelines.output import fingerprint

log = logging.getLogger(__name__)

_KEPT = ("fmax", "wfmax", "smin", "aupr", "proteins")


@dataclass(frozen=True)
class Gate:
    registry: Registry
    config: GateConfig
    # The candidate's folders, and the version that it would replace.
    model: str
    dataset: str
    current: int | None

    @property
    def path(self) -> str:
        name = fingerprint([self.current, asdict(self.config)])
        return self.registry.folder("verdicts", _id(self.model), f"{name}.json")

    def verdict(self) -> dict[str, Any]:
        """`metrics` is [truth][model][aspect][metric]. The candidate passes with no `problems`."""
        if not storage.exists(self.path):
            storage.write_json(self.path, self._judge())
        return dict(storage.read_json(self.path))

    def require_passed(self, version: int) -> None:
        if problems := self.verdict()["problems"]:
            stays = (
                f"Version {self.current} stays current" if self.current else "Nothing is current"
            )
            raise RefusedError(f"version {version} is refused: {'; '.join(problems)}. {stays}")

    def _judge(self) -> dict[str, Any]:
        from gozero.model import Model

        models, datasets = {"candidate": self.model}, {"new": self.dataset}
        if self.current:
            version = self.registry.version(self.current)
            models["current"] = self.registry.folder(version["model"])
            datasets["old"] = self.registry.folder(version["dataset"])
        seen = pa.concat_tables(Model.load(path).seen_proteins for path in models.values())
        metrics, sizes, problems = {}, {}, []
        for truth, dataset in zip(datasets, map(Dataset.open, datasets.values()), strict=True):
            test = dataset.read("test", [*schemas.PROTEINS.names, "annotations"])
            unseen = test.filter(positions(test["protein"], seen["protein"]) < 0)
            sizes[truth] = len(unseen)
            if len(unseen) < self.config.min_proteins:
                few = f"the {truth} test split has {len(unseen)} proteins that no model has seen"
                problems.append(f"{few}, and min_proteins is {self.config.min_proteins}")
                continue
            log.info("Gate: measuring on %d proteins of the %s test split", len(unseen), truth)
            metrics[truth] = _measure(models, dataset, unseen)
            problems += self._losses(truth, **metrics[truth])
        judged = {"time": now(), "against": self.current, "settings": asdict(self.config)}
        return judged | {"problems": problems, "proteins": sizes, "metrics": metrics}

    def _losses(self, truth: str, candidate: Any, current: Any = None) -> list[str]:
        name, tolerance = self.config.metric, self.config.tolerance
        pairs = {a: (m[name] or 0, candidate[a][name] or 0) for a, m in (current or {}).items()}
        return [
            f"{aspect} {name} falls from {before:.3f} to {after:.3f} on the {truth} test split"
            for aspect, (before, after) in pairs.items()
            if after < before - tolerance
        ]


def promote_by_hand(registry: Registry, number: int, force: bool) -> None:
    """With the gate's settings from when the version was made."""
    version, current = registry.version(number), registry.pointer()["current"]
    model, dataset = (registry.folder(version[name]) for name in ("model", "dataset"))
    read_manifest(model, "model")
    if not force and number != current:
        config = GateConfig(**version["settings"]["gate"])
        Gate(registry, config, model, dataset, current).require_passed(number)
    registry.publish(number, current, None)
    log.info("Version %d is current", number)
    if missing := registry.stores(current).keys() - registry.stores(number).keys():
        log.warning("It has no store for %s until its job runs again", ", ".join(sorted(missing)))


def _id(model: str) -> str:
    return str(read_manifest(model, "model")["id"])


def _measure(models: dict[str, str], dataset: Dataset, test: pa.Table) -> dict[str, Any]:
    from gozero.evaluation import Truth
    from gozero.evaluation.measure import LocalRunner, measure
    from gozero.pipelines.evaluate.methods import ModelFolder, make_shards

    annotations = lists_to_matrix(test["annotations"], len(dataset.ontology))
    truth = Truth.build(dataset.ontology, annotations, statistics=dataset.term_statistics)
    proteins, found = test.select(schemas.PROTEINS.names), {}
    for role, path in models.items():
        config = EvaluateConfig(model=path, dataset=dataset.path)
        shards = make_shards(ModelFolder(path, _id(path)), truth, proteins, config)
        metrics = measure(LocalRunner(truth, shards)).metrics
        found[role] = {a: {k: m[k] for k in _KEPT} for a, m in metrics.items() if "fmax" in m}
    return found
