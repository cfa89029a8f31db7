"""One run of `annotate`, from the batches that are read to the manifest."""

import logging
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import closing
from functools import partial
from threading import Event
from typing import Any

import pyarrow as pa

from gozero import diamond, storage, store
from gozero.config.annotate import AnnotateConfig
from gozero.config.scoring import ScoringConfig
from gozero.errors import GozeroError, InputError
from gozero.manifest import now
from gozero.model import Model, Scorer
from gozero.model.evidence import available, do_without_diamond, uses_homologs
from gozero.ontology import Ontology
from gozero.parallel import in_parallel
from gozero.pipelines.annotation.shards import Shards
from gozero.pipelines.annotation.survey import Survey
from gozero.pipelines.engine import Finish, Publish, local_device, process_shards
from gozero.pipelines.output import Output
from gozero.pipelines.rejected import RejectedRecords

log = logging.getLogger(__name__)


class Run:
    def __init__(
        self, config: AnnotateConfig, model: str, settings: ScoringConfig, newer: Ontology | None
    ) -> None:
        self.config, self.started, self.model = config, now(), Model.load(model)
        device = local_device(config.device)
        # Settled here, so that every shard and every worker does the same.
        self.search = uses_homologs(self.model, settings) and diamond.is_installed()
        scorer = partial(Scorer, config=settings, ontology=newer, search=self.search)
        self.scorer = scorer(self.model, device=device)
        self.load = partial(_load, model, self.model.id, scorer)

    def write(
        self,
        output: Output,
        done: set[int],
        batches: Iterator[pa.Table],
        rejected: RejectedRecords,
        description: dict[str, Any],
    ) -> None:
        """Score all shards but those that are `done`, and finish the store."""
        config, scorer, survey = self.config, self.scorer, Survey(self.model, self.scorer.config)
        with tempfile.TemporaryFile() as spill:
            shards = Shards(in_parallel(survey.add, batches), config.shard_size, spill)
            listed = rejected.report()
            survey.require_scorable()
            wanted = survey.counts["by_sequence"] and uses_homologs(self.model, scorer.config)
            if wanted and not self.search:
                do_without_diamond(scorer.config, has_domains=survey.counts["by_domains"] > 0)
            log.info("Read %d proteins", sum(shards.sizes))
            findings = survey.report()
            if output.replaces:
                _rehearse(scorer, shards)
            reference = output.folder, scorer.ontology, scorer.term_statistics
            process_shards(
                *("Scoring", shards, done, output),
                here=partial(_score_shard, scorer),
                load=self.load,
                engine=config.engine,
                device=config.device,
                meanwhile=partial(store.write_reference, *reference),
            )
        _require_complete(output.folder, shards.sizes)
        run = {"model_id": self.model.id, "model_path": self.model.path, "started": self.started}
        run["ontology_release"] = scorer.ontology.release
        output.check_lock()
        store.finish(output.folder, {**run, **description, **findings}, listed)


def _rehearse(scorer: Scorer, shards: Shards) -> None:
    """Weights and a language model are loaded on first use. The last protein needs the most."""
    protein = shards.read(len(shards) - 1)[-1:]
    _, tables = scorer.select(available(scorer.model, scorer.config, protein))
    list(tables)


def _score_shard(scorer: Scorer, proteins: pa.Table, folder: str, shard: int) -> Finish:
    """DIAMOND runs at once, in the thread that hears Ctrl-C. The scores are made on demand."""
    scored, tables = scorer.annotate(proteins)

    def finish(stopped: Event) -> None:
        with closing(tables):  # Takes back the work that has been queued.
            store.write_shard(folder, shard, scored, _until(stopped, tables))

    return finish


def _until(stopped: Event, tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    for table in tables:
        if stopped.is_set():
            raise CancelledError
        yield table


def _load(path: str, id: str, scorer: Callable[..., Scorer], device: str) -> Publish:
    storage.outlast_outages(path)
    model = Model.load(path)
    if model.id != id:
        raise GozeroError(f"{path}: the model was replaced during the run")
    return partial(_score_shard, scorer(model, device=device))


def _require_complete(folder: str, sizes: list[int]) -> None:
    published = store.finished_shards(folder, verify=False)
    if {shard: counts["proteins"] for shard, counts in published.items()} != dict(enumerate(sizes)):
        problem = "shards are missing, or are not of this input; repeat the command"
        raise InputError.at(folder, None, problem)
