"""From proteins and a model to a store."""

import logging
from dataclasses import asdict

from gozero import readers, storage, store
from gozero.config.annotate import AnnotateConfig
from gozero.config.scoring import ScoringConfig
from gozero.config.verbs import listed, part, takes
from gozero.locate import locate
from gozero.manifest import read_manifest
from gozero.ontology import Ontology
from gozero.pipelines.background import in_background, read_ahead
from gozero.pipelines.output import claim, describe_inputs
from gozero.pipelines.rejected import RejectedRecords

log = logging.getLogger(__name__)


@takes(AnnotateConfig)
def annotate(config: AnnotateConfig) -> store.Store:
    """Write a store to `output`. The same call does only what an interrupted run left undone."""
    model = locate(config.model)
    read_manifest(model, "model")  # A wrong path is reported before any work.
    paths = readers.expand(listed(config.inputs))
    scoring = part(config, ScoringConfig, terms=_terms(config))
    rejected = RejectedRecords(config.skip_invalid)
    batches = readers.read_proteins(paths, on_invalid=rejected.on_invalid)
    if config.overwrite or not storage.list_names(storage.absolute(config.output)):
        batches = read_ahead(batches)  # In any other case they may never be needed.
    hashing = in_background(lambda: describe_inputs(paths))
    # Importing torch takes longer than reading a proteome, so it waits until that has begun.
    from gozero.pipelines.annotation.run import Run

    newer = None if config.ontology is None else storage.absolute(config.ontology)
    run = Run(config, model, scoring, Ontology.read(newer) if newer else None)
    settings = asdict(scoring) | {"shard_size": config.shard_size, "diamond": run.search}
    settings |= {"skip_invalid": config.skip_invalid, "ontology": newer and storage.sha256(newer)}
    inputs = hashing.result()
    identity = {"model": run.model.id, "inputs": [file["sha256"] for file in inputs], **settings}
    with claim(config.output, "store", identity, config.overwrite) as output:
        done = set(store.finished_shards(output.folder) if output.resumed else ())
        if output.finished and done == set(store.Store.open(output.folder).shards):
            log.info("%s is already finished, and its shards are sound", output.folder)
        else:
            run.write(output, done, batches, rejected, {"inputs": inputs, "settings": settings})
    finished = store.Store.open(output.folder)
    summary = "{path}: {predictions:,} predictions for {scored:,} of {proteins:,} proteins"
    log.info(summary.format(path=finished.path, **finished.manifest["counts"]))
    return finished


def _terms(config: AnnotateConfig) -> tuple[str, ...]:
    if config.terms_file is None:
        return tuple(config.terms)
    return (*config.terms, *readers.read_terms(storage.absolute(config.terms_file)))
