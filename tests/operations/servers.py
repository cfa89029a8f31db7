"""Real Prometheus, Pushgateway and Ray, on loopback."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import urllib.parse
import urllib.request
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import yaml

from tests.operations.lab import ROOT
from tests.pipelines.harness import needs, wait_until


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return "{}:{}".format(*server.getsockname())


def get(url):
    """The body, or None if there is no good answer."""
    with suppress(OSError), urllib.request.build_opener(_DIRECT).open(url) as response:
        return response.read().decode()
    return None


_DIRECT = urllib.request.ProxyHandler({})


@contextmanager
def running(command, ready, folder, env=None):
    with open(log := folder / f"{Path(command[0]).name}.log", "wb") as file:
        options = {"cwd": folder, "env": env, "start_new_session": True}
        process = subprocess.Popen(command, stdout=file, stderr=file, **options)
    try:
        wait_until(lambda: process.poll() is not None or get(ready) is not None)
        assert process.poll() is None, log.read_text()
        yield
    finally:
        if process.poll() is None:
            root = psutil.Process(process.pid)
            for member in [root, *root.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
        process.wait()


class Monitoring:
    """Prometheus with the shipped configuration and rules, at addresses of the test's own."""

    def __init__(self):
        self.address, self.gateway, self.scheduler = (free_address() for _ in range(3))

    @contextmanager
    def started(self, folder):
        needs("prometheus"), needs("prometheus-pushgateway")
        shutil.copy(ROOT / "infra/prometheus/alerts.yml", folder)
        text = (ROOT / "infra/prometheus/prometheus.yml").read_text()
        config = yaml.safe_load(text.replace("15s", "1s"))
        targets = {"gozero-scheduler": self.scheduler, "pushgateway": self.gateway}
        for job in config["scrape_configs"]:
            job["static_configs"] = [{"targets": [targets[job["job_name"]]]}]
        (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
        prometheus = ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
        gateway = ["prometheus-pushgateway", "--persistence.file="]
        with (
            self._serve(prometheus, self.address, folder),
            self._serve(gateway, self.gateway, folder),
        ):
            yield self

    def query(self, expression):
        parameters = urllib.parse.urlencode({"query": expression})
        answer = get(f"http://{self.address}/api/v1/query?{parameters}")
        assert answer, f"Prometheus refuses {expression}"
        return json.loads(answer)["data"]["result"]

    def wait_for(self, expression):
        return wait_until(lambda: self.query(expression))

    def _serve(self, command, address, folder):
        listening = [*command, f"--web.listen-address={address}"]
        return running(listening, f"http://{address}/-/ready", folder)


@contextmanager
def ray_head(folder):
    """Yields the environment of a client, and the URL of the Jobs API."""
    # With this file at home, Ray's dashboard does not ask cloud metadata addresses where it runs.
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    address, dashboard = free_address(), free_address()
    env = os.environ | {
        "HOME": str(folder),
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "RAY_AUTH_TOKEN": uuid.uuid4().hex,
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_USAGE_STATS_REPORT_URL": "disabled://",
        "RAY_enable_metrics_collection": "0",
        "GLOO_SOCKET_IFNAME": "lo",
        "no_proxy": "127.0.0.1",
    }
    command = ["ray", "start", "--head", "--block", "--disable-usage-stats", "--num-cpus=2"]
    command += ["--node-ip-address=127.0.0.1", f"--port={address.partition(':')[2]}"]
    command += ["--dashboard-host=127.0.0.1", f"--dashboard-port={dashboard.partition(':')[2]}"]
    command += ["--dashboard-agent-listen-port=0", "--no-monitor"]
    # The paths of Ray's sockets must be short.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        env["RAY_TMPDIR"] = scratch
        with running(command, f"http://{dashboard}/api/gcs_healthz", folder, env):
            yield env | {"RAY_ADDRESS": address}, f"http://{dashboard}"
