"""The records of an XML or JSON document one at a time, each with its line."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import IO, Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import pyarrow as pa

from gozero.readers.source import MAX_RECORD_SIZE, Source

_READ_SIZE = 1 << 18


def tables(rows: Iterable[dict[str, Any]], schema: pa.Schema) -> Iterator[pa.Table]:
    rows = iter(rows)
    while batch := list(islice(rows, 10_000)):
        yield pa.Table.from_pylist(batch, schema)


def xml_records(source: Source, tags: Collection[str]) -> Iterator[tuple[int, Element]]:
    """The outermost elements that have one of `tags`, whatever their default namespace."""
    splitter = _XmlSplitter(tags)
    with source.open() as file:
        try:
            text = file.read(_READ_SIZE)
            # Nothing may come before the declaration, so blank lines are moved behind it.
            splitter.parser.Parse(re.sub(r"^(\s+)(<\?xml.*?>)", r"\2\1", text))
            while text:
                text = file.read(_READ_SIZE)
                splitter.parser.Parse(text, not text)
                yield from splitter.finished
                splitter.finished.clear()
        except expat.ExpatError as error:
            problem = f"the XML is truncated or malformed: {expat.ErrorString(error.code)}"
            raise source.error(problem, error.lineno) from None


class _XmlSplitter:
    """ElementTree's own streaming parser does not tell line numbers."""

    def __init__(self, tags: Collection[str]) -> None:
        self.tags = tags
        self.finished: list[tuple[int, Element]] = []
        self.parser = expat.ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self._look

    def _look(self, tag: str, attributes: dict[str, str]) -> None:
        if tag not in self.tags:
            return
        parser, builder, line = self.parser, TreeBuilder(), self.parser.CurrentLineNumber
        record = builder.start(tag, attributes)

        def end(tag: str) -> None:
            if builder.end(tag) is record:
                self.finished.append((line, record))
                parser.StartElementHandler = self._look
                parser.EndElementHandler = parser.CharacterDataHandler = None

        parser.StartElementHandler = builder.start
        parser.CharacterDataHandler = builder.data
        parser.EndElementHandler = end


def json_records(source: Source, key: str) -> Iterator[tuple[int, Any]]:
    """The items of every array called `key`, so that JSON Lines is read too."""
    with source.open() as file:
        stream = _JsonStream(source, file)
        while stream.peek():
            stream.expect("{")
            for _ in stream.items("}"):
                name = stream.value()
                stream.expect(":")
                if name != key:
                    stream.value()
                    continue
                stream.expect("[")
                for _ in stream.items("]"):
                    yield stream.line, stream.value()


class _JsonStream:
    """Walks the outer levels of a document, and leaves each value in them to `json`."""

    _SPACE = re.compile(r"\s*")
    _DECODER = json.JSONDecoder(strict=False)

    def __init__(self, source: Source, file: IO[str]) -> None:
        self.source, self.file = source, file
        self.text, self.position, self.line = "", 0, 1

    def peek(self) -> str:
        """The next character that is not a space; empty at the end."""
        while True:
            space = self._SPACE.match(self.text, self.position)
            self._move(space.end() if space else self.position)
            if self.position < len(self.text) or not self._read_more():
                return self.text[self.position : self.position + 1]

    def expect(self, allowed: str) -> str:
        found = self.peek()
        if not found or found not in allowed:
            raise self._error(f"expected {' or '.join(allowed)}", self.line)
        self.position += 1
        return found

    def items(self, closer: str) -> Iterator[None]:
        """Stops at the start of each item of an array or object."""
        more = self.peek() != closer or not self.expect(closer)
        while more:
            self.peek()
            yield
            more = self.expect("," + closer) == ","

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = self._DECODER.raw_decode(self.text, self.position)
            except json.JSONDecodeError as error:
                cut_short = error.pos > len(self.text) - 16 or "Unterminated" in error.msg
                line = self.line + self.text.count("\n", self.position, error.pos)
                if not (cut_short and self._read_more()):
                    raise self._error(error.msg, line) from None
            except (ValueError, RecursionError) as error:
                raise self._error(str(error), self.line) from None
            else:
                # A number that ends near the end of the text may go on.
                if end < len(self.text) - 2 or not self._read_more():
                    self._move(end)
                    return value

    def _move(self, position: int) -> None:
        self.line += self.text.count("\n", self.position, position)
        self.position = position

    def _read_more(self) -> bool:
        held = len(self.text) - self.position
        more = self.file.read(max(_READ_SIZE, held)) if held < MAX_RECORD_SIZE else ""
        if more:
            self.text, self.position = self.text[self.position :] + more, 0
        return bool(more)

    def _error(self, problem: str, line: int) -> Exception:
        return self.source.error(f"the JSON is truncated or malformed: {problem}", line)
