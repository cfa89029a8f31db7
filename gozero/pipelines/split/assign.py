"""From a `--split` value to the split of each protein."""

import logging
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gozero import diamond, readers, schemas, storage
from gozero.arrays import Array, positions
from gozero.errors import ConfigError, GozeroError, InputError
from gozero.ontology.taxonomy import Taxonomy
from gozero.pipelines.split import groups
from gozero.pipelines.split.audit import audit
from gozero.pipelines.split.dates import split_by_time
from gozero.pipelines.split.groups import LEFT_OUT, TEST, TRAIN, UNDECIDED
from gozero.pipelines.split.policy import PAPER_IDENTITY, USAGE, Groups, Species, Time, parse_policy
from gozero.pipelines.split.sequences import aligned_pairs, peptide_pairs

log = logging.getLogger(__name__)

_NAMES = pa.array(schemas.SPLITS)
_TRAIN_AND_VALID = (0.9, 0.1)


def assign_splits(
    proteins: pa.Table,
    annotations: pa.Table,
    policy: str | None,
    *,
    previous: pa.Table | None = None,
    taxonomy: Taxonomy | None = None,
) -> tuple[pa.Array, dict[str, Any]]:
    """Each protein's split (null if it is left out), and a leakage audit for the manifest.

    `previous` (protein, split) is an earlier assignment, which the policies that group proteins
    keep. Pass the result to `usable_annotations` before building labels.
    """
    policy = policy or _default_policy(proteins)
    rule = parse_policy(policy)
    identity, pairs = None, None
    if rule is None:
        split = _from_file(proteins, policy)
    elif isinstance(rule, Groups):
        related = _related(proteins, rule)
        identity, pairs = rule.identity, related if rule.identity else None
        graph = groups.link(proteins, domains=rule.domains, pairs=related)
        split = groups.spread(proteins, graph, _look_up(proteins, previous, UNDECIDED))
    else:
        if isinstance(rule, Time):
            split = split_by_time(proteins, annotations, rule)
        else:
            split = _by_species(proteins, rule, taxonomy or Taxonomy())
        split = _with_validation(proteins, split)
        if _has_sequences(proteins) and diamond.is_installed():
            identity, pairs = PAPER_IDENTITY, _similar_to_train(proteins, split)
    names = _NAMES.take(pa.array(split, mask=split == LEFT_OUT))
    return names, audit(proteins, split, policy, identity, pairs)


def _default_policy(proteins: pa.Table) -> str:
    if not _has_sequences(proteins):
        return "domains"
    if not diamond.is_installed():
        log.warning("DIAMOND is not installed, so only close relatives are kept in one split")
        return "peptides+domains"
    return f"identity:{PAPER_IDENTITY:g}+domains"


def _has_sequences(proteins: pa.Table) -> bool:
    return bool(groups.sequences(proteins).null_count < len(proteins))


def _from_file(proteins: pa.Table, path: str) -> Array:
    if not storage.exists(storage.absolute(path)):
        raise ConfigError(f"split must be {USAGE}; {path!r} is no policy, and no such file")
    split = _look_up(proteins, readers.read_split(storage.absolute(path)), LEFT_OUT)
    if TRAIN not in split:
        raise InputError.at(path, None, "none of its `train` proteins is among the proteins given")
    return split


def _look_up(proteins: pa.Table, table: pa.Table | None, missing: int) -> Array:
    if table is None:
        return np.full(len(proteins), missing)
    table = table.filter(table["split"].is_valid())
    row = positions(proteins["protein"], table["protein"])
    return np.asarray(np.append(positions(table["split"], _NAMES), missing)[row])


def _related(proteins: pa.Table, rule: Groups) -> Array | None:
    if not (rule.identity or rule.peptides):
        return None
    if not _has_sequences(proteins):
        raise GozeroError("this split needs sequences; add a FASTA file to the proteins")
    sequences = groups.sequences(proteins)
    if not rule.identity:
        return peptide_pairs(sequences)
    log.info("Comparing %s sequences with DIAMOND", f"{len(sequences) - sequences.null_count:,}")
    return aligned_pairs(sequences, sequences, rule.identity)


def _similar_to_train(proteins: pa.Table, split: Array) -> Array:
    sequences, nothing = groups.sequences(proteins), pa.scalar(None, pa.string())
    others, train = (
        pc.if_else(rows, sequences, nothing) for rows in (split > TRAIN, split == TRAIN)
    )
    return aligned_pairs(others, train, PAPER_IDENTITY)


def _by_species(proteins: pa.Table, rule: Species, taxonomy: Taxonomy) -> Array:
    """A tested taxon takes its strains with it."""
    taxa, member = np.unique(proteins["taxon"].fill_null(0).to_numpy(), return_inverse=True)
    lineages = [taxonomy.lineage(taxon) for taxon in taxa]
    # A protein of no known species, or of a taxon above a tested one, may be of the tested one.
    tested, doubtful = np.zeros(len(taxa), bool), taxa == 0
    for taxon in rule.test:
        current, *above = taxonomy.lineage(taxon)
        inside = (taxa > 0) & [current in lineage for lineage in lineages]
        if not inside.any():
            raise GozeroError(f"cannot test on species {taxon}: no protein has that taxon")
        tested |= inside
        doubtful |= [lineage[0] in above for lineage in lineages]
    split = np.select([tested, doubtful], [TEST, LEFT_OUT], UNDECIDED)[member]
    if UNDECIDED not in split:
        raise GozeroError("a split by species needs another species to train on")
    return split


def _with_validation(proteins: pa.Table, split: Array) -> Array:
    """Share the undecided proteins between training and validation."""
    rows = np.flatnonzero(split == UNDECIDED)
    if len(rows):
        rest = proteins.take(rows)
        graph = groups.link(rest, domains=True)
        split[rows] = groups.spread(rest, graph, split[rows], _TRAIN_AND_VALID)
    return split
