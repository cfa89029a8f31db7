"""Reads taxon constraints: GO's released OBO files, or the tables that they are made from."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa

from gozero import storage
from gozero.arrays import to_table
from gozero.errors import InputError
from gozero.ontology.obo import read_stanzas

# A term occurs only, or else never, in the union of `taxa`.
TAXON_CONSTRAINTS = pa.schema(
    [("term", pa.string()), ("only", pa.bool_()), ("taxa", pa.list_(pa.int32()))]
)
GROUPINGS = "go-taxon-groupings.obo"

_RELATIONS = {
    **dict.fromkeys(["ro:0002160", "ro:0002162", "only_in_taxon", "in_taxon"], True),
    **dict.fromkeys(["ro:0002161", "never_in_taxon"], False),
}
_TAXON = re.compile(r"NCBITaxon[:_](Union[:_])?(\d{1,9})\b", re.IGNORECASE)
_TERM = re.compile(r"[A-Za-z_]+:\w+")
_CELL = re.compile(r'[^\s,;|"]+')
_STANZA = re.compile(r"^\s*\[term\]", re.IGNORECASE | re.MULTILINE)


class _Group(NamedTuple):
    """A taxon, or a union of taxa."""

    union: bool
    number: int


class _Constraint(NamedTuple):
    term: str
    only: bool
    group: _Group
    path: str
    line: int


_Unions = dict[_Group, set[_Group]]


def read_constraints(paths: Sequence[str]) -> pa.Table:
    """`TAXON_CONSTRAINTS`. Unions come from any of the files, or from beside them."""
    constraints: list[_Constraint] = []
    unions: _Unions = {}
    for path in paths:
        with storage.open_text(path) as file:
            text = file.read()
        found = list(_read_obo(path, unions) if _STANZA.search(text) else _read_table(path, text))
        if not found and "union_of" not in text:
            problem = "no taxon constraints here; give GO's go-computed-taxon-constraints.obo"
            raise InputError.at(path, None, problem)
        constraints += found
    if paths and not constraints:
        raise InputError.at(paths[0], None, "this only defines unions; give the constraints too")
    for path in dict.fromkeys(c.path for c in constraints if c.group.union and not unions):
        if storage.exists(beside := storage.join(path.rpartition("/")[0], GROUPINGS)):
            list(_read_obo(beside, unions))
    rows = sorted({(c.term, c.only, _members(c, unions)) for c in constraints})
    return to_table(rows, TAXON_CONSTRAINTS)


def _read_obo(path: str, unions: _Unions) -> Iterator[_Constraint]:
    """The constraints of a file. Its unions are added to `unions`."""
    for kind, id, clauses in read_stanzas(path, {"relationship", "property_value", "union_of"}):
        subject = _group(id)
        for line, tag, value in clauses if kind == "[term]" else ():
            value = value.partition("!")[0]
            only = _RELATIONS.get("".join(value.lower().split()[:1]))
            if subject and tag == "union_of":
                unions.setdefault(subject, set()).add(_required_group(path, line, value))
            elif not subject and only is not None and "gci_relation" not in value:
                yield _Constraint(id, only, _required_group(path, line, value), path, line)


def _read_table(path: str, text: str) -> Iterator[_Constraint]:
    name = re.sub(r"[^a-z]", " ", path.rpartition("/")[2].lower())
    named = {word == "only" for word in re.findall(r"\b(only|never)", name)}
    for line, row in enumerate(text.split("\n"), 1):
        cells = _CELL.findall(row)
        terms = [cell for cell in cells if _TERM.fullmatch(cell) and not _group(cell)]
        if row.lstrip()[:1] in "#!" or not (_group(row) or set(terms) & set(cells[:1])):
            continue  # A title, a header or a comment.
        # An id after the taxon is the row's source, unless it is GO's.
        terms = [t for t in terms if t[:3].upper() == "GO:"] or [
            t for t in terms if cells.index(t) < _first_taxon(cells)
        ]
        if not terms:
            raise InputError.at(path, line, "expected a term id before the taxon")
        kinds = {_RELATIONS[cell] for cell in map(str.lower, cells) if cell in _RELATIONS} or named
        if len(kinds) != 1:
            problem = "cannot tell the kind; name the file only_in_taxon.tsv or never_in_taxon.tsv"
            raise InputError.at(path, line, problem)
        yield _Constraint(terms[0], min(kinds), _required_group(path, line, row), path, line)


def _first_taxon(cells: list[str]) -> int:
    return next((i for i, cell in enumerate(cells) if _group(cell)), len(cells))


def _group(text: str) -> _Group | None:
    found = _TAXON.search(text)
    return _Group(bool(found[1]), int(found[2])) if found else None


def _required_group(path: str, line: int, text: str) -> _Group:
    if group := _group(text):
        return group
    raise InputError.at(path, line, f"expected a taxon such as NCBITaxon:9606 in {text.strip()!r}")


def _members(constraint: _Constraint, unions: _Unions) -> tuple[int, ...]:
    seen, pending = set(), {constraint.group}
    while pending:
        group = pending.pop()
        seen.add(group)
        if group.union and group not in unions:
            problem = (
                f"NCBITaxon_Union:{group.number:07} is not defined; "
                f"give GO's {GROUPINGS} as a further --taxon-constraints"
            )
            raise InputError.at(constraint.path, constraint.line, problem)
        pending |= unions.get(group, set()) - seen
    return tuple(sorted(group.number for group in seen if not group.union))
