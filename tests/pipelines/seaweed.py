"""A real S3 server on loopback."""

import json
import socket
import subprocess
from contextlib import ExitStack, suppress

import s3fs

from tests.pipelines.harness import wait_until

BUCKET = "gozero"
_KEY, _SECRET = "test-key", "test-secret"
_SERVICES = ("master", "volume", "filer", "s3")


class SeaweedFS:
    def __init__(self, folder):
        self.folder = folder
        names = [f"{service}.port{kind}" for service in _SERVICES for kind in ("", ".grpc")]
        with ExitStack() as stack:
            sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in names]
            self.ports = {n: s.getsockname()[1] for n, s in zip(names, sockets, strict=True)}
        self.env = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.ports['s3.port']}",
            "AWS_ACCESS_KEY_ID": _KEY,
            "AWS_SECRET_ACCESS_KEY": _SECRET,
            "AWS_DEFAULT_REGION": "us-east-1",
        }
        credentials = [{"accessKey": _KEY, "secretKey": _SECRET}]
        user = {"name": "test", "credentials": credentials, "actions": ["Admin", "Read", "Write"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [user]}))

    def start(self):
        options = "-dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false"
        options += " -master.peers=none -master.volumeSizeLimitMB=256 -volume.max=100"
        options += " -volume.preStopSeconds=0 -s3 -s3.port.iceberg=0 -s3.config=s3.json"
        ports = [f"-{name}={port}" for name, port in self.ports.items()]
        with open(self.folder / "log", "ab") as log:
            command = ["weed", "server", *options.split(), *ports]
            self.process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)
        wait_until(self._answers)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        client = s3fs.S3FileSystem(
            key=_KEY, secret=_SECRET, endpoint_url=self.env["AWS_ENDPOINT_URL"]
        )
        with suppress(Exception):
            client.makedirs(BUCKET, exist_ok=True)
            client.pipe_file(f"{BUCKET}/ready", b"yes")
            return True
        return False
