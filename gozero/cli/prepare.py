"""`gozero prepare`."""

from typing import Annotated

from typer import Argument, Option

import gozero
from gozero.cli.options import Overwrite, SkipInvalid


def prepare(
    proteins: Annotated[
        list[str], Argument(help="UniProt, InterProScan, FASTA or Parquet files, folders or globs.")
    ],
    output: Annotated[str, Option("--output", "-o", metavar="DATASET", help="A folder to write.")],
    ontology: Annotated[str, Option(metavar="FILE", help="The ontology, such as go.obo.")],
    annotations: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="GAF or CAFA table; repeatable. Default: those in PROTEINS."),
    ] = None,
    split: Annotated[
        str | None,
        Option(metavar="FILE|POLICY", help="A table of protein and split, or a policy's name."),
    ] = None,
    previous_split: Annotated[
        str | None,
        Option(metavar="FILE", help="A table of protein and split that grouping policies keep."),
    ] = None,
    hold_out: Annotated[
        str | None,
        Option(metavar="TERMS_FILE", help="Terms to hide, with their descendants, from training."),
    ] = None,
    taxonomy: Annotated[str | None, Option(metavar="FILE", help="NCBI's taxonomy.")] = None,
    taxon_constraints: Annotated[
        list[str] | None, Option(metavar="FILE", help="GO's taxon constraints; repeatable.")
    ] = None,
    evidence_codes: Annotated[
        str | None,
        Option(metavar="EXP,IDA,...", help="The evidence to accept. Default: experimental."),
    ] = None,
    skip_invalid: SkipInvalid = False,
    overwrite: Overwrite = False,
) -> None:
    """Turn proteins and their annotations into a dataset to train on."""
    gozero.prepare(
        proteins,
        output=output,
        ontology=ontology,
        annotations=annotations or (),
        split=split,
        previous_split=previous_split,
        hold_out=hold_out,
        taxonomy=taxonomy,
        taxon_constraints=taxon_constraints or (),
        evidence_codes=None if evidence_codes is None else evidence_codes.replace(",", " ").split(),
        skip_invalid=skip_invalid,
        overwrite=overwrite,
    )
