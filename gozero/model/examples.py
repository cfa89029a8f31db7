"""A dataset as one preset's networks see it."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
import torch

from gozero.arrays import Array, lists_to_matrix
from gozero.config.training import TrainingConfig
from gozero.dataset import Dataset
from gozero.model.domains import Domains
from gozero.model.inputs import Inputs, Vocabulary, taxa_of
from gozero.model.language_model import StoredFeatures
from gozero.model.networks.base import Member, Shape
from gozero.model.presets import PRESETS, Preset
from gozero.ontology.taxonomy import Taxonomy

COLUMNS = ["protein", "taxon", "domains", "sequence", "labels"]

_SAMPLE = 8192


@dataclass(frozen=True)
class Examples:
    inputs: Inputs
    labels: sp.csr_array
    keys: Array

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, rows: Array | slice) -> "Examples":
        return Examples(self.inputs[rows], self.labels[rows], self.keys[rows])

    def batches(self, count: int, seed: list[int]) -> list[Array]:
        """The rows of each batch. A hash of its id places a protein, whichever worker holds it."""
        mixed = self.keys
        for multiplier in np.random.default_rng(seed).integers(2**63, size=2, dtype=np.uint64):
            mixed = mixed * (2 * multiplier + 1)
            mixed = mixed ^ (mixed >> 32)
        batch = (mixed % count).astype(np.int64)
        order = np.lexsort((self.keys, batch))
        return np.split(order, np.searchsorted(batch[order], np.arange(1, count)))


@dataclass(frozen=True)
class Task:
    dataset: Dataset
    preset: Preset
    # Embeddings to use in place of the encoder's own features of a sequence.
    features: StoredFeatures | None = None

    @classmethod
    def of(cls, dataset: Dataset, config: TrainingConfig) -> Self:
        features = StoredFeatures(config.features) if config.features else None
        return cls(dataset, PRESETS[config.preset], features)

    @cached_property
    def domains(self) -> Domains:
        names = self.dataset.domain_names
        used = names if self.preset.encoder.reads_domain_names else names[:0]
        return Domains.of(self.dataset.domains, used)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        dataset = self.dataset
        return Vocabulary.learn(self.domains.ids, dataset.taxa, Taxonomy.load(dataset.path))

    @cached_property
    def sample(self) -> Inputs:
        """Some training proteins, the same on every worker."""
        shard = next(self.dataset.shards("train", COLUMNS))
        table = shard.take(np.arange(0, len(shard), -(-len(shard) // _SAMPLE)))
        sequences = table["sequence"]
        return self._inputs(table, sequences.null_count < len(sequences))

    def examples(self, tables: Iterable[pa.Table]) -> Examples:
        table = pa.concat_tables([t.select(COLUMNS) for t in tables])
        keys = [zlib.crc32(protein.encode()) for protein in table["protein"].to_pylist()]
        labels = lists_to_matrix(table["labels"], len(self.dataset.ontology))
        inputs = self._inputs(table, self.sample.sequence is not None)
        return Examples(inputs, labels, np.array(keys, np.uint64))

    def members(self, seed: int) -> list[Member]:
        preset, vocabulary, features = self.preset, self.vocabulary, self.sample.sequence
        inputs = len(vocabulary.domains), vocabulary.clade_count
        width = 0 if features is None else features.shape[1]
        shape = Shape(*inputs, width, preset.hidden, preset.width)
        classes = preset.classes(self.dataset.ontology, self.dataset.train_count > 0)
        sequences = None if features is None else features[features.any(1)]
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            members = [
                Member(preset.encoder(shape), classes(preset.width)) for _ in range(preset.members)
            ]
            for member in members:
                member.encoder.initialise(self.domains, sequences)
        return members

    def _inputs(self, table: pa.Table, with_sequences: bool) -> Inputs:
        encoder = self.preset.encoder
        features = self.features or encoder.sequence_features
        reads = with_sequences and encoder.reads_sequence
        return Inputs(
            self.vocabulary.domain_matrix(table["domains"]),
            self.vocabulary.clade_matrix(taxa_of(table)),
            features(table["sequence"]) if reads else None,
        )
