"""Puts small tables together."""

from collections.abc import Callable, Iterable, Iterator

import pyarrow as pa


def gathered(
    tables: Iterable[pa.Table], measure: Callable[[pa.Table], int], size: int
) -> Iterator[list[pa.Table]]:
    """Consecutive tables, until their measures add up to `size`. No list is without rows."""
    pending: list[pa.Table] = []
    held = 0
    for table in filter(len, tables):
        pending.append(table)
        held += measure(table)
        if held >= size:
            yield pending
            pending, held = [], 0
    if pending:
        yield pending
