"""Small random ontologies with annotations and predictions, as plain Python and as files."""

import random
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from gozero.arrays import incidence, positions
from gozero.config.evaluate import MetricConfig
from gozero.evaluation import Truth
from gozero.evaluation.measure import LocalRunner, measure
from gozero.evaluation.shards import Rows, partition
from gozero.ontology import Ontology

NAMESPACES = {"mf": "molecular_function", "bp": "biological_process"}


@dataclass
class World:
    aspect: dict  # term: aspect
    links: list  # (term, relation, target)
    truth: list  # (protein, term)
    known: list
    train: list
    predictions: list  # (protein, term, score)
    weights: dict
    taxon: dict

    def obo(self):
        stanzas = ["format-version: 1.2"]
        for term, aspect in self.aspect.items():
            lines = ["[Term]", f"id: {term}", f"name: {term}", f"namespace: {NAMESPACES[aspect]}"]
            for source, relation, target in self.links:
                tag = "is_a:" if relation == "is_a" else f"relationship: {relation}"
                lines += [f"{tag} {target}"] * (source == term)
            stanzas.append("\n".join(lines))
        return "\n\n".join(stanzas) + "\n"

    def write(self, folder):
        """The paths of the files, by the name of the option that takes each."""
        (folder / "methods").mkdir(parents=True)
        (folder / "o.obo").write_text(self.obo())
        tables = {"truth": self.truth, "known": self.known, "train": self.train}
        return {
            "ontology": folder / "o.obo",
            "predictions": write_rows(folder / "methods/method.tsv", self.predictions),
            "ia": write_rows(folder / "ia.tsv", self.weights.items()),
            **{name: write_rows(folder / f"{name}.tsv", rows) for name, rows in tables.items()},
        }

    def measure(self, folder, *, size=1024, known=False, **settings):
        """Through the library, with the species, in shards of `size` proteins."""
        (folder / "o.obo").write_text(self.obo())
        ontology = Ontology.read(folder / "o.obo")

        def indices(rows):
            proteins = pa.array([row[0] for row in rows], pa.string())
            return positions(proteins, ids), ontology.resolve([row[1] for row in rows])

        ids = pa.array(self.taxon)
        shape, config = (len(ids), len(ontology)), MetricConfig(**settings)
        weights = np.array([self.weights[term] for term in ontology.ids.to_pylist()])
        truth = Truth.build(
            *(ontology, incidence(*indices(self.truth), shape), config),
            taxa=np.array(list(self.taxon.values())),
            known=incidence(*indices(self.known), shape) if known else None,
            training=incidence(*indices(self.train), shape),
            weights=weights if config.convention == "cafa" else None,
        )
        rows = Rows(*indices(self.predictions), np.array([row[2] for row in self.predictions]))
        batches = [rows.take(slice(i, i + 50)) for i in range(0, len(rows.score), 50)]
        return measure(LocalRunner(truth, partition(batches, truth, size)))


def write_rows(path, rows):
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
    return path


def make_world(seed, *, proteins=14, terms=24, on_thresholds=True):
    """Has ties, repeated pairs, zeros, unscored proteins, and cycles through other relations."""
    rng = random.Random(seed)
    ids = [f"GO:{number:07}" for number in rng.sample(range(1, 999), terms)]
    aspect = {term: list(NAMESPACES)[number % 2] for number, term in enumerate(ids)}
    links = []
    for number, term in enumerate(ids[2:], 2):
        earlier = ids[number % 2 : number : 2]
        links.append((term, "is_a", rng.choice(earlier)))
        for relation, targets in (("is_a", earlier), ("part_of", ids[:number]), ("has_part", ids)):
            if rng.random() < 0.15:
                links.append((term, relation, rng.choice([t for t in targets if t != term])))
    names = [f"P{number:05}" for number in range(proteins)]

    def pairs(each):
        return [(rng.choice(names), rng.choice(ids)) for _ in range(each * proteins)]

    def score():
        usual = rng.randrange(101) / 100 if on_thresholds else rng.randrange(100) / 100 + 0.0053
        return rng.choice([round(usual, 4)] * 6 + [0, 0.0004, 0.505, 1])

    truth = [*pairs(3), (names[0], ids[2]), (names[0], ids[3])]
    known = [pair for pair in pairs(1) if pair[0] != names[0]]
    predictions = [(*pair, score()) for pair in pairs(7) if pair[0] != names[1]]
    weights = {term: rng.choice([0, 0.5, 1.25, 3, 7.5]) for term in ids}
    taxon = {name: rng.choice([0, 562, 9606, 9606]) for name in names}
    return World(aspect, links, truth, known, pairs(1)[:5], predictions, weights, taxon)
