"""Streams a store in a text format, a range of profiles at a time."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import IO, Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gozero.arrays import Array
from gozero.config.export import ExportConfig
from gozero.errors import GozeroError
from gozero.store import layout, views
from gozero.store.formats import UNIDENTIFIED, Format, text_format

logger = logging.getLogger(__name__)

_CHUNK_ROWS = 1 << 20
_COMPLEX = "GO:0032991"
# The stored `most_specific` ignores the cut-off, and the terms that a format leaves out.
_WITHOUT_IMPLIED = """
    ANTI JOIN (
        SELECT profile, ancestor AS id FROM kept JOIN stored.ancestors a ON kept.id = a.term
        WHERE ancestor <> a.term
    ) USING (profile, id)
"""


def write_text(
    connection: duckdb.DuckDBPyConnection,
    folder: str,
    manifest: Mapping[str, Any],
    config: ExportConfig,
    file: IO[bytes],
) -> None:
    format = text_format(config, manifest)
    min_score = format.min_score if config.min_score is None else config.min_score
    _check_proteins(connection, format, config.format)
    renderer = _Renderer(connection, format, min_score, _term_texts(connection, format))
    if not len(renderer.term_texts):
        raise GozeroError(f"{config.format} files cannot hold any term of this store's ontology")
    file.write(format.header.encode())
    written = 0
    for entry in manifest["shards"]:
        for text in renderer.proteins(folder, entry["shard"], entry["counts"]):
            file.write(text)
            written += 1
    total = manifest["counts"]["proteins"]
    cut = f", with their terms that score at least {min_score:g} (--min-score)" if min_score else ""
    logger.info("Exported %s of %s proteins%s.", f"{written:,}", f"{total:,}", cut)


def _check_proteins(connection: duckdb.DuckDBPyConnection, format: Format, name: str) -> None:
    ((unwritable, unplaced),) = connection.execute(f"""
        SELECT min(protein) FILTER (regexp_matches(protein, '{format.unwritable}')),
            count(*) FILTER (taxon IS NULL)
        FROM stored.proteins WHERE profile IS NOT NULL
    """).fetchall()
    if unwritable is not None:
        raise GozeroError(f"{name} files cannot hold the protein id {unwritable!r}")
    if unplaced and name == "gaf":
        logger.warning(
            f"{unplaced:,} proteins have no species, and are written as taxon:{UNIDENTIFIED} "
            "(unidentified). `gozero annotate --taxon` gives them one."
        )


def _term_texts(connection: duckdb.DuckDBPyConnection, format: Format) -> pa.Array:
    """Number the terms that may be written, ancestors first, and return their texts."""
    connection.execute(f"""
        CREATE TEMP TABLE writable AS
        SELECT id, row_number() OVER (ORDER BY depth, term) - 1 AS rank, {format.row} AS text
        FROM stored.terms JOIN (SELECT term, subsets FROM stored.ontology) USING (term) JOIN (
            SELECT a.term AS id, count(*) AS depth, bool_or(t.term = '{_COMPLEX}') AS in_complex
            FROM stored.ancestors a JOIN stored.terms t ON a.ancestor = t.id GROUP BY a.term
        ) USING (id)
        WHERE {format.terms}
    """)
    texts = connection.sql("SELECT text FROM writable ORDER BY rank").to_arrow_table()
    return texts["text"].combine_chunks()


@dataclass(frozen=True)
class _Renderer:
    connection: duckdb.DuckDBPyConnection
    format: Format
    min_score: float
    term_texts: pa.Array

    def proteins(self, folder: str, shard: int, counts: Mapping[str, int]) -> Iterator[bytes]:
        """The text of each protein of a shard that has any."""
        scores = views.scan(folder, [layout.scores_file(shard)])
        step = max(1, _CHUNK_ROWS * counts["profiles"] // max(1, counts["rows"]))
        members = self.connection.execute(f"""
            SELECT profile, {", ".join(f"encode({value})" for value in self.format.values)}
            FROM ({views.scan(folder, [layout.proteins_file(shard)])})
            WHERE profile IS NOT NULL ORDER BY profile, protein
        """).fetchall()
        texts: dict[int, bytes] = {}
        end = 0
        for profile, *values in members:
            if profile >= end:
                end = profile + step
                rows = self._rows(f"{scores} WHERE profile >= {profile} AND profile < {end}")
                texts = self._profiles(rows) if len(rows) else {}
            if text := texts.get(profile):
                for mark, value in enumerate(values, 1):
                    text = text.replace(bytes([mark]), value)
                yield text

    def _rows(self, scores: str) -> pa.Table:
        query = f"""
            WITH kept AS (
                SELECT profile, id, rank, score, most_specific
                FROM ({scores}) JOIN writable ON term = id
                WHERE score >= '{self.min_score}'::DOUBLE
                    AND (score > 0 OR {self.format.zero_scores})
            )
            SELECT profile, rank, score, most_specific
            FROM kept {_WITHOUT_IMPLIED if self.format.most_specific_only else ""}
        """
        return self.connection.sql(query).to_arrow_table()

    def _profiles(self, rows: pa.Table) -> dict[int, bytes]:
        rows = rows.combine_chunks()
        rows = rows.take(_order(rows, by_score=self.format.ending is not None))
        lines = self.term_texts.take(rows["rank"].combine_chunks())
        if self.format.ending:
            lines = pc.binary_join_element_wise(lines, self.format.ending(rows), "")
        profile = rows["profile"].to_numpy()
        starts = np.flatnonzero(np.diff(profile, prepend=-1))
        # Among equal scores ancestors come first, so the limit never cuts a term's ancestor off.
        stops = np.minimum(np.append(starts[1:], len(rows)), starts + self.format.max_terms)
        offsets, text = np.frombuffer(lines.buffers()[1], np.int32), memoryview(lines.buffers()[2])
        spans = zip(profile[starts].tolist(), offsets[starts], offsets[stops], strict=True)
        return {key: self.format.profile(text[a:b].tobytes()) for key, a, b in spans}


def _order(rows: pa.Table, *, by_score: bool) -> Array:
    profile = rows["profile"].to_numpy()
    keys = [profile - profile.min(), rows["rank"].to_numpy()]
    if by_score:
        scores = rows["score"].combine_chunks().dictionary_encode()
        places = pc.rank(scores.dictionary, sort_keys="descending").cast(pa.int64())
        keys.insert(1, places.take(scores.indices).to_numpy())
    return np.argsort(np.ravel_multi_index(keys, [key.max() + 1 for key in keys]))
