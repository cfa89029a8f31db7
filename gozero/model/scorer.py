"""Scores proteins against every term of an ontology."""

from collections.abc import Callable, Generator
from functools import cached_property, partial
from itertools import pairwise

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
import torch
from scipy.special import logit
from torch import Tensor
from torch.nn import functional

from gozero import schemas
from gozero.arrays import Array, Column, run_edges
from gozero.config.scoring import ScoringConfig
from gozero.model import classes
from gozero.model.calibration import Calibration, ClassFeatures
from gozero.model.classes import NEVER
from gozero.model.evidence import STATUSES, Evidence, gather, network_inputs, transferred_labels
from gozero.model.indexing import pick, to_host
from gozero.model.logits import Logits, Transferred
from gozero.model.profiles import distinct_profiles
from gozero.model.propagation import Propagator
from gozero.model.saved import SavedModel
from gozero.model.screen import SAMPLE, Classes, Screen, pays
from gozero.model.selection import Wanted, select, slot_terms
from gozero.model.threads import at_once, side_by_side
from gozero.ontology import Ontology, taxon_conflicts
from gozero.ontology.definitions import with_classes
from gozero.ontology.hierarchy import Hierarchy
from gozero.ontology.taxonomy import Taxonomy
from gozero.schemas import Status

Tables = Generator[pa.Table, None, None]

# The proteins of one matrix product. On a CPU, it stays in the cache.
_CPU_TILE = 192
_GPU_TILE = 8192
# The limits of one thread's task. Its rows are estimated, and about fill a block of a store.
_SMALLEST_TASK = 128
_TASK_PROTEINS = 8192
_TASK_ROWS = 2_000_000
_DENSE_CELLS = 50_000_000
_DENSE_PROTEINS = 1024

_ROUNDS_TO_ONE = 0.9995
# The one status that never has transferred labels, which a screen knows nothing of.
_SCREENED = STATUSES.index(Status.DOMAINS)


