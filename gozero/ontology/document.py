"""What an ontology file says, whatever its syntax."""

from dataclasses import dataclass, field

from gozero.ontology.expressions import Axiom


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


@dataclass
class Document:
    release: str = ""
    terms: dict[str, Term] = field(default_factory=dict)
    axioms: list[Axiom] = field(default_factory=list)
