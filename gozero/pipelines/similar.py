"""The proteins of a store whose predicted functions are closest to one protein's."""

import pyarrow as pa
import scipy.sparse as sp

from gozero import store
from gozero.arrays import Array, incidence
from gozero.config import require
from gozero.config.embed import SimilarConfig
from gozero.config.verbs import takes
from gozero.embeddings import Similarity
from gozero.errors import InputError
from gozero.ontology import Ontology
from gozero.pipelines.lookup import look_up

_OWN_SCORES = (
    "SELECT s.* FROM stored.scores s JOIN stored.proteins USING (profile) WHERE protein = ?"
)
_PROFILES = "SELECT DISTINCT profile FROM stored.proteins WHERE profile IS NOT NULL ORDER BY 1"
_SCORES = "SELECT profile, term FROM stored.scores WHERE score >= ? AND profile BETWEEN ? AND ?"
_CLOSEST = """
    SELECT protein, taxon, similarity FROM stored.proteins JOIN compared USING (profile)
    WHERE protein <> ? ORDER BY similarity DESC, protein LIMIT ?
"""
# Profiles whose scores are in memory at once.
_BATCH = 100_000


@takes(SimilarConfig)
def similar(config: SimilarConfig) -> pa.Table:
    """`protein`, `taxon` and `similarity`, closest first."""
    stored = store.Store.open(config.store)
    ontology, aspect = stored.ontology, config.aspect and config.aspect.lower()
    aspects = [name.lower() for name in ontology.aspects]
    require(aspect in (None, *aspects), "aspect", aspect, f"one of {ontology.aspects}")
    wanted = ~ontology.is_root & (not aspect or ontology.aspect_of == aspects.index(aspect))
    row, own = look_up(stored, config.protein, _OWN_SCORES)
    _, query = _specific_terms(
        ontology, own.filter(own["score"].to_numpy() >= config.min_score), wanted
    )
    if not query.nnz:
        problem = f"{config.protein} has no term to compare that scores {config.min_score} or more"
        raise InputError.at(stored.path, None, problem)
    similarity = Similarity(ontology, stored.term_statistics["ic"].to_numpy(), config.measure)
    with store.connect(stored) as connection:
        parts, profiles = [], connection.sql(_PROFILES).fetchnumpy()["profile"]
        for start in range(0, len(profiles), _BATCH):
            bounds = profiles[start : start + _BATCH][[0, -1]].tolist()
            scores = connection.sql(_SCORES, params=[config.min_score, *bounds]).to_arrow_table()
            found, sets = _specific_terms(ontology, scores, wanted)
            parts.append(
                pa.table({"profile": found, "similarity": similarity.sets(query, sets)[0]})
            )
        connection.register("compared", pa.concat_tables(parts))
        closest = connection.sql(_CLOSEST, params=[row["protein"][0].as_py(), config.top])
        return closest.to_arrow_table()


def _specific_terms(
    ontology: Ontology, scores: pa.Table, wanted: Array
) -> tuple[pa.Array, sp.csr_array]:
    """The profiles that have a wanted term, and [profile, term] without the terms' ancestors."""
    scores = scores.filter(wanted[scores["term"].to_numpy()])
    profiles = scores["profile"].combine_chunks().dictionary_encode()
    shape = (len(profiles.dictionary), len(ontology))
    terms = incidence(profiles.indices.to_numpy(), scores["term"].to_numpy(), shape)
    return profiles.dictionary, terms > terms @ ontology.parents
