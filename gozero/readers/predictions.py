"""Other tools' predictions: CAFA submissions, tables of scores, and eggNOG-mapper's output."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gozero.readers import cells, columns
from gozero.readers.delimited import BLANKS, Layout, read_columns
from gozero.readers.formats import CAFA_KEYWORDS, Format, detect
from gozero.readers.paths import expand
from gozero.readers.source import Source

_CAFA_KEYWORDS = pa.array(CAFA_KEYWORDS)
_COLUMNS = {"protein": columns.PROTEIN, "term": columns.TERM, "score": columns.SCORE}
# Where eggNOG-mapper 2.1 puts them, for a file written with --no_file_comments.
_EGGNOG_COLUMNS = {"protein": 0, "term": 9}


def read_predictions(path: str) -> Iterator[pa.Table]:
    """Tables of `protein`, `term` and `score`. eggNOG-mapper gives no scores, so each is 1."""
    for source in map(Source, expand(path)):
        format, layout = detect(source)
        if format not in (Format.EGGNOG, Format.TABLE):
            raise source.error(f"this is {format}; predictions are rows of protein, term, score")
        for table in (_read_eggnog if format == Format.EGGNOG else _read_scores)(source, layout):
            table = cells.with_terms(source, cells.with_proteins(source, table))
            yield table.select(["protein", "term", "score"])


def _read_eggnog(source: Source, layout: Layout) -> Iterator[pa.Table]:
    found = _EGGNOG_COLUMNS | layout.select({"protein": columns.PROTEIN, "term": columns.TERM})
    for table in read_columns(source, Layout(layout.delimiter, layout.skip), found):
        reason = "this row has only {width} columns"
        table = source.keep(table, pc.greater(table["width"], found["term"]), reason)
        table = cells.one_term_a_row(table.filter(pc.not_equal(table["term"], "")))
        yield cells.put(table, "score", np.ones(len(table)))


def _read_scores(source: Source, layout: Layout) -> Iterator[pa.Table]:
    found = layout.select(_COLUMNS)
    if len(found) < len(_COLUMNS):
        if len(layout.header) not in (0, 3):
            raise source.error("predictions need `protein`, `term` and `score` columns")
        found = {"protein": 0, "term": 1, "score": 2}
    if not layout.header and layout.delimiter == "\t":
        layout = Layout(BLANKS, layout.skip)  # CAFA allows either, even in one file.
    for table in read_columns(source, layout, found):
        keywords = pc.is_in(table["protein"], _CAFA_KEYWORDS)
        if pc.any(keywords).as_py():
            table = table.filter(pc.invert(keywords))
        reason = "expected a protein, a term and a score, found {width} column(s)"
        table = source.keep(table, pc.greater_equal(table["width"], 3), reason)
        table = cells.with_numbers(source, table, "score")
        valid = pc.and_(pc.greater_equal(table["score"], 0), pc.less_equal(table["score"], 1))
        yield source.keep(table, valid, "the score {score} is not from 0 to 1")
