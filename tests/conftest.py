import os
from pathlib import Path

import pytest
from hypothesis import settings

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
