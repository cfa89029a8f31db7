"""Runs jobs when they are due, one at a time, each in a process of its own."""

import logging
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from datetime import UTC, datetime

from prometheus_client import start_http_server

from gozero import storage
from gozero.errors import ConfigError, GozeroError
from gozero.failures import describe
from gozero.operations import history, metrics
from gozero.operations.spec import Spec
from gozero.pipelines.locks import lock

log = logging.getLogger(__name__)

# A longer sleep would overshoot on a machine that is suspended meanwhile.
_LONGEST_SLEEP = 60.0


def serve(specs: Sequence[Spec], host: str, port: int) -> None:
    _require_schedulable(specs)
    with ExitStack() as stack:
        for spec in specs:
            try:
                stack.enter_context(lock(storage.join(spec.folder, "scheduler")))
            except GozeroError:
                raise GozeroError(f"{spec.folder}: another scheduler has this job") from None
        try:
            server, _ = start_http_server(port, host, metrics.registry(specs))
        except OSError as error:
            problem = f"cannot listen on {host}:{port}: {error.strerror}. See --host and --port"
            raise GozeroError(problem) from None
        log.info("Serving metrics at http://%s:%d/metrics", host, server.server_port)
        for spec in specs:
            log.info("%s is next due at %s", spec.name, next_due(spec, _now()))
        while True:
            time.sleep(_round(specs))


def next_due(spec: Spec, now: datetime) -> datetime:
    """The first time after the job last began. A job that is new has missed nothing."""
    if not storage.exists(_path(spec)):
        _mark(spec, now)
    since = datetime.fromisoformat(storage.read_json(_path(spec))["since"])
    assert spec.schedule
    return spec.schedule.after(since)


def run_if_due(spec: Spec, now: datetime, launch: Callable[[Spec], None]) -> datetime:
    """One run stands for all the times that have passed. Returns when the job is next due."""
    if next_due(spec, now) <= now:
        launch(spec)
        # Only now, so that a run that is cut short with its scheduler is made up.
        _mark(spec, now)
    return next_due(spec, now)


def _round(specs: Sequence[Spec]) -> float:
    """Returns how long to sleep."""
    coming = []
    for spec in specs:
        try:
            coming.append(run_if_due(spec, _now(), _launch))
        except Exception as error:
            if not (message := describe(error)):
                raise
            log.warning("%s: %s. Trying again soon", spec.name, message)
    return max(0, min([_LONGEST_SLEEP, *((due - _now()).total_seconds() for due in coming)]))


def _launch(spec: Spec) -> None:
    # This raises if the job is running already, which leaves it due.
    history.settle(spec.folder)
    log.info("Running %s", spec.name)
    quiet = [] if log.isEnabledFor(logging.INFO) else ["--quiet"]
    command = [sys.executable, "-m", "gozero", *quiet, "run", "-"]
    # In a session of its own, it gets Ctrl-C once: from here.
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as process:
        try:
            process.communicate(spec.model_dump_json().encode())
        except KeyboardInterrupt:
            process.send_signal(signal.SIGTERM)
            process.wait()
            raise
    with suppress(GozeroError):
        history.settle(spec.folder)
    level = logging.WARNING if process.returncode else logging.INFO
    log.log(level, "%s ended with status %d", spec.name, process.returncode)


def _require_schedulable(specs: Sequence[Spec]) -> None:
    names = [spec.name for spec in specs]
    for spec in specs:
        if spec.schedule is None:
            raise ConfigError(f"the job {spec.name} needs a `schedule`, with a `cron` expression")
        if names.count(spec.name) > 1:
            raise ConfigError(f"two jobs are called {spec.name}; give one a `name`")


def _path(spec: Spec) -> str:
    return storage.join(spec.folder, "schedule.json")


def _mark(spec: Spec, since: datetime) -> None:
    storage.write_json(_path(spec), {"since": since.isoformat()})


def _now() -> datetime:
    return datetime.now(UTC)
