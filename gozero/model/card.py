"""The model card: what a model was trained on, and how far to trust a score."""

from itertools import groupby
from typing import Any


def model_card(manifest: dict[str, Any]) -> str:
    dataset, settings = manifest["dataset"], manifest["settings"]
    lines = [
        f"# gozero model {manifest['id']}",
        "",
        f"- Preset `{settings['preset']}`, seed {settings['seed']}, "
        f"{len(manifest['epochs'])} epochs.",
        f"- Ontology release {manifest['ontology_release'] or '(unnamed)'}.",
        f"- Dataset {dataset['id']}: {dataset['train']:,} training and "
        f"{dataset['valid']:,} validation proteins.",
        "",
        "Precision and recall are over (protein, term) pairs of validation proteins, in the",
        "aspects where each has a label, without roots. Annotation is incomplete, so a pair that",
        "counts as wrong may be true. `zero_shot` terms are those with no training protein.",
    ]
    for evidence, rows in groupby(manifest["cut_offs"], lambda row: row["evidence"]):
        lines += ["", f"## Scored from: {evidence}", ""]
        lines += ["| terms | cut-off | rows | precision | recall |", "|---|---|---|---|---|"]
        template = "| {terms} | {cut_off} | {rows:,} | {precision:.3f} | {recall:.3f} |"
        lines += [template.format(**row) for row in rows]
    return "\n".join(lines) + "\n"
