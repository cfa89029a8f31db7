"""gozero explain"""

from typing import Annotated

from typer import Argument, Option


def explain(
    store: Annotated[str, Argument(help="A folder written by `gozero annotate`.")],
    protein: str,
    term: Annotated[str | None, Argument(help="By default, the protein's best terms.")] = None,
    model: Annotated[str | None, Option(help="The store's model, if it has moved.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show the domains, homologs and axioms behind a protein's scores."""
    import json
    from dataclasses import asdict

    from gozero.pipelines.explain import explain

    explanation = explain(store, protein, term, model=model)
    print(json.dumps(asdict(explanation), indent=2) if as_json else explanation)
