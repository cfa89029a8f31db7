"""The methods under test, and their scores as shards."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from gozero import manifest, readers, storage
from gozero.arrays import Array, Column, positions
from gozero.config.evaluate import EvaluateConfig
from gozero.config.scoring import ScoringConfig
from gozero.config.verbs import listed
from gozero.errors import InputError
from gozero.evaluation import Truth
from gozero.evaluation.shards import DenseShard, Rows, Shard, partition, ranges
from gozero.locate import locate
from gozero.ontology import Ontology
from gozero.pipelines.evaluate.terms import TermReader
from gozero.store import Store

if TYPE_CHECKING:
    from gozero.model import Model, Scorer

log = logging.getLogger(__name__)

_STORE_BATCH = 8192


@dataclass(frozen=True)
class ModelFolder:
    path: str
    id: str

    def open(self) -> "Model":
        from gozero.model import Model

        return Model.load(self.path)


@dataclass(frozen=True)
class PredictionFile:
    path: str


Method = ModelFolder | Store | PredictionFile


def find_methods(config: EvaluateConfig) -> dict[str, Method]:
    """By name, models first. Each file of a folder is a method of its own."""
    methods: list[Method] = [
        ModelFolder(path, manifest.read_manifest(path, "model")["id"])
        for path in map(locate, listed(config.model))
    ]
    for path in map(locate, listed(config.predictions)):
        if {manifest.NAME, "ontology"} & set(storage.list_names(path)):
            methods.append(Store.open(path))
        else:
            methods += map(PredictionFile, readers.expand([path]))
    by_path = {method.path: method for method in methods}
    return dict(zip(_short_names(list(by_path)), by_path.values(), strict=True))


def make_shards(
    method: Method, truth: Truth, proteins: pa.Table, config: EvaluateConfig
) -> list[Shard]:
    if isinstance(method, ModelFolder):
        return _model_shards(method, truth, proteins, config)
    ids = proteins["protein"].combine_chunks()
    if isinstance(method, Store):
        return list(partition(_store_rows(method, truth, ids), truth))
    # A dataset's annotations have moved to their terms' replacements, so predictions must too.
    terms = TermReader(truth.ontology, replacements=config.dataset is not None)
    return list(partition(_file_rows(method, terms, ids), truth))


def predicted_proteins(methods: Iterable[Method]) -> Iterator[pa.Table]:
    """The ids that files and stores go by."""
    for method in methods:
        if isinstance(method, Store):
            yield from (method.read_shard(shard)[0] for shard in method.shards)
        elif isinstance(method, PredictionFile):
            for batch in readers.read_predictions(method.path):
                yield pa.table({"protein": batch["protein"].unique()})


def _short_names(paths: list[str]) -> list[str]:
    """As few of the last parts of the paths as tell them apart."""
    names, depth = [""] * len(paths), 0
    while not depth or len(set(names)) < len(paths):
        depth += 1
        names = ["/".join(path.split("/")[-depth:]) for path in paths]
    return names


def _file_rows(file: PredictionFile, terms: TermReader, proteins: Column) -> Iterator[Rows]:
    matched, example = 0, None
    for batch in readers.read_predictions(file.path):
        row = positions(batch["protein"], proteins)
        example = batch["protein"][0].as_py() if len(batch) else example
        if (row < 0).any():
            batch, row = batch.filter(row >= 0), row[row >= 0]
        matched += len(batch)
        yield Rows(row, terms(batch["term"]), batch["score"].to_numpy())
    _require_overlap(file.path, matched, example, proteins)
    if terms.missed == matched:
        raise InputError.at(file.path, None, f"no term is in the ontology (one is {terms.example})")
    terms.warn(file.path)


def _store_rows(store: Store, truth: Truth, proteins: Column) -> Iterator[Rows]:
    index, matched, example = truth.ontology.resolve(store.ontology.ids), 0, None
    for shard in store.shards:
        members, scores = store.read_shard(shard)
        example = members["protein"][0].as_py() if len(members) else example
        row = positions(members["protein"], proteins)
        profile = members["profile"].fill_null(-1).to_numpy()
        matched += (row >= 0).sum()
        wanted = np.flatnonzero((row >= 0) & (profile >= 0))
        if not len(wanted):
            continue
        first = profile[profile >= 0].min()
        cells = (scores["profile"].to_numpy() - first, scores["term"].to_numpy())
        shape = (profile.max() - first + 1, len(index))
        by_profile = sp.csr_array((scores["score"].to_numpy(), cells), shape=shape)
        for part in (wanted[rows] for rows in ranges(len(wanted), _STORE_BATCH)):
            found = by_profile[profile[part] - first].tocoo()
            rows = Rows(row[part][found.row], index[found.col], found.data)
            if truth.config.max_terms:  # The cap follows the order of rows, and a store has none.
                rows = rows.take(np.argsort(-rows.score, kind="stable"))
            yield rows
    _require_overlap(store.path, matched, example, proteins)


def _require_overlap(path: str, matched: int, example: str | None, proteins: Column) -> None:
    if example is None:
        raise InputError.at(path, None, "there are no predictions in it")
    if not matched:
        ids = f"its ids are like {example!r}, and those of the truth like {proteins[0].as_py()!r}"
        raise InputError.at(path, None, f"none of its proteins is in the truth: {ids}")


def _model_shards(
    model: ModelFolder, truth: Truth, proteins: pa.Table, config: EvaluateConfig
) -> list[Shard]:
    if config.hide_species:
        field = proteins.schema.field("taxon")
        position = proteins.schema.get_field_index("taxon")
        proteins = proteins.set_column(position, field, pa.nulls(len(proteins), field.type))
    # As in `annotate`, --ontology has the model score that release. Otherwise terms match by id.
    own = config.ontology is None
    columns = truth.ontology.resolve(Ontology.load(model.path).ids) if own else None
    if columns is not None and (columns < 0).all():
        raise InputError.at(model.path, None, "the model and the dataset have no term in common")
    score = partial(_score, model, ScoringConfig(evidence=config.evidence), own)
    parts = ((r, proteins.take(np.arange(r.start, r.stop))) for r in ranges(len(proteins)))
    return [DenseShard(rows, partial(score, part), columns) for rows, part in parts]


def _score(
    model: ModelFolder, config: ScoringConfig, own: bool, proteins: pa.Table, ontology: Ontology
) -> Array:
    return _scorer(model, config, None if own else ontology).dense(proteins)


@lru_cache(maxsize=1)
def _scorer(model: ModelFolder, config: ScoringConfig, ontology: Ontology | None) -> "Scorer":
    from gozero.model import Scorer

    return Scorer(model.open(), config, ontology=ontology)
