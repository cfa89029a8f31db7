"""`gozero evaluate`."""

import json
from typing import Annotated

from typer import Argument, Option

import gozero
from gozero.cli.options import NO_FILES, Overwrite
from gozero.config.evaluate import RESAMPLES, Convention, Propagation, Split
from gozero.config.scoring import Evidence
from gozero.config.verbs import Engine


def evaluate(
    predictions: Annotated[
        list[str],
        Argument(help="Stores, CAFA or eggNOG-mapper files, or folders of them. Each is a method."),
    ] = NO_FILES,
    model: Annotated[
        list[str],
        Option("--model", metavar="MODEL", help="A model to run on the dataset; repeatable."),
    ] = NO_FILES,
    truth: Annotated[
        list[str], Option(metavar="FILE", help="The true annotations: CAFA table or GAF.")
    ] = NO_FILES,
    dataset: Annotated[
        str | None, Option("--dataset", metavar="DATASET", help="Take the truth from a dataset.")
    ] = None,
    split: Annotated[Split, Option(help="The part of the dataset to measure on.")] = "test",
    ontology: Annotated[
        str | None, Option(metavar="FILE", help="Default: that of the dataset or first store.")
    ] = None,
    ia: Annotated[str | None, Option(metavar="FILE", help="A table of term and weight.")] = None,
    train: Annotated[
        list[str],
        Option(metavar="FILE", help="Training annotations, for term weights and class sizes."),
    ] = NO_FILES,
    known: Annotated[
        list[str], Option(metavar="FILE", help="Annotations known before, to leave out.")
    ] = NO_FILES,
    terms: Annotated[
        str | None,
        Option(metavar="TERMS_FILE", help="Zero-shot classes. Default: held out, or untrained."),
    ] = None,
    convention: Annotated[Convention, Option(help="cafaeval's rules, or DeepGOZero's.")] = "cafa",
    propagation: Annotated[Propagation, Option(help="As cafaeval's -prop.")] = "max",
    max_terms: Annotated[int | None, Option(metavar="N", help="As cafaeval's -max_terms.")] = None,
    step: Annotated[float, Option(metavar="X", help="The step between thresholds.")] = 0.01,
    keep_roots: Annotated[bool, Option("--keep-roots", help="Score the roots too.")] = False,
    evidence: Annotated[Evidence, Option(help="What a model scores from.")] = "auto",
    hide_species: Annotated[bool, Option("--hide-species", help="From a model.")] = False,
    bootstrap: Annotated[
        int | None,
        Option(metavar="N", help=f"Resamples. Default: {RESAMPLES} for a report or a comparison."),
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Of the resamples.")] = 0,
    engine: Annotated[Engine, Option(help="auto uses Ray for a large truth.")] = "auto",
    report: Annotated[
        str | None, Option(metavar="DIR", help="Write an HTML page, and its numbers as Parquet.")
    ] = None,
    overwrite: Overwrite = False,
    as_json: Annotated[bool, Option("--json", help="Print every metric as JSON.")] = False,
) -> None:
    """Measure predictions or models against true annotations."""
    evaluation = gozero.evaluate(**{k: v for k, v in locals().items() if k != "as_json"})
    from gozero.evaluation.text import to_text

    print(json.dumps(evaluation, indent=2) if as_json else to_text(evaluation))
