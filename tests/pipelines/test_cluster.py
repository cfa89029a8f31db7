"""Jobs that attach to a two-node cluster through RAY_ADDRESS, with every output on S3."""

import json
import os
import time
from unittest import mock

import pytest
import s3fs
from ray.cluster_utils import Cluster

from gozero import storage
from gozero.errors import GozeroError
from gozero.manifest import WORK
from gozero.pipelines import locks
from gozero.pipelines.cluster import confined_to_loopback
from gozero.store import layout
from tests.pipelines.harness import (
    ACTOR,
    TRAINER,
    Command,
    assert_same_model,
    assert_same_store,
    descendants,
    files,
    mid_annotation,
    mid_training,
    needs,
    wait_until,
)
from tests.pipelines.seaweed import BUCKET, SeaweedFS

pytestmark = pytest.mark.system

ROOT = f"s3://{BUCKET}"
# Longer than a lease, and than a client with the usual retries waits.
OUTAGE_SECONDS = 20


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    needs("weed")
    server = SeaweedFS(tmp_path_factory.mktemp("s3"))
    with mock.patch.dict(os.environ, server.env):
        s3fs.S3FileSystem.clear_instance_cache()
        try:
            server.start()
            yield server
        finally:
            server.kill()
            s3fs.S3FileSystem.clear_instance_cache()


@pytest.fixture(scope="module")
def cluster(s3):
    with confined_to_loopback():
        cluster = Cluster(initialize_head=True, head_node_args={"include_dashboard": False})
        try:
            with mock.patch.dict(os.environ, {"RAY_ADDRESS": cluster.address}):
                yield cluster
        finally:
            cluster.shutdown()


@pytest.fixture
def second_node(cluster):
    return next(iter(cluster.worker_nodes), None) or cluster.add_node()


@pytest.fixture(scope="module")
def dataset(s3, toy):
    for path in vars(toy).values():
        storage.write_bytes(f"{ROOT}/toy/{path.name}", path.read_bytes())
    remote = {name: f"{ROOT}/toy/{path.name}" for name, path in vars(toy).items()}
    proteins = remote.pop("proteins")
    options = [f"--{name.replace('_', '-')}={path}" for name, path in remote.items()]
    Command("prepare", proteins, *options, "-o", f"{ROOT}/dataset").succeeds()
    return f"{ROOT}/dataset"


@pytest.fixture(scope="module")
def undisturbed(cluster, dataset, train_command, annotate_command, queries):
    """A model and a store, from a driver whose working and temporary folder no worker can see."""
    needs("unshare")
    cluster.add_node()
    private = queries.parent / "private"
    private.mkdir()
    script = f'mount -t tmpfs tmpfs "$0" && cd "$0" && cp ../{queries.name} . && exec "$@"'
    wrapper = ("unshare", "--map-root-user", "--mount", "sh", "-c", script, private)
    options = {"wrapper": wrapper, "env": {**os.environ, "TMPDIR": str(private)}}
    options["env"]["RAY_TMPDIR"] = os.environ.get("TMPDIR", "/tmp")
    model, store = f"{ROOT}/model", f"{ROOT}/store"
    Command(*train_command(model, dataset=dataset), **options).succeeds()
    Command(*annotate_command(store, inputs=queries.name, model=model), **options).succeeds()
    return model, store


def raylet(node):
    return node.all_processes["raylet"][0].process.pid


def interrupt_s3(s3):
    s3.kill()
    time.sleep(OUTAGE_SECONDS)
    s3.start()


def test_the_whole_pipeline_runs_on_s3(undisturbed, dataset, annotate_command, tmp_path):
    model, store = undisturbed
    Command(*annotate_command(tmp_path, "--engine=local", model=model)).succeeds()
    assert_same_store(store, tmp_path)
    count = Command("query", store, "SELECT count(*) FROM proteins", "--format=csv").succeeds()
    assert count.stdout.split()[-1] == "6000"
    metrics = Command("evaluate", "--model", model, "--dataset", dataset, "--json").succeeds()
    assert json.loads(metrics.stdout)["mf"]["fmax"] > 0.8


def test_annotation_outlives_a_node(undisturbed, cluster, second_node, annotate_command):
    model, store = undisturbed
    output = f"{ROOT}/store-node-lost"
    command = Command(*annotate_command(output, model=model))
    wait_until(lambda: descendants(raylet(second_node), ACTOR), command)
    mid_annotation(command, output, shards=10)
    cluster.remove_node(second_node, allow_graceful=False)
    assert not storage.exists(f"{output}/manifest.json")
    command.succeeds()
    assert_same_store(output, store)


def test_training_outlives_a_node(undisturbed, cluster, second_node, dataset, train_command):
    output = f"{ROOT}/model-node-lost"
    command = mid_training(Command(*train_command(output, dataset=dataset)), output)
    assert descendants(raylet(second_node), TRAINER)
    cluster.remove_node(second_node, allow_graceful=False)
    assert "Attempt 1 of" in command.succeeds().stderr
    assert_same_model(output, undisturbed[0])


def test_both_verbs_outlast_an_outage(
    undisturbed, s3, second_node, dataset, train_command, annotate_command
):
    model, store = f"{ROOT}/model-outage", f"{ROOT}/store-outage"
    training = mid_training(Command(*train_command(model, dataset=dataset)), model)
    interrupt_s3(s3)
    training.succeeds()
    assert_same_model(model, undisturbed[0])
    annotation = mid_annotation(Command(*annotate_command(store, model=undisturbed[0])), store)
    interrupt_s3(s3)
    annotation.succeeds()
    assert_same_store(store, undisturbed[1])


def test_a_killed_drivers_lease_expires(undisturbed, second_node, annotate_command):
    model, store = undisturbed
    output = f"{ROOT}/store-driver-killed"
    killed = mid_annotation(Command(*annotate_command(output, model=model)), output)
    killed.process.kill()
    killed.wait()
    assert storage.list_names(f"{output}/{WORK}/{locks.LOCK}")
    assert len(layout.published_shards(output)) < len(layout.published_shards(store))
    assert "Resuming" in Command(*annotate_command(output, model=model)).succeeds().stderr
    assert_same_store(output, store)


def test_a_live_lease_refuses_a_second_writer_and_a_lost_one_is_noticed(s3):
    output = f"{ROOT}/leased"
    with locks.lock(output) as check:
        with pytest.raises(GozeroError, match="another run is writing here"), locks.lock(output):
            pass
        check()
    assert not files(output)
    with locks.lock(output) as check:
        storage.write_bytes(f"{output}/{WORK}/{locks.LOCK}/000001", b"a successor")
        with pytest.raises(GozeroError, match="another run took over"):
            check()


def test_wrong_credentials_and_buckets_are_explained(s3, toy):
    prepare = (
        "prepare",
        toy.proteins,
        "--ontology",
        toy.ontology,
        "--annotations",
        toy.annotations,
    )
    wrong = {**os.environ, "AWS_SECRET_ACCESS_KEY": "wrong"}
    Command(*prepare, "-o", f"{ROOT}/refused", env=wrong).fails("AWS_SECRET_ACCESS_KEY")
    Command("query", "s3://absent/store", "SELECT 1").fails("no such store")
