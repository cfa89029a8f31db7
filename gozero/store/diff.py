"""What differs between two stores, and why."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from gozero import storage
from gozero.config.operations import DiffConfig
from gozero.locate import locate
from gozero.manifest import read_manifest
from gozero.store import views


@contextmanager
def compare(
    before: storage.PathLike, after: storage.PathLike, config: DiffConfig
) -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection with the views `changes` and `summary`."""
    folders = {"a": locate(before), "b": locate(after)}
    manifests = {side: read_manifest(folder, "store") for side, folder in folders.items()}
    settings = [manifest["settings"] for manifest in manifests.values()]
    # A store of chosen terms has no cut-off.
    cut_off = max(0 if s.get("terms") else s.get("min_score", 0) for s in settings)
    limits = [cut_off if config.min_score is None else config.min_score, config.min_change]
    with views.plain_errors(), views.database() as connection:
        for folder in [folder for folder in folders.values() if storage.is_remote(folder)][:1]:
            connection.register_filesystem(storage.filesystem(folder))
        for side, folder in folders.items():
            connection.execute(f"CREATE SCHEMA {side}")
            for name, source in views.sources(folder, manifests[side]).items():
                connection.execute(f"CREATE VIEW {side}.{name} AS {source}")
        for name, value in zip(("min_score", "min_change"), limits, strict=True):
            connection.execute(f"CREATE MACRO {name}() AS '{float(value)}'::DOUBLE")
        connection.execute(Path(__file__).with_suffix(".sql").read_text(encoding="utf-8"))
        yield connection
