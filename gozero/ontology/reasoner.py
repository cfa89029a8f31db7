"""The deductive closure of an ontology's class hierarchy, from the EL reasoner Whelk."""

import logging
from importlib.metadata import version

import pyhornedowl

from gozero.errors import GozeroError
from gozero.ontology.document import Document
from gozero.ontology.expressions import BOTTOM, TOP, Some, SubClassOf, signature
from gozero.ontology.extras import INSTALL, import_extra
from gozero.ontology.normalise import Form, is_auxiliary, normalise

log = logging.getLogger(__name__)

_HOST_VERSION = "1.4.0"
_OWL = "http://www.w3.org/2002/07/owl#"
_TEMPLATES = {
    Form.NF1: "SubClassOf({} {})",
    Form.NF2: "SubClassOf(ObjectIntersectionOf({} {}) {})",
    Form.NF3: "SubClassOf({} ObjectSomeValuesFrom({} {}))",
    Form.NF4: "SubClassOf(ObjectSomeValuesFrom({} {}) {})",
    Form.DISJOINT: "SubClassOf(ObjectIntersectionOf({} {}) " + f"<{_OWL}Nothing>)",
    Form.SUBROLE: "SubObjectPropertyOf({} {})",
    Form.CHAIN: "SubObjectPropertyOf(ObjectPropertyChain({} {}) {})",
}


def inferred(document: Document) -> list[SubClassOf]:
    """Every inclusion between named classes that is entailed and not stated.

    A class that can have no member is under every class, and is given only under owl:Nothing.
    """
    whelk = import_extra("pywhelk", "reasoning")
    if version("py-horned-owl") != _HOST_VERSION:  # Any other would end the process.
        raise GozeroError(f"reasoning needs py-horned-owl {_HOST_VERSION}: {INSTALL}")
    iris = {TOP: f"<{_OWL}Thing>", BOTTOM: f"<{_OWL}Nothing>"}
    live = [SubClassOf(id, TOP) for id, term in document.terms.items() if not term.obsolete]
    # Unless told that ∃R.⊥ ⊑ ⊥, Whelk finds some empty classes only on some runs.
    empty_fillers = [SubClassOf(Some(r, BOTTOM), BOTTOM) for r in signature(document.axioms)[1]]
    lines = [
        _TEMPLATES[form].format(*(iris.setdefault(a, f"<urn:n:{len(iris)}>") for a in names if a))
        for form, *names in normalise([*document.axioms, *live, *empty_fillers])
    ]
    ontology = pyhornedowl.open_ontology_from_string(f"Ontology({' '.join(lines)})", "ofn")
    named = {iri[1:-1]: name for name, iri in iris.items() if not is_auxiliary(name)}
    stated = {axiom for axiom in document.axioms if isinstance(axiom, SubClassOf)}
    pairs = {
        (named.get(str(axiom.sub.first), BOTTOM), named.get(str(axiom.sup.first), TOP))
        for axiom in whelk.create_reasoner(ontology).inferred_axioms()
    }
    empty = {sub for sub, sup in pairs if sup == BOTTOM} - {BOTTOM}
    if empty:
        log.warning("%d classes can have no member, such as %s", len(empty), min(empty))
    return [
        SubClassOf(sub, sup)
        for sub, sup in sorted(pairs - stated)
        if sub not in (sup, BOTTOM) and sup != TOP and (sub not in empty or sup == BOTTOM)
    ]
