"""The malformed records that `--skip-invalid` lists and passes over."""

import logging

import pyarrow as pa

from gozero import schemas
from gozero.readers import Rejected

log = logging.getLogger(__name__)


class RejectedRecords:
    def __init__(self, skip_invalid: bool) -> None:
        self._records: list[Rejected] = []
        # For the readers, which raise an error if it is None.
        self.on_invalid = self._records.append if skip_invalid else None

    def report(self) -> pa.Table:
        """`schemas.REJECTED`. A file that was read twice has its records listed once."""
        rows = dict.fromkeys((record.file, record.line, record.reason) for record in self._records)
        if rows:
            log.warning(
                "Skipped %d invalid records, listed in rejected.parquet. The first is %s:%s: %s",
                *(len(rows), *next(iter(rows))),
            )
        records = [dict(zip(schemas.REJECTED.names, row, strict=True)) for row in rows]
        return pa.Table.from_pylist(records, schemas.REJECTED)
