"""Released formats open for ever, and schemas/ says what the code does. Never edit a fixture."""

import json

import jsonschema
import pytest
import yaml

import gozero
from gozero.dataset import Dataset
from gozero.manifest import FORMAT_VERSIONS
from tests import toy as world
from tests.formats import generate
from tests.formats.generate import EXPECTED, FIXTURES, KINDS, SCHEMAS

RELEASED = [(kind, n) for kind in KINDS for n in range(1, FORMAT_VERSIONS[kind] + 1)]


@pytest.mark.parametrize(("kind", "version"), RELEASED)
def test_a_released_format_opens_and_can_be_used(kind, version, tmp_path):
    path = FIXTURES / f"{kind}-{version}"
    assert path.exists(), "run: python -m tests.formats.generate fixtures"
    expected = json.loads((path / EXPECTED).read_text())
    assert expected
    assert generate.observe(kind, path) == pytest.approx(expected, abs=1e-4)
    if kind == "dataset":
        model = world.train_in_process(Dataset.open(path), tmp_path, preset="frequency")
        assert gozero.evaluate(model=model.path, dataset=path)["mf"]["fmax"] > 0
    elif kind == "model":
        proteins = world.write_proteins(tmp_path / "a.tsv", world.make_proteins(1))
        assert gozero.annotate(proteins, model=path, output=tmp_path / "s").manifest["counts"][
            "scored"
        ]
    else:
        with gozero.connect(path) as store:
            for view in json.loads((SCHEMAS / "sql.json").read_text())["store"]:
                assert store.sql(f"FROM {view}").fetchall() or view == "rejected"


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
