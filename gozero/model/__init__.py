"""Training and scoring, on plain tables and tensors. Nothing here knows of Ray or DuckDB."""

from gozero.model.model import Model
from gozero.model.scorer import Scorer

__all__ = ["Model", "Scorer"]
