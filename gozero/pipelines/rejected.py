"""The malformed records that `--skip-invalid` lists and passes over."""

import logging

import pyarrow as pa

from gozero import schemas
from gozero.arrays import to_table
from gozero.readers import Rejected

log = logging.getLogger(__name__)


class RejectedRecords:
    def __init__(self, skip_invalid: bool) -> None:
        self._records: list[Rejected] = []
        # For the readers, which raise an error if it is None.
        self.on_invalid = self._records.append if skip_invalid else None

    def report(self) -> pa.Table:
        """`schemas.REJECTED`. A file that was read twice has its records listed once."""
        rows = sorted(set(self._records))
        if rows:
            log.warning(
                "Skipped %d invalid records, listed in rejected.parquet. The first is %s:%s: %s",
                *(len(rows), *rows[0]),
            )
        return to_table(rows, schemas.REJECTED)
