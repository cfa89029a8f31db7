"""The whole system, with a Ray cluster, Prometheus, a Pushgateway and S3."""

import csv
import json
import os
import signal
import socket
from contextlib import contextmanager

import psutil
import pytest

import gozero
from gozero import storage
from tests import providers
from tests import toy as world
from tests.operations.lab import NEW_TERM, ROOT, WHOLE, Lab, cli, rows, shuffled
from tests.operations.servers import Monitoring, get, ray_head
from tests.pipelines.harness import PATIENCE, Command, needs, wait_until
from tests.pipelines.seaweed import BUCKET, SeaweedFS

pytestmark = pytest.mark.system

REFUSED = 'ALERTS{alertname="GozeroModelRefused",alertstate="firing",spec="cycle"}'


@pytest.fixture(scope="module")
def monitoring(tmp_path_factory):
    with Monitoring().started(tmp_path_factory.mktemp("monitoring")) as monitoring:
        yield monitoring


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ray_head(tmp_path_factory.mktemp("ray")) as cluster:
        yield cluster


@contextmanager
def scheduled_run(lab, monitoring, env):
    """Start a scheduler that has been down for years, and let it make up for that."""
    storage.write_json(f"{lab.state}/cycle/schedule.json", {"since": "2015-01-01T00:00Z"})
    port = monitoring.scheduler.partition(":")[2]
    command = Command("schedule", lab.path, "--port", port, env=env)
    try:
        wait_until(lambda: "cycle ended with status" in command.stderr, command)
        sockets = psutil.Process(command.process.pid).net_connections()
        assert {s.laddr.ip for s in sockets if s.status == "LISTEN"} == {"127.0.0.1"}
        yield command
    finally:
        command.process.terminate()
        command.fails("interrupted", 128 + signal.SIGINT)
    assert command.stderr.count("Running cycle") == 1


def test_three_releases_through_the_scheduler(toy, tmp_path, monitoring, cluster):
    lab, env = Lab(tmp_path, toy, preset="default"), cluster[0]
    lab.content["retrain"]["gate"] = {}
    lab.content["retrain"]["train"] |= {"epochs": 10, "batch_size": 64}
    lab.content["retrain"]["diff"] = {"min_score": 0.3}
    lab.save()

    lab.release(600, old=True)
    with scheduled_run(lab, monitoring, env) as scheduler:
        assert "Version 1 is now current" in scheduler.stdout, scheduler.stderr
    first = lab.published()

    lab.release(1600)
    with scheduled_run(lab, monitoring, env) as scheduler:
        assert "Version 2 is now current" in scheduler.stdout, scheduler.stderr
        monitoring.wait_for('gozero_runs_total{spec="cycle",status="succeeded"} == 2')
        dashboard = json.loads((ROOT / "infra/grafana/dashboard.json").read_text())
        for target in (target for panel in dashboard["panels"] for target in panel["targets"]):
            assert monitoring.query(target["expr"].replace("$spec", "cycle")), target["expr"]
        (variable,) = dashboard["templating"]["list"]
        series, label = variable["query"].removeprefix("label_values(")[:-1].split(", ")
        assert "cycle" in {found["metric"][label] for found in monitoring.query(series)}
        assert not monitoring.query('ALERTS{spec="cycle"}')
    second = lab.published()
    changes = rows("diff", *(f"{lab.registry.path}@{n}/ours" for n in (1, 2)), "--min-score=0.3")
    gained = {(row["term"], row["cause"]) for row in changes if row["change"] == "gained"}
    assert {(NEW_TERM, "ontology"), (WHOLE, "ontology")} <= gained
    assert "model" in {row["cause"] for row in changes}
    with open(scheduler.stdout.split()[-1].rstrip(".")) as reported:
        assert len(list(csv.DictReader(reported, delimiter="\t"))) == len(changes)

    lab.release(1600, change=shuffled)
    with scheduled_run(lab, monitoring, env) as scheduler:
        assert "error: version 3 is refused" in scheduler.stderr
        assert "ended with status 1" in scheduler.stderr
        monitoring.wait_for(REFUSED)
    assert lab.published() == second

    Command("models", "rollback", lab.registry.path).succeeds()
    assert lab.published() == first != second
    assert lab.statuses() == ["current", "rolled back", "refused"]
    history = rows("history", lab.state, "SELECT status FROM runs")
    assert [run["status"] for run in history] == ["succeeded", "succeeded", "refused"]


