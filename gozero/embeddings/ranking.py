"""Link prediction: how high the D of a held-out axiom C ⊑ ∃R.D ranks among the fillers of R."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from gozero.arrays import Array, incidence, positions
from gozero.ontology.expressions import Axiom, Some, SubClassOf

# From heads, a relation and tails to a matrix [head, tail], as `Embedding.scores`.
Scores = Callable[[pa.Array, str, pa.Array], Array]
# The heads and the tails of each relation.
Pairs = dict[str, tuple[list[str], list[str]]]

_CELLS = 1 << 22


class Links(NamedTuple):
    """The matrices are [head, tail]. `known` includes `asked`."""

    relation: str
    heads: pa.Array
    tails: pa.Array
    asked: sp.csr_array
    known: sp.csr_array

    def sample(self, heads: int) -> "Links":
        rows = np.arange(0, len(self.heads), -(-len(self.heads) // heads))
        matrices = self.asked[rows], self.known[rows]
        return Links(self.relation, self.heads.take(rows), self.tails, *matrices)


def stated_pairs(axioms: Iterable[Axiom]) -> Pairs:
    """The axioms C ⊑ ∃R.D between named classes."""
    pairs: Pairs = defaultdict(lambda: ([], []))
    for axiom in axioms:
        match axiom:
            case SubClassOf(str(head), Some(relation, str(tail))):
                pairs[relation][0].append(head)
                pairs[relation][1].append(tail)
    return dict(pairs)


def held_out(asked: Pairs, *others: Pairs) -> list[Links]:
    """The candidates are the classes that fill the relation anywhere."""
    return [_links(r, [pairs[r] for pairs in (asked, *others) if r in pairs]) for r in asked]


def without(axioms: list[Axiom], held: Iterable[Links]) -> list[Axiom]:
    """The axioms that may be trained on: those that state none of the held-out links."""
    asked = {
        SubClassOf(head, Some(links.relation, tail))
        for links in held
        for rows, columns in [links.asked.nonzero()]
        for head, tail in zip(
            links.heads.take(rows).to_pylist(), links.tails.take(columns).to_pylist(), strict=True
        )
    }
    return [axiom for axiom in axioms if axiom not in asked] if asked else axioms


def _links(relation: str, groups: list[tuple[list[str], list[str]]]) -> Links:
    heads = pa.array(sorted(set(groups[0][0])))
    tails = pa.array(sorted({tail for group in groups for tail in group[1]}))
    shape = len(heads), len(tails)
    ends = ((positions(pa.array(h), heads), positions(pa.array(t), tails)) for h, t in groups)
    asked, *others = (incidence(*pair, shape) for pair in ends)
    return Links(relation, heads, tails, asked, sum(others, asked))


def measure(scores: Scores, held: Sequence[Links]) -> dict[str, dict[str, float]]:
    """Filtering leaves out the other known fillers of a head. Ties share their mean rank."""
    blocks = [block for links in held for block in _ranks(scores, links)]
    raw, candidates, filtered, unknown = np.concatenate(blocks, axis=1)
    return {
        name: {
            "hits_at_10": float(np.mean(ranks <= 10)),
            "hits_at_100": float(np.mean(ranks <= 100)),
            "mean_rank": float(ranks.mean()),
            "auc": float(np.mean(1 - (ranks - 1) / np.maximum(among - 1, 1))),
        }
        for name, ranks, among in [("raw", raw, candidates), ("filtered", filtered, unknown)]
    }


def _ranks(scores: Scores, links: Links) -> Iterator[Array]:
    """[4, link]: the raw rank and the number of candidates, then the same when filtered."""
    width = len(links.tails)
    step = max(1, _CELLS // width)
    for start in range(0, len(links.heads), step):
        block = scores(links.heads[start : start + step], links.relation, links.tails)
        asked, known = (m[start : start + step] for m in (links.asked, links.known))
        heads, tails = asked.nonzero()
        for part in range(0, len(heads), step):
            rows, columns = heads[part : part + step], tails[part : part + step]
            values, true = block[rows], block[rows, columns][:, None]
            # Twice the number ahead, where a tie counts half. The link ties with itself.
            ahead = (values > true).view(np.int8) + (values >= true)
            doubled, filters = ahead.sum(1), known[rows]
            filtered = (doubled - filters.multiply(ahead).sum(1)) / 2 + 1
            others = np.diff(filters.indptr) - 1
            yield np.stack([(doubled + 1) / 2, np.full(len(rows), width), filtered, width - others])
