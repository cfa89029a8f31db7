import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from gozero.model.classes import NEVER
from gozero.model.logits import Logits
from gozero.model.propagation import Propagator, Rows
from gozero.model.selection import Wanted, select, slot_terms
from gozero.ontology import Ontology
from gozero.ontology.document import Document, Term
from gozero.ontology.expressions import SubClassOf


@given(
    size=st.integers(1, 300),
    trained_share=st.floats(0, 1),
    cut_off=st.floats(-3, 3),
    zero_shot=st.integers(0, 6),
    downward=st.sampled_from([0, 0, 1, 5]),
    seed=st.integers(0, 99),
)
def test_it_keeps_what_a_plain_search_does(size, trained_share, cut_off, zero_shot, downward, seed):
    rng = np.random.default_rng(seed)
    ids = [f"T:{i:03}" for i in range(size)]
    axioms = [SubClassOf(ids[i], ids[p]) for i in range(1, size) for p in rng.integers(i, size=2)]
    # A link from a parent to its child makes a cycle.
    axioms += [SubClassOf(*axioms[i][::-1]) for i in rng.permutation(len(axioms))[:downward]]
    ontology = Ontology.from_document(Document("", {id: Term(id) for id in ids}, axioms))
    count = rng.integers(1, 50, size) * (rng.random(size) < trained_share)
    logits = rng.normal(-1, 1.5, (3, size)).astype(np.float32)
    logits[rng.random(logits.shape) < 0.1] = NEVER
    terms = slot_terms(count)
    head = torch.tensor(np.where(terms < 0, np.float32(NEVER), logits[:, terms]).T)
    scored = Logits(head, torch.eye(3), np.zeros(3, int), np.zeros((1, len(terms)), bool), None, 2)

    chosen = select(scored, Wanted(np.count_nonzero(count), cut_off, zero_shot))
    levels = Propagator(ontology, terms, torch.device("cpu")).rows(chosen, scored, cut_off)
    rows = Rows(*map(torch.cat, zip(*levels, strict=True)))

    above, expected = ontology.ancestors.toarray(), {}
    for protein, own in enumerate(logits):
        unseen = sorted(np.flatnonzero((count == 0) & (own > NEVER / 2)), key=lambda t: -own[t])
        kept = above[[*np.flatnonzero(own >= cut_off), *unseen[:zero_shot]]].any(axis=0)
        for term in np.flatnonzero(kept):
            under = kept & above[:, term]
            expected[protein, term, under.sum() == 1] = expit(own[under].max())
    cells = zip(rows.protein.tolist(), rows.term.tolist(), rows.most_specific.tolist(), strict=True)
    assert len(rows.score) == len(expected)
    assert dict(zip(cells, rows.score.tolist(), strict=True)) == pytest.approx(expected, abs=1e-6)
