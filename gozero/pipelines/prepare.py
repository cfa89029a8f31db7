"""From proteins, annotations and an ontology to a dataset."""

import logging
import os
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gozero import manifest, readers, schemas, storage
from gozero.arrays import Array, Column, incidence, lists_to_matrix, matrix_to_lists, positions
from gozero.config.prepare import PrepareConfig
from gozero.config.verbs import listed, takes
from gozero.dataset import DOMAIN_NAMES_FILE, DOMAINS_FILE, TAXA_FILE, Dataset
from gozero.errors import GozeroError, InputError
from gozero.ontology import Ontology, statistics, taxon_conflicts
from gozero.ontology.taxonomy import Taxonomy
from gozero.pipelines import labels
from gozero.pipelines.output import Output, claim, describe_inputs, fingerprint
from gozero.pipelines.rejected import RejectedRecords
from gozero.pipelines.split import assign_splits, usable_annotations
from gozero.pipelines.split.policy import parse_policy

log = logging.getLogger(__name__)

SHARD_ROWS = 20_000

# The files of each role, such as "proteins" or "ontology".
Files = dict[str, list[str]]


@takes(PrepareConfig)
def prepare(config: PrepareConfig) -> Dataset:
    """Write a dataset to `output`. Vocabularies and counts come from its training split only."""
    split = None if config.split is None else os.fspath(config.split)
    policy = split if split is None or parse_policy(split) else None
    files = _files(config, None if policy else split)
    inputs = {role: describe_inputs(paths) for role, paths in files.items()}
    codes = sorted({code.upper() for code in config.evidence_codes or readers.EXPERIMENTAL})
    settings = {"policy": policy, "evidence_codes": codes, "skip_invalid": config.skip_invalid}
    identity = settings | {role: [f["sha256"] for f in found] for role, found in inputs.items()}
    with claim(config.output, "dataset", identity, config.overwrite) as output:
        if output.finished:
            log.info("%s is already prepared from these inputs", output.folder)
        else:
            run = {"inputs": inputs, "settings": settings, "started": manifest.now()}
            _build(config, files, split, codes, output, run)
    return Dataset.open(output.folder)


def _files(config: PrepareConfig, split: str | None) -> Files:
    roles: tuple[str, ...] = ("proteins", "annotations", "ontology", "hold_out", "previous_split")
    roles += ("taxonomy", "taxon_constraints")
    # A dataset without names has the id that it had before there were any.
    roles += ("domain_names",) * (config.domain_names is not None)
    given = {role: listed(getattr(config, role)) for role in roles} | {"split": listed(split)}
    return {role: readers.expand(paths) if paths else [] for role, paths in given.items()}


def _build(
    config: PrepareConfig,
    files: Files,
    split: str | None,
    codes: list[str],
    output: Output,
    run: dict[str, Any],
) -> None:
    ontology = Ontology.read(config.ontology)
    log.info("Read %d live terms of release %s", len(ontology), ontology.release or "(unnamed)")
    species = None if config.taxonomy is None else storage.absolute(config.taxonomy)
    taxonomy = Taxonomy.read(species, files["taxon_constraints"])
    held_out = np.zeros(0, int)
    if config.hold_out is not None:
        held_out = labels.read_held_out(storage.absolute(config.hold_out), ontology)
    names = None if config.domain_names is None else readers.read_domain_names(config.domain_names)
    rejected = RejectedRecords(config.skip_invalid)
    proteins, annotations, report = _read(files, codes, ontology, rejected)
    earlier = config.previous_split
    previous = None if earlier is None else readers.read_split(storage.absolute(earlier))
    splits, audit = assign_splits(
        proteins, annotations, split, previous=previous, taxonomy=taxonomy
    )
    annotations = usable_annotations(proteins, splits, annotations, split, ontology)
    examples, removed = _examples(proteins, splits, annotations, ontology, held_out)
    _require_trainable(examples)
    left_out = len(proteins) - sum(map(len, examples.values()))
    if left_out:
        log.info("Left out %d proteins that have no split, or no annotation left", left_out)
    if names is not None:
        _require_named(examples["train"], names, files["domain_names"][0])
    taxonomy, relaxed = _reconcile(taxonomy, ontology, examples["train"])
    report |= {"left_out_proteins": left_out, "held_out_annotations": removed}
    report |= {"relaxed_taxon_constraints": relaxed}

    output.begin()
    ontology.save(output.folder)
    taxonomy.save(output.folder)
    storage.write_table(storage.join(output.folder, "rejected.parquet"), rejected.report())
    _write_vocabularies(output.folder, examples["train"], ontology)
    if names is not None:
        storage.write_table(storage.join(output.folder, DOMAIN_NAMES_FILE), names.sort_by("domain"))
    written = {name: _write_split(output.folder, name, rows) for name, rows in examples.items()}
    content = {"ontology_release": ontology.release, "splits": written, "split_audit": audit}
    content |= {"held_out": ontology.ids.take(held_out).to_pylist(), "report": report, **run}
    id = fingerprint([output.identity, audit, *relaxed])
    output.check_lock()
    manifest.write_manifest(output.folder, "dataset", {"id": id, **content})
    sizes = ", ".join(f"{len(rows):,} {name}" for name, rows in examples.items())
    log.info("Wrote %s: %s proteins", output.folder, sizes)


