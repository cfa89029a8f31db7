"""`gozero explain`."""

import json
from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

import gozero
from gozero.cli.options import StoreArgument


def explain(
    store: StoreArgument,
    protein: str,
    term: Annotated[
        str | None, Argument(help="An id or a name. Default: the protein's best.")
    ] = None,
    model: Annotated[str | None, Option(help="The store's model, if it has moved.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show the domains, homologs and axioms behind a score."""
    explanation = gozero.explain(store, protein, term, model=model)
    print(json.dumps(asdict(explanation), indent=2) if as_json else explanation)
