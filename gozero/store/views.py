"""An in-memory DuckDB connection with views over the files that a store's manifest lists."""

import glob
import json
import os
import tempfile
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import duckdb

from gozero import storage
from gozero.errors import GozeroError, InputError
from gozero.locate import locate
from gozero.manifest import read_manifest
from gozero.store import layout


def connect(store: storage.PathLike) -> duckdb.DuckDBPyConnection:
    """Open a store for SQL. The connection changes nothing in it and locks nothing."""
    folder = locate(store)
    tables = sources(folder, read_manifest(folder, "store"))
    connection = database()
    connection.execute("SET GLOBAL parquet_metadata_cache = true")
    if storage.is_remote(folder):
        connection.register_filesystem(storage.filesystem(folder))
    try:
        define(connection, tables, "VIEW")
    except duckdb.Error as error:
        raise InputError.at(folder, None, f"this store is damaged: {error}") from None
    return connection


def sources(folder: str, manifest: Mapping[str, Any]) -> dict[str, str]:
    """The query behind each table of the schema `stored`."""
    shards = [entry["shard"] for entry in manifest["shards"]]
    run = {key: value for key, value in manifest.items() if key not in ("files", "shards")}
    return {
        "ontology": scan(folder, [layout.TERMS], numbered=True),
        "statistics": scan(folder, [layout.STATISTICS], numbered=True),
        "aliases": scan(folder, [layout.ALIASES]),
        "ancestors": scan(folder, [layout.ANCESTORS]),
        "rejected": scan(folder, [layout.REJECTED]),
        "proteins": scan(folder, [layout.proteins_file(shard) for shard in shards]),
        "scores": scan(folder, [layout.scores_file(shard) for shard in shards]),
        "run": f"SELECT {literal(json.dumps(run))}::JSON AS run",
    }


def define(
    connection: duckdb.DuckDBPyConnection, tables: Mapping[str, str], kind: Literal["VIEW", "TABLE"]
) -> None:
    """Create the schema `stored` in the current database, and the views and macros over it."""
    connection.execute("CREATE SCHEMA stored")
    for name, source in tables.items():
        connection.execute(f"CREATE {kind} stored.{name} AS {source}")
    for script in ("views.sql", "macros.sql"):
        connection.execute(Path(__file__).with_name(script).read_text(encoding="utf-8"))


@contextmanager
def plain_errors() -> Iterator[None]:
    """Report what DuckDB refuses as a problem that the user can act on."""
    try:
        yield
    except duckdb.Error as error:
        raise GozeroError(str(error)) from None


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def database() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            # DuckDB makes and removes this folder when it spills; its default is in the user's.
            "temp_directory": os.path.join(tempfile.gettempdir(), f"gozero-{uuid.uuid4().hex}"),
        }
    )


def scan(folder: str, names: Sequence[str], *, numbered: bool = False) -> str:
    # DuckDB reads a path as a pattern, and `a=b` in it as a column.
    paths = ", ".join(literal(glob.escape(storage.join(folder, name))) for name in names)
    columns = "*, file_row_number" if numbered else "*"
    return f"SELECT {columns} FROM read_parquet([{paths}], hive_partitioning = false)"
