"""From annotations as they were published to labels, with an account of what changed."""

import logging
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gozero.arrays import Array, Column, positions
from gozero.errors import GozeroError, InputError
from gozero.ontology import Ontology
from gozero.readers import read_terms

log = logging.getLogger(__name__)

# For each reason: how many annotations it applies to, and the commonest ids.
Report = dict[str, dict[str, Any]]

_REASONS = {
    "alt_id": "Remapped %d annotations from an alternative id",
    "replaced_by": "Remapped %d annotations from an obsolete term to its replacement",
    "obsolete": "Dropped %d annotations to an obsolete term with no single replacement",
    "unknown_term": "Dropped %d annotations to a term that the ontology lacks",
    "unknown_protein": "Dropped %d annotations of a protein that is in no protein file",
}


def resolve(annotations: pa.Table, ontology: Ontology) -> tuple[pa.Table, Report]:
    """The annotations to live terms, under their current ids."""
    given = annotations["term"]
    index = ontology.resolve(given)
    if (index < 0).all():
        raise GozeroError(
            f"no annotation names a live term: they have ids like {_examples(given)}, and the "
            f"ontology has ids like {_examples(ontology.ids)}"
        )
    alias = positions(given, ontology.aliases["alias"])
    reason = ontology.aliases["reason"].take(pa.array(alias, mask=alias < 0))
    masks = {name: pc.equal(reason, name) for name in ("alt_id", "replaced_by", "obsolete")}
    masks["unknown_term"] = (index < 0) & (alias < 0)
    report = {name: _account(name, given.filter(mask)) for name, mask in masks.items()}
    kept = annotations.filter(index >= 0)
    return kept.set_column(1, "term", ontology.ids.take(index[index >= 0])), report


def match(annotations: pa.Table, proteins: Column, sample: Column) -> tuple[pa.Table, Report]:
    """The annotations of `proteins`. `sample` has some ids from the protein files."""
    given = annotations["protein"]
    known = positions(given, proteins) >= 0
    if not known.any():
        raise GozeroError(
            f"no annotated protein is in the protein files: the annotations have ids like "
            f"{_examples(given)}, and the protein files have ids like {_examples(sample)}"
        )
    report = {"unknown_protein": _account("unknown_protein", given.filter(~known))}
    return annotations.filter(known), report


def read_held_out(path: str, ontology: Ontology) -> Array:
    """Term indices. A mistyped id is an error, because its labels would stay in."""
    ids = read_terms(path)
    index = ontology.resolve(ids)
    if missing := [id for id, found in zip(ids, index, strict=True) if found < 0]:
        problem = f"not live terms of the ontology: {', '.join(missing[:10])}"
        raise InputError.at(path, None, problem)
    return np.unique(index)


def _account(reason: str, ids: Column) -> dict[str, Any]:
    if len(ids):
        log.info(_REASONS[reason] + ", such as %s", len(ids), _examples(ids))
    return {"annotations": len(ids), "commonest": _commonest(ids, 20)}


def _commonest(ids: Column, count: int) -> list[str]:
    counts = pc.value_counts(ids)
    order = np.argsort(-counts.field("counts").to_numpy(), kind="stable")
    return list(counts.field("values").take(order[:count]).to_pylist())


def _examples(ids: Column) -> str:
    return ", ".join(_commonest(ids, 3))
