"""The paper's Tables 3 to 5, 8 and 9 on our data, and how the default model holds up.

Every model and result is kept in bench-work/accuracy, so a second run does only what is missing.
Name sections to run only those: python -m benchmarks.accuracy methods zero-shot
"""

import json
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import gozero
from benchmarks.measure import GO, data, print_table, scratch
from gozero import readers
from gozero.arrays import Array, flatten
from gozero.config.scoring import Evidence, ScoringConfig
from gozero.config.training import TrainingConfig
from gozero.dataset import Dataset
from gozero.evaluation import Truth, measure_scores
from gozero.model import Model, Scorer, training
from gozero.pipelines.engine import local_device

ASPECTS = ("mf", "bp", "cc")
SEEDS = (0, 1, 2)
RAT = 10116
OLD_GO = "go/go-2022-05-16.obo.gz"
DOMAIN_NAMES = "interpro/entry.list.gz"
LISTS = {"300": "swissprot/zero-shot-300.txt", "paper": "swissprot/zero-shot-paper.txt"}
CLASS_METRICS = ("auc", "within_species_auc", "ap")

Measured = dict[str, Any]
View = Callable[[pa.Table], pa.Table]


def work(name: str) -> Path:
    return scratch("accuracy") / name


def listed(name: str) -> list[str]:
    return readers.read_terms(str(data(LISTS[name])))


@cache
def dataset(name: str) -> Dataset:
    if (work(name) / "manifest.json").exists():
        return Dataset.open(work(name))
    proteins = data("swissprot/proteins.tsv.gz")
    options: dict[str, Any] = {"ontology": data(GO), "split": data("swissprot/split.tsv.gz")}
    if name.endswith("named"):
        options["domain_names"] = data(DOMAIN_NAMES)
    if name.startswith("held-out"):
        options["hold_out"] = work("held-out.txt")
        options["hold_out"].write_text("\n".join(listed("300") + listed("paper")))
    elif name == "old-go":
        options["ontology"] = data(OLD_GO)
    elif name == "no-rat":
        table = pa.concat_tables(readers.read_proteins([str(proteins)]))
        rats = set(table.filter(pc.equal(table["taxon"], RAT))["protein"].to_pylist())
        split = readers.read_split(str(options["split"])).to_pydict().values()
        kept = (f"{p}\t{s}\n" for p, s in zip(*split, strict=True) if s == "test" or p not in rats)
        options["split"] = work("no-rat.tsv")
        options["split"].write_text("protein\tsplit\n" + "".join(kept))
    annotations = data("swissprot/annotations.tsv.gz")
    return gozero.prepare(proteins, annotations=annotations, output=work(name), **options)


def train(prepared: Dataset, config: TrainingConfig, output: Path) -> Model:
    """The loop that `gozero train` runs on Ray, in this process, and on a GPU if there is one."""
    if not (output / "manifest.json").exists():
        training.train_in_process(prepared, config, str(output), local_device("auto"))
    return Model.load(output)


def model(source: str, preset: Any = "default", seed: int = 0) -> Model:
    mapping = str(data("interpro/interpro2go.gz")) if preset == "interpro2go" else None
    config = TrainingConfig(preset=preset, seed=seed, interpro2go=mapping)
    return train(dataset(source), config, work(f"{source}-{preset}-{seed}"))


def no_species(proteins: pa.Table) -> pa.Table:
    return proteins.drop_columns("taxon").append_column("taxon", pa.nulls(len(proteins), "int32"))


def half_the_domains(proteins: pa.Table) -> pa.Table:
    """A random half of each protein's domains, rounded up."""
    rows, domains = flatten(proteins["domains"])
    order = np.lexsort((np.random.default_rng(0).random(len(rows)), rows))
    counts = np.bincount(rows, minlength=len(proteins))
    half = (counts + 1) // 2
    kept = order[np.arange(len(rows)) - (counts.cumsum() - counts)[rows] < half[rows]]
    offsets = np.r_[0, half.cumsum()].astype(np.int32)
    lists = pa.ListArray.from_arrays(offsets, domains.take(kept).combine_chunks())
    return proteins.drop_columns("domains").append_column("domains", lists)


