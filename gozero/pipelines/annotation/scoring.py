"""The unit of work: one shard of proteins in, one shard of the store out."""

from dataclasses import dataclass

import pyarrow as pa
import torch

from gozero import store
from gozero.config.scoring import ScoringConfig
from gozero.errors import GozeroError
from gozero.model import Model, Scorer
from gozero.ontology import Ontology


@dataclass(frozen=True)
class Scoring:
    """All that a process needs to score as the others do."""

    model_path: str
    model_id: str
    config: ScoringConfig
    ontology: Ontology | None

    def load(self, device: str) -> Scorer:
        model = Model.load(self.model_path)
        if model.id != self.model_id:
            raise GozeroError(f"{self.model_path}: the model was replaced during the run")
        return Scorer(model, self.config, ontology=self.ontology, device=device)


def local_device(wanted: str) -> str:
    return "cuda" if wanted != "cpu" and torch.cuda.is_available() else "cpu"


def score_shard(scorer: Scorer, proteins: pa.Table, folder: str, shard: int) -> None:
    store.write_shard(folder, shard, *scorer.annotate(proteins))
