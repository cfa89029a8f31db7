"""Normal forms as arrays of indices, and the shapes that those indices stand for."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from torch import Tensor

from gozero.arrays import Array, positions
from gozero.ontology.normalise import Form

# Whether each argument of a form is a class or a relation.
KINDS = {
    Form.NF1: "cc",
    Form.NF2: "ccc",
    Form.NF3: "crc",
    Form.NF4: "rcc",
    Form.DISJOINT: "cc",
    Form.SUBROLE: "rr",
    Form.CHAIN: "rrr",
}


class IndexedAxioms(NamedTuple):
    forms: dict[Form, Array]  # [axiom, argument]
    classes: pa.Array
    relations: pa.Array


def index_forms(axioms: pa.Table, forms: Iterable[Form], first: pa.Array) -> IndexedAxioms:
    """These forms of a `schemas.AXIOMS` table. Classes are numbered from those in `first` on."""
    arguments = {}
    for form in forms:
        rows = axioms.filter(pc.equal(axioms["form"], str(form)))
        if len(rows):
            arguments[form] = [(k, rows[c]) for k, c in zip(KINDS[form], "abc", strict=False)]
    chunks: dict[str, list[pa.Array]] = {"c": [first], "r": []}
    for columns in arguments.values():
        for kind, column in columns:
            chunks[kind] += column.chunks
    names = {kind: pa.chunked_array(chunks[kind], pa.string()).unique() for kind in chunks}
    indexed = {
        form: np.stack([positions(column, names[kind]) for kind, column in columns], axis=1)
        for form, columns in arguments.items()
    }
    return IndexedAxioms(indexed, names["c"], names["r"])


def look_up(
    forms: Mapping[Form, Array],
    classes: Callable[[Array, Sequence[int]], Iterable[Any]],
    relations: Callable[[Array], Tensor],
) -> dict[Form, list[Any]]:
    """The arguments of each form's loss.

    `classes` is called once, since each look-up costs a gradient the size of the table. It takes
    indices and the lengths to split them into.
    """
    columns = [pair for f, rows in forms.items() for pair in zip(KINDS[f], rows.T, strict=True)]
    wanted = [column for kind, column in columns if kind == "c"]
    shapes = iter(classes(np.concatenate(wanted), list(map(len, wanted))) if wanted else ())
    values = (next(shapes) if kind == "c" else relations(column) for kind, column in columns)
    return {form: [next(values) for _ in KINDS[form]] for form in forms}
