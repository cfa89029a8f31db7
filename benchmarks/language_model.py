"""What ESM-2 adds to the default model, alone and beside domains.

Embedding all of the data takes hours on two cores, so this trains and tests on the short proteins.
"""

import argparse
import time
from dataclasses import replace

import pyarrow.compute as pc
import pyarrow.parquet as pq

import gozero
from benchmarks.accuracy import by_aspect, dataset, train, work
from benchmarks.measure import GO, data, print_table
from gozero.config.features import FeaturesConfig
from gozero.config.scoring import Evidence, ScoringConfig
from gozero.config.training import TrainingConfig
from gozero.dataset import Dataset
from gozero.evaluation import Truth, measure_scores
from gozero.model import Scorer
from gozero.model.evidence import available
from gozero.model.language_model import StoredFeatures
from gozero.schemas import PROTEINS, SPLITS

# The name, the evidence and whether homologs are used.
INPUTS: list[tuple[str, Evidence, bool]] = [
    ("sequence, no search", "sequence", False),
    ("sequence and homologs", "sequence", True),
    ("domains", "domains", False),
    ("domains, sequence and homologs", "both", True),
]


def short_proteins(longest: int) -> Dataset:
    files = [path for split in SPLITS for path in dataset("full").files(split)]
    table, path = pq.read_table(files, columns=PROTEINS.names), work(f"short-{longest}.parquet")
    pq.write_table(table.filter(pc.less_equal(pc.utf8_length(table["sequence"]), longest)), path)
    return gozero.prepare(
        path,
        ontology=data(GO),
        annotations=data("swissprot/annotations.tsv.gz"),
        split=data("swissprot/split.tsv.gz"),
        output=work(f"short-{longest}"),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--longest", type=int, default=200, help="residues")
    parser.add_argument("--esm", default=FeaturesConfig.esm)
    options = parser.parse_args()
    short, name = short_proteins(options.longest), options.esm.rpartition("/")[2]
    folder, start = f"{short.path}-{name}", time.process_time()
    gozero.features(short.path, esm=options.esm, output=folder, engine="local")
    sizes = " / ".join(f"{short.size(split):,}" for split in SPLITS)
    print(f"{sizes} proteins; embedding took {time.process_time() - start:.0f} CPU seconds.\n")
    proteins, truth, rows = short.read("test"), Truth.of_dataset(short), []
    for label, features in (("composition", None), (name, folder)):
        output = work(f"short-{options.longest}-model-{label}")
        model = train(short, TrainingConfig(features=features), output)
        model = replace(model, features=StoredFeatures(folder))
        homologs = model.references.search(proteins["sequence"])
        for given, mode, searched in INPUTS:
            config = ScoringConfig(evidence=mode)
            evidence = available(model, config, proteins, homologs if searched else None)
            metrics = measure_scores(truth, Scorer(model).dense_from(evidence)).metrics
            rows.append([given, label, by_aspect(metrics, "fmax"), by_aspect(metrics, "auc")])
    print_table(["input", "sequence features", "Fmax", "class AUC"], sorted(rows))


if __name__ == "__main__":
    main()
