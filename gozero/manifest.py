"""The JSON file that is written last in a dataset, model or store, and so marks it as finished."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, Literal

from gozero import storage
from gozero.errors import InputError
from gozero.version import __version__

Kind = Literal["dataset", "model", "store", "features", "vector set"]

NAME = "manifest.json"
# The folder for a run's lock, checkpoints and staged input. It goes when the run is finished.
WORK = "gozero-unfinished"
FORMAT_VERSIONS: dict[Kind, int] = {
    "dataset": 1,
    "model": 2,
    "store": 1,
    "features": 1,
    "vector set": 1,
}


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def write_manifest(folder: str, kind: Kind, content: Mapping[str, Any]) -> None:
    header = {
        "kind": kind,
        "format_version": FORMAT_VERSIONS[kind],
        "gozero_version": __version__,
        "finished": now(),
        # `--overwrite` spares whatever the user puts in the folder later.
        "contents": [name for name in storage.list_names(folder) if name != WORK],
    }
    storage.write_json(storage.join(folder, NAME), {**header, **content})


def read_manifest(folder: str, kind: Kind) -> dict[str, Any]:
    path = storage.join(folder, NAME)
    if not storage.exists(path):
        problem = (
            f"not a finished {kind}: it has no {NAME}. If a run was interrupted, repeat it"
            if storage.exists(folder)
            else f"no such {kind}"
        )
        raise InputError.at(folder, None, problem)
    manifest: dict[str, Any] = storage.read_json(path)
    try:
        found, version = manifest["kind"], manifest["format_version"]
    except (KeyError, TypeError):
        raise InputError.at(path, None, "damaged, or not written by gozero") from None
    if found != kind:
        raise InputError.at(folder, None, f"this is a {found}, and a {kind} is needed")
    if version > FORMAT_VERSIONS[kind]:
        raise InputError.at(folder, None, f"{kind} format {version} needs a newer gozero")
    return manifest
