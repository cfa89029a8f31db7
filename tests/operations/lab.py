"""A lab's folder, with releases of the toy world arriving in it."""

import json
import random
import re
from dataclasses import replace
from pathlib import Path

import yaml
from typer.testing import CliRunner

import gozero
from gozero.cli import app
from gozero.operations import jobs
from gozero.operations.history import read_status
from gozero.operations.registry import Registry
from gozero.operations.spec import read_spec
from tests import toy as world

ROOT = Path(__file__).parents[2]
# The older ontology lacks this term, and the link from the second term to the third.
NEW_TERM = world.TERMS["sucrose transporter activity"]
RELINKED, WHOLE = world.TERMS["vesicle complex"], world.TERMS["vesicle"]


def cli(*arguments):
    """The stdout of a command, run in this process."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def rows(*arguments):
    return json.loads(cli(*arguments, "--format=json"))


def shuffled(proteins):
    """Each protein gets another's labels."""
    labels = random.Random(0).sample([p.terms for p in proteins], len(proteins))
    return [replace(p, terms=terms) for p, terms in zip(proteins, labels, strict=True)]


def mislabelled(proteins):
    """Labels that agree with each other, and with no earlier release."""
    wrong = [world.TERMS[name] for name in ("zinc binding", "iron transport", "ribosome")]
    return [replace(protein, terms=wrong) for protein in proteins]


class Lab:
    def __init__(self, folder, toy, root=None, preset="frequency", **changes):
        self.folder, self.toy, root = folder, toy, root or folder
        self.registry, self.state = Registry(f"{root}/registry"), f"{root}/state"
        self.path = folder / "cycle.yaml"
        inputs = {"proteins": "proteins.tsv", "annotations": "labels.tsv", "ontology": "go.obo"}
        self.proteome(40)
        self.content = {"state": self.state, "schedule": {"cron": "0 0 29 2 *"}, **changes}
        self.content["retrain"] = {
            "registry": self.registry.path,
            "prepare": {k: str(folder / name) for k, name in inputs.items()} | {"split": "domains"},
            "train": {"preset": preset},
            "gate": {"tolerance": 0.1, "min_proteins": 20},
            "annotate": {"ours": {"inputs": str(folder / "ours.tsv")}},
        }
        self.save()

    def save(self):
        self.path.write_text(yaml.safe_dump(self.content))

    def proteome(self, size):
        proteins = world.make_proteins(size, seed=1, prefix="Q")
        proteins[0].domains.append("IPR999999")
        world.write_proteins(self.folder / "ours.tsv", proteins, sequences=False)

    def release(self, size, *, old=False, change=list):
        proteins, ontology = change(world.make_proteins(size)), self.toy.ontology.read_text()
        if old:
            ontology = re.sub(rf"\[Term\]\nid: {NEW_TERM}\n(.+\n)+", "", ontology)
            ontology = ontology.replace(f"relationship: part_of {WHOLE}\n", "")
            ontology = ontology.replace("2026-01-01", "2025-01-01")
        pairs = [(p.id, t) for p in proteins for t in p.terms if not (old and t == NEW_TERM)]
        (self.folder / "go.obo").write_text(ontology)
        (self.folder / "labels.tsv").write_text("".join(f"{p}\t{t}\n" for p, t in pairs))
        world.write_proteins(self.folder / "proteins.tsv", proteins, sequences=False)

    def run(self):
        """The status of each step."""
        jobs.perform(read_spec(str(self.path)))
        return {entry["step"]: entry["status"] for entry in self.status()["last"]["steps"]}

    def status(self):
        return read_status(f"{self.state}/cycle")

    def statuses(self):
        return [row["status"] for row in rows("models", "list", self.registry.path)]

    def published(self):
        """The id of the current model, which is also the one that made the current store."""
        model = gozero.load_model(f"{self.registry.path}@current")
        with gozero.connect(f"{self.registry.path}@current/ours") as store:
            assert store.sql("SELECT model_id FROM runs").fetchall() == [(model.id,)]
        return model.id
