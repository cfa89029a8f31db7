"""Writes a store in the format that another tool reads, in bounded memory."""

import gzip
import logging
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import IO, Any, cast

import duckdb

from gozero import storage
from gozero.config.export import DEFAULT_REFERENCE, ExportConfig, ExportFormat
from gozero.errors import GozeroError, InputError
from gozero.manifest import read_manifest
from gozero.store import layout, views
from gozero.store.formats import UNIDENTIFIED, Format, text_format
from gozero.store.text import cell

logger = logging.getLogger(__name__)

_CHUNK_ROWS = 1 << 20
_COMPLEX = "GO:0032991"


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
    folder = storage.absolute(store)
    manifest = read_manifest(folder, "store")
    with (
        views.connect(folder) as connection,
        _output(os.fspath(output), overwrite) as file,
        views.plain_errors(),
    ):
        if format == "duckdb":
            _write_database(connection, views.sources(folder, manifest), file)
        else:
            _write_text(connection, folder, manifest, config, file)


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


def _write_text(
    connection: duckdb.DuckDBPyConnection,
    folder: str,
    manifest: Mapping[str, Any],
    config: ExportConfig,
    file: IO[bytes],
) -> None:
    format = text_format(config, manifest)
    min_score = format.min_score if config.min_score is None else config.min_score
    _check(connection, format, config)
    _select_terms(connection, format, config)
    file.write(format.header.encode())
    written = 0
    for entry in manifest["shards"]:
        for text in _shard_texts(connection, folder, entry, format, min_score):
            file.write(text.encode())
            written += 1
    total = manifest["counts"]["proteins"]
    cut = f", with their terms that score at least {min_score:g} (--min-score)" if min_score else ""
    logger.info("Exported %s of %s proteins%s.", f"{written:,}", f"{total:,}", cut)


def _check(connection: duckdb.DuckDBPyConnection, format: Format, config: ExportConfig) -> None:
    ((unwritable, unplaced),) = connection.sql(f"""
        SELECT min(protein) FILTER (regexp_matches(protein, '{format.unwritable}')),
            count(*) FILTER (taxon IS NULL)
        FROM stored.proteins WHERE profile IS NOT NULL
    """).fetchall()
    if unwritable is not None:
        raise GozeroError(f"{config.format} files cannot hold the protein id {unwritable!r}")
    if unplaced and config.format == "gaf":
        logger.warning(
            "%d proteins have no species and are written as taxon:%d (unidentified). "
            "`gozero annotate --taxon` gives them one.",
            *(unplaced, UNIDENTIFIED),
        )


def _select_terms(
    connection: duckdb.DuckDBPyConnection, format: Format, config: ExportConfig
) -> None:
    tab = "\t"
    connection.execute(f"""
        CREATE TEMP TABLE writable AS
        SELECT id, {cell("term", tab)} AS term, {cell("name", tab)} AS name, aspect,
            train_count = 0 AS zero_shot, depth, in_complex
        FROM stored.terms JOIN (
            SELECT a.term AS id, count(*) AS depth, bool_or(o.term = '{_COMPLEX}') AS in_complex
            FROM stored.ancestors a JOIN stored.ontology o ON a.ancestor = o.file_row_number
            GROUP BY a.term
        ) USING (id)
        WHERE {format.terms}
    """)
    if not connection.sql("FROM writable LIMIT 1").fetchall():
        raise GozeroError(f"{config.format} files cannot hold any term of this store's ontology")


def _shard_texts(
    connection: duckdb.DuckDBPyConnection,
    folder: str,
    entry: Mapping[str, Any],
    format: Format,
    min_score: float,
) -> Iterator[str]:
    """The text of each protein that has any, for a range of profiles at a time."""
    proteins = views.scan(folder, [layout.proteins_file(entry["shard"])])
    scores = views.scan(folder, [layout.scores_file(entry["shard"])])
    step = max(1, _CHUNK_ROWS * entry["counts"]["profiles"] // max(1, entry["counts"]["rows"]))
    members = connection.sql(f"""
        SELECT profile, {", ".join(format.values)} FROM ({proteins})
        WHERE profile IS NOT NULL ORDER BY profile, protein
    """).fetchall()
    texts: dict[int, str] = {}
    end = 0
    for profile, *values in members:
        if profile >= end:
            end = profile + step
            rows = f"{scores} WHERE profile >= {profile} AND profile < {end}"
            texts = dict(connection.sql(_texts_query(rows, format, min_score)).fetchall())
        if text := texts.get(profile):
            for mark, value in enumerate(values, 1):
                text = text.replace(chr(mark), value)
            yield text


def _texts_query(rows: str, format: Format, min_score: float) -> str:
    # The stored `most_specific` ignores the cut-off, and the terms that a format leaves out.
    implied = """
        ANTI JOIN (
            SELECT profile, ancestor AS id FROM kept JOIN stored.ancestors a ON kept.id = a.term
            WHERE ancestor <> a.term
        ) USING (profile, id)
    """
    return f"""
        WITH kept AS (
            SELECT profile, score, most_specific, writable.*
            FROM ({rows}) s JOIN writable ON s.term = id WHERE score >= '{min_score}'::DOUBLE
        )
        SELECT profile, {format.text}
        FROM kept {implied if format.most_specific_only else ""} GROUP BY profile
    """
