"""`gozero annotate`."""

from typing import Annotated

from typer import Argument, Option

import gozero
from gozero.cli.options import DeviceOption, EngineOption, Overwrite, SkipInvalid
from gozero.config.annotate import AnnotateConfig
from gozero.config.scoring import Evidence


def annotate(
    inputs: Annotated[
        list[str], Argument(help="FASTA, InterProScan, UniProt or Parquet files, folders or globs.")
    ],
    model: Annotated[
        str,
        Option("--model", metavar="MODEL", help="A folder written by train, or REGISTRY@current."),
    ],
    output: Annotated[str, Option("--output", "-o", metavar="STORE", help="A folder to write.")],
    taxon: Annotated[
        int | None, Option(metavar="ID", help="The NCBI taxon of proteins that name none.")
    ] = None,
    min_score: Annotated[
        float, Option(help="The lowest score to keep.")
    ] = AnnotateConfig.min_score,
    zero_shot: Annotated[
        int, Option(help="Never-annotated terms to keep for each protein, whatever their score.")
    ] = AnnotateConfig.zero_shot,
    terms_file: Annotated[
        str | None,
        Option("--terms", metavar="TERMS_FILE", help="Score just these terms, for every protein."),
    ] = None,
    ontology: Annotated[
        str | None, Option(metavar="NEWER_FILE", help="Score the terms of a newer release.")
    ] = None,
    evidence: Annotated[
        Evidence, Option(help="auto uses a protein's known domains, or else its sequence.")
    ] = AnnotateConfig.evidence,
    engine: EngineOption = "auto",
    device: DeviceOption = "auto",
    shard_size: Annotated[
        int, Option(help="Proteins in a shard; fewer if they are scored from sequence.")
    ] = AnnotateConfig.shard_size,
    skip_invalid: SkipInvalid = False,
    overwrite: Overwrite = False,
) -> None:
    """Score proteins and write a store for SQL. Repeat the command to resume."""
    gozero.annotate(**locals())
