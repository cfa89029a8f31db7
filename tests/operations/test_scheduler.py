import socket
from datetime import datetime, timedelta

import pytest
from prometheus_client import generate_latest

from gozero import storage, telemetry
from gozero.errors import GozeroError
from gozero.operations import history, metrics, scheduler
from gozero.operations.cron import Schedule
from gozero.operations.spec import Spec
from gozero.pipelines.locks import lock

at = datetime.fromisoformat


@pytest.fixture
def spec(tmp_path):
    return Spec(state=str(tmp_path), schedule={"cron": "0 3 * * *"}, fetch={})


def test_summer_time_neither_skips_nor_repeats_a_run():
    schedule = Schedule(cron="30 2 * * *", timezone="Europe/Berlin")
    assert schedule.after(at("2027-03-27T12:00Z")) == at("2027-03-28T01:30Z")
    assert schedule.after(at("2027-10-30T12:00Z")) == at("2027-10-31T00:30Z")
    for moment in ("00:30", "01:10"):
        assert schedule.after(at(f"2027-10-31T{moment}Z")) == at("2027-11-01T01:30Z")


def test_missed_runs_are_made_up_once(spec):
    start, runs = at("2027-01-01T12:00Z"), []
    assert scheduler.run_if_due(spec, start, runs.append) == at("2027-01-02T03:00Z")
    assert not runs
    for _ in range(2):
        due = scheduler.run_if_due(spec, start + timedelta(days=5), runs.append)
        assert (due, len(runs)) == (at("2027-01-07T03:00Z"), 1)
    scheduler.run_if_due(spec, due, runs.append)
    assert len(runs) == 2


def test_a_run_that_is_cut_short_or_blocked_stays_due(spec):
    def interrupt(spec):
        raise KeyboardInterrupt

    due = scheduler.next_due(spec, at("2020-01-01T12:00Z"))
    with pytest.raises(KeyboardInterrupt):
        scheduler.run_if_due(spec, due, interrupt)
    with lock(spec.folder):
        assert scheduler._round([spec]) > 0
    assert scheduler.next_due(spec, due) == due


def test_what_cannot_be_scheduled_is_refused(spec):
    with pytest.raises(GozeroError, match="needs a `schedule`"):
        scheduler.serve([Spec(fetch={})], "127.0.0.1", 0)
    with pytest.raises(GozeroError, match="two jobs are called job"):
        scheduler.serve([spec, spec], "127.0.0.1", 0)
    with lock(f"{spec.folder}/scheduler"), pytest.raises(GozeroError, match="another scheduler"):
        scheduler.serve([spec], "127.0.0.1", 0)
    taken = socket.create_server(("127.0.0.1", 0))
    with taken, pytest.raises(GozeroError, match="cannot listen"):
        scheduler.serve([spec], *taken.getsockname())


def test_a_killed_run_is_recorded_as_failed(spec):
    with history.recorded(spec.folder, spec.name, lambda: None):
        left = history.read_status(spec.folder)
    storage.write_json(f"{spec.folder}/status.json", left)
    history.settle(spec.folder)
    assert metrics.registry([spec]).get_sample_value(
        "gozero_last_run_status", {"spec": "job", "status": "failed"}
    )


def test_the_next_success_is_due_by_the_schedule(tmp_path):
    spec = Spec(state=str(tmp_path), schedule={"cron": "@monthly"}, fetch={})
    status = history.read_status(spec.folder) | {"last_success": "2027-01-01T02:00Z"}
    storage.write_json(f"{spec.folder}/status.json", status)
    sample = metrics.registry([spec]).get_sample_value
    due = sample("gozero_success_due_timestamp_seconds", {"spec": "job"})
    assert due == at("2027-02-01T00:00Z").timestamp()


def test_what_the_pipelines_report_becomes_metrics(spec):
    def scraped():
        return generate_latest(metrics.registry([spec])).decode()

    with (
        pytest.raises(GozeroError),
        history.recorded(spec.folder, "job", lambda: None) as run,
        run.step("train"),
    ):
        for done in (1, 3):
            telemetry.report("progress", done=done, total=4, unit="steps")
            telemetry.report("retry", count=done)
        telemetry.report("epoch", epoch=1, train_loss=0.5)
        raise GozeroError("stopped")
    assert 'gozero_progress_ratio{spec="job",step="train"} 0.75' in scraped()
    assert 'gozero_retries{spec="job",step="train"} 4.0' in scraped()
    assert 'gozero_loss{spec="job",split="train",step="train"} 0.5' in scraped()
    assert 'gozero_throughput_per_second{spec="job",step="train",unit="steps"}' in scraped()
    assert "last_success" not in scraped()


def test_an_unreachable_gateway_costs_one_warning(spec, caplog, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        spec = spec.model_copy(update={"pushgateway": "http://{}:{}".format(*closed.getsockname())})
        with history.recorded(spec.folder, spec.name, metrics.Pusher(spec)):
            pass
    assert history.read_status(spec.folder)["last"]["status"] == "succeeded"
    assert caplog.text.count("Cannot push metrics") == 1