class Scorer:
    def __init__(
        self,
        model: SavedModel,
        config: ScoringConfig = ScoringConfig(),  # noqa: B008
        *,
        ontology: Ontology | None = None,
        device: str = "cpu",
        search: bool | None = None,
    ) -> None:
        self.model, self.config, self.device = model, config, torch.device(device)
        self.search = search
        self.ontology, self.wanted = with_classes(ontology or model.ontology, config.terms)
        self.term_statistics, self.table = model.term_statistics, model.classes
        self._successors: sp.csr_array | None = None
        if self.ontology is not model.ontology:
            carried = classes.carry_over(model, self.ontology, new_axioms=ontology is not None)
            self.term_statistics, self.table = carried
            self._successors = classes.successors(model.ontology, self.ontology)
        self.train_count = self.term_statistics["train_count"].to_numpy()
        cut_off = max(float(logit(min(config.min_score, _ROUNDS_TO_ONE))), NEVER / 2)
        self._slot_terms = slot_terms(self.train_count)
        self._kept = Wanted(int(np.count_nonzero(self.train_count)), cut_off, config.zero_shot)
        self._heads: dict[tuple[int, bytes], Tensor] = {}

    def annotate(self, proteins: pa.Table) -> tuple[pa.Table, Tables]:
        """`schemas.SCORED_PROTEINS`, and tables of `schemas.SCORES` for their profiles."""
        evidence = gather(self.model, self.config, proteins, self.search)
        profile, tables = self.select(evidence)
        columns = [
            proteins["protein"],
            pa.array(evidence.taxa, pa.int32(), mask=evidence.taxa == 0),
            proteins["domains"],
            evidence.sequences,
            evidence.homologs,
            pa.array([str(status) for status in STATUSES]).take(evidence.status),
            pa.array(profile, mask=profile < 0),
        ]
        return pa.table(columns, schema=schemas.SCORED_PROTEINS), tables

    def select(self, evidence: Evidence) -> tuple[Array, Tables]:
        """Each protein's profile, or -1, and the rows that are kept for the profiles."""
        profiles, profile = self._profiles(evidence, everyone=bool(self.config.terms))
        return profile, self._tables(profiles)

    def dense(self, proteins: pa.Table) -> Array:
        """[protein, term]. A protein with no evidence gets what its species alone suggests."""
        return self.dense_from(gather(self.model, self.config, proteins, self.search))

    def dense_from(self, evidence: Evidence) -> Array:
        profiles, profile = self._profiles(evidence, everyone=True)
        terms = np.arange(len(self.ontology))
        scores = np.zeros((len(terms), len(profiles)), np.float32)
        for rows in self._tasks(profiles, _DENSE_PROTEINS):
            scores[:, rows] = self._probabilities(profiles[np.r_[rows]], terms)
        return scores.take(profile, axis=1).T

    @torch.no_grad()
    def vectors(self, evidence: Evidence) -> Tensor:
        if self._encoder is None:
            return torch.zeros(len(evidence), 0, device=self.device)
        return self._encoder(network_inputs(self.model, evidence, self._sequence_features))

    def forbidden(self, taxon: int) -> Array:
        return self._taxonomy.forbidden(taxon, self.ontology)

    @cached_property
    def features(self) -> ClassFeatures:
        return ClassFeatures.of(
            self.table, self.ontology, self.train_count, self.model.ontology.aspects
        )

    @cached_property
    def _encoder(self) -> torch.nn.Module | None:
        encoder = self.model.encoder()
        return encoder and encoder.to(self.device)

    @cached_property
    def _sequence_features(self) -> Callable[[Column], Array]:
        return self.model.sequence_features(str(self.device))

    @cached_property
    def _taxonomy(self) -> Taxonomy:
        """A link that is new in another release can make constraints contradict each other."""
        if self.ontology.release == self.model.ontology.release:
            return self.model.taxonomy
        return taxon_conflicts.with_itself(self.model.taxonomy, self.ontology).taxonomy

    @cached_property
    def _propagator(self) -> Propagator:
        return Propagator(self.ontology, self._slot_terms, self.device)

    @cached_property
    def _grouped(self) -> Classes:
        return Classes.of(self._head(_SCREENED, self._slot_terms), self._kept.trained)

    @cached_property
    def _hierarchy(self) -> Hierarchy:
        return Hierarchy.of(self.ontology)

    def _head(self, status: int, terms: Array) -> Tensor:
        """The calibrated class table [slot, width + 1], where a term of -1 is padding."""
        if (key := (status, terms.tobytes())) not in self._heads:
            table = self._calibration(status).apply(self.table, self.features)
            self._heads[key] = classes.unscorable(table[terms], terms < 0).to(self.device)
        return self._heads[key]

    def _screen(self, profiles: Evidence) -> Screen | None:
        """Where one pays. Its bounds are close only for merged members, which are whitened."""
        network, rows = self.model.manifest["network"], np.flatnonzero(profiles.status == _SCREENED)
        suits = network and network["members"] > 1 and self.device.type == "cpu"
        if not (suits and pays(len(rows), self._kept)):
            return None
        sample = profiles[rows[:: -(-len(rows) // SAMPLE)]]
        return Screen(self._grouped, self._kept, self._logits(sample, self._slot_terms))

    def _calibration(self, status: int) -> Calibration:
        fitted = self.model.manifest["calibration"]
        return Calibration(**fitted.get(STATUSES[status], fitted.get(Status.DOMAINS, {})))

    def _profiles(self, evidence: Evidence, everyone: bool) -> tuple[Evidence, Array]:
        vocabulary = self.model.vocabulary
        return distinct_profiles(evidence, vocabulary, self._taxonomy, self.ontology, everyone)

    def _tasks(self, profiles: Evidence, size: int) -> list[slice]:
        """Each has one status. None can be interrupted, so a language model gets small ones."""
        slow, tasks = (self.model.manifest["network"] or {}).get("language_model"), []
        for a, b in pairwise(run_edges(profiles.status).tolist()):
            read = profiles.sequences[a:b].null_count < b - a
            step = min(size, _SMALLEST_TASK) if slow and read else size
            tasks += [slice(start, min(start + step, b)) for start in range(a, b, step)]
        return tasks

    def _tables(self, profiles: Evidence) -> Tables:
        """The next tables are scored while the caller writes these."""
        size = min(self._task_size, max(_SMALLEST_TASK, -(-len(profiles) // at_once())))
        score = self._wanted_rows if self.config.terms else self._kept_rows
        tasks = self._tasks(profiles, size)
        for row in np.unique(profiles.status, return_index=True)[1] if len(tasks) > 1 else ():
            score(profiles[np.array([row])], 0)  # Loads all that the threads will share.
        if not self.config.terms:
            score = partial(self._kept_rows, screen=self._screen(profiles))
        yield from side_by_side(lambda rows: score(profiles[np.r_[rows]], rows.start), tasks)

    @cached_property
    def _task_size(self) -> int:
        """The most proteins that one thread scores at a time."""
        config = self.config
        if config.terms:
            rows, most = len(self.wanted), _DENSE_CELLS // len(self._under_wanted)
        else:
            rows = int(8 / max(config.min_score, 1e-9)) + 40 + 3 * config.zero_shot
            rows, most = min(rows, len(self.ontology)), self._propagator.most_proteins
        return max(1, min(_TASK_PROTEINS, _TASK_ROWS // rows, most))

    @cached_property
    def _under_wanted(self) -> Array:
        return np.flatnonzero(self.ontology.under(self.wanted))

    def _kept_rows(self, profiles: Evidence, first: int, screen: Screen | None = None) -> pa.Table:
        logits = self._logits(profiles, self._slot_terms)
        if screen and profiles.status[0] == _SCREENED:
            chosen = screen.select(logits)
        else:
            chosen = select(logits, self._kept)
        levels = self._propagator.rows(chosen, logits, self._kept.cut_off)
        parts = [
            (protein + first, term, _rounded(score), flag) for protein, term, score, flag in levels
        ]
        columns = (to_host(torch.cat(column)) for column in zip(*parts, strict=True))
        return pa.table(list(columns), schema=schemas.SCORES)

    def _wanted_rows(self, profiles: Evidence, first: int) -> pa.Table:
        terms = self._under_wanted
        scores = self._probabilities(profiles, terms)[np.searchsorted(terms, self.wanted)].T
        taxa, inverse = np.unique(profiles.taxa, return_inverse=True)
        allowed = np.array([~self.forbidden(taxon)[self.wanted] for taxon in taxa])[inverse]
        among = self.ontology.ancestors[self.wanted][:, self.wanted].astype(np.int32)
        most_specific = (allowed @ among) == 1
        column, protein = allowed.T.nonzero()
        term, kept = self.wanted[column].astype(np.int32), (protein, column)
        columns = [protein + first, term, scores[kept].astype(float), most_specific[kept]]
        return pa.table(columns, schema=schemas.SCORES)

    def _probabilities(self, profiles: Evidence, terms: Array) -> Array:
        """[term, protein], for sorted terms that include all their descendants."""
        scores = np.empty((len(terms), len(profiles)), np.float32)
        for start, tile in self._logits(profiles, terms).tiles():
            scores[:, start : start + tile.shape[1]] = tile.sigmoid_().cpu().numpy()
        self._hierarchy.propagate(terms, scores, fill=False)
        return scores

    def _logits(self, profiles: Evidence, terms: Array) -> Logits:
        """For profiles with one status."""
        status = int(profiles.status[0])
        vectors = functional.pad(self.vectors(profiles), (0, 1), value=1.0)
        taxa, species = np.unique(profiles.taxa, return_inverse=True)
        banned = np.array([self.forbidden(taxon)[terms] for taxon in taxa.tolist()])
        transferred = self._transferred(profiles, terms)
        # Blending takes two more matrices of a tile's size.
        tile = _CPU_TILE if self.device.type == "cpu" or transferred else _GPU_TILE
        return Logits(self._head(status, terms), vectors, species, banned, transferred, tile)

    def _transferred(self, profiles: Evidence, terms: Array) -> Transferred | None:
        """No reference has a never-annotated term, so those keep the network's score."""
        if (scores := transferred_labels(self.model, profiles, self._successors)) is None:
            return None
        applies = (terms >= 0) & ((self.train_count[terms] > 0) | (self._encoder is None))
        share = self._calibration(int(profiles.status[0])).blend * (np.diff(scores.indptr) > 0)
        on_device = partial(torch.as_tensor, dtype=torch.float32, device=self.device)
        return Transferred(scores[:, terms].sorted_indices(), on_device(applies), on_device(share))


def _rounded(scores: Tensor) -> Tensor:
    """To three decimals, or two significant digits where that is finer."""
    scores = scores.clamp(min=1e-9)
    decimals = scores.log10().floor_().neg_().add_(1).clamp_(min=3).int()
    scale = pick(10.0 ** torch.arange(12, dtype=torch.float64, device=scores.device), decimals)
    return scores.double().mul_(scale).round_().div_(scale)
