"""The proteins of a store whose predicted functions are closest to one protein's."""

import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from gozero import store
from gozero.arrays import Array, incidence, positions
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
_ORDER = [("similarity", "descending"), ("protein", "ascending")]


@takes(SimilarConfig)
def similar(config: SimilarConfig) -> pa.Table:
    """`protein`, `taxon` and `similarity`, closest first. Memory holds one shard at a time."""
    stored = store.Store.open(config.store)
    ontology, aspect = stored.ontology, config.aspect and config.aspect.lower()
    aspects = [name.lower() for name in ontology.aspects]
    require(aspect in (None, *aspects), "aspect", aspect, f"one of {ontology.aspects}")
    wanted = ~ontology.is_root & (not aspect or ontology.aspect_of == aspects.index(aspect))
    row, own = look_up(stored, config.protein, _OWN_SCORES)
    _, query = _specific_terms(ontology, own, wanted, config.min_score)
    if not query.nnz:
        problem = f"{config.protein} has no term to compare that scores {config.min_score} or more"
        raise InputError.at(stored.path, None, problem)
    similarity = Similarity(ontology, stored.term_statistics["ic"].to_numpy(), config.measure)
    best = []
    for shard in stored.shards:
        proteins, scores = stored.read_shard(shard)
        profiles, sets = _specific_terms(ontology, scores, wanted, config.min_score)
        rows = positions(proteins["profile"], profiles)
        keep = (rows >= 0) & pc.not_equal(proteins["protein"], row["protein"][0]).to_numpy()
        values = pa.array(similarity.sets(query, sets)[0, rows[keep]])
        table = proteins.select(["protein", "taxon"]).filter(keep)
        best.append(_closest(table.append_column("similarity", values), config.top))
    return _closest(pa.concat_tables(best), config.top)


def _closest(table: pa.Table, top: int) -> pa.Table:
    return table.take(pc.select_k_unstable(table, top, _ORDER)) if len(table) else table


def _specific_terms(
    ontology: Ontology, scores: pa.Table, wanted: Array, min_score: float
) -> tuple[pa.Array, sp.csr_array]:
    """The profiles that have a wanted term, and [profile, term] without the terms' ancestors."""
    scores = scores.filter(scores["score"].to_numpy() >= min_score)
    scores = scores.filter(wanted[scores["term"].to_numpy()])
    profiles = scores["profile"].combine_chunks().dictionary_encode()
    shape = (len(profiles.dictionary), len(ontology))
    terms = incidence(profiles.indices.to_numpy(), scores["term"].to_numpy(), shape)
    return profiles.dictionary, terms > terms @ ontology.parents
