"""One call of a verb, and how to tell that it has been made already."""

import logging
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

import gozero
from gozero import manifest, readers, storage
from gozero.errors import InputError
from gozero.locate import locate
from gozero.operations.history import Run
from gozero.operations.spec import Section
from gozero.pipelines.output import fingerprint
from gozero.pipelines.split.policy import parse_policy

log = logging.getLogger(__name__)

# These decide where and how a verb works, and not what comes of it.
_INCIDENTAL = {"output", "report", "overwrite", "engine", "device"}
# Settings that the first registries lack. Unset, they must not make an old release look new.
_LATER = {"domain_names"}


class Step:
    """It writes where the spec says, and leaves a receipt in the job's state."""

    def __init__(self, name: str, section: Section, folder: str, **given: Any) -> None:
        self.name, self.folder, self.paths = name, folder, section.paths
        self.names, self.verb = [name], name.partition(":")[0]
        self._given = dict(section) | given

    @cached_property
    def settings(self) -> dict[str, Any]:
        """With `REGISTRY@current` fixed to the version that it stands for now."""
        named = self._given.keys() & {"model", "predictions"}
        return self._given | {name: _each(locate, self._given[name]) for name in named}

    @cached_property
    def key(self) -> str:
        """A hash of the settings and of the inputs' content. It raises if an input is missing."""
        ignored = _INCIDENTAL | {name for name in _LATER if self.settings.get(name) is None}
        essential = {k: v for k, v in self.settings.items() if k not in ignored}
        files = essential.keys() & self.paths
        if "split" in files and parse_policy(essential["split"] or ""):
            files -= {"split"}
        return fingerprint(essential | {name: _each(_digest, essential[name]) for name in files})

    @property
    def output(self) -> str | None:
        output: str | None = self._given.get("output") or self._given.get("report")
        return output

    def done(self) -> Iterator[bool]:
        """Row for row with `names`, as for a whole cycle."""
        yield self.is_done()

    def is_done(self) -> bool:
        key = self.key
        with suppress(InputError):
            receipt = storage.read_json(self._receipt)
            return bool(receipt["key"] == key and receipt["output"] == self._made())
        return False

    def perform(self, run: Run, **extra: Any) -> None:
        with run.step(self.name) as entry:
            if self.is_done():
                entry["status"] = "skipped"
                log.info("%s: skipped, as its inputs and settings are unchanged", self.name)
            else:
                started = time.monotonic()
                result = self._call(extra)
                if self.verb == "annotate":
                    speed = result.manifest["counts"]["proteins"] / (time.monotonic() - started)
                    run.note("throughput_per_second", speed, unit="proteins")
            self._note(run)

    @property
    def _receipt(self) -> str:
        return storage.join(self.folder, f"{self.name}.json")

    def _made(self) -> Any:
        return self.output and [self.output, _digest(self.output)]

    def _call(self, extra: dict[str, Any]) -> Any:
        result = getattr(gozero, self.verb)(**self.settings, **extra)
        receipt = {"key": self.key, "output": self._made()}
        if self.verb == "evaluate":
            from gozero.evaluation.text import to_text

            metrics = {method: found.metrics for method, found in result.results.items()}
            receipt |= {"text": to_text(result), "metrics": metrics}
        storage.write_json(self._receipt, receipt)
        return result

    def _note(self, run: Run) -> None:
        """What the output tells about the step, so that skipping it loses no metric."""
        if self.verb == "evaluate":
            receipt = storage.read_json(self._receipt)
            print(receipt["text"])
            for method, metrics in receipt["metrics"].items():
                run.note_quality(metrics, model=method, truth="given")
            return
        output = str(self.output)
        described = storage.read_json(storage.join(output, manifest.NAME))
        if self.verb == "prepare":
            rejected = storage.read_table(storage.join(output, "rejected.parquet"), ["line"])
            run.note("rejected_records", len(rejected))
        elif self.verb == "train":
            for epoch in described["epochs"][-1:]:
                run.hear("epoch", epoch)
        elif self.verb == "annotate":
            counts = described["counts"]
            run.note("rejected_records", counts["rejected"])
            if counts["domains"]:
                run.note("unknown_domain_ratio", counts["unknown_domains"] / counts["domains"])


class KeptStep(Step):
    """It writes in a folder that is named after its key, so it never replaces a result."""

    @property
    def output(self) -> str:
        return storage.join(self.folder, self.key)

    def is_done(self) -> bool:
        return storage.exists(storage.join(self.output, manifest.NAME))

    def _call(self, extra: dict[str, Any]) -> Any:
        # Only an unfinished attempt can be there. It is resumed, unless gozero has changed since.
        verb = getattr(gozero, self.verb)
        return verb(**self.settings, **extra, output=self.output, overwrite=True)


def _each(function: Any, paths: str | list[str] | None) -> Any:
    return (
        [function(path) for path in paths] if isinstance(paths, list) else paths and function(paths)
    )


def _digest(path: str) -> Any:
    """A dataset, model or store goes by its manifest, and any other input by its bytes."""
    if storage.exists(described := storage.join(path, manifest.NAME)):
        content = storage.read_json(described)
        if isinstance(content, dict) and content.get("kind") in manifest.FORMAT_VERSIONS:
            return content.get("id") or fingerprint(content)
    return [storage.sha256(file) for file in readers.expand([path])]
