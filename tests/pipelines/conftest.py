import pytest

import gozero
from tests import toy as world

# Enough shards and epochs that a run can be disturbed in the middle.
SHARD_SIZE = 50
TRAINING = {"epochs": 12, "patience": 12, "batch_size": 64}


@pytest.fixture(scope="session")
def queries(tmp_path_factory):
    """A file of proteins that no model has seen."""
    path = tmp_path_factory.mktemp("queries") / "queries.tsv"
    proteins = world.make_proteins(6000, seed=1, prefix="Q")
    return world.write_proteins(path, proteins, sequences=False)


@pytest.fixture(scope="session")
def undisturbed_store(queries, toy_model, tmp_path_factory):
    options = {"output": tmp_path_factory.mktemp("store"), "shard_size": SHARD_SIZE}
    return gozero.annotate(queries, model=toy_model.path, engine="local", **options).path


@pytest.fixture(scope="session")
def annotate_command(queries, toy_model):
    """The arguments that write the undisturbed store again."""

    def arguments(output, *options, inputs=queries, model=toy_model.path):
        size = f"--shard-size={SHARD_SIZE}"
        return "annotate", inputs, "--model", model, "-o", output, size, "--engine=ray", *options

    return arguments


@pytest.fixture(scope="session")
def train_command(toy_dataset):
    def arguments(output, *, dataset=toy_dataset.path, workers=2, **changes):
        settings = {**TRAINING, "workers": workers, **changes}
        options = (f"--{name.replace('_', '-')}={value}" for name, value in settings.items())
        return "train", dataset, "-o", output, *options

    return arguments
