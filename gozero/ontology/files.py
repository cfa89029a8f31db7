"""Reads an ontology file in whichever syntax its content shows."""

import gc
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from gozero import storage
from gozero.errors import InputError
from gozero.ontology.document import Document
from gozero.ontology.obo import read_obo

log = logging.getLogger(__name__)

_HEAD = 1 << 16
_OWL = {
    "rdf": r"(?s)<.*<(\w+:)?RDF\s|<(\w+:)?RDF\s",
    "owx": r"(?s)<.*<(\w+:)?Ontology\s|<(\w+:)?Ontology\s",
    "ofn": r"(#.*\s+)*+(Prefix|Ontology)\s*\(",
}
_UNSUPPORTED = {
    "Turtle": r"(#.*\s+)*+(@prefix|@base|PREFIX)\s",
    "Manchester syntax": r"(#.*\s+)*+(Prefix|Ontology):\s.*<",
    "JSON": r"\{",
}


def read_document(path: str, definitions: bool = True) -> Document:
    """What the file says in EL. What it says beyond that is counted in the log."""
    with storage.open_text(path) as file:
        head = file.read(_HEAD).lstrip()
    for name, pattern in _UNSUPPORTED.items():
        if re.match(pattern, head):
            problem = f"this is {name}; give OBO, RDF/XML, OWL/XML or OWL functional syntax"
            raise InputError.at(path, None, problem)
    if syntax := next((name for name, pattern in _OWL.items() if re.match(pattern, head)), None):
        from gozero.ontology.owl import read_owl  # Scoring needs no OWL library.

        document = read_owl(path, syntax)
    else:
        document = read_obo(path, definitions)
    if counts := Counter(skipped.reason for skipped in document.skipped):
        listed = ", ".join(f"{count} {reason}" for reason, count in counts.most_common())
        # GO's own OBO release has one, which is no cause for alarm.
        level = logging.WARNING if counts.total() > 1 or syntax else logging.INFO
        log.log(level, "%s: axioms outside EL, left out in whole or in part: %s", path, listed)
    return document


def read_merged(paths: Iterable[str]) -> Document:
    merged = Document()
    with collector_paused():
        for path in paths:
            merged.merge(read_document(path))
    return merged


@contextmanager
def collector_paused() -> Iterator[None]:
    """Parsing makes a million objects and no cycles; searching them costs a quarter of its time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
