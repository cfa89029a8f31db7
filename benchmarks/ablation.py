"""The default model with one part removed at a time, on validation proteins.

It holds out 400 classes of its own, so that the lists of the accuracy benchmark play no part in
any choice. Results are kept in bench-work/accuracy.
"""

import json
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cache
from typing import Any
from unittest.mock import patch

import numpy as np
import pyarrow.parquet as pq

import gozero
from benchmarks.accuracy import DOMAIN_NAMES, by_aspect, dataset, listed, train, work
from benchmarks.measure import GO, data, print_table
from gozero.config.training import TrainingConfig
from gozero.dataset import Dataset
from gozero.evaluation import Truth, measure_scores
from gozero.model import Scorer, parts
from gozero.model.networks import composed
from gozero.model.presets import PRESETS
from gozero.schemas import SPLITS

Change = AbstractContextManager[Any]


def without(*prefixes: str) -> Change:
    whole: Callable[..., dict[str, parts.Parts]] = parts._groups
    return patch.object(
        parts,
        "_groups",
        lambda ontology: {k: v for k, v in whole(ontology).items() if not k.startswith(prefixes)},
    )


def preset(**changes: Any) -> Change:
    return patch.dict(PRESETS, default=replace(PRESETS["default"], **changes))


LOSS = PRESETS["default"].loss
NAMED = "with the names of domains"
VARIANTS: dict[str, Change] = {
    "the default": nullcontext(),
    NAMED: nullcontext(),
    "one member": preset(members=1),
    "no averaging of weights": preset(averaged_share=0),
    "no ranking loss": preset(loss=LOSS._replace(ranking=0)),
    "every label weighs the same": preset(loss=LOSS._replace(evenness=0)),
    "no axioms": without("class", "some"),
    "no parts by relation": without("some"),
    "no words or letters": without("word", "letters"),
    "no part of a class's own": without("self"),
    "no hiding of domains": patch.multiple(composed, _HIDE_DOMAIN=0, _RARE_DOMAIN=1e-9),
    "no species": patch("gozero.model.inputs._MIN_CLADE", 10**9),
}


@cache
def withheld() -> list[str]:
    """Classes of 20 to 150 training proteins: 80 MF, 240 BP and 80 CC."""
    full, rng = dataset("full"), np.random.default_rng(1)
    eligible = (full.train_count >= 20) & (full.train_count <= 150)
    eligible[full.ontology.resolve(listed("300") + listed("paper"))] = False
    pools = (np.flatnonzero(eligible & (full.ontology.aspect_of == a)) for a in range(3))
    drawn = [rng.choice(p, n, replace=False) for p, n in zip(pools, (80, 240, 80), strict=True)]
    return list(full.ontology.ids.take(np.concatenate(drawn)).to_pylist())


@cache
def prepared(named: bool) -> Dataset:
    """Without sequences, which the comparison does not use."""
    files = [path for split in SPLITS for path in dataset("full").files(split)]
    proteins, terms = work("ablation.parquet"), work("ablation.txt")
    pq.write_table(pq.read_table(files, columns=["protein", "taxon", "domains"]), proteins)
    terms.write_text("\n".join(withheld()))
    return gozero.prepare(
        proteins,
        ontology=data(GO),
        annotations=data("swissprot/annotations.tsv.gz"),
        split=data("swissprot/split.tsv.gz"),
        hold_out=terms,
        domain_names=data(DOMAIN_NAMES) if named else None,
        output=work("ablation-named" if named else "ablation"),
    )


def measured(name: str) -> dict[str, Any]:
    path = work(f"ablation, {name}.json")
    if not path.exists():
        with VARIANTS[name]:
            model = train(prepared(name == NAMED), TrainingConfig(), path.with_suffix(""))
        truth = Truth.of_dataset(dataset("full"), "valid", terms=withheld())
        scores = Scorer(model).dense(dataset("full").read("valid"))
        path.write_text(json.dumps(measure_scores(truth, scores).metrics))
    return dict(json.loads(path.read_text()))


def main() -> None:
    rows = []
    for name in VARIANTS:
        result = measured(name)
        classes = (result["all"][f"zero_shot_{m}"] for m in ("auc", "within_species_auc", "ap"))
        zero_shot = " / ".join(f"{value:.3f}" for value in classes)
        rows.append([name, zero_shot, by_aspect(result, "fmax"), by_aspect(result, "auc")])
    print_table(["model", "zero-shot AUC / within species / AP", "Fmax", "class AUC"], rows)


if __name__ == "__main__":
    main()
