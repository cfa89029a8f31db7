"""What the model will make of the input, found before anything is scored."""

import logging
from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gozero.arrays import Array, flatten, positions
from gozero.config.scoring import ScoringConfig
from gozero.errors import GozeroError
from gozero.model import Model
from gozero.pipelines.annotation.shards import SEQUENCE_BUCKET

log = logging.getLogger(__name__)

# Of the proteins that have domains, the share that must be scorable.
LEAST_SCORABLE = 0.05


class Survey:
    def __init__(self, model: Model, config: ScoringConfig) -> None:
        self.model, self.config = model, config
        self.counts: Counter[str] = Counter()
        self.taxa: Counter[int] = Counter()
        self.unknown_examples: list[str] = []
        self._salts = np.random.RandomState(0).randint(SEQUENCE_BUCKET, size=len(model.domains))

    def add(self, proteins: pa.Table) -> tuple[pa.Table, Array]:
        """Count a batch, and choose each protein's bucket."""
        rows, domains = flatten(proteins["domains"])
        index = positions(domains, self.model.domains)
        known = index >= 0
        has_known = np.bincount(rows[known], minlength=len(proteins)) > 0
        by_sequence = self._by_sequence(proteins, has_known)
        self.counts.update(
            proteins=len(proteins),
            domains=len(index),
            unknown_domains=int(np.count_nonzero(~known)),
            with_domains=int(np.count_nonzero(np.bincount(rows))),
            scorable=int((by_sequence | has_known & (self.config.evidence != "sequence")).sum()),
        )
        if not self.unknown_examples:
            self.unknown_examples = domains.take(np.flatnonzero(~known)[:3]).to_pylist()
        taxa = pc.value_counts(proteins["taxon"].fill_null(self.config.taxon or 0)).flatten()
        self.taxa.update(dict(zip(*(column.to_pylist() for column in taxa), strict=True)))
        hashes = np.bincount(rows[known], self._salts[index[known]], len(proteins)).astype(np.int64)
        return proteins, np.where(by_sequence, SEQUENCE_BUCKET, hashes % SEQUENCE_BUCKET)

    def _by_sequence(self, proteins: pa.Table, has_known: Array) -> Array:
        wanted = ~has_known if self.config.evidence == "auto" else self.config.evidence != "domains"
        return np.asarray(proteins["sequence"].is_valid().to_numpy() & wanted)

    def require_scorable(self) -> None:
        counts = self.counts
        if counts["scorable"] >= max(1, LEAST_SCORABLE * counts["with_domains"]):
            return
        if not counts["proteins"]:
            problem = "there is no protein in it"
        elif self.config.evidence == "sequence":
            problem = "--evidence sequence needs sequences. Add the FASTA file"
        elif not counts["with_domains"]:
            problem = "it has no domains, and no sequences that the model may use"
        else:
            problem = (
                f"its domains share almost nothing with the model's. Of {counts['with_domains']} "
                f"proteins with domains, {counts['scorable']} can be scored. It has ids like "
                f"{', '.join(self.unknown_examples)}, and the model has ids like "
                f"{', '.join(self.model.domains[:3].to_pylist()) or '(none)'}. Add the FASTA file, "
                "run InterProScan with --iprlookup, or use a model trained on such domains"
            )
        raise GozeroError(f"cannot annotate this input: {problem}")

    def report(self) -> dict[str, Any]:
        """Log the findings, and return them for the store's manifest."""
        counts = {name: self.counts[name] for name in ("domains", "unknown_domains")}
        if counts["unknown_domains"]:
            share = counts["unknown_domains"] / counts["domains"]
            examples = ", ".join(self.unknown_examples)
            log.info("The model does not know %.1f%% of the domains (%s...)", 100 * share, examples)
        unknown = [taxon for taxon, _ in self.taxa.most_common() if self._is_unknown(taxon)]
        counts["proteins_of_unknown_taxon"] = sum(self.taxa[taxon] for taxon in unknown)
        if unknown:
            log.warning(
                "The model's taxonomy lacks the taxon of %d proteins (%s), so no taxon constraint "
                "applies to them. Check the ids, or prepare the dataset with a full --taxonomy",
                counts["proteins_of_unknown_taxon"],
                ", ".join(map(str, unknown[:10])) + ", ..." * (len(unknown) > 10),
            )
        return {"counts": counts, "unknown_taxa": unknown[:1000]}

    def _is_unknown(self, taxon: int) -> bool:
        return taxon != 0 and not self.model.taxonomy.knows(taxon)
