"""`gozero prepare`."""

from typing import Annotated

from typer import Argument, Option

import gozero
from gozero.cli.options import NO_FILES, Overwrite, SkipInvalid


def prepare(
    proteins: Annotated[
        list[str], Argument(help="UniProt, InterProScan, FASTA or Parquet files, folders or globs.")
    ],
    output: Annotated[str, Option("--output", "-o", metavar="DATASET", help="A folder to write.")],
    ontology: Annotated[str, Option(metavar="FILE", help="The ontology, such as go.obo.")],
    annotations: Annotated[
        list[str],
        Option(metavar="FILE", help="GAF or CAFA table; repeatable. Default: those in PROTEINS."),
    ] = NO_FILES,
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
        list[str], Option(metavar="FILE", help="GO's taxon constraints; repeatable.")
    ] = NO_FILES,
    domain_names: Annotated[
        str | None, Option(metavar="FILE", help="InterPro's entry.list, for a better model.")
    ] = None,
    evidence_codes: Annotated[
        str | None,
        Option(metavar="EXP,IDA,...", help="The evidence to accept. Default: experimental."),
    ] = None,
    skip_invalid: SkipInvalid = False,
    overwrite: Overwrite = False,
) -> None:
    """Turn proteins and their annotations into a dataset to train on."""
    settings = locals()
    if evidence_codes is not None:
        settings = settings | {"evidence_codes": evidence_codes.replace(",", " ").split()}
    gozero.prepare(**settings)
