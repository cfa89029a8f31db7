"""A folder of numbered model versions that never change, and one file that says which is current.

That file also names the stores that each version has published, so a model and its predictions are
promoted, or rolled back, by one atomic write.
"""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import pyarrow as pa

from gozero import locate, storage
from gozero.errors import GozeroError, InputError
from gozero.manifest import WORK, now, read_manifest
from gozero.pipelines.locks import lock

log = logging.getLogger(__name__)

_LISTED = ["version", "status", "created", "model_id", "preset", "ontology_release", "proteins"]


@dataclass(frozen=True)
class Registry:
    path: str

    @classmethod
    def open(cls, path: storage.PathLike) -> Self:
        locate.read_pointer(folder := storage.absolute(path))
        return cls(folder)

    def create(self) -> None:
        """Start the registry, if it is not there."""
        if storage.exists(self.folder(locate.POINTER)):
            return
        if any(name != WORK and name[0] != "." for name in storage.list_names(self.path)):
            raise InputError.at(self.path, None, "a new registry needs an empty folder")
        header = {"kind": "registry", "format_version": locate.FORMAT_VERSION}
        empty: dict[str, Any] = {"current": None, "earlier": [], "stores": {}, "log": []}
        storage.write_json(self.folder(locate.POINTER), header | empty)

    def folder(self, *names: str) -> str:
        return storage.join(self.path, *names)

    def pointer(self) -> dict[str, Any]:
        return locate.read_pointer(self.path)

    def version(self, number: int) -> dict[str, Any]:
        return locate.read_version(self.path, number)

    def versions(self) -> list[dict[str, Any]]:
        names = storage.list_names(self.folder("versions"))
        return [self.version(int(name[:-5])) for name in names if name[:-5].isdigit()]

    def find(self, model: str) -> int | None:
        """The version whose model is in this folder."""
        return next(
            (v["version"] for v in self.versions() if self.folder(v["model"]) == model), None
        )

    def was_promoted(self, number: int | None) -> bool:
        return number is not None and any(e["version"] == number for e in self.pointer()["log"])

    def stores(self, number: int | None) -> dict[str, str]:
        published = self.pointer()["stores"].get(str(number), {})
        return {name: self.folder(store) for name, store in published.items()}

    def add(self, model: str, dataset: str, gate: Mapping[str, Any], metrics: Any) -> int:
        """Register a model and its dataset, both inside the registry. The caller holds its lock."""
        trained, prepared = read_manifest(model, "model"), read_manifest(dataset, "dataset")
        number = max((version["version"] for version in self.versions()), default=0) + 1
        version = {
            "version": number,
            "created": now(),
            "model": self._relative(model),
            "model_id": trained["id"],
            "dataset": self._relative(dataset),
            "gozero_version": trained["gozero_version"],
            "ontology_release": trained["ontology_release"],
            "inputs": prepared["inputs"],
            "settings": {
                "prepare": prepared["settings"],
                "train": trained["settings"],
                "gate": gate,
            },
            "proteins": {name: split["proteins"] for name, split in prepared["splits"].items()},
            "metrics": metrics,
        }
        storage.write_json(locate.version_path(self.path, number), version)
        return number

    def publish(self, number: int, replacing: int | None, stores: Mapping[str, str] | None) -> None:
        """Make a version current, and these its stores, if `replacing` is still current."""
        with self._changing() as pointer:
            if pointer["current"] != replacing:
                moved = f"version {pointer['current']} became current meanwhile"
                raise GozeroError(f"{self.path}: {moved}; repeat the command")
            if stores is not None:
                pointer["stores"][str(number)] = {k: self._relative(v) for k, v in stores.items()}
            if number != replacing:
                pointer["earlier"] += [replacing] if replacing else []
                _move(pointer, number, "promote")

    def roll_back(self) -> None:
        with self._changing() as pointer:
            if not pointer["earlier"]:
                raise GozeroError(f"{self.path}: there is no earlier version to go back to")
            number = pointer["earlier"].pop()
            read_manifest(self.folder(self.version(number)["model"]), "model")
            _move(pointer, number, "rollback")
        log.info("Version %d is current again", number)

    def verdicts(self, version: Mapping[str, Any]) -> list[dict[str, Any]]:
        folder = self.folder("verdicts", version["model_id"])
        names = (name for name in storage.list_names(folder) if name.endswith(".json"))
        found = (storage.read_json(storage.join(folder, name)) for name in names)
        return sorted(found, key=lambda verdict: verdict["time"])

    def describe(self, number: int | None) -> dict[str, Any]:
        if number is None and (number := self.pointer()["current"]) is None:
            raise InputError.at(self.path, None, "no model has been promoted yet")
        version = self.version(number)
        events = [entry for entry in self.pointer()["log"] if entry["version"] == number]
        known = {"verdicts": self.verdicts(version), "stores": self.stores(number), "log": events}
        return {"status": self._status(version), **version, **known}

    def overview(self) -> pa.Table:
        """One row a version, with its wFmax in each aspect."""
        rows = [
            version
            | {"status": self._status(version), "preset": version["settings"]["train"]["preset"]}
            | {"proteins": version["proteins"]["train"]}
            | {f"{aspect}_wfmax": m["wfmax"] for aspect, m in version["metrics"].items()}
            for version in self.versions()
        ]
        scores = dict.fromkeys(key for row in rows for key in row if key.endswith("_wfmax"))
        return pa.table({name: [row.get(name) for row in rows] for name in [*_LISTED, *scores]})

    def _status(self, version: Mapping[str, Any]) -> str:
        pointer, number = self.pointer(), version["version"]
        if number == pointer["current"]:
            return "current"
        if self.was_promoted(number):
            return "earlier" if number in pointer["earlier"] else "rolled back"
        refused = any(verdict["problems"] for verdict in self.verdicts(version)[-1:])
        return "refused" if refused else "candidate"

    @contextmanager
    def _changing(self) -> Iterator[dict[str, Any]]:
        # Not the lock that a retraining holds for hours, so that a rollback never has to wait.
        with lock(self.folder("versions")) as check:
            pointer = self.pointer()
            yield pointer
            check()
            storage.write_json(self.folder(locate.POINTER), pointer)

    def _relative(self, path: str) -> str:
        return path.removeprefix(self.folder(""))


def _move(pointer: dict[str, Any], number: int, action: str) -> None:
    pointer["current"] = number
    pointer["log"].append({"time": now(), "action": action, "version": number})
