"""What an ontology file says, whatever its syntax."""

from dataclasses import dataclass, field
from typing import NamedTuple

from gozero.ontology.expressions import Axiom

# Files converted from OWL give this relation its formal id.
RELATIONS = {"BFO:0000050": "part_of"}


@dataclass(slots=True)
class Term:
    id: str
    name: str = ""
    namespace: str = ""
    definition: str = ""
    obsolete: bool = False
    alt_ids: tuple[str, ...] = ()
    replaced_by: tuple[str, ...] = ()
    subsets: tuple[str, ...] = ()


class Skipped(NamedTuple):
    """An axiom outside EL. `reason` is the OWL name of the construct that EL lacks."""

    reason: str
    axiom: str
    # With "only" and counts read as "some", and "or" as "and". It is fit only for drawing edges.
    nearest: tuple[Axiom, ...] = ()


@dataclass
class Document:
    release: str = ""
    terms: dict[str, Term] = field(default_factory=dict)
    axioms: list[Axiom] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)

    def merge(self, other: "Document") -> None:
        """Add another file. Where both describe a term, the other's description holds."""
        self.release = other.release or self.release
        self.terms |= {id: t for id, t in other.terms.items() if t.name or id not in self.terms}
        both = self.axioms + other.axioms
        # Axioms of different kinds can be equal as tuples.
        self.axioms = list({(type(axiom), axiom): axiom for axiom in both}.values())
        self.skipped += other.skipped
