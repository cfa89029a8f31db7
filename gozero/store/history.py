"""SQL over the records that jobs leave in their state folder, and small tables as text."""

import glob
from typing import IO

import duckdb
import pyarrow as pa

from gozero import storage
from gozero.errors import InputError
from gozero.store import views
from gozero.store.text import write_result

_VIEWS = """
CREATE TABLE records AS FROM read_json({files}, hive_partitioning = false, columns = {{
    id: 'VARCHAR', job: 'VARCHAR', gozero_version: 'VARCHAR', started: 'TIMESTAMP',
    finished: 'TIMESTAMP', status: 'VARCHAR', message: 'VARCHAR',
    steps: 'STRUCT(step VARCHAR, status VARCHAR, seconds DOUBLE)[]'
}});
CREATE VIEW runs AS
SELECT id AS run, job, started, finished, date_diff('second', started, finished) AS seconds,
    status, message, gozero_version
FROM records ORDER BY id;
CREATE VIEW steps AS
SELECT id AS run, job, generate_subscripts(steps, 1) AS position, unnest(steps, recursive := true)
FROM records ORDER BY id, position;
"""


def connect_history(state: storage.PathLike) -> duckdb.DuckDBPyConnection:
    folder = storage.absolute(state)
    jobs = (storage.join(folder, job) for job in storage.list_names(folder))
    if not any(storage.exists(storage.join(job, "status.json")) for job in jobs):
        raise InputError.at(folder, None, "no job has run with this folder as its `state`")
    connection = views.database()
    if storage.is_remote(folder):
        connection.register_filesystem(storage.filesystem(folder))
    connection.execute(_VIEWS.format(files=views.literal(f"{glob.escape(folder)}/*/runs/*.json")))
    return connection


def write_table(table: pa.Table, format: str, file: IO[bytes]) -> None:
    with views.database() as connection:
        write_result(connection.from_arrow(table), format, file)
