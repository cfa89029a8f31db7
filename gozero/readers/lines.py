"""The lines of a block of text, chosen by how they start, with no loop over them."""

import re
from typing import Self

import numpy as np
import pyarrow as pa

from gozero.arrays import Array
from gozero.readers.delimited import substrings
from gozero.readers.source import Block


class Lines:
    def __init__(self, block: Block) -> None:
        self.first_line, self.block = block
        self.bytes = np.frombuffer(self.block, np.uint8)
        self.ends = np.flatnonzero(self.bytes == ord("\n"))
        self.starts = np.concatenate([[0], self.ends[:-1] + 1])
        self.initials = self.bytes[self.starts]

    def unindented(self) -> Self:
        """Also drops the byte order marks of files that were joined end to end."""
        if not np.isin(self.initials, list(b" \t\xef")).any():
            return self
        block = re.sub(rb"(?m)^(?:[ \t]|\xef\xbb\xbf)+", b"", self.block)
        return type(self)(Block(self.first_line, block))

    def starting(self, prefix: str) -> Array:
        """Whether each line starts with `prefix`."""
        chosen = self.initials == ord(prefix[0])
        for offset, character in enumerate(prefix[1:], 1):
            chosen[chosen] = self.bytes[self.starts[chosen] + offset] == ord(character)
        return np.asarray(chosen)

    def text(self, chosen: Array, prefix_length: int = 0) -> pa.StringArray:
        return substrings(self.block, self.starts[chosen] + prefix_length, self.ends[chosen])

    def numbers(self, chosen: Array) -> Array:
        return np.flatnonzero(chosen) + self.first_line
