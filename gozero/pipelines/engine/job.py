"""What a sharded job gives the engine."""

from collections.abc import Callable
from typing import Protocol

import pyarrow as pa

# Takes a shard's rows, the output folder and the shard's number. It writes atomically under fixed
# names, so that running it twice leaves the same files.
Publish = Callable[[pa.Table, str, int], None]
# Takes a torch device. It is sent to the actors, so it must be small.
Load = Callable[[str], Publish]


class Source(Protocol):
    def __len__(self) -> int: ...

    def read(self, shard: int) -> pa.Table: ...
