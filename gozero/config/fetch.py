"""The settings of `fetch`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from gozero.config import require, require_url
from gozero.config.verbs import PathLike

FOR_TRAINING = ("go", "constraints", "taxonomy", "swissprot", "interpro")

_DATA = re.compile(
    r"(go|constraints|taxonomy)(@\d{4}-\d\d-\d\d)?|swissprot(@\d{4}_\d\d)?|interpro(@\d+\.\d)?"
    r"|up\d{9}",
    re.IGNORECASE,
)
_EXPECTED = (
    "go, constraints or taxonomy (each with an optional @YYYY-MM-DD), swissprot (@YYYY_NN), "
    "interpro (@NN.0), or a reference proteome's id such as UP000000625"
)


@dataclass(frozen=True, kw_only=True)
class FetchConfig:
    # Names, each with an optional release: `go`, `go@2024-01-17`, `UP000000625`.
    data: str | Sequence[str] = field(default=FOR_TRAINING, kw_only=False)
    output: PathLike = "data"
    # A server that holds https://HOST/PATH as MIRROR/HOST/PATH.
    mirror: str | None = None
    # Replace what gozero fetched before with the latest release, except the taxonomy.
    update: bool = False
    # Also replace that, and files that gozero did not fetch or that have changed.
    overwrite: bool = False

    def __post_init__(self) -> None:
        for name in self.names:
            require(bool(_DATA.fullmatch(name)), "data", name, _EXPECTED)
        require_url("mirror", self.mirror)

    @property
    def names(self) -> list[str]:
        return [self.data] if isinstance(self.data, str) else list(self.data)
