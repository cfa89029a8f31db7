import io
from dataclasses import fields

import pytest

from gozero.errors import InputError
from gozero.operations import spec as specs
from gozero.operations.spec import read_spec
from tests.operations.lab import ROOT, cli

TRAIN = "train:\n  dataset: d\n  output: m\n"


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(text):
        (tmp_path / "my job.yaml").write_bytes(text.encode())
        return read_spec("my job.yaml")

    return read


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TRAIN + "  epoch: 3", ":4: train: unknown key 'epoch'. Did you mean 'epochs'?"),
        (TRAIN + "  Batch-Size: 3", "Did you mean 'batch_size'?"),
        (TRAIN.replace("dataset", "datset"), ":2: train: unknown key 'datset'. Did you mean"),
        (TRAIN.replace("train", "trian"), ":1: unknown key 'trian'. Did you mean 'train'?"),
        ("fetch:\n- data: go\n- outptu: x", ":3: fetch.1: unknown key 'outptu'"),
        ("retrain: {registry: r, prepare: {output: o}}", "retrain.prepare: unknown key 'output'"),
        (TRAIN + "  epochs: 0", "train: epochs must be positive, not 0"),
        (TRAIN + "  epochs: many", ":4: train.epochs: Input should be a valid integer"),
        (TRAIN + "  output: n", ":4: the key 'output' is given twice"),
        (TRAIN + "  preset: ${GOZERO_UNSET}", ":4: the environment variable GOZERO_UNSET is not"),
        (TRAIN + "schedule: {cron: 0 0 31 2 *}", "cron must be five fields that name a time"),
        (TRAIN + "schedule: {cron: 0 0 0 * * *}", "cron must be five fields"),
        (TRAIN + "schedule: {cron: '@daily', timezone: Berlin}", "timezone must be a name"),
        (TRAIN + "name: ../up", ":4: name: String should match"),
        (TRAIN + "\tseed: 1", ":4: found character"),
        ("train: {dataset: d}", "train.output: Field required"),
        ("train: yes", "train: a mapping is needed here"),
        ("name: idle", "a job needs at least one of"),
        ("", "a job spec is a YAML mapping"),
        ("train: !!python/object/apply:os.getcwd []", "could not determine a constructor"),
    ],
)
def test_a_bad_spec_is_explained(read, text, message):
    with pytest.raises(InputError) as error:
        read(text)
    assert str(error.value).startswith("my job.yaml")
    assert message in str(error.value)


def test_a_password_is_refused_and_not_repeated(read):
    with pytest.raises(InputError, match="without a password") as error:
        read(TRAIN + "pushgateway: http://me:hunter2@127.0.0.1:9091")
    assert "hunter2" not in str(error.value)


def test_variables_paths_and_windows_files(read, tmp_path, monkeypatch):
    monkeypatch.setenv("GOZERO_BUCKET", "s3://b")
    text = TRAIN.replace(": d", ": ${GOZERO_BUCKET}/d") + "  seed: ${GOZERO_UNSET:-7}\n"
    text += "  learning_rate: 1e-3\n  epochs: ${GOZERO_UNSET:-}\n"
    spec = read("\ufeff" + text.replace("\n", "\r\n"))
    assert (spec.name, spec.state) == ("my-job", str(tmp_path / "gozero-state"))
    assert (spec.train.dataset, spec.train.output) == ("s3://b/d", str(tmp_path / "m"))
    assert (spec.train.seed, spec.train.learning_rate, spec.train.epochs) == (7, 0.001, None)


@pytest.mark.parametrize("section", [specs.Prepare, specs.Train, specs.Evaluate, specs.Annotate])
def test_a_section_has_every_setting_of_its_verb(section):
    assert list(section.model_fields) == [field.name for field in fields(section.kind)]


@pytest.mark.parametrize("path", sorted(ROOT.glob("jobs/*.yaml")), ids=lambda path: path.name)
def test_a_shipped_spec_can_be_planned_and_passed_on(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert all(
        line.split()[1].startswith("run") for line in cli("run", path, "--dry-run").splitlines()
    )
    assert not list(tmp_path.iterdir())
    spec = read_spec(str(path))
    monkeypatch.chdir("/")
    monkeypatch.setattr("sys.stdin", io.StringIO(spec.model_dump_json()))
    assert read_spec("-").model_dump_json() == spec.model_dump_json()
