"""`gozero embed`."""

from typing import Annotated

from typer import Argument, Option

import gozero
from gozero.cli.options import Overwrite
from gozero.config.embed import EmbeddingConfig, Method, Projection

_HELD_OUT = "An ontology of held-out axioms 'C SubClassOf R some D'"


def embed(
    ontology: Annotated[list[str], Argument(help="OBO or OWL files, which are merged.")],
    output: Annotated[str, Option("--output", "-o", metavar="DIR", help="A folder to write.")],
    method: Annotated[Method, Option(case_sensitive=False)] = EmbeddingConfig.method,
    dimensions: int = EmbeddingConfig.dimensions,
    epochs: Annotated[int | None, Option(help="Default: more for a small ontology.")] = None,
    learning_rate: Annotated[float | None, Option(help="Default: the method's.")] = None,
    margin: Annotated[
        float, Option(help="elem, emel, elbe: how far an axiom may be from true at no loss.")
    ] = EmbeddingConfig.margin,
    contrast: Annotated[
        float, Option(help="elem, emel, elbe: the weight of ranking links; 0 fits only the axioms.")
    ] = EmbeddingConfig.contrast,
    projection: Annotated[
        Projection | None,
        Option(case_sensitive=False, help="transe, walks: the graph. Default: dl2vec."),
    ] = None,
    reason: Annotated[
        bool, Option("--reason", help="Add the subclass axioms that the ontology entails.")
    ] = False,
    network: Annotated[
        str | None,
        Option(metavar="RELATION", help="walks, onto2vec, opa2vec: train a network on its links."),
    ] = None,
    valid: Annotated[str | None, Option(metavar="FILE", help=f"{_HELD_OUT} to stop on.")] = None,
    test: Annotated[str | None, Option(metavar="FILE", help=f"{_HELD_OUT} to rank.")] = None,
    seed: Annotated[int, Option(help="The same seed gives the same vectors.")] = 0,
    overwrite: Overwrite = False,
) -> None:
    """Write vectors for the classes of any ontology, as Parquet."""
    ranking = gozero.embed(**locals()).manifest["ranking"]
    if ranking:
        print("split", "ranks", "hits_at_10", "hits_at_100", "mean_rank", "auc", sep="\t")
    for split, kinds in ranking.items():
        for kind, metrics in kinds.items():
            print(split, kind, *(f"{value:.4f}" for value in metrics.values()), sep="\t")
