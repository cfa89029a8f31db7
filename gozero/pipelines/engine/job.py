"""What a sharded job gives the engine."""

from collections.abc import Callable
from threading import Event
from typing import Protocol

import pyarrow as pa

# The part of a shard's work that another thread may do. It gives up soon after the event is set.
Finish = Callable[[Event], None]
# Takes a shard's rows, the output folder and the shard's number. It writes atomically under fixed
# names, so that running it twice leaves the same files. It may leave work to a `Finish`.
Publish = Callable[[pa.Table, str, int], Finish | None]
# Takes a torch device. It is sent to the actors, so it must be small.
Load = Callable[[str], Publish]


class Source(Protocol):
    def __len__(self) -> int: ...

    def read(self, shard: int) -> pa.Table: ...
