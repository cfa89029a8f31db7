"""The term ids of a user's file."""

import logging

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gozero.arrays import Array, Column, positions
from gozero.ontology import Ontology

log = logging.getLogger(__name__)


class TermReader:
    """Follows alt ids. Like cafaeval, it does not follow `replaced_by` unless it is told to."""

    def __init__(self, ontology: Ontology, *, replacements: bool = False) -> None:
        aliases = ontology.aliases
        followed = (
            aliases if replacements else aliases.filter(pc.equal(aliases["reason"], "alt_id"))
        )
        self._names = pa.concat_arrays([ontology.ids, followed["alias"].combine_chunks()])
        self._indices = np.append(ontology.resolve(self._names), np.int32(-1))
        self.missed, self.example = 0, ""

    def __call__(self, ids: Column) -> Array:
        indices = self._indices[positions(ids, self._names)]
        if missed := int((indices < 0).sum()):
            self.missed += missed
            self.example = ids[int(indices.argmin())].as_py()
        return np.asarray(indices)

    def warn(self, source: str) -> None:
        if self.missed:
            message = "%s: left out %s rows whose term is obsolete or not in the ontology, like %s"
            log.warning(message, source, f"{self.missed:,}", self.example)
