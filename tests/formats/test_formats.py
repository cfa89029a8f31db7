"""Released formats open for ever, and schemas/ says what the code does. Never edit a fixture."""

import json
import shutil
from pathlib import Path
from unittest import mock

import jsonschema
import pytest
import yaml

import gozero
from gozero.dataset import Dataset
from gozero.errors import GozeroError
from gozero.pipelines.output import JOB, claim
from tests import toy as world
from tests.formats import generate
from tests.formats.generate import EXPECTED, FIXTURES, SCHEMAS, VERSIONS
from tests.operations.lab import Lab, cli
from tests.pipelines.harness import corrupt, files


def released(kind):
    paths = [FIXTURES / f"{kind}-{number}" for number in range(1, VERSIONS[kind] + 1)]
    return [pytest.param(path, id=path.name) for path in paths]


@pytest.mark.parametrize("path", [path for kind in VERSIONS for path in released(kind)])
def test_a_released_format_gives_what_it_gave(path):
    assert path.exists(), "run: python -m tests.formats.generate fixtures"
    expected = json.loads((path / EXPECTED).read_text())
    assert expected
    assert generate.observe(path.name.rpartition("-")[0], path) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("path", released("dataset"))
def test_a_released_dataset_trains(path, tmp_path):
    model = world.train_in_process(Dataset.open(path), tmp_path, preset="frequency")
    assert gozero.evaluate(model=model.path, dataset=path)["mf"]["fmax"] > 0


@pytest.mark.parametrize("path", released("model"))
def test_a_released_model_annotates(path, tmp_path):
    proteins = world.write_proteins(tmp_path / "a.tsv", world.make_proteins(1))
    assert gozero.annotate(proteins, model=path, output=tmp_path / "s").manifest["counts"]["scored"]


@pytest.mark.parametrize("path", released("store"))
def test_a_released_store_has_every_view(path):
    with gozero.connect(path) as store:
        for view in json.loads((SCHEMAS / "sql.json").read_text())["store"]:
            assert store.sql(f"FROM {view}").fetchall() or view == "rejected"


@pytest.mark.parametrize("path", released("registry"))
def test_a_released_registry_rolls_back_and_takes_a_new_version(path, toy, tmp_path):
    shutil.copytree(path, tmp_path / "registry")
    lab = Lab(tmp_path, toy)
    assert json.loads(cli("models", "show", lab.registry.path))["verdicts"]
    cli("models", "rollback", lab.registry.path)
    lab.content["retrain"]["gate"] = generate.LENIENT_GATE
    lab.save()
    lab.release(200)
    lab.run()
    assert lab.statuses() == ["earlier", "rolled back", "current"]
    assert lab.published()


@pytest.fixture
def upgraded(toy, tmp_path):
    """The first release's registry, beside the inputs of its last run."""
    shutil.copytree(FIXTURES / "registry-1", tmp_path / "registry")
    lab = Lab(tmp_path, toy)
    lab.content["retrain"]["gate"] = generate.LENIENT_GATE
    lab.save()
    lab.proteome(2)
    lab.release(60)
    return lab


def test_an_upgrade_alone_does_not_retrain(upgraded):
    before = files(upgraded.registry.path)
    assert set(upgraded.run().values()) == {"skipped"}
    assert files(upgraded.registry.path) == before


def test_a_released_dataset_is_still_done(tmp_path):
    folder = shutil.copytree(FIXTURES / "dataset-1", tmp_path / "dataset")
    with mock.patch.object(world, "PROTEINS", 10 * world.FAMILIES):
        options = vars(world.write_toy(tmp_path / "toy"))
    proteins = world.write_proteins(options["proteins"], generate.few_proteins())
    gozero.prepare(**options | {"proteins": proteins}, output=folder)
    assert files(folder) == files(FIXTURES / "dataset-1")


def test_a_released_model_and_store_are_still_done_but_never_added_to(upgraded, tmp_path):
    registry, version = upgraded.registry, upgraded.registry.version(2)
    model, store = registry.folder(version["model"]), registry.stores(2)["ours"]
    before = files(registry.path)

    def annotate(**options):
        return gozero.annotate(tmp_path / "ours.tsv", model=model, output=store, **options)

    gozero.train(registry.folder(version["dataset"]), output=model, preset="frequency")
    annotate()
    assert files(registry.path) == before
    corrupt(Path(store, "scores/00000.parquet"))
    with pytest.raises(GozeroError, match=r"damaged, and gozero 0\.1\.0 wrote it"):
        annotate()
    Path(store, "manifest.json").unlink()
    with pytest.raises(GozeroError, match="differs in gozero_version"):
        annotate()
    assert annotate(overwrite=True).manifest["gozero_version"] == gozero.__version__


@pytest.mark.parametrize(
    "path", sorted(FIXTURES.glob("*/manifest.json")), ids=lambda p: p.parent.name
)
def test_overwrite_leaves_nothing_of_a_released_folder(path, tmp_path):
    folder = shutil.copytree(path.parent, tmp_path / "output")
    with claim(folder, json.loads(path.read_text())["kind"], {}, True) as output:
        output.begin()
    assert files(folder).keys() == {JOB, EXPECTED}


def test_schemas_have_not_drifted(tmp_path):
    generate.build(tmp_path)
    for name, text in generate.contracts(tmp_path).items():
        assert (SCHEMAS / name).read_text() == text, "run: python -m tests.formats.generate schemas"


def test_the_json_schema_takes_the_shipped_specs_and_no_misspelt_key():
    schema = json.loads((SCHEMAS / "job.schema.json").read_text())
    for path in SCHEMAS.parent.glob("jobs/*.yaml"):
        # An editor cannot know what a variable will hold.
        spec = yaml.safe_load(path.read_text().replace("${GOZERO_DEVICE:-auto}", "auto"))
        jsonschema.validate(spec, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"train": {"dataset": "d", "output": "m", "epoch": 1}}, schema)
