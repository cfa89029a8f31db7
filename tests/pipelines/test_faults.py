"""Real faults on one machine. Each output is compared with that of an undisturbed run."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from gozero.store import layout
from tests.pipelines.harness import (
    ACTOR,
    TRAINER,
    Command,
    assert_same_model,
    assert_same_store,
    descendants,
    mid_annotation,
    mid_training,
    needs,
    wait_until,
)

pytestmark = pytest.mark.system

# Whatever confines the tests to loopback must not do the product's work for it.
PLAIN = {k: v for k, v in os.environ.items() if not re.match("RAY_|GLOO_|NCCL_|AWS_", k)}


def traced(arguments, log):
    """Run a command, and check every address that it or its children bind to or contact."""
    needs("strace")
    calls = "bind,listen,connect,sendto,sendmsg,sendmmsg"
    strace = ("strace", "--seccomp-bpf", "-f", "-qq", "-s0", "-e", f"trace={calls}", "-o", log)
    command = Command(*arguments, wrapper=strace, env=PLAIN).succeeds()
    lines = [line for line in log.read_text().splitlines() if "sa_family=AF_INET" in line]
    assert any("bind(" in line for line in lines)
    assert any("connect(" in line for line in lines)
    loopback = re.compile(r'"((::ffff:)?127\.0\.0\.1|::1)"')
    assert [line for line in lines if not loopback.search(line) or "htons(53)" in line] == []
    assert command.stdout == ""


@pytest.fixture(scope="module")
def undisturbed_model(train_command, tmp_path_factory):
    output = tmp_path_factory.mktemp("model")
    Command(*train_command(output)).succeeds()
    return output


@pytest.fixture
def small_disk(tmp_path):
    """A folder on a file system of 64 MB, mounted where no other process is affected."""
    needs("unshare")
    mount = 'mount -t tmpfs -o size=64m tmpfs "$0" && echo mounted && exec cat'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("cannot mount a file system")
        yield Path(f"/proc/{holder.pid}/root{tmp_path}")


def fill(disk, leave):
    space = os.statvfs(disk)
    (disk / "ballast").write_bytes(bytes(space.f_bavail * space.f_frsize - leave))


def test_embedded_training_stays_on_loopback(train_command, tmp_path):
    traced(train_command(tmp_path / "model", epochs=2), tmp_path / "trace")


def test_embedded_annotation_stays_on_loopback(annotate_command, undisturbed_store, tmp_path):
    traced(annotate_command(tmp_path / "store"), tmp_path / "trace")
    assert_same_store(tmp_path / "store", undisturbed_store)


def test_a_killed_actor_is_replaced(annotate_command, undisturbed_store, tmp_path):
    command = mid_annotation(Command(*annotate_command(tmp_path)), tmp_path)
    actors = descendants(command.process.pid, ACTOR)
    assert actors
    for actor in actors:
        actor.kill()
    command.succeeds()
    assert_same_store(tmp_path, undisturbed_store)


def test_a_killed_training_worker_is_replaced(train_command, undisturbed_model, tmp_path):
    command = mid_training(Command(*train_command(tmp_path)), tmp_path)
    descendants(command.process.pid, TRAINER)[0].kill()
    assert "Attempt 1 of" in command.succeeds().stderr
    assert_same_model(tmp_path, undisturbed_model)


def test_annotation_outlives_its_driver_and_ctrl_c(annotate_command, undisturbed_store, tmp_path):
    killed = mid_annotation(Command(*annotate_command(tmp_path)), tmp_path)
    killed.process.kill()
    killed.wait()
    Command("query", tmp_path, "SELECT 1").fails("not a finished store")
    first = tmp_path / layout.scores_file(layout.published_shards(str(tmp_path))[0])
    inode = first.stat().st_ino
    wait_until(lambda: not killed.survivors())

    done = len(layout.published_shards(str(tmp_path)))
    interrupted = mid_annotation(Command(*annotate_command(tmp_path)), tmp_path, done + 3)
    interrupted.press_ctrl_c()
    assert interrupted.fails("interrupted", 130).survivors() == []

    Command(*annotate_command(tmp_path, "--min-score=0.5")).fails("differs in min_score")
    assert "Resuming" in Command(*annotate_command(tmp_path, "--engine=local")).succeeds().stderr
    assert first.stat().st_ino == inode
    assert_same_store(tmp_path, undisturbed_store)


def test_training_outlives_its_driver_and_ctrl_c(train_command, undisturbed_model, tmp_path):
    killed = mid_training(Command(*train_command(tmp_path)), tmp_path)
    killed.process.kill()
    killed.wait()
    wait_until(lambda: not killed.survivors())

    interrupted = Command(*train_command(tmp_path))
    wait_until(lambda: "Training on" in interrupted.stderr, interrupted)
    Command(*train_command(tmp_path)).fails("another run is writing here")
    wait_until(lambda: "epoch" in interrupted.stderr, interrupted)
    interrupted.press_ctrl_c()
    assert interrupted.fails("interrupted", 130).survivors() == []

    resumed = Command(*train_command(tmp_path)).succeeds()
    assert "Resuming" in resumed.stderr
    assert "epoch 1," not in resumed.stderr
    assert_same_model(tmp_path, undisturbed_model)


@pytest.mark.parametrize("engine", ["local", "ray"])
def test_annotation_resumes_after_a_full_disk(
    annotate_command, undisturbed_store, small_disk, engine
):
    output = small_disk / "store"
    fill(small_disk, leave=800_000)
    Command(*annotate_command(output, f"--engine={engine}")).fails("No space left on device")
    assert layout.published_shards(str(output))
    assert not (output / "manifest.json").exists()
    (small_disk / "ballast").unlink()
    Command(*annotate_command(output, "--engine=local")).succeeds()
    assert_same_store(output, undisturbed_store)


def test_training_resumes_after_a_full_disk(train_command, undisturbed_model, small_disk):
    output = small_disk / "model"
    command = mid_training(Command(*train_command(output)), output)
    with pytest.raises(OSError, match="No space"), open(small_disk / "ballast", "wb", 0) as file:
        while True:
            file.write(bytes(1 << 20))
    command.fails("No space left on device")
    (small_disk / "ballast").unlink()
    assert "Resuming" in Command(*train_command(output)).succeeds().stderr
    assert_same_model(output, undisturbed_model)


def test_asking_for_a_missing_gpu_does_not_hang(annotate_command, tmp_path):
    env = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    Command(*annotate_command(tmp_path, "--device=cuda"), env=env).fails("finds no GPU")


def test_nothing_hangs_on_one_core(train_command, annotate_command, undisturbed_store, tmp_path):
    needs("taskset")
    one_core = ("taskset", "--cpu-list", min(os.sched_getaffinity(0)))
    Command(*train_command(tmp_path / "model", epochs=2), wrapper=one_core).succeeds()
    command = Command(*annotate_command(tmp_path / "store"), wrapper=one_core).succeeds()
    assert "1 worker(s), each with 1 thread(s)" in command.stderr
    assert_same_store(tmp_path / "store", undisturbed_store)
