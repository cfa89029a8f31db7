"""Ontologies: their files, axioms, normal forms and closures."""

from gozero.ontology.ontology import Ontology, closure, levels

__all__ = ["Ontology", "closure", "levels"]
