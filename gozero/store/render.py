"""Streams a store in a text format, a range of profiles at a time."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import IO, Any, NamedTuple

import duckdb
import numpy as np
import pyarrow as pa

from gozero.arrays import Array
from gozero.config.export import ExportConfig
from gozero.errors import GozeroError
from gozero.parallel import in_parallel
from gozero.store import layout, views
from gozero.store.formats import UNIDENTIFIED, Format, text_format

logger = logging.getLogger(__name__)

# The rows whose text is held at a time.
_TEXT_ROWS = 1 << 16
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
        for text in renderer.proteins(folder, entry["shard"]):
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
        CREATE TABLE writable AS
        SELECT id, row_number() OVER (ORDER BY depth, term) - 1 AS rank, {format.row} AS text
        FROM stored.terms JOIN (SELECT term, subsets FROM stored.ontology) USING (term) JOIN (
            SELECT a.term AS id, count(*) AS depth, bool_or(t.term = '{_COMPLEX}') AS in_complex
            FROM stored.ancestors a JOIN stored.terms t ON a.ancestor = t.id GROUP BY a.term
        ) USING (id)
        WHERE {format.terms}
    """)
    texts = connection.sql("SELECT text FROM writable ORDER BY rank").to_arrow_table()
    return texts["text"].combine_chunks()


class _Lines(NamedTuple):
    """The rows of a block in the order of the export. Each is made of some of the `pieces`."""

    profile: Array
    pieces: pa.Array
    # [row, piece]
    chosen: Array


@dataclass(frozen=True)
class _Renderer:
    connection: duckdb.DuckDBPyConnection
    format: Format
    min_score: float
    term_texts: pa.Array

    def proteins(self, folder: str, shard: int) -> Iterator[bytes]:
        """The text of each protein of a shard that has any."""
        members = defaultdict(list)
        for profile, *values in self.connection.execute(f"""
            SELECT profile, {", ".join(f"encode({value})" for value in self.format.values)}
            FROM ({views.scan(folder, [layout.proteins_file(shard)])})
            WHERE profile IS NOT NULL ORDER BY protein
        """).fetchall():
            members[profile].append(values)
        blocks = filter(None, in_parallel(self._lines, _blocks(folder, shard)))
        for profile, template in chain.from_iterable(map(self._profiles, blocks)):
            for values in members[profile]:
                text = template
                for mark, value in enumerate(values, 1):
                    text = text.replace(bytes([mark]), value)
                yield text

    def _lines(self, scores: str) -> _Lines | None:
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
        with self.connection.cursor() as cursor:
            rows = cursor.sql(query).to_arrow_table().combine_chunks()
        if not len(rows):
            return None
        profile, rank, _, leaf = (column.to_numpy() for column in rows.columns)
        if self.format.ending is None:
            profile, rank = _sorted_together(profile, rank)
            return _Lines(profile, self.term_texts, rank[:, None])
        encoded = rows["score"].chunk(0).dictionary_encode()
        negated, places = np.unique(-encoded.dictionary.to_numpy(), return_inverse=True)
        place = places.take(encoded.indices)
        profile, place, rank, leaf = _sorted_together(profile, place, rank, leaf.view(np.uint8))
        endings = [self.format.ending(-negated, flag) for flag in (False, True)]
        place += len(self.term_texts) + leaf * len(negated)
        pieces = pa.concat_arrays([self.term_texts, *endings])
        return _Lines(profile, pieces, np.column_stack([rank, place]))

    def _profiles(self, lines: _Lines) -> Iterator[tuple[int, bytes]]:
        width = lines.chosen.shape[1]
        edges = np.flatnonzero(np.diff(lines.profile, prepend=-1, append=-1))
        cuts = np.unique(edges[:-1] // _TEXT_ROWS, return_index=True)[1]
        for first, last in pairwise([*cuts, len(edges) - 1]):
            texts = lines.pieces.take(lines.chosen[edges[first] : edges[last]].ravel())
            offsets, text = np.frombuffer(texts.buffers()[1], np.int32), texts.buffers()[2]
            bounds = edges[first : last + 1] - edges[first]
            # Among equal scores ancestors come first, so the limit never cuts off an ancestor.
            stops = np.minimum(bounds[1:], bounds[:-1] + self.format.max_terms)
            spans = offsets[width * bounds[:-1]], offsets[width * stops]
            columns = lines.profile[edges[first:last]], *spans
            for profile, start, stop in zip(*(c.tolist() for c in columns), strict=True):
                yield profile, self.format.profile(text[start:stop].to_pybytes())


def _blocks(folder: str, shard: int) -> Iterator[str]:
    """A query for each range of profiles that shares no row group with another."""
    name = layout.scores_file(shard)
    footer = layout.footer(folder, name)
    groups = (footer.row_group(i).column(0) for i in range(footer.num_row_groups))
    ranges: list[list[int]] = []
    for low, high in sorted((g.statistics.min, g.statistics.max) for g in groups if g.num_values):
        if ranges and low <= ranges[-1][1]:
            ranges[-1][1] = max(ranges[-1][1], high)
        else:
            ranges.append([low, high])
    scores = views.scan(folder, [name])
    return (f"{scores} WHERE profile BETWEEN {low} AND {high}" for low, high in ranges)


def _sorted_together(*columns: Array) -> list[Array]:
    """Sort rows of integers as single numbers, which is many times as fast as `np.lexsort`."""
    lows = [int(column.min()) for column in columns]
    bits = [(int(c.max()) - low).bit_length() for c, low in zip(columns, lows, strict=True)]
    assert sum(bits) < 64
    keys = np.zeros(len(columns[0]), np.int64)
    for column, low, width in zip(columns, lows, bits, strict=True):
        keys <<= width
        keys += column
        keys -= low
    keys.sort()
    result = []
    for low, width in zip(lows[::-1], bits[::-1], strict=True):
        result.append((keys & ((1 << width) - 1)) + low)
        keys >>= width
    return result[::-1]
