"""`REGISTRY@VERSION` stands for a model, and `REGISTRY@VERSION/NAME` for a store that it made."""

import re
from typing import Any

from gozero import storage
from gozero.errors import InputError

POINTER = "current.json"
FORMAT_VERSION = 1

_REFERENCE = re.compile(r"(.+?)/?@(current|\d+)(?:/([\w.-]+))?")


def locate(path: storage.PathLike) -> str:
    """The absolute folder of a model or store. A folder that is really named so comes first."""
    folder = storage.absolute(path)
    reference = _REFERENCE.fullmatch(folder)
    if not reference or storage.exists(folder):
        return folder
    registry, wanted, name = reference.groups()
    pointer = read_pointer(registry)
    version = pointer["current"] if wanted == "current" else int(wanted)
    if version is None:
        raise InputError.at(registry, None, "no model has been promoted yet")
    model = read_version(registry, version)["model"]
    if name is None:
        return storage.join(registry, model)
    stores = pointer["stores"].get(str(version), {})
    if name not in stores:
        remedy = f"It has {', '.join(stores)}" if stores else "The retraining job makes them"
        raise InputError.at(registry, None, f"version {version} has no store {name!r}. {remedy}")
    return storage.join(registry, stores[name])


def read_pointer(registry: str) -> dict[str, Any]:
    path = storage.join(registry, POINTER)
    if not storage.exists(path):
        raise InputError.at(registry, None, f"not a model registry: it has no {POINTER}")
    pointer = storage.read_json(path)
    if not isinstance(pointer, dict) or pointer.get("kind") != "registry":
        raise InputError.at(path, None, "damaged, or not written by gozero")
    if pointer["format_version"] > FORMAT_VERSION:
        raise InputError.at(registry, None, "this registry needs a newer gozero")
    return pointer


def version_path(registry: str, version: int) -> str:
    return storage.join(registry, "versions", f"{version:05}.json")


def read_version(registry: str, version: int) -> dict[str, Any]:
    if not storage.exists(path := version_path(registry, version)):
        raise InputError.at(registry, None, f"there is no version {version}")
    return dict(storage.read_json(path))
