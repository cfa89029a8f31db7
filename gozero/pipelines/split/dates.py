"""The split by time: a protein is tested only if nothing was known of it during training."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gozero import schemas
from gozero.arrays import Array, Column, positions
from gozero.errors import GozeroError
from gozero.ontology import Ontology
from gozero.pipelines.split.groups import LEFT_OUT, TEST, TRAIN, UNDECIDED, VALID
from gozero.pipelines.split.policy import Time, parse_policy

# Interaction screens give this term to nearly every protein, so CAFA does not score it alone.
PROTEIN_BINDING = "GO:0005515"


def split_by_time(proteins: pa.Table, annotations: pa.Table, policy: Time) -> Array:
    """The period of each protein's first annotation; training is undecided if it must be shared."""
    if undated := annotations["date"].null_count:
        raise GozeroError(
            f"a split by time needs a date on every annotation, and {undated:,} have none; "
            "GAF files have dates"
        )
    row = positions(annotations["protein"], proteins["protein"])
    period = _periods(annotations, policy)
    first = np.full(len(proteins), TEST + 1)
    np.minimum.at(first, row[row >= 0], period[row >= 0])
    telling = (row >= 0) & (period == TEST) & ~_is_binding(annotations)
    binding_only = (first == TEST) & ~np.isin(np.arange(len(proteins)), row[telling])
    first[(first > TEST) | binding_only] = LEFT_OUT
    if TEST not in first or (first == TRAIN).sum() == 0:
        span = pc.min_max(annotations["date"]).as_py()
        raise GozeroError(
            "a split by time needs proteins first annotated before its first date and in its test "
            f"period; the annotations date from {span['min']} to {span['max']}"
        )
    return first if policy.valid else np.where(first == TRAIN, UNDECIDED, first)


def usable_annotations(
    proteins: pa.Table,
    splits: Column,
    annotations: pa.Table,
    policy: str | None,
    ontology: Ontology,
) -> pa.Table:
    """The annotations that a dataset may hold. Only a split by time removes any.

    A protein keeps what was known when its period ended. A test protein also loses protein binding
    if that is its only term in the aspect.
    """
    rule = parse_policy(policy) if policy else None
    if not isinstance(rule, Time):
        return annotations
    row = positions(annotations["protein"], proteins["protein"])
    split = np.append(positions(splits, pa.array(schemas.SPLITS)), LEFT_OUT)[row]
    known = _periods(annotations, rule) <= split
    aspects = np.append(ontology.aspect_of, -1)
    beside = (
        aspects[ontology.resolve(annotations["term"])]
        == aspects[ontology.resolve([PROTEIN_BINDING])]
    )
    binding = _is_binding(annotations)
    alone = binding & (split == TEST) & ~np.isin(row, row[known & beside & ~binding])
    return annotations.filter(known & ~alone)


def _periods(annotations: pa.Table, policy: Time) -> Array:
    starts = {VALID: policy.valid or policy.test, TEST: policy.test, TEST + 1: policy.end}
    days = annotations["date"].to_numpy()
    return np.searchsorted(np.array(list(starts.values()), "datetime64[D]"), days, side="right")


def _is_binding(annotations: pa.Table) -> Array:
    return np.asarray(pc.equal(annotations["term"], PROTEIN_BINDING).to_numpy())
