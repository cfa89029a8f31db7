"""Runs a job spec: here, on a Ray cluster, or only on paper."""

import sys
from collections.abc import Iterable, Iterator

import gozero
from gozero import storage
from gozero.errors import InputError
from gozero.operations import history
from gozero.operations.cycle import Cycle
from gozero.operations.metrics import Pusher
from gozero.operations.spec import STEPS, Spec
from gozero.operations.steps import Step


def perform(spec: Spec) -> None:
    with history.recorded(spec.folder, spec.name, Pusher(spec)) as current:
        if spec.fetch:
            with current.step("fetch"):
                for section in spec.fetch:
                    gozero.fetch(**dict(section), update=bool(spec.retrain))
        for step in _steps(spec):
            step.perform(current)


def plan(spec: Spec) -> Iterator[str]:
    """A line for each step. Nothing is written or downloaded."""
    rows = [("fetch", f"run: {', '.join(f.data)} into {f.output}") for f in spec.fetch]
    for step in _steps(spec):
        for name, action in zip(step.names, _actions(step.done()), strict=False):
            after_a_run = any(earlier.startswith("run") for _, earlier in rows)
            unsure = ", unless an earlier step changes its inputs" * after_a_run
            rows.append((name, action + unsure * (action == "skip")))
    width = max(len(name) for name, _ in rows)
    return (f"{name:{width}}  {action}" for name, action in rows)


def submit(spec: Spec, address: str, dry_run: bool) -> None:
    """Run it through the Ray Jobs API. Variables and relative paths are settled here."""
    from gozero.pipelines import submit

    arguments = ["run", "-", *["--dry-run"] * dry_run]
    output = sys.stdout if dry_run else sys.stderr
    submit.submit(address, spec.name, arguments, spec.model_dump_json(), output)


def _steps(spec: Spec) -> Iterator[Step | Cycle]:
    for name in STEPS:
        if name != "fetch" and (section := getattr(spec, name)):
            receipts = storage.join(spec.folder, "steps")
            yield Cycle(section) if name == "retrain" else Step(name, section, receipts)


def _actions(done: Iterable[bool]) -> Iterator[str]:
    """Without end: what follows a step whose inputs are not there yet must run too."""
    try:
        for is_done in done:
            yield "skip" if is_done else "run"
    except InputError as error:
        yield f"run, once it has its input ({error})"
    while True:
        yield "run"
