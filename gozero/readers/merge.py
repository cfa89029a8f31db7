"""One row a protein from all the records about it, or an error if they contradict each other."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gozero import schemas
from gozero.arrays import Array, Column, flatten
from gozero.errors import InputError
from gozero.readers.domains import domain_sets
from gozero.readers.sorting import group_starts


def merge(records: pa.Table, paths: Sequence[str]) -> pa.Table:
    """`schemas.PROTEINS` from RECORDS that are sorted by protein."""
    starts = group_starts(records["protein"])
    owner = np.cumsum(starts) - 1
    rows, domains = flatten(records["domains"])
    domains = domain_sets(owner[rows], domains, owner[-1] + 1)
    if starts.all():
        protein, taxon, sequence = (records[name] for name in ("protein", "taxon", "sequence"))
    else:
        groups = _Groups(records, owner, paths)
        protein = records["protein"].filter(starts)
        taxon = groups.values("taxon", groups.agreed("taxon", "taxon"))
        sequence_rows = groups.agreed("sequence", "sequence")
        groups.check_checksums(sequence_rows, groups.agreed("md5", "sequence (MD5)"))
        groups.check_listings()
        sequence = groups.values("sequence", sequence_rows)
    return pa.table([protein, taxon, domains, sequence], schema=schemas.PROTEINS)


@dataclass(frozen=True)
class _Groups:
    records: pa.Table
    # The number of each record's protein.
    owner: Array
    paths: Sequence[str]

    def agreed(self, column: str, what: str) -> Array:
        """For each protein, the first row that gives a value, or -1. All such rows must agree."""
        rows = self._filled(column)
        again = np.flatnonzero(np.diff(self.owner[rows]) == 0)
        before, after = rows[again], rows[again + 1]
        values = self.records[column]
        self._require(pc.equal(values.take(before), values.take(after)), before, after, what)
        chosen = np.full(self.owner[-1] + 1, -1)
        firsts = np.delete(rows, again + 1)
        chosen[self.owner[firsts]] = firsts
        return chosen

    def values(self, column: str, rows: Array) -> Column:
        return self.records[column].take(pa.array(rows, mask=rows < 0))

    def check_checksums(self, sequence_rows: Array, md5_rows: Array) -> None:
        """Gene callers reuse ids, so matches can easily be paired with another genome's FASTA."""
        both = (sequence_rows >= 0) & (md5_rows >= 0)
        sequence_rows, md5_rows = sequence_rows[both], md5_rows[both]
        sequences = self.values("sequence", sequence_rows).to_pylist()
        same = list(map(_has_checksum, sequences, self.values("md5", md5_rows).to_pylist()))
        self._require(pa.array(same, pa.bool_()), sequence_rows, md5_rows, "sequence (MD5)")

    def check_listings(self) -> None:
        rows = self._filled("listing")
        listings = self.records["listing"].take(rows).to_numpy()
        order = np.lexsort((listings, self.owner[rows]))
        rows, listings = rows[order], listings[order]
        again = np.flatnonzero((np.diff(self.owner[rows]) == 0) & (np.diff(listings) == 0))
        before, after = rows[again], rows[again + 1]
        same = pc.equal(self._domains_text(before), self._domains_text(after))
        self._require(same, before, after, "list of domains")

    def _domains_text(self, rows: Array) -> Column:
        lists = self.records["domains"].take(rows)
        return pc.binary_join(domain_sets(*flatten(lists), len(rows)), ";")

    def _filled(self, column: str) -> Array:
        return np.flatnonzero(pc.is_valid(self.records[column]).to_numpy())

    def _require(self, same: Column, rows: Array, other_rows: Array, what: str) -> None:
        index = pc.index(same, False).as_py()
        if index < 0:
            return
        pair = self.records.take([rows[index], other_rows[index]]).to_pylist()
        (file, line), (later_file, later_line) = sorted((r["file"], r["line"]) for r in pair)
        problem = (
            f"{pair[0]['protein']} has a different {what} at {self.paths[file]}:{line}. "
            "One id must mean one protein: rename or remove one of them"
        )
        raise InputError.at(self.paths[later_file], later_line, problem)


def _has_checksum(sequence: str, md5: str) -> bool:
    # An X may be a stop, and there is no telling how stops were removed for InterProScan.
    return "X" in sequence or any(
        hashlib.md5((sequence + stop).encode(), usedforsecurity=False).hexdigest() == md5
        for stop in ("", "*", "X")
    )
