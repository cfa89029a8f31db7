"""`gozero history`."""

import sys
from typing import Annotated

from typer import Argument

from gozero.cli.options import FormatOption

_LATEST = "SELECT job, started, seconds, status, message FROM runs ORDER BY started DESC LIMIT 20"


def history(
    state: Annotated[str, Argument(help="The `state` folder of job specs.")],
    sql: Annotated[str, Argument(help="Default: the last 20 runs.", show_default=False)] = _LATEST,
    format: FormatOption = "table",
) -> None:
    """Run SQL on the history of jobs. Views: runs, steps."""
    from gozero.store.history import connect_history
    from gozero.store.text import write_result
    from gozero.store.views import plain_errors

    with plain_errors(), connect_history(state) as connection:
        if (result := connection.sql(sql)) is not None:
            write_result(result, format, sys.stdout.buffer)
