"""How much of validation and test a model has, in effect, already seen."""

import logging
from typing import Any

import numpy as np
import pyarrow as pa

from gozero import schemas
from gozero.arrays import Array
from gozero.pipelines.split.groups import (
    LEFT_OUT,
    TEST,
    TRAIN,
    VALID,
    domain_sets,
    same_as,
    sequences,
)

log = logging.getLogger(__name__)


def audit(
    proteins: pa.Table, split: Array, policy: str, identity: float | None, pairs: Array | None
) -> dict[str, Any]:
    """Counts for the manifest, which are also logged. `pairs` are the hits at `identity`."""
    shared = {
        "same_domains": domain_sets(proteins),
        "same_sequence": sequences(proteins),
        "same_species": proteins["taxon"],
    }
    trains = split == TRAIN
    seen = {}
    for name, values in shared.items():
        if values.null_count < len(values):
            first = same_as(values)
            seen[name] = (first >= 0) & np.isin(first, first[trains])
    if pairs is not None:
        near = np.concatenate([pairs[0][trains[pairs[1]]], pairs[1][trains[pairs[0]]]])
        seen["similar_sequence"] = np.isin(np.arange(len(split)), near)
    sizes = {name: int((split == code).sum()) for code, name in enumerate(schemas.SPLITS)}
    report = {
        "policy": policy,
        "identity": identity,
        "proteins": {**sizes, "left_out": int((split == LEFT_OUT).sum())},
        "shared_with_train": {
            schemas.SPLITS[code]: {k: int(rows[split == code].sum()) for k, rows in seen.items()}
            for code in (VALID, TEST)
        },
    }
    _log(report)
    return report


def _log(report: dict[str, Any]) -> None:
    sizes = report["proteins"]
    listed = ", ".join(f"{size:,} {name.replace('_', ' ')}" for name, size in sizes.items())
    log.info("Split by %s: %s", report["policy"], listed)
    for name, counts in report["shared_with_train"].items():
        if sizes[name] and counts:
            parts = [
                f"{_label(kind, report['identity'])} {count:,} ({count / sizes[name]:.1%})"
                for kind, count in counts.items()
            ]
            log.info("Leakage audit, %s proteins like one in train: %s", name, ", ".join(parts))


def _label(kind: str, identity: float | None) -> str:
    return f"{identity:g}% identity" if kind == "similar_sequence" else kind.replace("_", " ")
