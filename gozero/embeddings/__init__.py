"""Vectors for the classes of any ontology, and semantic similarity. Only training imports torch."""

from gozero.embeddings.embedding import Embedding
from gozero.embeddings.similarity import Similarity

__all__ = ["Embedding", "Similarity"]