def test_a_stopped_scheduler_resumes_its_run_and_outlives_a_killed_one(tmp_path):
    def fetching():
        command = Command("schedule", "job.yaml", "--port=0", cwd=tmp_path, env=env)
        return command, silent.accept()[0]

    env = os.environ | {"no_proxy": "127.0.0.1"}
    state = tmp_path / "gozero-state"
    storage.write_json(f"{state}/job/schedule.json", {"since": "2015-01-01T00:00Z"})
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(PATIENCE)
        fetch = {"data": "go", "mirror": "http://{}:{}".format(*silent.getsockname())}
        spec = {"schedule": {"cron": "0 0 29 2 *"}, "fetch": fetch}
        (tmp_path / "job.yaml").write_text(json.dumps(spec))
        for kill in (False, True):
            scheduler, connection = fetching()
            with connection:
                if kill:
                    psutil.Process(scheduler.process.pid).children()[0].kill()
                    wait_until(lambda c=scheduler: "ended with status -9" in c.stderr, scheduler)
                scheduler.process.terminate()
                scheduler.fails("interrupted", 128 + signal.SIGINT)
            assert not scheduler.survivors()
    assert [run["status"] for run in rows("history", state, "FROM runs")] == [
        "interrupted",
        "failed",
    ]


@pytest.fixture
def mirror(toy):
    with providers.serving(providers.toy_release(toy)) as server:
        yield server.url


def test_every_shipped_spec(tmp_path, mirror, monitoring, cluster):
    env, url = cluster
    env = env | {"GOZERO_MIRROR": mirror, "GOZERO_PUSHGATEWAY": f"http://{monitoring.gateway}"}
    lab, done = tmp_path / "lab", set()

    def run(name, *options, **variables):
        done.add(path := ROOT / "jobs" / f"{name}.yaml")
        return Command("run", path, *options, env=env | variables, cwd=tmp_path)

    run("train").succeeds()
    assert "frequency" in run("evaluate").succeeds().stdout
    assert list(lab.glob("report/*.html"))
    assert "Version 1 is now current" in run("retrain").succeeds().stdout
    assert "Nothing is new" in run("retrain").succeeds().stdout
    assert rows("query", lab / "registry@current/human", "FROM runs")[0]["scored"] == 20

    # The last one goes through the Jobs API.
    remote = ("annotate", "--address", url)
    run(*remote, RAY_AUTH_TOKEN="wrong").fails("the cluster refused this client")
    assert "no such file" in run(*remote).fails("failed").stderr
    (lab / "proteins").mkdir()
    proteins = world.write_proteins(lab / "proteins/it's $new.tsv", world.make_proteins(5))
    proteins.write_text(proteins.read_text() + "Q1\tno taxon\tIPR000100;\tMKL\n")
    submitted = run(*remote, GOZERO_MODEL="registry@current").succeeds()
    assert "for 5 of 5 proteins" in submitted.stderr
    assert env["RAY_AUTH_TOKEN"] not in submitted.stderr
    assert gozero.store.Store.open(lab / "store").manifest["counts"]["rejected"] == 1

    assert done == set(ROOT.glob("jobs/*.yaml"))
    monitoring.wait_for('ALERTS{alertname="GozeroRecordsRejected",spec="annotate"}')
    assert len(monitoring.query('gozero_last_success_timestamp_seconds{job="gozero"}')) == len(done)
    assert 'gozero_loss{instance="",job="gozero",spec="train"' in get(
        f"http://{monitoring.gateway}/metrics"
    )


def test_a_registry_and_its_history_on_s3(toy, tmp_path, monkeypatch):
    needs("weed")
    (tmp_path / "s3").mkdir()
    server = SeaweedFS(tmp_path / "s3")
    server.start()
    try:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        type(storage.filesystem("s3://")).clear_instance_cache()
        lab = Lab(tmp_path, toy, root=f"s3://{BUCKET}/lab")
        lab.release(600, old=True)
        lab.run()
        first = lab.published()
        lab.release(900)
        lab.run()
        assert set(lab.run().values()) == {"skipped"}
        assert lab.published() != first
        assert storage.list_names(lab.registry.folder("changes", "ours"))
        cli("models", "rollback", lab.registry.path)
        assert (lab.published(), lab.statuses()) == (first, ["current", "rolled back"])
        assert len(rows("history", lab.state)) == 3
    finally:
        server.kill()
        type(storage.filesystem("s3://")).clear_instance_cache()
