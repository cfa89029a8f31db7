import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from gozero.model.classes import NEVER
from gozero.model.selection import Selector
from gozero.model.tiles import Tile
from gozero.ontology import Ontology
from gozero.ontology.document import Document, Term
from gozero.ontology.expressions import SubClassOf


@given(
    st.integers(1, 300), st.floats(0, 1), st.floats(-3, 3), st.integers(0, 6), st.integers(0, 99)
)
def test_it_keeps_what_a_plain_search_does(size, trained_share, cut_off, zero_shot, seed):
    rng = np.random.default_rng(seed)
    ids = [f"T:{i:03}" for i in range(size)]
    axioms = [SubClassOf(ids[i], ids[p]) for i in range(1, size) for p in rng.integers(i, size=2)]
    ontology = Ontology.from_document(Document("", {id: Term(id) for id in ids}, axioms))
    count = rng.integers(1, 50, size) * (rng.random(size) < trained_share)
    logits = rng.normal(-1, 1.5, (3, size)).astype(np.float32)
    logits[rng.random(logits.shape) < 0.1] = NEVER
    selector = Selector(ontology, count, torch.device("cpu"))
    slots = np.where(selector.terms < 0, np.float32(NEVER), logits[:, selector.terms]).T
    tile = Tile(torch.tensor(slots), 3)
    tile.score(torch.eye(3))

    rows = selector.select(tile, cut_off, zero_shot)

    above, expected = ontology.ancestors.toarray(), set()
    for protein, own in enumerate(logits):
        unseen = sorted(np.flatnonzero((count == 0) & (own > NEVER / 2)), key=lambda t: -own[t])
        kept = above[[*np.flatnonzero(own >= cut_off), *unseen[:zero_shot]]].any(axis=0)
        for term in np.flatnonzero(kept):
            under = kept & above[:, term]
            expected.add((protein, term, own[under].max(), under.sum() == 1))
    found = list(zip(*(column.tolist() for column in rows), strict=True))
    assert len(found) == len(expected)
    assert set(found) == expected