def tested(
    trained: Model,
    evidence: Evidence = "domains",
    view: View | None = None,
    *,
    taxon: int | None = None,
    terms: tuple[str, list[str]] | None = None,
) -> Measured:
    """On the test split, against GO 2026-06-15. `terms` names and lists the zero-shot classes."""
    key = [trained.id, evidence, view and view.__name__, taxon, terms and terms[0]]
    path = work("-".join(str(part) for part in key if part) + ".json")
    if not path.exists():
        full = dataset("full")
        proteins, whole = full.read("test"), _truth()
        rows = np.flatnonzero(proteins["taxon"].to_numpy() == taxon) if taxon else slice(None)
        proteins = proteins.take(np.arange(len(proteins))[rows])
        truth = Truth.build(
            full.ontology,
            whole.labels[rows],
            taxa=proteins["taxon"].to_numpy(),
            statistics=full.term_statistics,
            terms=terms and terms[1],
        )
        newer = None if trained.ontology.release == full.ontology.release else full.ontology
        scorer = Scorer(trained, ScoringConfig(evidence=evidence), ontology=newer)
        result = measure_scores(truth, scorer.dense(view(proteins) if view else proteins))
        classes = result.tables["classes"].to_pydict()
        path.write_text(json.dumps({**result.metrics, "classes": classes}))
    return dict(json.loads(path.read_text()))


@cache
def _truth() -> Truth:
    return Truth.of_dataset(dataset("full"), "test")


def held_out(trained: Model, evidence: Evidence = "domains", view: View | None = None) -> Measured:
    return tested(trained, evidence, view, terms=("lists", listed("300") + listed("paper")))


def by_aspect(measured: Measured, metric: str, digits: int = 3) -> str:
    return " / ".join(f"{measured[aspect][metric]:.{digits}f}" for aspect in ASPECTS)


def per_class(measured: Measured, metric: str, terms: list[str]) -> Array:
    classes = measured["classes"]
    values = dict(zip(classes["term"], classes[metric], strict=True))
    return np.array([values.get(term) for term in terms], float)


def class_means(measured: Measured, terms: list[str], prefix: str = "") -> str:
    means = (np.nanmean(per_class(measured, prefix + metric, terms)) for metric in CLASS_METRICS)
    return " / ".join(f"{mean:.3f}" for mean in means)


def methods() -> None:
    """Tables 3 to 5."""
    plan: list[tuple[str, str, Evidence]] = [
        ("term frequency", "frequency", "auto"),
        ("InterPro2GO", "interpro2go", "auto"),
        ("DiamondScore", "diamond", "auto"),
        ("DeepGOCNN, small", "cnn", "auto"),
        ("DeepGOPlus, small", "cnn", "both"),
        ("MLP", "mlp", "domains"),
        ("MLP + DiamondScore", "mlp", "both"),
        ("DeepGOZero", "paper", "domains"),
        ("DeepGOZero + DiamondScore", "paper", "both"),
        ("gozero", "default", "domains"),
        ("gozero, `--evidence auto`", "default", "auto"),
        ("gozero, `--evidence both`", "default", "both"),
    ]
    results = {name: tested(model("full", preset), evidence) for name, preset, evidence in plan}
    for evidence in ("domains", "auto", "both"):
        results[f"with domain names, `--evidence {evidence}`"] = tested(model("named"), evidence)
    columns = {"fmax": 3, "smin": 2, "aupr": 3, "auc": 3}
    rows = ([name, *(by_aspect(r, *c) for c in columns.items())] for name, r in results.items())
    print_table(["method", "Fmax", "Smin", "AUPR", "class AUC"], rows)


def zero_shot() -> None:
    """Both lists of classes are held out."""
    results = {f"gozero, seed {s}": held_out(model("held-out", seed=s)) for s in SEEDS}
    default = model("held-out")
    results |= {
        "seed 0, `--evidence auto`": held_out(default, "auto"),
        "seed 0, `--evidence both`": held_out(default, "both"),
        "seed 0, no species": held_out(default, view=no_species),
        "seed 0, half the domains": held_out(default, view=half_the_domains),
        "with domain names": held_out(model("held-out-named")),
        "with domain names, `--evidence both`": held_out(model("held-out-named"), "both"),
        "DeepGOZero": held_out(model("held-out", "paper")),
    }

    def row(name: str, measured: Measured, prefix: str = "") -> list[str]:
        paper = np.nanmean(per_class(measured, prefix + "auc", listed("paper")))
        rest = ["", ""] if prefix else [by_aspect(measured, m) for m in ("fmax", "auc")]
        return [name, class_means(measured, listed("300"), prefix), f"{paper:.3f}", *rest]

    rows = [row(name, measured) for name, measured in results.items()]
    rows += [
        row(f"parent score, {n}", results[n], "parent_") for n in ("gozero, seed 0", "DeepGOZero")
    ]
    header = ["model", "300 classes: AUC / within species / AP", "15 classes: AUC"]
    print_table([*header, "Fmax", "class AUC"], rows)


