"""Options that several commands share."""

from typing import Annotated, Literal

from typer import Argument, Option

from gozero.config.verbs import Device, Engine

# The default of a repeatable option.
NO_FILES: list[str] = []

Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace what another run wrote in the output.")
]
SkipInvalid = Annotated[
    bool,
    Option("--skip-invalid", help="List malformed records in the output, and do not stop at them."),
]
EngineOption = Annotated[
    Engine, Option(help="auto uses Ray for a cluster, or a large job on a large machine.")
]
DeviceOption = Annotated[Device, Option(help="auto uses the GPUs that are there.")]
FormatOption = Annotated[Literal["table", "tsv", "csv", "json"], Option(case_sensitive=False)]
StoreArgument = Annotated[
    str, Argument(help="A folder written by annotate, or REGISTRY@current/NAME.")
]
