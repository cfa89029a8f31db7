"""Retraining, from a release's files to published predictions. It can be repeated at any point.

Every step writes a new folder in the registry. Readers see none of it until the last step.
"""

import csv
import io
from collections.abc import Iterator
from dataclasses import asdict
from functools import cached_property

from gozero import locate, readers, schemas, storage
from gozero.config.operations import DiffConfig, GateConfig
from gozero.dataset import Dataset
from gozero.operations.gate import Gate
from gozero.operations.history import Run
from gozero.operations.registry import Registry
from gozero.operations.spec import Retrain
from gozero.operations.steps import KeptStep
from gozero.pipelines.locks import Check, lock

# Every protein that a release has had, and its split.
SPLITS = "splits.tsv"


class Cycle:
    def __init__(self, spec: Retrain) -> None:
        self.spec, self.registry = spec, Registry(spec.registry)
        self.prepare = KeptStep("prepare", spec.prepare, self.registry.folder("datasets"))

    @cached_property
    def train(self) -> KeptStep:
        folder = self.registry.folder("models")
        return KeptStep("train", self.spec.train, folder, dataset=self.prepare.output)

    @property
    def names(self) -> list[str]:
        return [
            "prepare",
            "train",
            "gate",
            *(f"annotate:{n}" for n in self.spec.annotate),
            "publish",
        ]

    def done(self) -> Iterator[bool]:
        """For each of `names`, whether it would be skipped, as far as that can be known."""
        for stage in ("prepare", "train"):
            yield (is_done := getattr(self, stage).is_done())
            if not is_done:
                return
        current, number = self._current(), self.registry.find(self.train.output)
        settled = self.registry.was_promoted(number)
        yield settled or storage.exists(self._gate(current).path)
        steps = self._annotations(current if settled else number)
        yield from (step.is_done() for step in steps.values())
        yield settled and self.registry.stores(current) == _outputs(steps)

    def perform(self, run: Run) -> None:
        with lock(self.registry.path) as check_lock:
            self.registry.create()
            splits = self.registry.folder(SPLITS)
            self.prepare.perform(run, previous_split=splits if storage.exists(splits) else None)
            if not self.train.is_done():
                _remember_splits(splits, Dataset.open(self.prepare.output))
            self.train.perform(run)
            current = self._current()
            number = self._choose(run, current, check_lock)
            steps = self._annotations(number)
            for step in steps.values():
                step.perform(run)
            self._publish(run, number, current, _outputs(steps))

    def _current(self) -> int | None:
        exists = storage.exists(self.registry.folder(locate.POINTER))
        return self.registry.pointer()["current"] if exists else None

    def _gate(self, current: int | None) -> Gate:
        config = GateConfig(**dict(self.spec.gate))
        return Gate(self.registry, config, self.train.output, self.prepare.output, current)

    def _choose(self, run: Run, current: int | None, check_lock: Check) -> int:
        """The version to publish. One that was rolled back is not promoted again."""
        with run.step("gate") as entry:
            number, gate = self.registry.find(self.train.output), self._gate(current)
            if current and self.registry.was_promoted(number):
                entry["status"] = "skipped"
                run.note_quality(
                    self.registry.version(current)["metrics"], model="current", truth="new"
                )
                return current
            metrics = gate.verdict()["metrics"]
            for truth, models in metrics.items():
                for model, values in models.items():
                    run.note_quality(values, model=model, truth=truth)
            own = metrics.get("new", {}).get("candidate", {})
            check_lock()
            number = number or self.registry.add(gate.model, gate.dataset, asdict(gate.config), own)
            gate.require_passed(number)
            return number

    def _annotations(self, number: int | None) -> dict[str, KeptStep]:
        registry = self.registry
        model = registry.folder(registry.version(number)["model"]) if number else self.train.output
        return {
            name: KeptStep(
                f"annotate:{name}", section, registry.folder("stores", name), model=model
            )
            for name, section in self.spec.annotate.items()
        }

    def _publish(self, run: Run, number: int, current: int | None, stores: dict[str, str]) -> None:
        with run.step("publish") as entry:
            before = self.registry.stores(current)
            if number == current and stores == before:
                entry["status"] = "skipped"
                run.tell(f"Nothing is new: version {number} stays current.")
                return
            news = [
                self._diff(run, name, before[name], store) if name in before else f"{name}: new."
                for name, store in stores.items()
                if store != before.get(name)
            ]
            self.registry.publish(number, current, stores)
            run.tell(f"Version {number} {'stays' if number == current else 'is now'} current.")
            for line in news:
                run.tell(line)

    def _diff(self, run: Run, name: str, before: str, after: str) -> str:
        from gozero.store.diff import compare
        from gozero.store.text import write_result

        keys = "-".join(store.rpartition("/")[2] for store in (before, after))
        path = self.registry.folder("changes", name, f"{keys}.tsv")
        with compare(before, after, DiffConfig(**dict(self.spec.diff))) as connection:
            with storage.create(path) as file:
                write_result(connection.view("changes"), "tsv", file)
            counts = connection.sql("SELECT change, cause, rows FROM summary").fetchall()
        for change, cause, rows in counts:
            run.note("changed_predictions", rows, store=name, change=change, cause=cause)
        parts = ", ".join(f"{rows:,} {change} ({cause})" for change, cause, rows in counts)
        return f"{name}: {parts or 'no change'}; see {path}"


def _outputs(steps: dict[str, KeptStep]) -> dict[str, str]:
    return {name: step.output for name, step in steps.items()}


def _remember_splits(path: str, dataset: Dataset) -> None:
    """A protein that one release lacks has its old split again when it comes back."""
    known = readers.read_split(path).to_pydict().values() if storage.exists(path) else ()
    splits = dict(zip(*known, strict=True))
    for split in schemas.SPLITS:
        splits |= dict.fromkeys(dataset.read(split, ["protein"])["protein"].to_pylist(), split)
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerows([("protein", "split"), *splits.items()])
    storage.write_bytes(path, text.getvalue().encode())
