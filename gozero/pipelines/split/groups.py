"""Groups of related proteins, and the split that each group's content hashes to."""

import hashlib

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from gozero.arrays import Array, Column, incidence, positions

# A split is its position in `schemas.SPLITS`.
TRAIN, VALID, TEST, LEFT_OUT, UNDECIDED = 0, 1, 2, -1, -2
SHARES = (0.81, 0.09, 0.10)
# A group past both sizes would swamp validation or test, so it trains.
_LARGE_SHARE, _LARGE_SIZE = 0.02, 50


def domain_sets(proteins: pa.Table) -> Column:
    """Each protein's domains as one string; null if it has none."""
    return _blank_to_null(pc.binary_join(proteins["domains"], " "))


def sequences(proteins: pa.Table) -> Column:
    return _blank_to_null(proteins["sequence"])


def same_as(values: Column) -> Array:
    """The first row that holds each row's value; -1 for a null."""
    return np.where(values.is_valid().to_numpy(zero_copy_only=False), positions(values, values), -1)


def link(proteins: pa.Table, *, domains: bool, pairs: Array | None = None) -> sp.csr_array:
    """A symmetric graph. Its first nodes are the proteins; the others stand for shared values."""
    rows = np.arange(len(proteins))
    shared = [sequences(proteins), *([domain_sets(proteins)] if domains else [])]
    edges = [] if pairs is None else [pairs]
    for number, first in enumerate(map(same_as, shared), 1):
        edges.append(np.stack([rows, first + number * len(rows)])[:, first >= 0])
    size = len(rows) * (len(shared) + 1)
    ends = np.concatenate(edges, axis=1)
    graph = incidence(ends[0], ends[1], (size, size))
    return graph + graph.T


def spread(
    proteins: pa.Table, graph: sp.csr_array, decided: Array, shares: tuple[float, ...] = SHARES
) -> Array:
    """Give the undecided proteins a split, a connected group at a time.

    A group that touches one split joins it, one that touches two is left out, and any other goes
    where its content hashes to.
    """
    nodes = np.full(graph.shape[0], UNDECIDED)
    nodes[: len(decided)] = decided
    free = np.flatnonzero(nodes == UNDECIDED)
    outgoing = graph[free]
    count, group = connected_components(outgoing[:, free], directed=False)
    source, target = outgoing.nonzero()
    touches = incidence(group[source], nodes[target], (count, len(SHARES))).toarray()
    rows = free[free < len(decided)]
    member_of = group[: len(rows)]
    split = np.where(touches.sum(axis=1) == 1, touches.argmax(axis=1), LEFT_OUT)
    loose = ~touches.any(axis=1)[member_of]
    result = decided.copy()
    result[rows] = split[member_of]
    wanted = [name for name in range(len(shares)) if name not in decided]
    result[rows[loose]] = _by_hash(
        proteins.take(rows[loose]), member_of[loose], len(decided), shares, wanted
    )
    return result


def _by_hash(
    proteins: pa.Table, group: Array, total: int, shares: tuple[float, ...], wanted: list[int]
) -> Array:
    """The split of each protein. The `wanted` splits get a group if there are enough of them."""
    rank, draw = _hashes(proteins)
    order = np.lexsort((rank, group))
    names, first, sizes = np.unique(group[order], return_index=True, return_counts=True)
    # The member with the lowest rank speaks for its group, so that newcomers rarely move it.
    draw = draw[order[first]] / 2.0**64
    split = np.searchsorted(np.cumsum(shares)[:-1], draw, side="right")
    split[sizes > max(_LARGE_SIZE, _LARGE_SHARE * total)] = TRAIN
    for name in wanted:
        counts = np.bincount(split, minlength=len(shares))
        if not counts[name] and counts.max() > 1:
            spare = np.flatnonzero(split == counts.argmax())
            split[spare[np.lexsort((draw[spare], sizes[spare]))[0]]] = name
    return np.asarray(split[np.searchsorted(names, group)])


def _hashes(proteins: pa.Table) -> Array:
    """Two independent 64-bit numbers a protein, from its sequence, or else domains, or else id."""
    content = pc.coalesce(sequences(proteins), domain_sets(proteins), proteins["protein"])
    distinct = pc.unique(content)
    texts = distinct.cast(pa.binary()).to_pylist()
    digests = b"".join(hashlib.blake2b(text, digest_size=16).digest() for text in texts)
    return np.asarray(np.frombuffer(digests, "<u8").reshape(-1, 2)[positions(content, distinct)].T)


def _blank_to_null(values: Column) -> Column:
    return pc.if_else(pc.equal(values, ""), pa.scalar(None, values.type), values)
