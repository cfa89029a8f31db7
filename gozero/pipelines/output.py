"""An output folder belongs to one job: the same job resumes in it, and any other is refused."""

import hashlib
import json
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from gozero import manifest, storage
from gozero.errors import GozeroError, InputError
from gozero.manifest import WORK, Kind
from gozero.pipelines import locks
from gozero.version import __version__

# Written first. It has the job's `identity`, and the `foreign` names: the user's own files.
JOB = "gozero-job.json"
# Folders whose every file is taken for a shard, so they cannot be shared with the user's files.
_SHARD_FOLDERS = {"store": {"proteins", "scores"}, "features": {"embeddings"}}
# All that gozero writes. Any other name is the user's, even if it appeared during a run.
_OWN_NAMES = re.compile(
    r"\w+\.(parquet|safetensors)|CARD\.md"
    r"|ontology|taxonomy|train|valid|test|proteins|scores|embeddings"
)
_VERSION = "gozero_version"


def fingerprint(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def describe_inputs(paths: Collection[str]) -> list[dict[str, str]]:
    return [{"path": path, "sha256": storage.sha256(path)} for path in paths]


@contextmanager
def claim(
    path: storage.PathLike, kind: Kind, identity: Mapping[str, Any], overwrite: bool
) -> Iterator["Output"]:
    """Lock an output for the job whose result depends on nothing but `identity`."""
    folder = storage.absolute(path)
    if storage.filesystem(folder).isfile(folder):
        raise InputError.at(folder, None, f"this is a file, and a {kind} needs a folder")
    with locks.lock(folder) as check:
        output = Output(folder, kind, identity, overwrite, check)
        yield output
        output.clear_work()


class Output:
    """Nothing in the folder changes until `begin`, so bad input costs the user nothing."""

    def __init__(
        self,
        folder: str,
        kind: Kind,
        identity: Mapping[str, Any],
        overwrite: bool,
        check_lock: locks.Check,
    ) -> None:
        self.folder, self.check_lock = folder, check_lock
        self.work = storage.join(folder, WORK)
        self.identity = json.loads(json.dumps({_VERSION: __version__, **identity}))
        self._kind = kind
        # Some S3 servers go on listing a folder whose files were deleted.
        listed = set(storage.list_names(folder)) - {WORK}
        names = {name for name in listed if storage.list_names(storage.join(folder, name))}
        job, finished = self._record(JOB, "identity"), self._record(manifest.NAME, "contents")
        written = finished["contents"] if finished else names if job else ()
        self._ours = set(filter(_OWN_NAMES.fullmatch, written)) - set(job.get("foreign", ()))
        self._foreign = names - self._ours - {JOB, manifest.NAME}
        if (found := (finished or job).get("kind", kind)) != kind:
            raise InputError.at(folder, None, f"this is a {found}; write the {kind} elsewhere")
        if clash := self._foreign & _SHARD_FOLDERS.get(kind, set()):
            problem = f"a {kind} needs the name {min(clash)!r}, which is taken; write it elsewhere"
            raise InputError.at(folder, None, problem)
        self._earlier = earlier = job.get("identity") or {}
        changed = {k for k in earlier | self.identity if earlier.get(k) != self.identity.get(k)}
        if finished and earlier:  # Versions must not mix, but what one has finished stays done.
            changed -= {_VERSION}
        self.resumed = not changed and not (finished and overwrite)
        self.finished = self.resumed and bool(finished)
        # Whether `begin` will delete a finished output.
        self.replaces = bool(finished) and not self.resumed
        if names and not (self.resumed or overwrite):
            differs = f"this {kind} is from a run that differs in {', '.join(sorted(changed))}"
            raise self._refusal(differs if earlier else "this folder is not empty")

    def begin(self) -> None:
        """Mark the folder as unfinished, and empty it of any other job's files."""
        if self.resumed and (version := self._earlier[_VERSION]) != __version__:
            raise self._refusal(f"this {self._kind} is damaged, and gozero {version} wrote it")
        storage.remove_partial_files(self.folder)
        self._write_job(self.identity if self.resumed else None)
        storage.remove(storage.join(self.folder, manifest.NAME))
        if not self.resumed:
            for name in self._ours:
                storage.remove(storage.join(self.folder, name))
            self.clear_work()
            self._write_job(self.identity)

    def clear_work(self) -> None:
        storage.remove_partial_files(self.folder)
        for name in set(storage.list_names(self.work)) - {locks.LOCK}:
            storage.remove(storage.join(self.work, name))

    def _write_job(self, identity: object) -> None:
        job = {"kind": self._kind, "identity": identity, "foreign": sorted(self._foreign)}
        storage.write_json(storage.join(self.folder, JOB), job)

    def _record(self, name: str, key: str) -> dict[str, Any]:
        """A JSON file of gozero's, or nothing."""
        with suppress(InputError):
            record = storage.read_json(storage.join(self.folder, name))
            if isinstance(record, dict) and {"kind", key} <= record.keys():
                return record
        return {}

    def _refusal(self, problem: str) -> GozeroError:
        return GozeroError(f"{self.folder}: {problem}. Write elsewhere, or pass --overwrite")
