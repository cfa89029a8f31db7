"""One protein of a store, by the id that a user typed."""

import pyarrow as pa

from gozero import schemas, store
from gozero.errors import InputError
from gozero.readers.cells import accessions


def look_up(stored: store.Store, protein: str, sql: str) -> tuple[pa.Table, pa.Table]:
    """Its row of `schemas.SCORED_PROTEINS`, and the result of `sql`, where `?` is its id."""
    ids = accessions(pa.array([protein.strip()])).to_pylist()
    with store.connect(stored) as connection:
        row, result = (
            connection.sql(query, params=ids).to_arrow_table()
            for query in ("FROM stored.proteins WHERE protein = ?", sql)
        )
    if not len(row):
        raise InputError.at(stored.path, None, f"this store has no protein {protein!r}")
    return row.cast(schemas.SCORED_PROTEINS), result
