"""Every page's examples run, in their order, on the toy world."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from typer.main import get_command

import gozero
from gozero import diamond
from gozero.cli import app
from gozero.config.train import TrainConfig
from gozero.dataset import Dataset
from gozero.operations.spec import read_spec
from gozero.pipelines.fetching.web import Web
from tests import providers
from tests.docs.pages import PAGES, ROOT, blocks, commands, gozero_arguments, prose
from tests.docs.workspace import in_toy_terms, write_workspace
from tests.operations.lab import cli
from tests.toy import train_in_process

# The programs that run. Any other installs, deploys or measures something, and is passed over.
RUN = ("gozero", "echo", "sed")
# These need a cluster or a download, never end, or train for minutes. They are only parsed.
ONLY_PARSED = re.compile(r"--address|--features|gozero (schedule|features|demo)")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


@pytest.fixture(scope="module")
def template(toy, toy_dataset, toy_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs")
    write_workspace(folder, toy, toy_dataset, toy_model)
    return folder


@pytest.fixture
def workspace(page, template, toy, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(template, tmp_path / "work"))
    monkeypatch.setenv("PATH", f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}")
    if page.name != "README.md":
        monkeypatch.setattr(gozero, "train", train_without_ray, raising=False)
    with providers.serving(providers.toy_release(toy)) as server:
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("GOZERO_MIRROR", server.url)
        # No example may reach the real providers, whether or not it names a mirror.
        monkeypatch.setattr("gozero.pipelines.fetch.Web", lambda _: Web(server.url))
        yield


def train_without_ray(*arguments, **settings):
    config = TrainConfig(*arguments, **settings)
    return train_in_process(Dataset.open(config.dataset), config.output, preset=config.preset)


def make_room(code):
    """Examples stand alone, so one may write where the workspace or another has written."""
    for output in re.findall(r'(?: -o |output=")([\w/]+)', code):
        shutil.rmtree(output, ignore_errors=True)


def run_shell(script, _):
    for command in commands(script):
        if command.split()[0] not in RUN or ONLY_PARSED.search(command):
            continue
        make_room(command)
        arguments = gozero_arguments(command)
        if arguments and not re.search(r" [<>|] [\w.]+$", command):
            printed = cli(*arguments)
            assert arguments[0] != "query" or len(printed.splitlines()) > 2, command
        else:
            subprocess.run(["bash", "-c", command], check=True)


def run_python(code, names):
    make_room(code)
    exec(code, names)


def run_sql(sql, _):
    with gozero.connect("store") as connection:
        assert connection.sql(sql).fetchall(), sql


def save_yaml(text, _):
    """Under the name in its first line. It is a job spec, unless that is Prometheus's."""
    name = (re.match(r"# (\S+)\n", text) or [0, "job.yaml"])[1]
    with open(name, "w") as file:
        file.write(text)
    if name != "prometheus.yml":
        read_spec(name)
    elif shutil.which("promtool"):
        shutil.copy(ROOT / "infra/prometheus/alerts.yml", ".")
        subprocess.run(["promtool", "check", "config", name], check=True)


RUNNERS = {"sh": run_shell, "python": run_python, "sql": run_sql, "yaml": save_yaml}


@each_page
def test_the_examples_run(page, workspace):
    examples = [block for block in blocks(page) if block[0] not in ("", "text")]
    if not diamond.is_installed() and any(re.search(r"\.fa(a|sta)", c) for _, c in examples):
        pytest.skip("diamond is not installed")
    names = {"gozero": gozero}
    for language, code in examples:
        RUNNERS[language](in_toy_terms(code), names)


def find_verb(words):
    """The command that they name, and the words after its name."""
    command = get_command(app)
    while hasattr(command, "commands") and words and not words[0].startswith("-"):
        command, words = command.commands[words[0]], words[1:]
    return command, words


@each_page
def test_every_command_parses(page):
    scripts = (code for language, code in blocks(page) if language == "sh")
    for arguments in filter(None, (gozero_arguments(c) for s in scripts for c in commands(s))):
        verb, rest = find_verb(arguments)
        verb.make_context(verb.name, rest)


@each_page
def test_the_text_names_only_verbs_and_options_that_exist(page):
    for mention in re.findall(r"`gozero ([^`]+)`", prose(page)):
        verb, rest = find_verb(mention.split())
        known = {"--help", *(option for parameter in verb.params for option in parameter.opts)}
        assert {word for word in rest if word.startswith("--")} <= known, mention


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.+)", prose(target))
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
