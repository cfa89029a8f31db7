"""From a store and its model to the reasons for a protein's scores."""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from gozero import schemas, storage, store
from gozero.config.scoring import ScoringConfig
from gozero.errors import GozeroError, InputError
from gozero.model import Scorer
from gozero.model.evidence import available
from gozero.model.explanation import Explainer, TermExplanation
from gozero.ontology.definitions import with_classes
from gozero.pipelines.load import load_model
from gozero.readers.cells import accessions
from gozero.schemas import Status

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
    terms: list[TermExplanation]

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
    protein = accessions(pa.array([protein]))[0].as_py()
    with store.connect(stored) as connection:
        query = "SELECT * FROM stored.proteins WHERE protein = ?"
        row = connection.sql(query, params=[protein]).to_arrow_table().cast(schemas.SCORED_PROTEINS)
        best = [term for (term,) in connection.execute(_BEST_TERMS, [protein]).fetchall()]
    if not len(row):
        raise InputError.at(stored.path, None, f"this store has no protein {protein!r}")
    taxon, status = row["taxon"][0].as_py(), row["status"][0].as_py()
    if status == Status.NO_KNOWN_DOMAIN:
        return Explanation(protein, taxon, status, [])
    ontology, indices = stored.ontology, stored.ontology.resolve([term] if term else best)
    if term and indices[0] < 0:
        ontology, indices = with_classes(ontology, [term])
    loaded = load_model(model or stored.manifest["model_path"])
    if loaded.id != stored.manifest["model_id"]:
        wanted = stored.manifest["model_id"]
        raise GozeroError(f"{loaded.path} is not the store's model, {wanted}. Name it with --model")
    config = ScoringConfig(evidence=stored.manifest["settings"]["evidence"])
    tables = ("terms", "links")
    same = all(getattr(ontology, t).equals(getattr(loaded.ontology, t)) for t in tables)
    scorer = Scorer(loaded, config, ontology=None if same else ontology)
    homologs: pa.Array = row["homologs"].combine_chunks()
    explainer = Explainer(scorer, available(loaded, config, row, homologs))
    return Explanation(protein, taxon, status, [explainer.explain(int(i)) for i in indices])


def _lines(term: TermExplanation) -> Iterator[str]:
    known = f"{term.train_count:,} training proteins" if term.train_count else "zero-shot"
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
        yield f"    {path.term} has {path.train_count:,} training proteins; score {path.score:.3g}"