def _read(
    files: Files, codes: list[str], ontology: Ontology, rejected: RejectedRecords
) -> tuple[pa.Table, pa.Table, dict[str, Any]]:
    """The annotated proteins, their annotations to live terms, and what was dropped on the way."""
    paths, inside = files["annotations"] or files["proteins"], not files["annotations"]
    options: dict[str, Any] = {"evidence": codes, "on_invalid": rejected.on_invalid}
    # Read only for a GAF that names its proteins in two ways, to see which way these files use.
    options["proteins"] = readers.read_proteins(files["proteins"], on_invalid=lambda _: None)
    found = readers.read_annotations(paths, optional=inside, **options)
    given = pa.concat_tables([schemas.ANNOTATIONS.empty_table(), *found])
    if not len(given):
        remedy = "Give some with --annotations" if inside else "See --evidence-codes"
        raise GozeroError(
            f"{', '.join(paths[:3])}: no annotation with the evidence {', '.join(codes)}. {remedy}"
        )
    annotations, report = labels.resolve(given, ontology)
    annotated, total, sample = annotations["protein"].unique(), 0, pa.array([], pa.string())
    kept = [schemas.PROTEINS.empty_table()]
    for batch in readers.read_proteins(files["proteins"], on_invalid=rejected.on_invalid):
        kept.append(batch.filter(positions(batch["protein"], annotated) >= 0))
        total, sample = total + len(batch), batch["protein"]
    proteins = pa.concat_tables(kept).sort_by("protein")
    annotations, unmatched = labels.match(annotations, proteins["protein"], sample)
    log.info(
        "Kept %d of %d annotations, and the %d of %d proteins that have one",
        *(len(annotations), len(given), len(proteins), total),
    )
    totals = {"annotations_read": len(given), "unannotated_proteins": total - len(proteins)}
    return proteins, annotations, {**report, **unmatched, **totals}


def _examples(
    proteins: pa.Table, splits: Column, annotations: pa.Table, ontology: Ontology, held_out: Array
) -> tuple[dict[str, pa.Table], int]:
    """Each split as `schemas.EXAMPLES`, and the number of annotations that were held out."""
    row = positions(annotations["protein"], proteins["protein"])
    term = ontology.resolve(annotations["term"])
    split = positions(splits, pa.array(schemas.SPLITS))
    hidden = ontology.under(held_out)[term] & np.isin(split[row], (0, 1))
    if len(held_out):
        log.info("Held out %d annotations from train and valid", hidden.sum())
    direct = incidence(row[~hidden], term[~hidden], (len(proteins), len(ontology)))
    columns = [matrix_to_lists(matrix) for matrix in (direct, direct @ ontology.ancestors)]
    table = pa.table([*proteins.columns, *columns], schema=schemas.EXAMPLES)
    # Ids go by species and family. Shuffled, any run of rows is a fair sample.
    order = np.random.default_rng(0).permutation(np.flatnonzero(np.diff(direct.indptr)))
    examples = {name: table.take(order[split[order] == i]) for i, name in enumerate(schemas.SPLITS)}
    return examples, int(hidden.sum())


def _reconcile(
    taxonomy: Taxonomy, ontology: Ontology, train: pa.Table
) -> taxon_conflicts.Reconciled:
    annotations = lists_to_matrix(train["annotations"], len(ontology))
    taxa = train["taxon"].fill_null(0).to_numpy()
    reconciled = taxon_conflicts.with_annotations(taxonomy, ontology, annotations, taxa)
    if terms := sorted({constraint["term"] for constraint in reconciled.relaxed}):
        log.info(
            "Relaxed the taxon constraints on %d terms, which training proteins or other "
            "constraints contradict: %s",
            *(len(terms), ", ".join(terms[:20])),
        )
    return reconciled


def _require_trainable(examples: dict[str, pa.Table]) -> None:
    train = examples["train"]
    if not len(train):
        raise GozeroError(
            "no annotated protein is left in the train split. Check --split and --hold-out"
        )
    if not len(pc.list_flatten(train["domains"])) and train["sequence"].null_count == len(train):
        raise GozeroError(
            "no training protein has a domain or a sequence, so there is nothing to learn from"
        )
    if not len(examples["valid"]):
        log.warning("The valid split is empty, so a model will not stop early or be calibrated")
    if not len(examples["test"]):
        log.warning("The test split is empty, so `gozero evaluate` will have nothing to measure")


def _require_named(train: pa.Table, names: pa.Table, path: str) -> None:
    domains = pc.list_flatten(train["domains"])
    if (positions(names["domain"], domains) < 0).all():
        ours = f"have ids like {domains[0]}" if len(domains) else "have no domains"
        problem = f"it names ids like {names['domain'][0]}, and the training proteins {ours}"
        raise InputError.at(path, None, problem)


def _write_vocabularies(folder: str, train: pa.Table, ontology: Ontology) -> None:
    counted = statistics.term_statistics(ontology, lists_to_matrix(train["labels"], len(ontology)))
    storage.write_table(storage.join(folder, statistics.FILE), counted)
    for name, values, schema in (
        (DOMAINS_FILE, pc.list_flatten(train["domains"]), schemas.DOMAINS),
        (TAXA_FILE, train["taxon"].drop_null(), schemas.TAXA),
    ):
        table = pa.table(pc.value_counts(values).flatten(), names=schema.names).cast(schema)
        storage.write_table(storage.join(folder, name), table.sort_by(schema.names[0]))


def _write_split(folder: str, split: str, examples: pa.Table) -> dict[str, Any]:
    names = []
    for number, start in enumerate(range(0, len(examples), SHARD_ROWS)):
        names.append(f"{split}/{number:05}.parquet")
        storage.write_table(storage.join(folder, names[-1]), examples.slice(start, SHARD_ROWS))
    return {"proteins": len(examples), "files": names}
