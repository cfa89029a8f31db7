"""The term ids of a user's file."""

import logging
from functools import partial

from gozero.arrays import Array, Column
from gozero.ontology import Ontology

log = logging.getLogger(__name__)


class TermReader:
    """Follows alt ids. Like cafaeval, it does not follow `replaced_by` unless it is told to."""

    def __init__(self, ontology: Ontology, *, replacements: bool = False) -> None:
        self._resolve = partial(ontology.resolve, replacements=replacements)
        self.missed, self.example = 0, ""

    def __call__(self, ids: Column) -> Array:
        indices = self._resolve(ids)
        if missed := int((indices < 0).sum()):
            self.missed += missed
            self.example = ids[int(indices.argmin())].as_py()
        return indices

    def warn(self, source: str) -> None:
        if self.missed:
            message = "%s: left out %s rows whose term is obsolete or not in the ontology, like %s"
            log.warning(message, source, f"{self.missed:,}", self.example)
