"""Reads NCBI's taxonomy: the taxdump in any of its wrappings, or an OBO file."""

import re
import tarfile
import zipfile
from collections.abc import Iterator
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from gozero import storage
from gozero.errors import InputError
from gozero.ontology.obo import read_ids, read_stanzas

# Sorted by taxon. A root is its own parent; the "parent" of a merged id is its current id.
TAXON_TREE = pa.schema([("taxon", pa.int32()), ("parent", pa.int32()), ("merged", pa.bool_())])

_NODES, _MERGED = "nodes.dmp", "merged.dmp"
_DUMP_ROW = re.compile(rb"(\xef\xbb\xbf)?\s*\d+\t\|")
_TAXON = re.compile(r"NCBITaxon:(\d{1,9})")


def read_tree(path: str) -> pa.Table:
    """`TAXON_TREE`."""
    if storage.filesystem(path).isdir(path):
        path = _find(path, _NODES) or storage.join(path, _NODES)
    with storage.open_binary(path) as file:
        head = file.read(512)
    if head.startswith(b"PK") or head[257:262] == b"ustar":
        dumps = _read_archive(path, zipped=head.startswith(b"PK"))
    elif _DUMP_ROW.match(head):
        dumps = _read_dumps(path)
    else:
        return _read_obo(path)
    if _NODES not in dumps:
        raise InputError.at(path, None, f"this archive has no {_NODES}")
    nodes = dumps[_NODES]
    orphans = nodes.filter(pc.invert(pc.is_in(nodes["parent"], value_set=nodes["taxon"])))
    if len(orphans):
        taxon, parent = orphans["taxon"][0], orphans["parent"][0]
        problem = f"taxon {taxon} is under {parent}, which is missing; this is not a whole {_NODES}"
        raise InputError.at(path, None, problem)
    return _tree(nodes, dumps.get(_MERGED, nodes[:0]))


def _find(folder: str, name: str) -> str | None:
    paths = (storage.join(folder, name + suffix) for suffix in ("", ".gz"))
    return next(filter(storage.exists, paths), None)


def _read_dumps(nodes: str) -> dict[str, pa.Table]:
    dumps = {}
    for name, path in {_NODES: nodes, _MERGED: _find(nodes.rpartition("/")[0], _MERGED)}.items():
        if path:
            with storage.open_binary(path) as file:
                dumps[name] = _read_dump(path, file)
    return dumps


def _read_archive(path: str, *, zipped: bool) -> dict[str, pa.Table]:
    with storage.open_binary(path) as file:
        try:
            return {
                name: _read_dump(f"{path}/{member}", content)
                for member, content in (_zip_members if zipped else _tar_members)(file)
                if (name := member.rpartition("/")[2]) in (_NODES, _MERGED)
            }
        except (zipfile.BadZipFile, tarfile.TarError) as error:
            problem = f"the archive is truncated or damaged ({error}); download it again"
            raise InputError.at(path, None, problem) from None


def _zip_members(file: IO[bytes]) -> Iterator[tuple[str, IO[bytes]]]:
    with zipfile.ZipFile(file) as archive:
        yield from ((name, archive.open(name)) for name in archive.namelist())


def _tar_members(file: IO[bytes]) -> Iterator[tuple[str, IO[bytes]]]:
    with tarfile.open(fileobj=file, mode="r:") as archive:
        for member in archive:
            if member.isfile() and (content := archive.extractfile(member)):
                yield member.name, content


def _read_dump(path: str, file: IO[bytes]) -> pa.Table:
    """The first two fields of a dump file, whose separator is a bar between tabs."""
    columns = {"f0": pa.int32(), "f2": pa.int32()}
    content = file.read()
    try:
        table = csv.read_csv(
            pa.py_buffer(content),
            csv.ReadOptions(autogenerate_column_names=True),
            csv.ParseOptions(delimiter="\t", quote_char=False),
            csv.ConvertOptions(column_types=columns, include_columns=list(columns), null_values=[]),
        )
    except (pa.ArrowInvalid, pa.ArrowKeyError) as error:
        if content and not content.isspace():
            raise InputError.at(path, None, f"not NCBI's {_NODES} or {_MERGED}: {error}") from None
        table = pa.schema(columns).empty_table()
    return table.rename_columns(["taxon", "parent"])


def _read_obo(path: str) -> pa.Table:
    parents: dict[int, int] = {}
    merged: dict[int, int] = {}
    for _, id, clauses in read_stanzas(path, {"is_a", "alt_id", "replaced_by", "is_obsolete"}):
        if not (found := _TAXON.fullmatch(id)):
            continue
        taxon = int(found[1])
        parents.setdefault(taxon, taxon)
        for clause in clauses:
            if other := _TAXON.fullmatch(read_ids(path, clause, 1)[0]):
                if clause[1] == "alt_id":
                    merged[int(other[1])] = taxon
                else:
                    (parents if clause[1] == "is_a" else merged)[taxon] = int(other[1])
    # A taxon that is linked to nothing is obsolete, or a mere mention.
    linked = {taxon: parent for taxon, parent in parents.items() if parent != taxon}
    if not linked:
        problem = f"no taxonomy here: give NCBI's taxdump, its {_NODES}, or NCBITaxon in OBO format"
        raise InputError.at(path, None, problem)
    roots = {parent: parent for parent in linked.values() if parent not in linked}
    return _tree(*(_pairs(pairs) for pairs in (linked | roots, merged)))


def _pairs(pairs: dict[int, int]) -> pa.Table:
    columns = (pa.array(side, pa.int32()) for side in (pairs.keys(), pairs.values()))
    return pa.table(list(columns), names=["taxon", "parent"])


def _tree(nodes: pa.Table, merged: pa.Table) -> pa.Table:
    merged = merged.filter(pc.is_in(merged["parent"], value_set=nodes["taxon"]))
    both = pa.concat_tables([nodes, merged])
    taxa, first = np.unique(both["taxon"].to_numpy(), return_index=True)
    columns = [taxa, both["parent"].to_numpy()[first], first >= len(nodes)]
    return pa.table(columns, schema=TAXON_TREE)
