"""Why a protein has a score: what happens to it without each piece of evidence, and the axioms."""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from gozero.arrays import Array, positions
from gozero.model.evidence import Evidence
from gozero.model.scorer import Scorer
from gozero.ontology.ontology import IS_A

_MOST_STEPS = 3
_MOST_PATHS = 4


@dataclass(frozen=True)
class DomainEffect:
    domain: str
    score_without: float
    score_alone: float


@dataclass(frozen=True)
class Homolog:
    protein: str
    bitscore: float
    has_term: bool


@dataclass(frozen=True)
class AxiomPath:
    """From a never-annotated term to a trained one, and the protein's score for that."""

    axioms: list[str]
    term: str
    name: str
    train_count: int
    score: float


@dataclass(frozen=True)
class TermExplanation:
    term: str
    name: str
    aspect: str
    score: float
    train_count: int
    possible_in_taxon: bool
    score_without_species: float | None
    domains: list[DomainEffect]
    homologs: list[Homolog]
    definition: str | None
    paths: list[AxiomPath]


class Explainer:
    def __init__(self, scorer: Scorer, evidence: Evidence) -> None:
        """`evidence` is that of one protein."""
        self.scorer, self.evidence, self.ontology = scorer, evidence, scorer.ontology
        own = evidence.domains
        self.domains = scorer.model.domains.take(own.indices).to_pylist()
        count = own.nnz
        alone = sp.csr_array((own.data, own.indices, np.arange(count + 1)), (count, own.shape[1]))
        same = np.zeros(2 * count + 2, int)
        domains = sp.vstack([own[same[:2]], own[same[:count]] - alone, alone], format="csr")
        taxa = evidence.taxa[same] * (np.arange(len(same)) != 1)
        scores = scorer.dense_from(replace(evidence[same], domains=domains, taxa=taxa))
        self.scores, self.without_species = scores[:2]
        self.without, self.alone = np.split(scores[2:], 2)

    def explain(self, index: int) -> TermExplanation:
        (term,) = self.ontology.terms.slice(index, 1).to_pylist()
        count, taxon = int(self.scorer.train_count[index]), int(self.evidence.taxa[0])
        effects = map(
            DomainEffect, self.domains, *(s[:, index].tolist() for s in (self.without, self.alone))
        )
        return TermExplanation(
            term=term["term"],
            name=term["name"],
            aspect=term["aspect"],
            score=float(self.scores[index]),
            train_count=count,
            possible_in_taxon=not self.scorer.forbidden(taxon)[index],
            score_without_species=float(self.without_species[index]) if taxon else None,
            domains=sorted(effects, key=lambda effect: effect.score_without),
            homologs=self._homologs(term["term"]),
            definition=self._definition(index),
            paths=[] if count else self._paths(index),
        )

    def _homologs(self, term: str) -> list[Homolog]:
        if not (hits := self.evidence.homologs[0].as_py()):
            return []
        model = self.scorer.model
        rows = positions(pa.array(h["protein"] for h in hits), model.references.table["protein"])
        index = model.ontology.resolve([term])[0]
        labelled: Array = model.references.labels[rows].toarray()[:, index] & (index >= 0)
        return [Homolog(**hit, has_term=bool(has)) for hit, has in zip(hits, labelled, strict=True)]

    def _definition(self, index: int) -> str | None:
        links = self._links(index, "term")
        parts = [self._phrase(r, target) for r, target, defining in links if defining]
        return " and ".join(parts) or None

    def _paths(self, start: int) -> list[AxiomPath]:
        """The shortest ways to trained terms: along a term's own axioms, or one that names it."""
        names, counts = self.ontology.terms["name"], self.scorer.train_count
        queue, seen = deque([(start, list[str]())]), {start}
        paths: list[AxiomPath] = []
        while queue and len(paths) < _MOST_PATHS:
            index, axioms = queue.popleft()
            if counts[index]:
                term, name = self.ontology.ids[index].as_py(), names[index].as_py()
                score = float(self.scores[index])
                paths.append(AxiomPath(axioms, term, name, int(counts[index]), score))
            elif len(axioms) < _MOST_STEPS:
                steps = [(to, index, r, to) for r, to, _ in self._links(index, "term")]
                if index == start:
                    steps += [(by, by, r, index) for r, by, _ in self._links(index, "target")]
                for reached, subject, relation, target in steps:
                    if reached not in seen:
                        seen.add(reached)
                        axiom = f"'{names[subject]}' SubClassOf {self._phrase(relation, target)}"
                        queue.append((reached, [*axioms, axiom]))
        return paths

    def _links(self, index: int, end: str) -> list[tuple[str, int, bool]]:
        """The relation and other end of each link that has this term at `end`."""
        links, ids = self.ontology.links, self.ontology.ids
        links = links.filter(positions(links[end], ids[index : index + 1]) == 0)
        others = positions(links["target" if end == "term" else "term"], ids).tolist()
        found = zip(
            links["relation"].to_pylist(), others, links["defining"].to_pylist(), strict=True
        )
        return [link for link in found if link[1] >= 0]

    def _phrase(self, relation: str, target: int) -> str:
        name = f"'{self.ontology.terms['name'][target]}'"
        return name if relation == IS_A else f"{relation} some {name}"
