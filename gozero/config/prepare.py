"""The settings of `prepare`."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from gozero.config import require
from gozero.config.verbs import PathLike, Paths, listed


@dataclass(frozen=True, kw_only=True)
class PrepareConfig:
    proteins: Paths = field(kw_only=False)
    output: PathLike
    ontology: PathLike
    # By default, the annotations inside the protein files.
    annotations: Paths = ()
    # A table of protein and split, or the name of a policy.
    split: PathLike | None = None
    # A table of protein and split, which the policies that group proteins keep.
    previous_split: PathLike | None = None
    # A file of terms that training and model selection must not see.
    hold_out: PathLike | None = None
    taxonomy: PathLike | None = None
    taxon_constraints: Paths = ()
    # InterPro's entry.list, from which the default model composes domains.
    domain_names: PathLike | None = None
    # By default, the experimental ones.
    evidence_codes: Sequence[str] | None = None
    skip_invalid: bool = False
    overwrite: bool = False

    def __post_init__(self) -> None:
        require(bool(listed(self.proteins)), "proteins", self.proteins, "at least one file")
        codes = self.evidence_codes
        usable = codes is None or (len(codes) > 0 and not isinstance(codes, str))
        require(usable, "evidence_codes", codes, "a list such as ['EXP', 'IDA']")
