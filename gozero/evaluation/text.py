"""An evaluation in words, for the terminal and the report."""

from collections.abc import Sequence

from gozero.evaluation.comparison import Evaluation

_LABELS = {
    "proteins": "Proteins",
    "fmax": "Fmax",
    "wfmax": "wFmax",
    "smin": "Smin",
    "aupr": "AUPR",
    "coverage": "Coverage",
    "information_content": "IC",
    "threshold": "Threshold",
    "classes": "Classes",
    "auc": "AUC",
    "within_species_auc": "AUC within species",
    "ap": "AP",
    "within_species_ap": "AP within species",
    "ece": "ECE",
    "ece_trained": "ECE trained",
    "ece_zero_shot": "ECE zero-shot",
}

_ASPECTS = {
    "mf": "Molecular function",
    "bp": "Biological process",
    "cc": "Cellular component",
    "all": "All aspects",
}
_BY_PROTEIN = ("proteins", "fmax", "wfmax", "smin", "aupr", "coverage", "information_content")
RANKS = ("auc", "within_species_auc", "ap")
ZERO_SHOT = [f"{kind}_{name}" for name in RANKS for kind in ("zero_shot", "parent")]
_SECTIONS = {
    "By protein": _BY_PROTEIN,
    "By class": ("classes", *RANKS, "ece", "ece_zero_shot"),
    "Zero-shot classes, beside the score of their parents": ("zero_shot_classes", *ZERO_SHOT),
}


def aspect_name(aspect: str) -> str:
    return _ASPECTS.get(aspect, aspect)


def label(metric: str) -> str:
    return "Parents" if metric.startswith("parent_") else _LABELS[metric.removeprefix("zero_shot_")]


def figure(metric: str, value: float | None, sign: str = "") -> str:
    if value is None:
        return "-"
    if metric.endswith(("proteins", "classes")):
        return f"{value:,.0f}"
    return f"{value:{sign}.{2 if metric in ('smin', 'information_content', 'threshold') else 3}f}"


def to_text(evaluation: Evaluation) -> str:
    sections = [_section(evaluation, *section) for section in _SECTIONS.items()]
    return "\n\n".join(filter(None, [*sections, _intervals(evaluation)]))


def _section(evaluation: Evaluation, title: str, wanted: Sequence[str]) -> str:
    metrics = {method: result.metrics for method, result in evaluation.results.items()}
    found = [
        (aspect, method, metrics[method][aspect])
        for aspect in next(iter(metrics.values()))
        for method in metrics
        if metrics[method][aspect].get(wanted[0])
    ]
    names = [name for name in wanted if any(v.get(name) is not None for _, _, v in found)]
    rows = [[aspect, method, *(figure(n, v[n]) for n in names)] for aspect, method, v in found]
    return _aligned(title, [["", "", *map(label, names)], *rows]) if rows else ""


def _intervals(evaluation: Evaluation) -> str:
    def cell(row: dict[str, float], middle: str, sign: str) -> str:
        return "{} ({} to {})".format(*(figure("", row[k], sign) for k in (middle, "low", "high")))

    changes = {
        (row["method"], row["aspect"]): [cell(row, "difference", "+"), f"{row['p']:.3f}"]
        for row in evaluation.tables["comparisons"].to_pylist()
        if row["metric"] == "fmax"
    }
    rows = [
        [row["aspect"], row["method"], cell(row, "value", ""), *changes.get(key, ["", ""])]
        for row in evaluation.tables["metrics"].drop_null().to_pylist()
        if row["metric"] == "fmax" and (key := (row["method"], row["aspect"]))
    ]
    aspects = list(dict.fromkeys(row[0] for row in rows))
    rows.sort(key=lambda row: aspects.index(row[0]))
    header = ["", "", "Fmax", *(["Against the first", "p"] if changes else ["", ""])]
    return _aligned("95% intervals", [header, *rows]) if rows else ""


def _aligned(title: str, rows: list[list[str]]) -> str:
    """The first two columns are the aspect and the method, which is left out if it is alone."""
    if len({row[1] for row in rows[1:]}) == 1:
        rows, left = [[row[0], *row[2:]] for row in rows], 1
    else:
        left = 2
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = (
        "  ".join(f"{text:{'<' if i < left else '>'}{widths[i]}}" for i, text in enumerate(row))
        for row in rows
    )
    return "\n".join([title, *map(str.rstrip, lines)])
