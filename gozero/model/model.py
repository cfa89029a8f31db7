"""A trained model, for use from Python."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from gozero import schemas, storage
from gozero.config.scoring import Evidence, ScoringConfig
from gozero.errors import ConfigError
from gozero.model.saved import SavedModel
from gozero.model.scorer import Scorer
from gozero.readers import read_proteins

Proteins: TypeAlias = storage.PathLike | pa.Table | Mapping[str, str | Iterable[str]]


class Model(SavedModel):
    def predict(
        self,
        proteins: Proteins,
        *,
        taxon: int | None = None,
        min_score: float = ScoringConfig.min_score,
        zero_shot: int = ScoringConfig.zero_shot,
        terms: Sequence[str] = (),
        evidence: Evidence = ScoringConfig.evidence,
    ) -> pa.Table:
        """The rows that `annotate` would store, by protein and then from the highest score.

        `proteins` is a file, a table of `schemas.PROTEINS`, or a mapping from each id to its
        domains (a list) or its sequence (a string). A protein that is not scored has no rows.
        """
        wanted = (terms,) if isinstance(terms, str) else tuple(terms)
        config = ScoringConfig(
            taxon=taxon, min_score=min_score, zero_shot=zero_shot, terms=wanted, evidence=evidence
        )
        scorer = self._scorer(config)
        scored, tables = scorer.annotate(_as_table(proteins))
        owners = scored.select(["protein", "status", "profile"])
        owners = owners.append_column("order", pa.array(np.arange(len(owners))))
        rows = pa.concat_tables([schemas.SCORES.empty_table(), *tables])
        rows = rows.join(owners, "profile", join_type="inner")
        rows = rows.sort_by(
            [("order", "ascending"), ("score", "descending"), ("term", "ascending")]
        )
        described = scorer.ontology.terms.take(rows["term"])
        return pa.table(
            {
                "protein": rows["protein"],
                **{column: described[column] for column in ("term", "name", "aspect")},
                "score": rows["score"],
                "zero_shot": scorer.train_count[rows["term"].to_numpy()] == 0,
                "most_specific": rows["most_specific"],
                "status": rows["status"],
            }
        )

    @cached_property
    def _scorer(self) -> Any:
        return lru_cache(maxsize=1)(lambda config: Scorer(self, config))


def _as_table(proteins: Proteins) -> pa.Table:
    if isinstance(proteins, pa.Table):
        blank = {f.name: pa.nulls(len(proteins), f.type) for f in schemas.PROTEINS}
        given = {name: proteins[name] for name in proteins.column_names if name in blank}
        if "protein" not in given or not given.keys() & {"domains", "sequence"}:
            raise ConfigError("the table needs a column `protein`, and `domains` or `sequence`")
        return pa.table(blank | given).cast(schemas.PROTEINS)
    if isinstance(proteins, Mapping):
        rows = [_row(id, known) for id, known in proteins.items()]
        return pa.Table.from_pylist(rows, schema=schemas.PROTEINS)
    return pa.concat_tables(read_proteins([storage.absolute(proteins)]))


def _row(id: str, known: str | Iterable[str]) -> dict[str, Any]:
    if not isinstance(known, str):
        return {"protein": id, "domains": sorted(set(known))}
    sequence = "".join(known.split()).rstrip("*.").upper()
    if not (sequence.isascii() and sequence.isalpha()):
        raise ConfigError(f"{id}: {known[:30]!r} is not a sequence. Give domains as a list")
    return {"protein": id, "domains": [], "sequence": sequence}
