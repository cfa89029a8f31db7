"""One method's scores for a range of the truth's proteins: the unit of work."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gozero.arrays import Array
from gozero.evaluation.truth import Truth
from gozero.ontology import Ontology

SHARD_SIZE = 1024


class Rows(NamedTuple):
    """Predictions in the order of their file. `protein` and `term` are indices of the truth."""

    protein: Array
    term: Array
    score: Array

    def take(self, which: Array | slice) -> "Rows":
        return Rows(self.protein[which], self.term[which], self.score[which])


@dataclass(frozen=True, eq=False)
class RowShard:
    proteins: slice
    # Their `protein` counts from the start of the shard.
    parts: list[Rows]

    def scores(self, truth: Truth) -> tuple[Array, Array]:
        """The terms that matter to this shard, and their scores [term, protein] as given."""
        rows = Rows(*map(np.concatenate, zip(*self.parts, strict=True)))
        if truth.config.max_terms:
            rows = rows.take(_within_cap(rows, truth))
        labels = truth.labels[self.proteins]
        terms = truth.hierarchy.above(rows.term, labels.indices, truth.zero_shot)
        place = np.zeros(len(truth.ontology), np.intp)
        place[terms] = np.arange(len(terms))
        scores = np.zeros((len(terms), labels.shape[0]), np.float32)
        np.maximum.at(scores.ravel(), place[rows.term] * labels.shape[0] + rows.protein, rows.score)
        return terms, scores


@dataclass(frozen=True, eq=False)
class DenseShard:
    proteins: slice
    # Gives scores [protein, column], from the ontology of the truth.
    compute: Callable[[Ontology], Array]
    # The truth's index of each column, or -1. None if the columns are the truth's terms.
    columns: Array | None = None

    def scores(self, truth: Truth) -> tuple[Array, Array]:
        given, terms = self.compute(truth.ontology).T, np.arange(len(truth.ontology))
        columns = terms if self.columns is None else self.columns
        scores = np.zeros((len(terms), given.shape[1]), np.float32)
        pending = np.flatnonzero(columns >= 0)
        # Terms that a later release merged share a row, so they take turns.
        while len(pending):
            rows, first = np.unique(columns[pending], return_index=True)
            for part in np.array_split(np.arange(len(rows)), 1 + len(rows) // 256):
                scores[rows[part]] = np.maximum(scores[rows[part]], given[pending[first[part]]])
            pending = np.delete(pending, first)
        return terms, scores


Shard = RowShard | DenseShard


def ranges(count: int, size: int = SHARD_SIZE) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def partition(batches: Iterable[Rows], truth: Truth, size: int = SHARD_SIZE) -> list[RowShard]:
    """Deal rows in any order to shards. For an ontology of GO's size, a row takes eight bytes."""
    types: list[Any] = [np.uint16, np.min_scalar_type(len(truth.ontology)), np.float32]
    nothing = Rows(*(np.empty(0, kind) for kind in types))
    shards = [RowShard(proteins, [nothing]) for proteins in ranges(len(truth), size)]
    for batch in batches:
        batch = batch.take((batch.protein >= 0) & (batch.term >= 0) & (batch.score > 0))
        number, local = np.divmod(batch.protein, size)
        compact = Rows(*map(np.asarray, (local, batch.term, batch.score), types))
        order = np.argsort(number.astype(np.min_scalar_type(len(shards))), kind="stable")
        ends = np.searchsorted(number[order], np.arange(len(shards) + 1))
        for index in np.flatnonzero(np.diff(ends)):
            shards[index].parts.append(compact.take(order[ends[index] : ends[index + 1]]))
    return shards


def _within_cap(rows: Rows, truth: Truth) -> Array:
    """cafaeval reads a protein's rows in an aspect until it holds more terms than the cap."""
    protein, aspects = rows.protein.astype(np.int64), len(truth.ontology.aspects)
    new = np.zeros(len(protein), bool)
    new[np.unique(protein * len(truth.ontology) + rows.term, return_index=True)[1]] = True
    group = protein * aspects + truth.ontology.aspect_of[rows.term]
    order = np.argsort(group, kind="stable")
    group, before = group[order], np.cumsum(new[order]) - new[order]
    held = before - before[np.searchsorted(group, group)]
    return np.asarray(order[held <= truth.config.max_terms])
