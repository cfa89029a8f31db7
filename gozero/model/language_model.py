"""Sequence features from an ESM-2 protein language model: the mean of its residue embeddings."""

import hashlib
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import torch

from gozero import storage
from gozero.arrays import Array, Column, positions
from gozero.errors import GozeroError, InputError
from gozero.manifest import read_manifest

# The longest sequence that ESM-2 was trained on.
_WINDOW = 1022
_BATCH_RESIDUES = {"cpu": 1024, "cuda": 65536}


def digests(sequences: Column) -> pa.Array:
    """What a stored embedding is found by, so that ids do not matter."""
    texts = sequences.to_pylist()
    return pa.array([t and hashlib.sha256(t.encode()).digest()[:16] for t in texts], pa.binary(16))


class LanguageModel:
    def __init__(self, name: str, device: str = "cpu") -> None:
        """`name` is a model on the Hugging Face hub, or a folder."""
        self.name, self.device = name, torch.device(device)

    @torch.no_grad()
    def __call__(self, sequences: Column) -> Array:
        """[protein, width]; a row of zeros where there is no sequence."""
        tokenizer, network = self.loaded
        texts = [text or "" for text in sequences.to_pylist()]
        windows = [(row, window) for row, text in enumerate(texts) for window in _windows(text)]
        totals = np.zeros((len(texts), network.config.hidden_size), np.float32)
        for batch in _batches(windows, _BATCH_RESIDUES[self.device.type]):
            rows, pieces = zip(*batch, strict=True)
            tokens = tokenizer([" ".join(p) for p in pieces], padding=True, return_tensors="pt")
            states = network(**tokens.to(self.device)).last_hidden_state[:, 1:]
            for row, piece, state in zip(rows, pieces, states, strict=True):
                totals[row] += state[: len(piece)].sum(0).float().cpu().numpy()
        return totals / np.array([max(len(text), 1) for text in texts], np.float32)[:, None]

    @cached_property
    def loaded(self) -> tuple[Any, Any]:
        try:
            import transformers
        except ImportError:
            hint = 'install the `esm` extra: pip install ".[esm]" in a clone'
            raise GozeroError(f"{self.name} needs the transformers library; {hint}") from None
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            tokenizer = transformers.EsmTokenizer.from_pretrained(self.name)
            options: dict[str, Any] = {"add_pooling_layer": False, "use_safetensors": True}
            network: Any = transformers.EsmModel.from_pretrained(self.name, **options)
        except (OSError, ValueError) as error:
            raise GozeroError(f"cannot load the language model {self.name}: {error}") from None
        return tokenizer, network.to(self.device).eval()


class StoredFeatures:
    """The embeddings that `gozero features` wrote, in place of the model that made them."""

    def __init__(self, folder: str) -> None:
        self.folder, self.manifest = folder, read_manifest(folder, "features")
        self.name: str = self.manifest["language_model"]

    def __call__(self, sequences: Column) -> Array:
        wanted, result = digests(sequences), None
        missing = wanted.is_valid().to_numpy(zero_copy_only=False)
        for name in self.manifest["files"]:
            shard = storage.read_table(storage.join(self.folder, name))
            values = (
                shard["embedding"].combine_chunks().flatten().to_numpy().reshape(len(shard), -1)
            )
            if result is None:
                result = np.zeros((len(wanted), values.shape[1]), np.float32)
            rows = positions(wanted, shard["digest"])
            result[rows >= 0], missing = values[rows[rows >= 0]], missing & (rows < 0)
        if result is None or missing.any():
            problem = "some sequences have no embedding here; run `gozero features` on the dataset"
            raise InputError.at(self.folder, None, problem)
        return result


def _windows(text: str) -> list[str]:
    """Pieces of about equal length, so that none is too short to have any context."""
    count = -(-len(text) // _WINDOW)
    return [text[len(text) * i // count : len(text) * (i + 1) // count] for i in range(count)]


def _batches(windows: list[tuple[int, str]], residues: int) -> Iterator[list[tuple[int, str]]]:
    """Windows of like length, so that little is spent on padding."""
    ordered, start = sorted(windows, key=lambda window: -len(window[1])), 0
    while start < len(ordered):
        size = max(1, residues // len(ordered[start][1]))
        yield ordered[start : start + size]
        start += size
