"""From ontology files to a folder of vectors."""

import logging
from collections import Counter
from dataclasses import asdict
from itertools import chain
from typing import Any

import pyarrow as pa

from gozero import manifest, readers, storage
from gozero.arrays import to_table
from gozero.config.embed import EmbedConfig, EmbeddingConfig
from gozero.config.verbs import listed, part, takes
from gozero.embeddings import methods, ranking
from gozero.embeddings.embedding import KIND, Embedding
from gozero.errors import InputError
from gozero.ontology.document import Document
from gozero.ontology.files import read_merged
from gozero.pipelines.output import Output, claim, describe_inputs

log = logging.getLogger(__name__)

_SKIPPED = pa.schema([("reason", pa.string()), ("axiom", pa.string())])


@takes(EmbedConfig)
def embed(config: EmbedConfig) -> Embedding:
    """Write the vectors of an ontology's classes and relations to `output`."""
    given = {role: listed(getattr(config, role)) for role in ("ontology", "valid", "test")}
    files = {role: readers.expand(paths) for role, paths in given.items() if paths}
    inputs = {role: describe_inputs(paths) for role, paths in files.items()}
    settings = asdict(part(config, EmbeddingConfig))
    identity = settings | {role: [f["sha256"] for f in inputs.get(role, [])] for role in given}
    with claim(config.output, KIND, identity, config.overwrite) as output:
        if output.finished:
            log.info("%s already holds these vectors", output.folder)
        else:
            run = {"inputs": inputs, "settings": settings, "started": manifest.now()}
            _build(config, files, output, run)
    return Embedding.open(output.folder)


def read_links(document: Document, files: dict[str, list[str]]) -> dict[str, list[ranking.Links]]:
    """The held-out links of valid and of test. Nothing of the test's reaches validation."""
    known = [ranking.stated_pairs(document.axioms)]
    links: dict[str, list[ranking.Links]] = {}
    for role in (role for role in ("valid", "test") if role in files):
        asked = ranking.stated_pairs(read_merged(files[role]).axioms)
        if not asked:
            raise InputError.at(files[role][0], None, "no axiom of the form C ⊑ ∃R.D to predict")
        if unseen := asked.keys() - known[0].keys():
            problem = f"the ontology links no classes by {min(unseen)}, so it cannot be learnt"
            raise InputError.at(files[role][0], None, problem)
        links[role] = ranking.held_out(asked, *known)
        known.append(asked)
    return links


def _build(
    config: EmbedConfig, files: dict[str, list[str]], output: Output, run: dict[str, Any]
) -> None:
    document = read_merged(files["ontology"])
    log.info("Read %d axioms", len(document.axioms))
    links = read_links(document, files)
    document.axioms = ranking.without(document.axioms, chain(*links.values()))
    embedding = methods.fit(document, config, links.get("valid", ()))
    run |= embedding.manifest | {
        "translates": embedding.translates,
        "ontology_release": document.release,
        "axioms": len(document.axioms),
        "skipped": Counter(skipped.reason for skipped in document.skipped),
        "ranking": {role: ranking.measure(embedding.scores, held) for role, held in links.items()},
    }
    output.begin()
    embedding.save(output.folder, document.terms)
    skipped = to_table(document.skipped, _SKIPPED)
    storage.write_table(storage.join(output.folder, "skipped.parquet"), skipped)
    output.check_lock()
    manifest.write_manifest(output.folder, KIND, run)
