"""From a store and its model to the reasons for a protein's scores."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pyarrow as pa

from gozero import storage, store
from gozero.arrays import Array
from gozero.config.scoring import ScoringConfig
from gozero.errors import GozeroError, InputError
from gozero.locate import locate
from gozero.manifest import read_manifest
from gozero.ontology import Ontology
from gozero.ontology.definitions import with_classes
from gozero.pipelines.lookup import look_up
from gozero.schemas import Status

if TYPE_CHECKING:
    from gozero.model.explanation import Explainer, TermExplanation

# Without a term: the best specific one of each aspect, trained and never-annotated.
_BEST_TERMS = """
    SELECT term FROM predictions WHERE protein = ? AND (most_specific OR zero_shot)
    QUALIFY row_number() OVER (
        PARTITION BY aspect, zero_shot ORDER BY score DESC, most_specific DESC, term) = 1
    ORDER BY zero_shot, score DESC, term
"""


@dataclass(frozen=True)
class Explanation:
    protein: str
    taxon: int | None
    status: str
    terms: list["TermExplanation"]

    def __str__(self) -> str:
        species = f" (taxon {self.taxon})" if self.taxon else ""
        if self.status == Status.NO_KNOWN_DOMAIN:
            return (
                f"{self.protein}{species} was not scored: it has no evidence that the model knows"
            )
        sections = ("\n".join(_lines(term)) for term in self.terms)
        return "\n\n".join([f"{self.protein}{species}, scored from {self.status}", *sections])


def explain(
    path: storage.PathLike,
    protein: str,
    term: str | None = None,
    *,
    model: storage.PathLike | None = None,
) -> Explanation:
    """Explain one term, or a protein's best. `model` is needed if it has moved since the run."""
    stored = store.Store.open(path)
    row, best = look_up(stored, protein, _BEST_TERMS)
    protein, taxon, status = (row[name][0].as_py() for name in ("protein", "taxon", "status"))
    if status == Status.NO_KNOWN_DOMAIN:
        return Explanation(protein, taxon, status, [])
    ontology = stored.ontology
    ontology, indices = (
        _find(ontology, term) if term else (ontology, ontology.resolve(best["term"]))
    )
    explainer = _explainer(stored, _model_folder(stored, model), ontology, row)
    return Explanation(protein, taxon, status, [explainer.explain(int(i)) for i in indices])


def _find(ontology: Ontology, term: str) -> tuple[Ontology, Array]:
    """By id or by name. A class expression is added to the ontology."""
    named = ontology.terms["name"].index(term).as_py()
    indices = ontology.resolve([term] if named < 0 else ontology.ids[named : named + 1])
    return (ontology, indices) if indices[0] >= 0 else with_classes(ontology, [term])


def _model_folder(stored: store.Store, given: storage.PathLike | None) -> str:
    folder, wanted = locate(given or stored.manifest["model_path"]), stored.manifest["model_id"]
    remedy = f"Name the store's model, {wanted}, with --model"
    try:
        found = read_manifest(folder, "model")["id"]
    except InputError as error:
        raise GozeroError(f"{error}. {remedy}") from None
    if found != wanted:
        raise GozeroError(f"{folder} is not the store's model. {remedy}")
    return folder


def _explainer(stored: store.Store, folder: str, ontology: Ontology, row: pa.Table) -> "Explainer":
    # Most of the time goes to importing torch, so a mistyped id is reported before this.
    from gozero.model import Model, Scorer
    from gozero.model.evidence import available
    from gozero.model.explanation import Explainer

    model = Model.load(folder)
    config = ScoringConfig(evidence=stored.manifest["settings"]["evidence"])
    same = all(getattr(ontology, t).equals(getattr(model.ontology, t)) for t in ("terms", "links"))
    scorer = Scorer(model, config, ontology=None if same else ontology)
    return Explainer(scorer, available(model, config, row, row["homologs"].combine_chunks()))


def _trained_on(count: int) -> str:
    return f"{count:,} training protein{'s' * (count != 1)}"


def _lines(term: "TermExplanation") -> Iterator[str]:
    known = _trained_on(term.train_count) if term.train_count else "zero-shot"
    yield f"{term.term} {term.name} [{term.aspect}, {known}]: {term.score:.3g}"
    if not term.possible_in_taxon:
        yield "  A taxon constraint rules it out in this species."
        return
    for effect in term.domains:
        scores = f"{effect.score_without:.3g} without it, {effect.score_alone:.3g} from it alone"
        yield f"  domain {effect.domain}: {scores}"
    for homolog in term.homologs:
        verb = "has" if homolog.has_term else "lacks"
        yield f"  homolog {homolog.protein} (bit score {homolog.bitscore:.0f}) {verb} the term"
    if term.score_without_species is not None:
        yield f"  species: {term.score_without_species:.3g} without it"
    if term.definition:
        yield f"  defined as {term.definition}"
    for path in term.paths:
        yield f"  {'; '.join(path.axioms)}"
        yield f"    {path.term} has {_trained_on(path.train_count)}; score {path.score:.3g}"
