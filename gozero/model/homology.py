"""The training proteins that a model keeps, to lend their domains and labels to their homologs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
import torch

from gozero import diamond, schemas
from gozero.arrays import Array, Column, flatten, lists_to_matrix, positions
from gozero.model.inputs import Vocabulary

COLUMNS = ["protein", "domains", "sequence", "labels"]

# The default sensitivity finds a homolog for a sixth fewer proteins; the next is 3x slower.
_OPTIONS = ("--mid-sensitive", "--index-chunks", "1", "--max-target-seqs", "10")


@dataclass(frozen=True, eq=False)
class References:
    table: pa.Table
    vocabulary: Vocabulary
    term_count: int

    @cached_property
    def domains(self) -> sp.csr_array:
        return self.vocabulary.domain_matrix(self.table["domains"])

    @cached_property
    def labels(self) -> sp.csr_array:
        return lists_to_matrix(self.table["labels"], self.term_count)

    def search(self, sequences: Column) -> pa.Array:
        """Each sequence's homologs, best first, as `schemas.HOMOLOGS`."""
        distinct = sequences.drop_null().unique()
        threads = torch.get_num_threads()
        hits = diamond.search(distinct, self.table["sequence"], options=_OPTIONS, threads=threads)
        hits = hits.sort_by(
            [("query", "ascending"), ("bitscore", "descending"), ("reference", "ascending")]
        )
        fields = [self.table["protein"].take(hits["reference"]), hits["bitscore"]]
        entries = pa.StructArray.from_arrays(
            [field.combine_chunks() for field in fields], fields=list(schemas.HOMOLOGS.value_type)
        )
        offsets = np.searchsorted(hits["query"].to_numpy(), np.arange(len(distinct) + 1))
        rows = positions(sequences, distinct)
        lists = pa.ListArray.from_arrays(offsets.astype(np.int32), entries)
        return lists.take(pa.array(rows, mask=rows < 0))

    def bitscores(self, homologs: pa.Array) -> sp.csr_array:
        """[protein, reference]."""
        rows, entries = flatten(homologs)
        columns: Array = positions(entries.field("protein"), self.table["protein"])
        scores = entries.field("bitscore").to_numpy()
        return sp.csr_array((scores, (rows, columns)), shape=(len(homologs), len(self.table)))
