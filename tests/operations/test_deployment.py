"""Each file of cluster/ and infra/, through the validator that can run without deploying it."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import gozero
from gozero.operations.metrics import METRICS
from tests.operations.lab import ROOT
from tests.pipelines.harness import needs

KUBERNETES = "1.32"


def load(name):
    return yaml.safe_load((ROOT / name).read_text())


def check(*command, **options):
    needs(command[0])
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def test_the_files_name_what_exists():
    paths = [path for top in ("cluster", "infra") for path in (ROOT / top).rglob("*")]
    text = "".join(path.read_text() for path in paths if path.is_file())
    assert all((ROOT / spec).exists() for spec in re.findall(r"jobs/\w+\.yaml", text))
    assert set(re.findall(r"\bgozero:(\d\S+)", text)) == {gozero.__version__}
    assert set(re.findall(r"\bgozero_(\w+)", text)) == METRICS.keys()
    (ray,) = re.findall(r"rayVersion: (\S+)", text)
    assert f"ray=={ray}\n" in (ROOT / "constraints.txt").read_text()


def test_every_alert_has_a_test():
    alerts = {rule["alert"] for rule in load("infra/prometheus/alerts.yml")["groups"][0]["rules"]}
    tests = load("infra/prometheus/alerts.test.yml")["tests"]
    cases = [case for test in tests for case in test["alert_rule_test"]]
    assert {case["alertname"] for case in cases if case["exp_alerts"]} == alerts


def test_the_image_is_given_what_the_package_needs():
    lines = (ROOT / "infra/Dockerfile").read_text().splitlines()
    copied = {name for line in lines if line.startswith("COPY") for name in line.split()[1:-1]}
    allowed = re.findall(r"(?m)^!(.+)", (ROOT / "infra/Dockerfile.dockerignore").read_text())
    assert copied == set(allowed)
    assert all((ROOT / name).exists() for name in copied)


@pytest.mark.system
def test_the_cluster_launcher_config():
    from ray.autoscaler._private.util import prepare_config, validate_config
    from ray.scripts.scripts import start

    config = load("cluster/aws.yaml")
    validate_config(prepare_config(config))
    assert config["auth_mode"] == "token"
    for node in ("head", "worker"):
        command = config[f"{node}_start_ray_commands"][-1].partition("ray start ")[2]
        start.make_context("start", shlex.split(command))


@pytest.mark.system
def test_the_kubernetes_manifests():
    validate = pytest.importorskip("kubernetes_validate").validate
    validate(load("cluster/kubernetes/cronjob.yaml"), KUBERNETES, strict=True)
    cluster = load("cluster/kubernetes/rayjob.yaml")["spec"]["rayClusterSpec"]
    assert cluster["authOptions"] == {"mode": "token"}
    for group in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"]):
        pod = {"apiVersion": "v1", "kind": "PodTemplate", "template": group["template"]}
        validate(pod, KUBERNETES, strict=True)


@pytest.mark.system
def test_the_slurm_script():
    check("shellcheck", "cluster/slurm.sbatch")


@pytest.mark.system
def test_the_systemd_units(tmp_path):
    for unit in (ROOT / "cluster/systemd").iterdir():
        text = unit.read_text().replace("%h/gozero/.venv/bin", str(Path(sys.executable).parent))
        (tmp_path / unit.name).write_text(text)
    assert "gozero" not in check("systemd-analyze", "verify", *tmp_path.iterdir()).stderr


@pytest.mark.system
def test_the_compose_stack():
    command = ("docker-compose", "-f", "infra/compose.yaml", "config", "--format=json")
    secrets = dict.fromkeys(("GOZERO_S3_SECRET", "GOZERO_GRAFANA_PASSWORD", "RAY_AUTH_TOKEN"), "x")
    env = {"PATH": os.environ["PATH"]}
    services = json.loads(check(*command, env=env | secrets).stdout)["services"].values()
    assert {port["host_ip"] for s in services for port in s.get("ports", ())} == {"127.0.0.1"}
    mounts = [volume for service in services for volume in service.get("volumes", ())]
    assert all(os.path.exists(mount["source"]) for mount in mounts if mount["type"] == "bind")
    for name in secrets:
        with pytest.raises(AssertionError, match=f"set {name}"):
            check(*command, env=env | secrets | {name: ""})


@pytest.mark.system
def test_the_prometheus_files():
    check("promtool", "check", "config", "infra/prometheus/prometheus.yml")
    check("promtool", "test", "rules", "infra/prometheus/alerts.test.yml")
