"""Decides what each protein is scored from, and gathers it."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from gozero import diamond, schemas
from gozero.arrays import Array, Column
from gozero.config.scoring import ScoringConfig
from gozero.errors import GozeroError
from gozero.model.inputs import Inputs, taxa_of
from gozero.model.saved import SavedModel
from gozero.model.sparse import row_shares, scale_rows
from gozero.schemas import Status

log = logging.getLogger(__name__)

STATUSES = list(Status)
UNSCORED = STATUSES.index(Status.NO_KNOWN_DOMAIN)


@dataclass(frozen=True)
class Evidence:
    """One row a protein. What a protein is not scored from is empty or null."""

    status: Array  # Positions in STATUSES.
    taxa: Array
    domains: sp.csr_array
    sequences: pa.ChunkedArray
    homologs: pa.Array

    def __len__(self) -> int:
        return len(self.status)

    def __getitem__(self, rows: Array) -> "Evidence":
        taken = self.sequences.take(rows), self.homologs.take(rows)
        return Evidence(self.status[rows], self.taxa[rows], self.domains[rows], *taken)


def choose(
    model: SavedModel, config: ScoringConfig, has_domains: Array, has_sequence: Array
) -> tuple[Array, Array]:
    """Masks of the proteins that are scored from their known domains, and from their sequence."""
    by_domains = has_domains & model.reads_domains & (config.evidence != "sequence")
    usable = (model.reads_sequence or model.has_references) and config.evidence != "domains"
    return by_domains, has_sequence & usable & (~by_domains | (config.evidence == "both"))


def gather(
    model: SavedModel, config: ScoringConfig, proteins: pa.Table, search: bool | None = None
) -> Evidence:
    """The evidence for `schemas.PROTEINS`, after a search for homologs where one is called for.

    A run of several shards settles `search` once. Otherwise it depends on what is installed.
    """
    evidence = available(model, config, proteins)
    sequences = evidence.sequences
    if sequences.null_count == len(sequences) or not uses_homologs(model, config):
        return evidence
    if search is None and not (search := diamond.is_installed()):
        do_without_diamond(config, has_domains=evidence.domains.nnz > 0)
    if not search:
        return evidence
    return available(model, config, proteins, model.references.search(sequences))


def uses_homologs(model: SavedModel, config: ScoringConfig) -> bool:
    wanted = config.evidence == "both" if model.preset == "cnn" else config.evidence != "domains"
    return wanted and model.has_references


def do_without_diamond(config: ScoringConfig, has_domains: bool) -> None:
    """Domain input goes on without it. Input that rests on its sequences does not."""
    if config.evidence != "auto" or not has_domains:
        raise GozeroError(f"comparing sequences needs DIAMOND, and {diamond.HINT}")
    log.warning("No homologs are sought for proteins without a known domain: %s", diamond.HINT)


def available(
    model: SavedModel, config: ScoringConfig, proteins: pa.Table, homologs: pa.Array | None = None
) -> Evidence:
    """The evidence when the homologs, if any, are already known."""
    domains = model.vocabulary.domain_matrix(proteins["domains"])
    has_domains = np.diff(domains.indptr) > 0
    has_sequence = pc.greater(pc.binary_length(proteins["sequence"]), 0).fill_null(False)
    by_domains, by_sequence = choose(model, config, has_domains, has_sequence.to_numpy())
    sequences = pc.if_else(by_sequence, proteins["sequence"], None)
    if homologs is None:
        homologs = pa.nulls(len(proteins), schemas.HOMOLOGS)
    else:
        homologs = homologs.take(pa.array(np.arange(len(proteins)), mask=~by_sequence))
    has_homologs = pc.list_value_length(homologs).fill_null(0).to_numpy() > 0
    conditions = {
        Status.FREQUENCY: np.full(len(proteins), model.preset == "frequency"),
        Status.DOMAINS_AND_SEQUENCE: by_domains & by_sequence,
        Status.DOMAINS: by_domains,
        Status.HOMOLOGY: has_homologs,
        Status.SEQUENCE: by_sequence & model.reads_sequence,
    }
    status = np.select(list(conditions.values()), list(map(STATUSES.index, conditions)), UNSCORED)
    domains = scale_rows(domains, by_domains).copy()
    domains.eliminate_zeros()
    return Evidence(status, taxa_of(proteins, config.taxon), domains, sequences, homologs)


def network_inputs(
    model: SavedModel, evidence: Evidence, sequence_features: Callable[[Column], Array]
) -> Inputs:
    """A protein with no domains of its own borrows those of its homologs."""
    domains, sequences = evidence.domains, evidence.sequences
    if (shares := _homolog_shares(model, evidence)) is not None:
        domains = (
            domains + scale_rows(shares, np.diff(domains.indptr) == 0) @ model.references.domains
        )
    needed = sequences.null_count < len(sequences) or not model.reads_domains
    read = model.reads_sequence and needed
    features = sequence_features(sequences) if read else None
    return Inputs(domains, model.vocabulary.clade_matrix(evidence.taxa), features)


def transferred_labels(
    model: SavedModel, evidence: Evidence, successors: sp.csr_array | None = None
) -> sp.csr_array | None:
    """[protein, term] scores that need no network: DiamondScore (equation 1) or InterPro2GO.

    `successors` maps the model's terms to those of another release.
    """
    mapped = model.preset == "interpro2go"
    weights = evidence.domains if mapped else _homolog_shares(model, evidence)
    if weights is None:
        return None
    lenders = np.unique(weights.indices)
    labels = (model.domain_terms if mapped else model.references.labels)[lenders]
    scores = weights[:, lenders] @ (labels if successors is None else labels @ successors)
    return (scores > 0).astype(np.float32) if mapped else scores


def _homolog_shares(model: SavedModel, evidence: Evidence) -> sp.csr_array | None:
    if not len(pc.list_flatten(evidence.homologs)):
        return None
    return row_shares(model.references.bitscores(evidence.homologs))
