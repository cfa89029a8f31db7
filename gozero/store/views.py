"""An in-memory DuckDB connection with views over the files that a store's manifest lists."""

import glob
import json
import os
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import duckdb

from gozero import storage
from gozero.errors import GozeroError, InputError
from gozero.manifest import read_manifest
from gozero.store import layout


def connect(store: storage.PathLike) -> duckdb.DuckDBPyConnection:
    """Open a store for SQL. The connection changes nothing in it and locks nothing."""
    folder = storage.absolute(store)
    manifest = read_manifest(folder, "store")
    shards = [entry["shard"] for entry in manifest["shards"]]
    connection = _database()
    if storage.is_remote(folder):
        connection.register_filesystem(storage.filesystem(folder))
    run = {key: value for key, value in manifest.items() if key not in ("files", "shards")}
    sources = {
        "ontology": _scan(folder, [layout.TERMS], numbered=True),
        "statistics": _scan(folder, [layout.STATISTICS], numbered=True),
        "ancestors": _scan(folder, [layout.ANCESTORS]),
        "rejected": _scan(folder, [layout.REJECTED]),
        "proteins": _scan(folder, [layout.proteins_file(shard) for shard in shards]),
        "scores": _scan(folder, [layout.scores_file(shard) for shard in shards]),
        "run": f"SELECT {literal(json.dumps(run))}::JSON AS run",
    }
    try:
        connection.execute("CREATE SCHEMA stored")
        for name, source in sources.items():
            connection.execute(f"CREATE VIEW stored.{name} AS {source}")
        connection.execute(script("views"))
    except duckdb.Error as error:
        raise InputError.at(folder, None, f"this store is damaged: {error}") from None
    return connection


@contextmanager
def plain_errors() -> Iterator[None]:
    """Report what DuckDB refuses as a problem that the user can act on."""
    try:
        yield
    except duckdb.Error as error:
        raise GozeroError(str(error)) from None


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def script(name: str) -> str:
    return Path(__file__).with_name(f"{name}.sql").read_text(encoding="utf-8")


def _database() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            # DuckDB makes and removes this folder when it spills; its default is in the user's.
            "temp_directory": os.path.join(tempfile.gettempdir(), f"gozero-{uuid.uuid4().hex}"),
        }
    )


def _scan(folder: str, names: Sequence[str], *, numbered: bool = False) -> str:
    # DuckDB reads a path as a pattern, and `a=b` in it as a column.
    paths = ", ".join(literal(glob.escape(storage.join(folder, name))) for name in names)
    columns = "*, file_row_number" if numbered else "*"
    return f"SELECT {columns} FROM read_parquet([{paths}], hive_partitioning = false)"
