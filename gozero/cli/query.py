"""`gozero query`."""

import sys
from typing import Annotated

from typer import Argument

from gozero.cli.options import FormatOption, StoreArgument


def query(
    store: StoreArgument,
    sql: Annotated[str, Argument(help="DuckDB SQL, or - to read it from standard input.")],
    format: FormatOption = "table",
) -> None:
    """Run SQL on a store. Views: predictions, proteins, terms, ancestors, runs, rejected."""
    from gozero.store.text import write_result
    from gozero.store.views import connect, plain_errors

    with connect(store) as connection, plain_errors():
        result = connection.sql(sys.stdin.read() if sql == "-" else sql)
        if result is not None:
            write_result(result, format, sys.stdout.buffer)
