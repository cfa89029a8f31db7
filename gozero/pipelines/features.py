"""From sequences to Parquet shards of their embeddings by a protein language model."""

import logging
import os
from collections.abc import Iterable
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gozero import manifest, readers, schemas, storage
from gozero.config.features import FeaturesConfig
from gozero.config.verbs import listed, takes
from gozero.dataset import Dataset
from gozero.errors import GozeroError, InputError
from gozero.model.language_model import LanguageModel, digests
from gozero.pipelines.engine import Publish, local_device, process_shards
from gozero.pipelines.output import claim, describe_inputs, fingerprint

log = logging.getLogger(__name__)


@takes(FeaturesConfig)
def features(config: FeaturesConfig) -> str:
    """Embed each distinct sequence, and return the folder. The same call resumes."""
    name = os.path.abspath(config.esm) if os.path.isdir(config.esm) else config.esm
    given = [storage.absolute(path) for path in listed(config.inputs)]
    datasets = [Dataset.open(p) for p in given if storage.exists(storage.join(p, manifest.NAME))]
    files = readers.expand(path for path in given if path not in [d.path for d in datasets])
    hashes = [d.manifest["id"] for d in datasets] + [f["sha256"] for f in describe_inputs(files)]
    identity = {"inputs": hashes, "esm": name, "shard_residues": config.shard_residues}
    with claim(config.output, "features", identity, config.overwrite) as output:
        stored = (d.shards(split, ["sequence"]) for d in datasets for split in schemas.SPLITS)
        tables = chain(*stored, readers.read_proteins(files) if files else ())
        shards = _Sequences(tables, config.shard_residues)
        numbers = range(len(shards))
        done = {n for n in numbers if output.resumed and _is_sound(output.folder, n)}
        if output.finished and len(done) == len(shards):
            log.info("%s is already finished, and its shards are sound", output.folder)
            return output.folder
        log.info("Embedding %d distinct sequences with %s", len(shards.sequences), name)
        here = _load(name, local_device(config.device))
        process_shards(
            *("Embedding", shards, done, output),
            here=here,
            load=partial(_load, name),
            engine=config.engine,
            device=config.device,
        )
        content: dict[str, object] = {"id": fingerprint(output.identity), "language_model": name}
        output.check_lock()
        content |= {"sequences": len(shards.sequences), "files": list(map(_file, numbers))}
        manifest.write_manifest(output.folder, "features", content)
    log.info("Wrote %s", output.folder)
    return output.folder


class _Sequences:
    """The distinct sequences, in memory. Sorted by length, those of a shard need little padding."""

    def __init__(self, tables: Iterable[pa.Table], shard_residues: int) -> None:
        chunks = [table["sequence"].unique().drop_null() for table in tables]
        distinct = pa.chunked_array(chunks, pa.string()).cast(pa.large_string()).unique()
        if not len(distinct):
            raise GozeroError("the input has no sequences")
        table = pa.table({"length": pc.binary_length(distinct), "sequence": distinct})
        table = table.sort_by([("length", "descending"), ("sequence", "ascending")])
        self.sequences, lengths = table.select(["sequence"]), table["length"].to_numpy()
        shard = (np.cumsum(lengths) - lengths) // shard_residues
        self._edges = [*np.unique(shard, return_index=True)[1], len(table)]

    def __len__(self) -> int:
        return len(self._edges) - 1

    def read(self, shard: int) -> pa.Table:
        return self.sequences[self._edges[shard] : self._edges[shard + 1]]


def _load(name: str, device: str) -> Publish:
    model = LanguageModel(name, device)
    _ = model.loaded  # A wrong name is reported before anything is written.
    return partial(_embed_shard, model)


def _embed_shard(model: LanguageModel, table: pa.Table, folder: str, shard: int) -> None:
    values = model(table["sequence"])
    embeddings = pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
    columns = {"digest": digests(table["sequence"]), "embedding": embeddings}
    storage.write_table(storage.join(folder, _file(shard)), pa.table(columns))


def _file(shard: int) -> str:
    return f"embeddings/{shard:05}.parquet"


def _is_sound(folder: str, shard: int) -> bool:
    try:
        storage.read_table(storage.join(folder, _file(shard)))
    except InputError:
        return False
    return True
