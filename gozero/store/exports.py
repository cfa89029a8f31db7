"""Writes a store in the format that another tool reads, in bounded memory."""

import gzip
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import IO, cast

import duckdb

from gozero import storage
from gozero.config.export import DEFAULT_REFERENCE, ExportConfig, ExportFormat
from gozero.errors import InputError
from gozero.locate import locate
from gozero.manifest import NAME, read_manifest
from gozero.store import views
from gozero.store.render import write_text


def export(
    store: storage.PathLike,
    output: storage.PathLike,
    *,
    format: ExportFormat,
    min_score: float | None = None,
    reference: str = DEFAULT_REFERENCE,
    assigned_by: str = "gozero",
    overwrite: bool = False,
) -> None:
    """Write `store` to the file `output`, gzipped if its name ends in .gz; `-` is stdout.

    `min_score` defaults to 0.3 for the formats that carry no score, and to 0 for the others.
    `reference` and `assigned_by` fill those columns of a GAF.
    """
    config = ExportConfig(
        format=format, min_score=min_score, reference=reference, assigned_by=assigned_by
    )
    folder = locate(store)
    manifest = read_manifest(folder, "store")
    listed = [
        NAME,
        *manifest["files"],
        *(n for shard in manifest["shards"] for n in shard["files"]),
    ]
    if storage.absolute(output) in (storage.join(folder, name) for name in listed):
        raise InputError.at(os.fspath(output), None, "this file is part of the store")
    with (
        views.connect(folder) as connection,
        _output(os.fspath(output), overwrite) as file,
        views.plain_errors(),
    ):
        if format == "duckdb":
            _write_database(connection, views.sources(folder, manifest), file)
        else:
            write_text(connection, folder, manifest, config, file)


@contextmanager
def _output(path: str, overwrite: bool) -> Iterator[IO[bytes]]:
    if path == "-":
        yield sys.stdout.buffer
        return
    path = storage.absolute(path)
    if storage.filesystem(path).isdir(path):
        raise InputError.at(path, None, "this is a folder; name the file to write")
    if storage.exists(path) and not overwrite:
        raise InputError.at(path, None, "this file exists; use --overwrite to replace it")
    with storage.create(path) as file:
        if path.endswith(".gz"):
            with gzip.GzipFile("", "wb", compresslevel=3, fileobj=file, mtime=0) as zipped:
                yield cast(IO[bytes], zipped)
        else:
            yield file


def _write_database(
    connection: duckdb.DuckDBPyConnection, tables: Mapping[str, str], file: IO[bytes]
) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "export.duckdb")
        connection.execute(f"ATTACH {views.literal(path)} AS copy_of_store; USE copy_of_store")
        views.define(connection, tables, "TABLE")
        connection.execute("USE memory; DETACH copy_of_store")
        with open(path, "rb") as database:
            shutil.copyfileobj(database, file)
