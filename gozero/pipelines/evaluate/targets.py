"""The proteins to measure on and the truth about them, from files or a dataset."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from gozero import readers, schemas, storage
from gozero.arrays import Array, Column, incidence, positions
from gozero.config.evaluate import EvaluateConfig, MetricConfig
from gozero.config.verbs import PathLike, Paths, listed
from gozero.dataset import Dataset
from gozero.errors import ConfigError, InputError
from gozero.evaluation import Truth
from gozero.ontology import Ontology
from gozero.pipelines.evaluate.methods import Method, ModelFolder, predicted_proteins
from gozero.pipelines.evaluate.terms import TermReader
from gozero.store import Store

if TYPE_CHECKING:
    from gozero.model import Model

log = logging.getLogger(__name__)


class Targets(NamedTuple):
    truth: Truth
    # Row for row with the truth. It has `protein`; from a dataset, all of `schemas.PROTEINS`.
    proteins: pa.Table
    # Where the truth and the weights came from, for the report.
    facts: dict[str, str]


def read_targets(
    config: EvaluateConfig, metrics: MetricConfig, methods: dict[str, Method]
) -> Targets:
    stores = [method for method in methods.values() if isinstance(method, Store)]
    models = [method.open() for method in methods.values() if isinstance(method, ModelFolder)]
    ontology = None
    if config.ontology is not None:
        ontology = Ontology.read(config.ontology, definitions=bool(models))
    if config.dataset is not None:
        targets = _from_dataset(config, metrics, Dataset.open(config.dataset), ontology, models)
    elif ontology or stores:
        ids = predicted_proteins(methods.values())
        targets = _from_files(config, metrics, ontology or stores[0].ontology, stores, ids)
    else:
        raise ConfigError("--ontology is needed, unless a store or a dataset brings its own")
    if config.terms is not None:
        return targets
    return targets._replace(truth=_without_trained_classes(targets.truth, [*models, *stores]))


def _without_trained_classes(truth: Truth, methods: list["Model | Store"]) -> Truth:
    """A class is not zero-shot for a method that learnt it from another dataset."""
    zero_shot = truth.zero_shot
    for method in methods:
        trained = method.ontology.ids.filter(method.term_statistics["train_count"].to_numpy() > 0)
        zero_shot = np.setdiff1d(zero_shot, truth.ontology.resolve(trained))
    if lost := len(truth.zero_shot) - len(zero_shot):
        log.warning("%d classes do not count as zero-shot, since a model was trained on them", lost)
    return replace(truth, zero_shot=zero_shot)


def _unseen(proteins: Column, split: str, models: list["Model"]) -> Array:
    """The rows that no model was trained on and, for a test, that none was selected on."""
    seen = np.zeros(len(proteins), bool)
    for model in models:
        used = model.seen_proteins.filter(pc.field("split") != split)
        seen |= positions(proteins, used["protein"]) >= 0
        if len(seen) and seen.all():
            raise InputError.at(model.path, None, f"it has seen every protein of the {split} split")
    if seen.any():
        log.warning("Left out %d %s proteins that a model has already seen", seen.sum(), split)
    return np.flatnonzero(~seen)


def _from_dataset(
    config: EvaluateConfig,
    metrics: MetricConfig,
    dataset: Dataset,
    ontology: Ontology | None,
    models: list["Model"],
) -> Targets:
    ontology = ontology or dataset.ontology
    proteins = dataset.read(config.split, schemas.PROTEINS.names)
    rows = _unseen(proteins["protein"], config.split, models)
    proteins = proteins.take(rows)
    truth = Truth.of_dataset(
        *(dataset, config.split, metrics),
        rows=rows,
        ontology=ontology,
        known=_known(config.known, ontology, proteins["protein"]),
        weights=_weights(config.ia, ontology),
        terms=_terms(config.terms, ontology),
    )
    facts = {
        "Truth": f"the {config.split} split of {_names(dataset.path)}",
        "Term weights": _names(config.ia) or "from the training split",
    }
    return Targets(truth, proteins, facts)


def _from_files(
    config: EvaluateConfig,
    metrics: MetricConfig,
    ontology: Ontology,
    stores: list[Store],
    ids: Iterable[pa.Table],
) -> Targets:
    proteins, annotations = _annotations(config.truth, ontology, ids)
    training = _annotations(config.train, ontology)[1] if listed(config.train) else None
    counts = [s.term_statistics for s in stores if s.ontology.ids.equals(ontology.ids)]
    statistics = counts[0] if counts and training is None else None
    if config.ia is not None or training is not None:
        weights = _names(config.ia) or f"from {_names(config.train)}"
    elif statistics and metrics.convention == "cafa":
        weights = "from the store's training proteins"
    else:
        weights = "from the truth itself"
        log.warning("Without --ia or --train, wFmax and Smin weigh terms by the truth itself")
    truth = Truth.build(
        *(ontology, annotations, metrics),
        taxa=_taxa(stores[0], proteins) if stores else None,
        known=_known(config.known, ontology, proteins),
        training=training,
        statistics=statistics,
        weights=_weights(config.ia, ontology),
        terms=_terms(config.terms, ontology),
    )
    facts = {"Truth": _names(config.truth), "Term weights": weights}
    return Targets(truth, pa.table({"protein": proteins}), facts)


def _annotations(
    paths: Paths, ontology: Ontology, ids: Iterable[pa.Table] = ()
) -> tuple[Column, sp.csr_array]:
    """Sorted proteins, and [protein, term]. `ids` choose where a GAF names a protein twice."""
    terms, owners, indices = TermReader(ontology), [], []
    for batch in readers.read_annotations(listed(paths), proteins=ids):
        owners += batch["protein"].chunks
        indices.append(terms(batch["term"]))
    source = ", ".join(listed(paths))
    if terms.missed == sum(map(len, indices)):
        problem = f"no term is in the ontology (one is {terms.example})"
        raise InputError.at(source, None, problem if terms.missed else "no experimental annotation")
    terms.warn(source)
    owner = pa.chunked_array(owners)
    proteins = pc.unique(owner).sort()
    shape = (len(proteins), len(ontology))
    return proteins, incidence(positions(owner, proteins), np.concatenate(indices), shape)


def _known(paths: Paths, ontology: Ontology, proteins: Column) -> sp.csr_array | None:
    if not listed(paths):
        return None
    owners, matrix = _annotations(paths, ontology, [pa.table({"protein": proteins})])
    rows, terms = matrix.nonzero()
    return incidence(positions(owners, proteins)[rows], terms, (len(proteins), len(ontology)))


def _weights(path: PathLike | None, ontology: Ontology) -> Array | None:
    """A term that the file does not name weighs nothing."""
    if path is None:
        return None
    table = readers.read_weights(storage.absolute(path))
    row = positions(ontology.ids, table["term"])
    if (row < 0).all():
        raise InputError.at(str(path), None, "none of its terms is in the ontology")
    return np.asarray(np.append(table["weight"].to_numpy(), 0)[row])


def _terms(path: PathLike | None, ontology: Ontology) -> list[str] | None:
    if path is None:
        return None
    terms = readers.read_terms(storage.absolute(path))
    missing = np.flatnonzero(ontology.resolve(terms) < 0)
    if len(missing) == len(terms):
        raise InputError.at(str(path), None, "it names no live term of the ontology")
    if len(missing):
        log.warning("%s: %d terms are not live, like %s", path, len(missing), terms[missing[0]])
    return terms


def _taxa(store: Store, proteins: Column) -> Array:
    taxa = np.zeros(len(proteins), np.int32)
    for shard in store.shards:
        members = store.read_shard(shard)[0]
        row = positions(members["protein"], proteins)
        taxa[row[row >= 0]] = members["taxon"].fill_null(0).to_numpy()[row >= 0]
    return taxa


def _names(paths: Paths | None) -> str:
    """Without their folders, since a report gets passed on."""
    return ", ".join(storage.absolute(path).rpartition("/")[2] for path in listed(paths))
