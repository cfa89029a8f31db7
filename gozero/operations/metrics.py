"""Prometheus metrics. They are read from the state folder, so they outlast every process."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from prometheus_client import CollectorRegistry, push_to_gateway
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from gozero.errors import InputError
from gozero.locate import locate
from gozero.manifest import read_manifest
from gozero.operations.history import OUTCOMES, read_status
from gozero.operations.spec import Spec

log = logging.getLogger(__name__)

METRICS = {
    "runs_total": "Finished runs, by status.",
    "last_run_status": "1 for the status of the last finished run, and 0 for the others.",
    "running_since_timestamp_seconds": "When the run began, while there is one.",
    "last_success_timestamp_seconds": "When a run last succeeded.",
    "success_due_timestamp_seconds": "The schedule's first time after the last success.",
    "model_created_timestamp_seconds": "When the model in use was trained.",
    "progress_ratio": "The share of a step that is done.",
    "throughput_per_second": "A step's speed, in its unit.",
    "retries": "Trainings and shards that were begun again after a worker was lost.",
    "rejected_records": "Malformed input records that were skipped.",
    "loss": "The loss of the latest epoch.",
    "quality": "Fmax, wFmax, Smin and AUPR on held-out proteins.",
    "unknown_domain_ratio": "The share of the input's domains that the model does not know.",
    "changed_predictions": "Predictions that differ from those published before.",
}
_PUSH_SECONDS = 3

Sample = tuple[str, dict[str, str], float]


class Collector:
    def __init__(self, specs: Sequence[Spec]) -> None:
        self.specs = specs

    def collect(self) -> Iterator[Metric]:
        families = {}
        for name, text in METRICS.items():
            kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
            families[name] = kind(f"gozero_{name}", text)
        for spec in self.specs:
            for name, labels, value in _samples(spec):
                families[name].add_sample(f"gozero_{name}", {"spec": spec.name, **labels}, value)
        return (family for family in families.values() if family.samples)


def registry(specs: Sequence[Spec]) -> CollectorRegistry:
    collectors = CollectorRegistry()
    collectors.register(Collector(specs))
    return collectors


class Pusher:
    """Sends a job's metrics to its Pushgateway, if it has one. It never raises an error."""

    def __init__(self, spec: Spec) -> None:
        self.spec, self.warned = spec, False

    def __call__(self) -> None:
        if not (url := self.spec.pushgateway):
            return
        try:
            group = {"spec": self.spec.name}
            push_to_gateway(url, "gozero", registry([self.spec]), group, _PUSH_SECONDS)
        except Exception as error:
            if not self.warned:
                log.warning("Cannot push metrics to %s (%s); the job goes on", url, error)
            self.warned = True


def _samples(spec: Spec) -> Iterator[Sample]:
    status = read_status(spec.folder)
    run, last = status["run"] or {}, status["last"] or {}
    for outcome in OUTCOMES:
        yield "runs_total", {"status": outcome}, status["counts"][outcome]
        yield "last_run_status", {"status": outcome}, last.get("status") == outcome
    times = {
        "running_since": run.get("status") == "running" and run["started"],
        "last_success": status["last_success"],
        "model_created": _model_time(spec),
    }
    for name, time in times.items():
        if time:
            yield f"{name}_timestamp_seconds", {}, datetime.fromisoformat(time).timestamp()
    if spec.schedule and status["last_success"]:
        due = spec.schedule.after(datetime.fromisoformat(status["last_success"]))
        yield "success_due_timestamp_seconds", {}, due.timestamp()
    yield from status["readings"]


def _model_time(spec: Spec) -> Any:
    """Read anew each time, so that it follows a rollback."""
    models: tuple[Any, ...] = (
        spec.retrain and f"{spec.retrain.registry}@current",
        spec.annotate and spec.annotate.model,
        spec.train and spec.train.output,
    )
    for model in filter(None, models):
        with suppress(InputError):
            return read_manifest(locate(model), "model")["finished"]
    return None
