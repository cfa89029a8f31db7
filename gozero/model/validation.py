"""What is learned and measured on the validation split once a network is trained."""

import logging
from dataclasses import asdict
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
import torch

from gozero import diamond
from gozero.arrays import Array, lists_to_matrix
from gozero.config.scoring import ScoringConfig
from gozero.dataset import Dataset
from gozero.model.calibration import Calibration, Pairs
from gozero.model.classes import NEVER
from gozero.model.evidence import STATUSES, Evidence, available, transferred_labels
from gozero.model.objective import label_counts
from gozero.model.saved import SavedModel
from gozero.model.scorer import Scorer
from gozero.schemas import Status

log = logging.getLogger(__name__)

_MOST_PROTEINS = 5000
_BLOCK = 256
_CUT_OFFS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_ZERO_SHOT_CUT_OFFS = (0, 0.001, 0.003, 0.01, 0.03, 0.1)


class Validation:
    def __init__(self, model: SavedModel, dataset: Dataset) -> None:
        table = dataset.read("valid")
        table = table.take(np.arange(0, len(table), max(1, -(-len(table) // _MOST_PROTEINS))))
        self.ontology = ontology = dataset.ontology
        self.labels = lists_to_matrix(table["labels"], len(ontology))
        self.annotated = label_counts(ontology, self.labels) > 0
        # Held-out terms have lost their labels here, and a root is always right.
        held_out = ontology.under(ontology.resolve(dataset.manifest["held_out"]))
        self.counted = ~held_out & ~ontology.is_root
        self.model = model
        self.cases = _cases(model, table)

    def calibrate(self) -> dict[str, Any]:
        """The classes that only validation proteins have stand in for the never-annotated ones."""
        scorer, rng = Scorer(self.model), np.random.default_rng(0)
        fitted = {}
        for status, (rows, evidence) in self.cases.items():
            blocks = np.array_split(np.arange(len(rows)), -(-len(rows) // _BLOCK))
            samples = [self._pairs(scorer, rows[block], evidence[block], rng) for block in blocks]
            pairs = Pairs(*map(np.concatenate, zip(*samples, strict=True)))
            fitted[str(status)] = asdict(Calibration.fit(pairs, scorer.features))
        return fitted

    def cut_offs(self) -> list[dict[str, Any]]:
        """Precision and recall over (protein, term) pairs, of the rows that a store would keep."""
        scorer, ontology = Scorer(self.model), self.ontology
        trained = scorer.train_count > 0
        groups = [
            (aspect, trained & (ontology.aspect_of == index), _CUT_OFFS)
            for index, aspect in enumerate(ontology.aspects)
        ]
        lines = []
        for status, (rows, evidence) in self.cases.items():
            labels, scores = self.labels[rows], _stored(scorer, evidence).tocoo()
            correct = labels[scores.row, scores.col] if scores.nnz else np.zeros(0, bool)
            judged = self.annotated[rows[scores.row], ontology.aspect_of[scores.col]]
            for name, terms, cut_offs in (*groups, ("zero_shot", ~trained, _ZERO_SHOT_CUT_OFFS)):
                terms = terms & self.counted
                positives, candidates = int(terms[labels.indices].sum()), judged & terms[scores.col]
                for cut_off in cut_offs:
                    kept = correct[candidates & (scores.data >= cut_off)]
                    if len(kept) and positives:
                        line = {"evidence": str(status), "terms": name, "cut_off": cut_off}
                        quality = {"precision": kept.mean(), "recall": kept.sum() / positives}
                        lines.append(line | {"rows": len(kept)} | quality)
        return lines

    def _pairs(
        self, scorer: Scorer, rows: Array, evidence: Evidence, rng: np.random.Generator
    ) -> Pairs:
        """All positives and likely pairs, and a share of the others that stands for the rest."""
        products = scorer.vectors(evidence) @ scorer.table[:, :-1].T
        bias = torch.as_tensor(scorer.features.bias)
        chance = (products + bias).sigmoid_().mul_(10).clamp_(0.002, 1).numpy()
        labels, transferred = self.labels[rows], transferred_labels(scorer.model, evidence)
        chance[labels.nonzero()] = 1
        if transferred is not None:
            chance[transferred.nonzero()] = 1
        row, term = (rng.random(chance.shape, np.float32) < chance).nonzero()
        usable = self.counted & (scorer.features.bias > NEVER / 2)
        keep = usable[term] & self.annotated[rows[row], self.ontology.aspect_of[term]]
        row, term = row[keep], term[keep]
        lent = np.full(len(row), np.nan)
        if transferred is not None:
            has_any = np.diff(transferred.indptr)[row] > 0
            lent = np.where(has_any, transferred.toarray()[row, term], lent)
        label = labels.toarray()[row, term]
        return Pairs(term, products.numpy()[row, term], label, 1 / chance[row, term], lent)


def _cases(model: SavedModel, table: pa.Table) -> dict[Status, tuple[Array, Evidence]]:
    """For each kind of evidence, the rows that can be scored from it."""
    searchable = model.has_references and diamond.is_installed()
    if model.has_references and not searchable:
        log.info("Scores from homologs stay uncalibrated, as %s", diamond.HINT)
    homologs = model.references.search(table["sequence"]) if searchable else None
    cases: dict[Status, tuple[Array, Evidence]] = {}
    for mode in ("domains", "sequence", "both"):
        evidence = available(model, ScoringConfig(evidence=mode), table, homologs)
        for code in np.unique(evidence.status):
            rows = np.flatnonzero(evidence.status == code)
            if STATUSES[code] != Status.NO_KNOWN_DOMAIN:
                cases.setdefault(STATUSES[code], (rows, evidence[rows]))
    return cases


def _stored(scorer: Scorer, evidence: Evidence) -> sp.csr_array:
    profile, tables = scorer.select(evidence)
    rows = pa.concat_tables(tables)
    values, *cells = (rows[column].to_numpy() for column in ("score", "profile", "term"))
    return sp.csr_array((values, cells), (profile.max() + 1, len(scorer.ontology)))[profile]
