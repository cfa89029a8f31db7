import logging
import os
from pathlib import Path

import pytest
from hypothesis import settings

import gozero
from tests.toy import train_in_process, write_toy

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


def pytest_runtest_setup(item):
    if item.get_closest_marker("real_data") and not os.environ.get("GOZERO_DATA"):
        pytest.skip("GOZERO_DATA is not set")


@pytest.fixture(scope="session")
def data():
    """The folder of public data, for tests marked `real_data`."""
    return Path(os.environ["GOZERO_DATA"]).resolve()


@pytest.fixture(scope="session")
def go(data):
    from gozero.ontology import Ontology

    return Ontology.read(data / "go/go-2026-06-15.obo.gz")


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    """The files of a small synthetic world; see `tests.toy`."""
    return write_toy(tmp_path_factory.mktemp("toy"))


@pytest.fixture(scope="session")
def toy_dataset(toy, tmp_path_factory):
    """A `Dataset` of the toy world, with its taxonomy, and `tests.toy.HELD_OUT` held out."""
    options = {name: path for name, path in vars(toy).items() if name != "proteins"}
    return gozero.prepare(toy.proteins, output=tmp_path_factory.mktemp("dataset"), **options)


@pytest.fixture(scope="session")
def toy_model(toy_dataset, tmp_path_factory):
    """A `Model` of the default preset, trained without Ray."""
    return train_in_process(toy_dataset, tmp_path_factory.mktemp("model"))


@pytest.fixture(autouse=True)
def quiet_again():
    """A command that a test runs in process turns gozero's log on, for that test alone."""
    logger = logging.getLogger("gozero")
    handlers, level, propagate = logger.handlers.copy(), logger.level, logger.propagate
    yield
    logger.handlers, logger.propagate = handlers, propagate
    logger.setLevel(level)
