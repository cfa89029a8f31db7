"""Users' files as Arrow tables. The format is told from the content; see docs/inputs.md."""

from gozero.readers.annotations import read_annotations
from gozero.readers.evidence import EXPERIMENTAL
from gozero.readers.lists import (
    read_domain_names,
    read_interpro2go,
    read_split,
    read_terms,
    read_weights,
)
from gozero.readers.paths import expand
from gozero.readers.predictions import read_predictions
from gozero.readers.proteins import read_proteins
from gozero.readers.source import Rejected

__all__ = [
    "EXPERIMENTAL",
    "Rejected",
    "expand",
    "read_annotations",
    "read_domain_names",
    "read_interpro2go",
    "read_predictions",
    "read_proteins",
    "read_split",
    "read_terms",
    "read_weights",
]
