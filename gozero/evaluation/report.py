"""One self-contained HTML page, and the same numbers as Parquet."""

import base64
from collections.abc import Sequence
from importlib.resources import files
from itertools import permutations
from typing import Any

import jinja2

from gozero import storage
from gozero.errors import GozeroError
from gozero.evaluation import figures
from gozero.evaluation.comparison import Evaluation
from gozero.evaluation.text import RANKS, ZERO_SHOT, aspect_name, figure, label
from gozero.evaluation.truth import Truth
from gozero.version import __version__

PAGE = "report.html"
TABLES = ("metrics", "comparisons", "curves", "classes", "class_sizes", "calibration")

_FIGURES = ("precision_recall", "uncertainty", "class_sizes", "zero_shot", "calibration")
_UNRANKED = ("coverage", "information_content", "threshold")


def require_free(folder: str) -> None:
    ours = {PAGE, *(f"{name}.parquet" for name in TABLES)}
    if taken := sorted(ours & set(storage.list_names(folder))):
        raise GozeroError(f"{storage.join(folder, taken[0])} exists; use --overwrite to replace it")


def write(folder: str, evaluation: Evaluation, truth: Truth, facts: dict[str, str]) -> str:
    """Returns the path of the page."""
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    template = environment.from_string(files(__package__).joinpath(PAGE).read_text("utf-8"))
    drawn = (name for name in _FIGURES if name != "zero_shot" or len(truth.zero_shot))
    images = {name: figures.draw(evaluation, getattr(figures, name)) for name in drawn}
    page = template.render(
        methods=list(evaluation.results),
        facts=facts | _settings(truth),
        tables=_tables(evaluation),
        figures={name: base64.b64encode(image).decode() for name, image in images.items()},
        resampled=bool(truth.config.bootstrap),
        trained=truth.train_count is not None,
        fewest_rows=figures.FEWEST_ROWS,
        version=__version__,
    )
    for name in TABLES:
        storage.write_table(storage.join(folder, f"{name}.parquet"), evaluation.tables[name])
    storage.write_bytes(storage.join(folder, PAGE), page.encode())
    return storage.join(folder, PAGE)


def _settings(truth: Truth) -> dict[str, str]:
    config = truth.config
    rules = [
        "is_a and part_of within an aspect" if config.convention == "cafa" else "every relation",
        f"{config.propagation} propagation",
        f"roots {'kept' if config.keep_roots else 'excluded'}",
        f"thresholds every {config.step:g}",
        *([f"a cap of {config.max_terms:,} terms"] if config.max_terms else []),
        *(["known terms left out"] if truth.known.nnz else []),
    ]
    resamples = f"{config.bootstrap or 0:,} bootstrap resamples of proteins, or of classes"
    return {
        "Ontology": f"{truth.ontology.release or 'unnamed release'}, {len(truth.ontology):,} terms",
        "Convention": f"{config.convention}: {', '.join(rules)}",
        **({"Intervals": f"{resamples}; seed {config.seed}"} if config.bootstrap else {}),
    }


def _tables(evaluation: Evaluation) -> dict[str, tuple[list[Any], list[str]]]:
    """The groups of rows and the column headings of each table."""
    metrics, changes = (
        {(row["aspect"], row["method"], row["metric"]): row for row in table.to_pylist()}
        for table in (evaluation.tables["metrics"], _against_first(evaluation))
    )
    by_protein = ("fmax", "wfmax", "smin", "aupr")
    layouts = {
        "proteins": (metrics, "proteins", (*by_protein, *_UNRANKED)),
        "classes": (metrics, "classes", (*RANKS, "within_species_ap")),
        "zero_shot": (metrics, "zero_shot_classes", ZERO_SHOT),
        "differences": (changes, None, (*by_protein, "auc", "within_species_auc")),
        "calibration": (metrics, None, ("ece", "ece_trained", "ece_zero_shot")),
    }
    return {name: _table(evaluation, *layout) for name, layout in layouts.items()}


def _against_first(evaluation: Evaluation) -> Any:
    table = evaluation.tables["comparisons"].rename_columns({"difference": "value"})
    return table.filter(table["versus"].to_numpy() == next(iter(evaluation.results)))


def _table(
    evaluation: Evaluation, found: dict[Any, Any], count: str | None, wanted: Sequence[str]
) -> tuple[list[Any], list[str]]:
    defined = {key: row for key, row in found.items() if row["value"] is not None}
    names = [name for name in wanted if any(key[2] == name for key in defined)]
    groups = []
    for aspect, totals in next(iter(evaluation.results.values())).metrics.items():
        rows = [
            {"method": method, "colour": figures.colour(number), "cells": cells}
            for number, method in enumerate(evaluation.results)
            if any(cells := [defined.get((aspect, method, name), {}) for name in names])
        ]
        entries = [entry for row in rows for entry in row["cells"] if entry]
        for row in rows:
            row["cells"] = [_cell(entry, entries) for entry in row["cells"]]
        note = f"{totals.get(count) or 0:,} {label(count).lower()}" if count else ""
        groups += [{"title": aspect_name(aspect), "note": note, "rows": rows}] if rows else []
    return groups, [label(name) for name in names]


def _cell(entry: dict[str, Any], entries: list[dict[str, Any]]) -> dict[str, Any]:
    if not entry:
        return {"value": "–", "detail": "", "best": False}
    metric, paired = entry["metric"], "p" in entry
    value, low, high = (
        figure(metric, entry[key], "+" if paired else "").replace("-", "−")
        for key in ("value", "low", "high")
    )
    if paired:
        detail = f"{low} to {high}\np = {entry['p']:.3f}"
        return {"value": value, "detail": detail, "best": not entry["low"] <= 0 <= entry["high"]}
    # A baseline competes with the zero-shot metric that it stands beside.
    rivals = {metric.replace(*swap) for swap in permutations(("zero_shot_", "parent_"))}
    values = [other["value"] for other in entries if other["metric"] in rivals]
    best = min(values) if metric.startswith(("smin", "ece")) else max(values)
    ranked = len(values) > 1 and not metric.startswith(_UNRANKED)
    detail = "" if low == high else f"{low}–{high}"
    return {"value": value, "detail": detail, "best": ranked and value == figure(metric, best)}
