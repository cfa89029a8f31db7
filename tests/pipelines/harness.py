"""Runs gozero as a user does, disturbs it, and compares what it wrote."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import suppress

import psutil
import pyarrow.parquet as pq
import pytest

from gozero import storage
from gozero.manifest import WORK
from gozero.pipelines.training import checkpoints
from gozero.store import Store, layout

# Only a hang gets anywhere near it.
PATIENCE = 600
ACTOR, TRAINER = "ShardWorker", "RayTrainWorker"


def needs(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


def wait_until(condition, command=None):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "it hangs"
        assert command is None or command.process.poll() is None, command.stderr
        time.sleep(0.1)
    return found


class Command:
    """A `gozero` process in a group of its own, as a shell starts it."""

    def __init__(self, *arguments, wrapper=(), env=None, cwd=None):
        self.tag = uuid.uuid4().hex
        self._stdout, self._stderr = tempfile.TemporaryFile(), tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            list(map(str, [*wrapper, sys.executable, "-m", "gozero", *arguments])),
            stdout=self._stdout,
            stderr=self._stderr,
            env={**(os.environ if env is None else env), "GOZERO_TEST_TAG": self.tag},
            cwd=cwd,
            start_new_session=True,
            # A test run in the background of a shell would pass on an ignored SIGINT.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    stdout = property(lambda self: _content(self._stdout))
    stderr = property(lambda self: _content(self._stderr))

    def wait(self):
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.process.kill()

    def succeeds(self):
        assert self.wait() == 0, self.stderr
        assert "Traceback" not in self.stderr, self.stderr
        return self

    def fails(self, message, status=1):
        assert self.wait() == status, self.stderr
        assert message in self.stderr
        assert "Traceback" not in self.stderr, self.stderr
        return self

    def press_ctrl_c(self):
        os.killpg(self.process.pid, signal.SIGINT)

    def survivors(self):
        """The processes that descend from this one, even after it is gone."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("GOZERO_TEST_TAG") == self.tag:
                    found.append(process)
        return found


def mid_annotation(command, output, shards=3):
    wait_until(lambda: len(layout.published_shards(str(output))) >= shards, command)
    return command


def mid_training(command, output):
    wait_until(lambda: storage.exists(f"{output}/{WORK}/{checkpoints.NAME}"), command)
    return command


def descendants(pid, title):
    """Ray names a worker process after what it runs."""
    found = []
    for process in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.Error):
            if title in " ".join(process.cmdline()):
                found.append(process)
    return found


def corrupt(path):
    """Flip a bit in the data of a Parquet file."""
    column, content = pq.read_metadata(path).row_group(0).column(0), bytearray(path.read_bytes())
    start = column.dictionary_page_offset or column.data_page_offset
    content[start + column.total_compressed_size - 1] ^= 1
    path.write_bytes(content)


def files(folder):
    """{relative name: content}"""
    folder = storage.absolute(folder)
    system = storage.filesystem(folder)
    root = folder.removeprefix("s3://")
    # SeaweedFS goes on listing a folder that has been emptied.
    names = [name for name in system.find(root) if name.rstrip("/") != root]
    return {name[len(root) + 1 :]: system.cat_file(name) for name in names}


def assert_same_store(path, expected):
    found, wanted = Store.open(path), Store.open(expected)
    assert files(path).keys() == files(expected).keys()
    assert found.manifest["counts"] == wanted.manifest["counts"]
    for shard in wanted.shards:
        assert found.read_shard(shard) == wanted.read_shard(shard)


def assert_same_model(path, expected):
    found, wanted = files(path), files(expected)
    assert found.keys() == wanted.keys()
    weights = [name for name in wanted if name.endswith(".safetensors")]
    assert weights
    assert all(found[name] == wanted[name] for name in weights)


def _content(file):
    return os.pread(file.fileno(), 1 << 24, 0).decode()
