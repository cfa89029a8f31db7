"""What the model will make of the input, found before anything is scored."""

import logging
import threading
from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gozero.arrays import Array, flatten, positions
from gozero.config.scoring import ScoringConfig
from gozero.errors import GozeroError
from gozero.model import Model
from gozero.model.evidence import choose
from gozero.pipelines.annotation.shards import SEQUENCE_BUCKET
from gozero.readers.cells import by_value

log = logging.getLogger(__name__)

# Of the proteins that have domains, the share that must be scorable.
LEAST_SCORABLE = 0.05


class Survey:
    def __init__(self, model: Model, config: ScoringConfig) -> None:
        self.model, self.config = model, config
        self.counts: Counter[str] = Counter()
        self.taxa: Counter[int] = Counter()
        # Examples of ids that the model lacks: of its own databases, and of others.
        self._unknown: list[str] = []
        self._foreign: list[str] = []
        self._databases = _databases(model.domains).unique()
        self._lock = threading.Lock()
        self._salts = np.random.RandomState(0).randint(SEQUENCE_BUCKET, size=len(model.domains))

    def add(self, proteins: pa.Table) -> tuple[pa.Table, Array]:
        """Count a batch, and choose each protein's bucket. Threads may call this side by side."""
        rows, domains = flatten(proteins["domains"])
        index = positions(domains, self.model.domains)
        known = index >= 0
        has_known = np.bincount(rows[known], minlength=len(proteins)) > 0
        has_sequence = proteins["sequence"].is_valid().to_numpy()
        by_domains, by_sequence = choose(self.model, self.config, has_known, has_sequence)
        scorable = by_domains | by_sequence | (self.model.preset == "frequency")
        masks = {"by_domains": by_domains, "by_sequence": by_sequence, "scorable": scorable}
        unknown = domains.filter(~known)
        foreign = positions(by_value(unknown, _databases), self._databases) < 0
        masks |= {"unknown": ~foreign, "foreign": foreign, "with_domains": np.bincount(rows)}
        counts = {name: int(np.count_nonzero(mask)) for name, mask in masks.items()}
        taxa = pc.value_counts(proteins["taxon"].fill_null(self.config.taxon or 0)).flatten()
        with self._lock:
            self.counts.update(counts, proteins=len(proteins), known=int(known.sum()))
            self.taxa.update(dict(zip(*(column.to_pylist() for column in taxa), strict=True)))
            for examples, mask in ((self._unknown, ~foreign), (self._foreign, foreign)):
                examples[:] = sorted({*examples, *unknown.filter(mask)[:100].to_pylist()})[:3]
        hashes = np.bincount(rows[known], self._salts[index[known]], len(proteins)).astype(np.int64)
        return proteins, np.where(by_sequence, SEQUENCE_BUCKET, hashes % SEQUENCE_BUCKET)

    def require_scorable(self) -> None:
        counts = self.counts
        if counts["scorable"] >= max(1, LEAST_SCORABLE * counts["with_domains"]):
            return
        if self._is_unlucky():
            log.warning("The model knows no domain of these proteins, so none of them is scored")
            return
        if not counts["proteins"]:
            problem = "there is no protein in it"
        elif self.config.evidence == "sequence" or not self.model.reads_domains:
            problem = f"it is to be scored from sequence, but {self._why_not_sequences()}"
        elif not counts["with_domains"]:
            problem = f"it has no domains, and {self._why_not_sequences()}"
        else:
            problem = (
                f"its domains share almost nothing with the model's, and "
                f"{self._why_not_sequences()}. Of {counts['with_domains']} proteins with domains, "
                f"{counts['scorable']} can be scored. The input has ids like "
                f"{self._examples()}, and the model has ids like "
                f"{', '.join(self.model.domains[:3].to_pylist())} (InterProScan gives InterPro "
                "entries only with --iprlookup)"
            )
        raise GozeroError(f"cannot annotate this input: {problem}")

    def _is_unlucky(self) -> bool:
        """Whether the input is a handful of proteins that have the model's kind of domain id."""
        wanted = self.model.reads_domains and self.config.evidence != "sequence"
        return wanted and bool(self._unknown) and self.counts["with_domains"] * LEAST_SCORABLE < 1

    def _examples(self) -> str:
        return ", ".join(self._unknown or self._foreign)

    def _why_not_sequences(self) -> str:
        if self.config.evidence == "domains":
            return "--evidence domains rules out sequences"
        if self.model.reads_sequence or self.model.has_references:
            return "it has no sequences; add the FASTA file"
        return "the model was trained without sequences"

    def report(self) -> dict[str, Any]:
        """Log the findings, and return them for the store's manifest."""
        # Beside InterPro entries, the member databases' ids are no sign of an outdated model.
        own = self.counts["known"] + self.counts["unknown"]
        domains = own or self.counts["foreign"]
        counts = {"domains": domains, "unknown_domains": domains - self.counts["known"]}
        if counts["unknown_domains"] and self.model.reads_domains:
            share = counts["unknown_domains"] / counts["domains"]
            examples = self._examples()
            log.info("The model does not know %.1f%% of the domains (%s...)", 100 * share, examples)
        unknown = sorted(filter(self._is_unknown, self.taxa), key=lambda t: (-self.taxa[t], t))
        counts["proteins_of_unknown_taxon"] = sum(self.taxa[taxon] for taxon in unknown)
        if unknown and not self.model.taxonomy:
            log.info("The model has no taxonomy, so no taxon constraint applies")
        elif unknown:
            log.warning(
                "The model's taxonomy lacks the taxon of %d proteins (%s), so no taxon constraint "
                "applies to them. Check the ids, or prepare the dataset with a full --taxonomy",
                counts["proteins_of_unknown_taxon"],
                ", ".join(map(str, unknown[:10])) + ", ..." * (len(unknown) > 10),
            )
        return {"counts": counts, "unknown_taxa": unknown[:1000]}

    def _is_unknown(self, taxon: int) -> bool:
        return taxon != 0 and not self.model.taxonomy.knows(taxon)


def _databases(domains: pa.Array) -> pa.Array:
    """What comes before the number of each id."""
    return pc.replace_substring_regex(domains, r"\d.*", "")
