import json

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import gozero
from gozero import cli
from gozero.embeddings import Similarity
from gozero.errors import GozeroError
from gozero.ontology import Ontology
from gozero.ontology.document import Document, Term
from gozero.ontology.expressions import SubClassOf
from tests.store.conftest import make_store, obo, ontology, shard_of  # noqa: F401

KINASE, CATALYTIC, BINDING, NUCLEUS = "GO:0016301", "GO:0003824", "GO:0005488", "GO:0005634"


@given(st.integers(0, 1000), st.sampled_from(["resnik", "lin"]))
def test_best_match_average_matches_its_definition(seed, measure):
    rng, ids = np.random.default_rng(seed), [f"X:{i}" for i in range(10)]
    links = [SubClassOf(ids[i], ids[j]) for i in range(1, 10) for j in rng.integers(i, size=2)]
    random = Ontology.from_document(Document("", {id: Term(id) for id in ids}, links))
    sets, above = rng.random((7, 10)) < 0.2, random.ancestors.toarray()
    similarity = Similarity.of(random, sp.csr_array(sets), measure)
    ic = -np.log2(((sets @ above).sum(axis=0) + 1) / (sets.any(axis=1).sum() + 1))

    def pair(a, b):
        common = ic[above[a] & above[b]].max()
        return common if measure == "resnik" or not common else 2 * common / (ic[a] + ic[b])

    def average(left, right):
        table = np.array(
            [[pair(a, b) for b in np.flatnonzero(right)] for a in np.flatnonzero(left)]
        )
        return (table.max(axis=0).mean() + table.max(axis=1).mean()) / 2 if table.size else 0

    expected = [[average(left, right) for right in sets] for left in sets[:4]]
    found = similarity.sets(sp.csr_array(sets[:4]), sp.csr_array(sets))
    assert np.allclose(found, expected, atol=1e-5)


@pytest.fixture(scope="module")
def store(make_store):  # noqa: F811
    own = {KINASE: 0.9, NUCLEUS: 0.8}
    return make_store(
        {"P": own, "twin": own, "unscored": {}, "weak": {KINASE: 0.1}},
        {"enzyme": {CATALYTIC: 0.7}, "other": {BINDING: 0.9, KINASE: 0.2}},
        {"nothing": {}},
    )


def test_the_closest_proteins_of_a_store(store):
    closest = gozero.similar(store, "P").to_pydict()
    assert closest["protein"] == ["twin", "enzyme", "other"]
    assert closest["similarity"][:2] == [1, 0.75]
    assert gozero.similar(store, "P", aspect="CC")["protein"].to_pylist() == ["twin"]
    assert "weak" in gozero.similar(store, "P", min_score=0.05)["protein"].to_pylist()
    printed = CliRunner().invoke(cli.app, ["similar", store, "P", "--top=1", "--format=json"])
    assert json.loads(printed.stdout) == [{"protein": "twin", "taxon": 9606, "similarity": 1}]


@pytest.mark.parametrize(
    ("protein", "settings", "message"),
    [
        ("it's", {}, "no protein"),
        ("unscored", {}, "no term to compare"),
        ("P", {"aspect": "F"}, "aspect must be one of"),
    ],
)
def test_a_question_with_no_answer_is_refused(store, protein, settings, message):
    with pytest.raises(GozeroError, match=message):
        gozero.similar(store, protein, **settings)
