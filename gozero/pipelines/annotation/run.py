"""One run of `annotate`, from the batches that are read to the manifest."""

import logging
import tempfile
from collections.abc import Generator, Iterator
from contextlib import closing
from typing import Any

import pyarrow as pa

from gozero import store
from gozero.config.annotate import AnnotateConfig
from gozero.config.scoring import ScoringConfig
from gozero.errors import GozeroError, InputError
from gozero.manifest import now
from gozero.model import Model, Scorer
from gozero.ontology import Ontology
from gozero.pipelines.annotation.scoring import Scoring, local_device, score_shard
from gozero.pipelines.annotation.shards import Shards
from gozero.pipelines.annotation.survey import Survey
from gozero.pipelines.output import Output
from gozero.pipelines.progress import progress
from gozero.pipelines.rejected import RejectedRecords

log = logging.getLogger(__name__)


class Run:
    def __init__(
        self, config: AnnotateConfig, settings: ScoringConfig, newer: Ontology | None
    ) -> None:
        self.config, self.started = config, now()
        self.model = Model.load(config.model)
        self.device = local_device(config.device)
        self.scorer = Scorer(self.model, settings, ontology=newer, device=self.device)
        self.scoring = Scoring(self.model.path, self.model.id, settings, newer)

    def write(
        self,
        output: Output,
        done: set[int],
        batches: Iterator[pa.Table],
        rejected: RejectedRecords,
        description: dict[str, Any],
    ) -> None:
        """Score all shards but those that are `done`, and finish the store."""
        survey = Survey(self.model, self.scoring.config)
        with tempfile.TemporaryFile() as spill:
            shards = Shards(map(survey.add, batches), self.config.shard_size, spill)
            listed = rejected.report()
            survey.require_scorable()
            log.info("Read %d proteins", sum(shards.sizes))
            findings = survey.report()
            pending = [shard for shard in range(len(shards)) if shard not in done]
            if done:
                log.info("Resuming: %d of %d shards are done", len(done), len(shards))
            scored = self._engine(shards, pending, output)
            output.begin()
            store.write_reference(output.folder, self.scorer.ontology, self.scorer.term_statistics)
            with closing(scored), progress("Scoring", "shards") as update:
                update(len(done), len(shards))
                for count, _ in enumerate(scored, len(done) + 1):
                    output.check_lock()
                    update(count, len(shards))
        published = store.finished_shards(output.folder, verify=False)
        if {n: counts["proteins"] for n, counts in published.items()} != dict(
            enumerate(shards.sizes)
        ):
            problem = "shards are missing, or are not of this input; repeat the command"
            raise InputError.at(output.folder, None, problem)
        run = {"model_id": self.model.id, "model_path": self.model.path, "started": self.started}
        run["ontology_release"] = self.scorer.ontology.release
        output.check_lock()
        store.finish(output.folder, {**run, **description, **findings}, listed)

    def _engine(
        self, shards: Shards, pending: list[int], output: Output
    ) -> Generator[int, None, None]:
        engine = self.config.engine
        if pending and (engine == "ray" or (engine == "auto" and len(shards) > 1)):
            from gozero.pipelines.annotation.distributed import score_on_ray

            return score_on_ray(self.scoring, shards, pending, output, self.config.device)
        if pending and self.config.device == "cuda" and self.device != "cuda":
            raise GozeroError("torch finds no GPU here. To use a cluster's, pass --engine ray")
        return self._score_here(shards, pending, output.folder)

    def _score_here(
        self, shards: Shards, pending: list[int], folder: str
    ) -> Generator[int, None, None]:
        for shard in pending:
            score_shard(self.scorer, shards.read(shard), folder, shard)
            yield shard
