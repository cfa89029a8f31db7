"""`gozero models`."""

import json
import sys
from typing import Annotated

from typer import Argument, Option, Typer

from gozero.cli.options import FormatOption

app = Typer(
    name="models",
    help="List, inspect, promote and roll back a registry's models.",
    no_args_is_help=True,
)

Folder = Annotated[str, Argument(help="The `registry` of a retraining job.")]


@app.command("list")
def list_versions(registry: Folder, format: FormatOption = "table") -> None:
    """One row for each version."""
    from gozero.operations.registry import Registry
    from gozero.store.history import write_table

    write_table(Registry.open(registry).overview(), format, sys.stdout.buffer)


@app.command()
def show(
    registry: Folder, version: Annotated[int | None, Argument(help="Default: current.")] = None
) -> None:
    """Print a version's lineage, metrics, verdicts and stores as JSON."""
    from gozero.operations.registry import Registry

    print(json.dumps(Registry.open(registry).describe(version), indent=2))


@app.command()
def promote(
    registry: Folder,
    version: int,
    force: Annotated[bool, Option("--force", help="Do not ask the gate.")] = False,
) -> None:
    """Make a version current, if it passes the gate against the current one."""
    from gozero.operations.gate import promote_by_hand
    from gozero.operations.registry import Registry

    promote_by_hand(Registry.open(registry), version, force)


@app.command()
def rollback(registry: Folder) -> None:
    """Go back to the version that was current before, and to its predictions."""
    from gozero.operations.registry import Registry

    Registry.open(registry).roll_back()
