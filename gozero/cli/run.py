"""`gozero run`."""

from typing import Annotated

from typer import Argument, Option


def run(
    job: Annotated[str, Argument(help="A YAML job spec, or - to read it from standard input.")],
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show which steps would run, and change nothing.")
    ] = False,
    address: Annotated[
        str | None,
        Option(metavar="URL", help="Submit to a Ray cluster, such as http://127.0.0.1:8265."),
    ] = None,
) -> None:
    """Run a job spec. A step whose inputs and settings have not changed is skipped."""
    from gozero.operations.jobs import perform, plan, submit
    from gozero.operations.spec import read_spec

    spec = read_spec(job)
    if address:
        submit(spec, address, dry_run)
    elif dry_run:
        print(*plan(spec), sep="\n")
    else:
        perform(spec)
