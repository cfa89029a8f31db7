"""A model's folder. Each part is read when it is first needed, and checked against its hash."""

import hashlib
import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import pyarrow as pa
import pyarrow.parquet as pq
import safetensors.torch
import scipy.sparse as sp
from torch import Tensor

from gozero import storage
from gozero.arrays import Array, Column, lists_to_matrix
from gozero.dataset import DOMAINS_FILE
from gozero.errors import InputError
from gozero.manifest import read_manifest
from gozero.model.homology import References
from gozero.model.inputs import Vocabulary
from gozero.model.language_model import LanguageModel, StoredFeatures
from gozero.model.networks.base import Shape
from gozero.model.networks.ensemble import Ensemble, PartTable
from gozero.model.presets import PRESETS
from gozero.ontology import Ontology, statistics
from gozero.ontology.taxonomy import Taxonomy

ENCODER = "encoder.safetensors"
CLASSES = "classes.safetensors"
PARTS = "parts.safetensors"
PART_NAMES = "parts.parquet"
CLADES = "clades.parquet"
REFERENCES = "references.parquet"
DOMAIN_TERMS = "domain_terms.parquet"
SEEN_PROTEINS = "proteins.parquet"
CARD = "CARD.md"


@dataclass(frozen=True, eq=False)
class SavedModel:
    path: str
    manifest: dict[str, Any]
    # Embeddings that are already computed, for a model that reads a language model's.
    features: StoredFeatures | None = None

    @classmethod
    def load(cls, path: storage.PathLike) -> Self:
        folder = storage.absolute(path)
        return cls(folder, read_manifest(folder, "model"))

    def __fspath__(self) -> str:
        return self.path

    def __repr__(self) -> str:
        return f"<{self.preset} model {self.id} at {self.path}>"

    @property
    def id(self) -> str:
        return str(self.manifest["id"])

    @property
    def preset(self) -> str:
        return str(self.manifest["settings"]["preset"])

    @property
    def reads_domains(self) -> bool:
        return bool(self.manifest["reads_domains"])

    @property
    def reads_sequence(self) -> bool:
        """Whether the network itself does; a search for homologs needs only references."""
        return bool(self.manifest["reads_sequence"])

    @property
    def has_references(self) -> bool:
        return REFERENCES in self.manifest["files"]

    @cached_property
    def ontology(self) -> Ontology:
        return Ontology.load(self.path)

    @cached_property
    def term_statistics(self) -> pa.Table:
        return self._table(statistics.FILE)

    @cached_property
    def taxonomy(self) -> Taxonomy:
        return Taxonomy.load(self.path)

    @cached_property
    def domains(self) -> pa.Array:
        return self._table(DOMAINS_FILE)["domain"].combine_chunks()

    @cached_property
    def seen_proteins(self) -> pa.Table:
        """`protein` and `split` of all that the model was trained or selected on."""
        return self._table(SEEN_PROTEINS)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        taxa, features = self._table(CLADES).to_pydict().values()
        return Vocabulary(self.domains, dict(zip(taxa, features, strict=True)), self.taxonomy)

    @cached_property
    def references(self) -> References:
        return References(self._table(REFERENCES), self.vocabulary, len(self.ontology))

    @cached_property
    def domain_terms(self) -> sp.csr_array:
        return lists_to_matrix(self._table(DOMAIN_TERMS)["labels"], len(self.ontology))

    @cached_property
    def classes(self) -> Tensor:
        """[term, width + 1]. The last column is the bias, on top of the class's log-odds."""
        return self._tensors(CLASSES)["classes"]

    @cached_property
    def parts(self) -> PartTable | None:
        if PARTS not in self.manifest["files"]:
            return None
        names = self._table(PART_NAMES)["part"].combine_chunks()
        return PartTable(names, self._tensors(PARTS)["parts"])

    def encoder(self) -> Ensemble | None:
        """A new copy, or none for a preset that has no network."""
        if not (network := self.manifest["network"]):
            return None
        shape = Shape(**{"rectified": True} | network["shape"])
        kind = PRESETS[self.preset].encoder
        ensemble = Ensemble([kind(shape) for _ in range(network["members"])], network["width"])
        ensemble.load_state_dict(self._tensors(ENCODER), assign=True)
        return ensemble.requires_grad_(False)

    def sequence_features(self, device: str) -> Callable[[Column], Array]:
        if name := self.manifest["network"]["language_model"]:
            return self.features or LanguageModel(name, device)
        return PRESETS[self.preset].encoder.sequence_features

    def _tensors(self, name: str) -> dict[str, Tensor]:
        tensors = safetensors.torch.load(self._read(name))
        return {k: v.float() if v.is_floating_point() else v for k, v in tensors.items()}

    def _table(self, name: str) -> pa.Table:
        return pq.ParquetFile(io.BytesIO(self._read(name))).read()

    def _read(self, name: str) -> bytes:
        path = storage.join(self.path, name)
        content = storage.read_bytes(path)
        if hashlib.sha256(content).hexdigest() != self.manifest["files"][name]:
            raise InputError.at(path, None, "damaged or replaced: its hash is not the manifest's")
        return content
