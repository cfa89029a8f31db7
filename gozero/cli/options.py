"""Options that several commands share."""

from typing import Annotated

from typer import Option

Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace what another run wrote in the output.")
]
SkipInvalid = Annotated[
    bool,
    Option("--skip-invalid", help="List malformed records in the output, and do not stop at them."),
]
