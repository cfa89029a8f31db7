"""`gozero schedule`."""

from typing import Annotated

from typer import Argument, Option


def schedule(
    jobs: Annotated[list[str], Argument(help="Job specs that have a `schedule`.")],
    host: Annotated[str, Option(help="The address that serves Prometheus metrics.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="Its port; 0 picks a free one.")] = 9464,
) -> None:
    """Run job specs when they are due, until stopped."""
    from gozero.operations.scheduler import serve
    from gozero.operations.spec import read_spec

    serve([read_spec(job) for job in jobs], host, port)