def paper_classes() -> None:
    """Table 8."""
    terms, ontology = listed("paper"), dataset("full").ontology
    hidden = {preset: held_out(model("held-out", preset)) for preset in ("paper", "default")}
    columns = {
        "DeepGOZero": per_class(hidden["paper"], "auc", terms),
        "parent score": per_class(hidden["default"], "parent_auc", terms),
        "gozero": per_class(hidden["default"], "auc", terms),
        "gozero, trained on it": per_class(tested(model("full")), "auc", terms),
        "MLP, trained on it": per_class(tested(model("full", "mlp")), "auc", terms),
    }
    names = ontology.terms["name"].take(ontology.resolve(terms)).to_pylist()
    values = np.stack(list(columns.values()), axis=1)
    labels = [*(f"{term} {name}" for term, name in zip(terms, names, strict=True)), "mean"]
    cells = np.char.mod("%.3f", np.vstack([values, np.nanmean(values, axis=0)]))
    print_table(["class", *columns], ([a, *b] for a, b in zip(labels, cells, strict=True)))


def rare_classes() -> None:
    """Table 9, for the classes that test proteins have and no training protein does."""
    full = dataset("full")
    ontology, unseen = full.ontology, np.zeros(len(full.ontology), bool)
    unseen[_truth().zero_shot] = True
    defined = np.diff(ontology.edges(defining=True).indptr) > 0
    paper, default = (tested(model("full", preset)) for preset in ("paper", "default"))
    columns = ((paper, "auc"), (default, "parent_auc"), (default, "auc"))
    rows = []
    for index, aspect in enumerate(ASPECTS):
        for kind, mask in (("all", unseen), ("defined", unseen & defined)):
            if terms := ontology.ids.filter(mask & (ontology.aspect_of == index)).to_pylist():
                means = (np.nanmean(per_class(*column, terms)) for column in columns)
                rows.append([f"{aspect}, {kind}", len(terms), *(f"{mean:.3f}" for mean in means)])
    print_table(["classes", "number", "DeepGOZero", "parent score", "gozero"], rows)


def evidence() -> None:
    """What the default model makes of less, and how well its scores are calibrated."""
    default = model("full")
    results = {
        "domains": tested(default),
        "domains, no species": tested(default, view=no_species),
        "half the domains": tested(default, view=half_the_domains),
        "FASTA": tested(default, "sequence"),
        "FASTA, no species": tested(default, "sequence", no_species),
        "rat proteins": tested(default, taxon=RAT),
        "rat proteins, no rat in training": tested(model("no-rat"), taxon=RAT),
    }
    columns = ("fmax", "auc", "ece_trained", "ece_zero_shot")
    rows = ([name, *(by_aspect(r, c) for c in columns)] for name, r in results.items())
    print_table(["input", "Fmax", "class AUC", "ECE, trained", "ECE, zero-shot"], rows)


def new_terms() -> None:
    """Trained with GO 2022-05-16, and scored on the terms that 2026-06-15 has added."""
    old, ontology = model("old-go"), dataset("full").ontology
    is_new = np.ones(len(ontology) + 1, bool)
    is_new[ontology.resolve(old.ontology.ids)] = False
    above_old = ~is_new[:-1] @ ontology.ancestors
    measured = tested(old, terms=("new", ontology.ids.filter(is_new[:-1]).to_pylist()))
    rows = []
    for name, mask in (("all", is_new[:-1]), ("above no old term", ~above_old)):
        terms = ontology.ids.filter(mask).to_pylist()
        count = np.isfinite(per_class(measured, "auc", terms)).sum()
        rows.append([name, count, *(class_means(measured, terms, p) for p in ("", "parent_"))])
    print_table(
        ["new terms", "in the test split", "AUC / within species / AP", "parent score"], rows
    )


SECTIONS = {
    "methods": methods,
    "zero-shot": zero_shot,
    "paper-classes": paper_classes,
    "rare-classes": rare_classes,
    "evidence": evidence,
    "new-terms": new_terms,
}

if __name__ == "__main__":
    for section in sys.argv[1:] or SECTIONS:
        SECTIONS[section]()
