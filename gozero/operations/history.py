"""A job's state folder: a record of each run, and a status file that monitoring reads."""

import logging
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from gozero import storage, telemetry
from gozero.errors import GozeroError
from gozero.failures import describe
from gozero.manifest import now
from gozero.pipelines.locks import lock
from gozero.version import __version__

log = logging.getLogger(__name__)

OUTCOMES = ("succeeded", "refused", "failed", "interrupted")
SECONDS_BETWEEN_SAVES = 5
_QUALITY = ("fmax", "wfmax", "smin", "aupr")


class RefusedError(GozeroError):
    """The gate did not let a candidate through."""


def read_status(folder: str) -> dict[str, Any]:
    """The latest `run`, the `last` finished one, the `counts` of outcomes, and the `readings`."""
    path = storage.join(folder, "status.json")
    if storage.exists(path):
        return dict(storage.read_json(path))
    counts = dict.fromkeys(OUTCOMES, 0)
    return {"run": None, "last": None, "last_success": None, "counts": counts, "readings": []}


@contextmanager
def recorded(folder: str, job: str, on_save: Callable[[], None]) -> Iterator["Run"]:
    """Lock the job, and record how the block ends."""
    with lock(folder):
        status = _settled(folder)
        run, stopped = Run(job, status["readings"]), threading.Event()
        status["run"] = run.record

        def save() -> None:
            status["readings"] = run.readings()
            _save(folder, status)
            on_save()

        def keep_saving() -> None:
            while not stopped.wait(SECONDS_BETWEEN_SAVES):
                try:
                    save()
                except Exception as error:
                    log.debug("Cannot save the job's status: %s", error)

        save()
        saver = threading.Thread(target=keep_saving, daemon=True)
        saver.start()
        outcome, message = "succeeded", None
        try:
            with telemetry.listening(run.hear):
                yield run
        except BaseException as error:
            outcome, message = _outcome(error)
            raise
        finally:
            stopped.set()
            saver.join()
            _close(status, outcome, message or " ".join(run.news) or None)
            save()


def settle(folder: str) -> None:
    """Close the record of a run that was killed."""
    with lock(folder):
        _settled(folder)


class Run:
    def __init__(self, job: str, earlier: list[Any]) -> None:
        id = f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}-{uuid.uuid4().hex[:4]}"
        self.record: dict[str, Any] = {"id": id, "job": job, "gozero_version": __version__}
        self.record |= {"started": now(), "finished": None, "status": "running", "message": None}
        self.record["steps"] = []
        self.news: list[str] = []
        self._earlier = earlier
        self._readings: dict[tuple[str, tuple[tuple[str, str], ...]], float] = {}
        self._step = ""
        # When the step first reported progress, and how much was done by then.
        self._first: tuple[float, int] | None = None
        self._retries = 0

    @contextmanager
    def step(self, name: str) -> Iterator[dict[str, Any]]:
        entry: dict[str, Any] = {"step": name, "status": "running", "seconds": None}
        self.record["steps"].append(entry)
        self._step, self._first, self._retries, started = name, None, 0, time.monotonic()
        self.note("retries", 0)
        self.note("progress_ratio", 0)
        try:
            yield entry
            self.note("progress_ratio", 1)
        except BaseException as error:
            entry["status"] = _outcome(error)[0]
            raise
        finally:
            status = "succeeded" if entry["status"] == "running" else entry["status"]
            entry.update(status=status, seconds=round(time.monotonic() - started, 3))

    def tell(self, news: str) -> None:
        """A result, for stdout and for the history."""
        self.news.append(news)
        print(news, flush=True)

    def note(self, metric: str, value: float, /, **labels: str) -> None:
        self._readings[metric, tuple({"step": self._step, **labels}.items())] = float(value)

    def note_quality(self, metrics: Mapping[str, Mapping[str, Any]], **labels: str) -> None:
        for aspect, values in metrics.items():
            for name in _QUALITY:
                if values.get(name) is not None:
                    self.note("quality", values[name], aspect=aspect, metric=name, **labels)

    def hear(self, event: str, values: dict[str, Any]) -> None:
        if event == "retry":
            self._retries += values["count"]
            self.note("retries", self._retries)
        elif event == "epoch":
            for split in ("train", "valid"):
                if f"{split}_loss" in values:
                    self.note("loss", values[f"{split}_loss"], split=split)
        elif event == "progress" and values["total"]:
            self._progress(values["done"], values["total"], values["unit"])

    def readings(self) -> list[Any]:
        """[metric, labels, value]. Until a run succeeds, steps it has not reached keep theirs."""
        own = [[name, dict(labels), v] for (name, labels), v in self._readings.copy().items()]
        reached = {entry["step"] for entry in self.record["steps"]}
        earlier = () if self.record["status"] == "succeeded" else self._earlier
        return own + [reading for reading in earlier if reading[1]["step"] not in reached]

    def _progress(self, done: int, total: int, unit: str) -> None:
        self.note("progress_ratio", done / total)
        if self._first is None or done < self._first[1]:
            self._first = time.monotonic(), done
        elif done > self._first[1]:
            speed = (done - self._first[1]) / (time.monotonic() - self._first[0])
            self.note("throughput_per_second", speed, unit=unit)


def _outcome(error: BaseException) -> tuple[str, str | None]:
    if not isinstance(error, Exception):
        return "interrupted", None
    message = describe(error) or f"{type(error).__name__}: {error}"
    return "refused" if isinstance(error, RefusedError) else "failed", message


def _settled(folder: str) -> dict[str, Any]:
    """The status. The caller holds the lock, so a run that is said to be running is dead."""
    status = read_status(folder)
    if status["run"] and status["run"]["status"] == "running":
        for entry in status["run"]["steps"]:
            entry["status"] = entry["status"].replace("running", "failed")
        _close(status, "failed", "the process was killed")
        _save(folder, status)
    return status


def _close(status: dict[str, Any], outcome: str, message: str | None) -> None:
    status["run"].update(status=outcome, message=message, finished=now())
    status["last"] = status["run"]
    status["counts"][outcome] += 1
    if outcome == "succeeded":
        status["last_success"] = status["run"]["finished"]


def _save(folder: str, status: dict[str, Any]) -> None:
    storage.write_json(storage.join(folder, "runs", f"{status['run']['id']}.json"), status["run"])
    storage.write_json(storage.join(folder, "status.json"), status)
