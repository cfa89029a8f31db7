"""A trained model, for use from Python."""

import tempfile
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from gozero import schemas, storage
from gozero.config.scoring import Evidence, ScoringConfig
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
    """A table goes through the readers as a file does, so it is checked and spelled the same."""
    if isinstance(proteins, Mapping):
        rows = [
            {"protein": id, "sequence": known}
            if isinstance(known, str)
            else {"protein": id, "domains": list(known)}
            for id, known in proteins.items()
        ]
        proteins = pa.Table.from_pylist(rows, schema=schemas.PROTEINS)
    if not isinstance(proteins, pa.Table):
        return pa.concat_tables(read_proteins([storage.absolute(proteins)]))
    if not len(proteins):
        return schemas.PROTEINS.empty_table()
    with tempfile.NamedTemporaryFile(prefix="proteins-", suffix=".parquet") as file:
        pq.write_table(proteins, file.name)
        return _as_table(file.name)
