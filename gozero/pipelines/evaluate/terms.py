"""The term ids of a user's file, read as cafaeval and the paper read them."""

import logging

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gozero.arrays import Array, Column, positions
from gozero.ontology import Ontology

log = logging.getLogger(__name__)


class TermReader:
    """Follows alt ids. An obsolete term is left out even if it has a replacement, as theirs are."""

    def __init__(self, ontology: Ontology) -> None:
        merged = ontology.aliases.filter(pc.equal(ontology.aliases["reason"], "alt_id"))["alias"]
        self._names = pa.concat_arrays([ontology.ids, merged.combine_chunks()])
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
