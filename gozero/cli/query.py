"""gozero query"""

import sys
from enum import StrEnum
from typing import Annotated

import typer


class Format(StrEnum):
    TABLE = "table"
    TSV = "tsv"
    CSV = "csv"
    JSON = "json"


def query(
    store: Annotated[str, typer.Argument(help="A folder written by `gozero annotate`.")],
    sql: Annotated[str, typer.Argument(help="DuckDB SQL, or - to read it from standard input.")],
    format: Annotated[Format, typer.Option(case_sensitive=False)] = Format.TABLE,
) -> None:
    """Run SQL on a store. Views: predictions, proteins, terms, ancestors, runs, rejected."""
    from gozero.store.text import write_result
    from gozero.store.views import connect, plain_errors

    with connect(store) as connection, plain_errors():
        result = connection.sql(sys.stdin.read() if sql == "-" else sql)
        if result is not None:
            write_result(result, format, sys.stdout.buffer)
