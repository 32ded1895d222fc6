"""Immutable text with a line index, and columns in each of the protocol's encodings."""

from __future__ import annotations

import re
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

# Python and the protocol both end a line at these alone; `str.splitlines` knows more.
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)")


class Position(NamedTuple):
    """A place in a text. Both numbers count from 0, the column in characters."""

    line: int
    column: int


class Range(NamedTuple):
    """The text from `start` up to `end`. The character at `end` is not included."""

    start: Position
    end: Position


class Encoding(StrEnum):
    """The unit in which a column is counted."""

    UTF8 = "utf-8"
    UTF16 = "utf-16"
    UTF32 = "utf-32"


def width(text: str, encoding: Encoding) -> int:
    """Return the length of `text` in code units."""
    if encoding is Encoding.UTF32 or text.isascii():
        return len(text)
    if encoding is Encoding.UTF8:
        return len(text.encode("utf-8", "surrogatepass"))
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def _split(source: str) -> list[str]:
    last = max(source.rfind("\n"), source.rfind("\r")) + 1
    return [*_LINE.findall(source, 0, last), source[last:]]


class Text:
    """One version of a document."""

    def __init__(self, source: str) -> None:
        self.lines = _split(source)
        """The lines with their terminators. The last line has no terminator, and may be empty."""

    @cached_property
    def source(self) -> str:
        return "".join(self.lines)

    @cached_property
    def size(self) -> int:
        """The number of characters."""
        return sum(map(len, self.lines))

    def line(self, number: int) -> str:
        """Return a line without its terminator."""
        return self.lines[number].rstrip("\r\n")

    def name_line(self, number: int) -> str:
        """Return the words that a message uses for a line, such as "line 3"."""
        return f"line {number + 1}"

    def position(self, line: int, units: int, encoding: Encoding) -> Position:
        """Return the position at a column counted in code units, clamped to the text."""
        if line >= len(self.lines):
            return Position(len(self.lines) - 1, len(self.lines[-1]))
        content = self.line(line)
        if encoding is Encoding.UTF32 or content.isascii():
            return Position(line, min(units, len(content)))
        for column, character in enumerate(content):
            units -= width(character, encoding)
            if units < 0:
                return Position(line, column)
        return Position(line, len(content))

    def units(self, position: Position, encoding: Encoding) -> int:
        """Return a position's column in code units."""
        return width(self.lines[position.line][: position.column], encoding)

    def replace(self, replaced: Range, new: str) -> Text:
        """Return this text with one range replaced. Only the lines that it touches are split again."""
        start, end = replaced
        # The line before is included because its CR may meet a new LF.
        first = max(start.line - 1, 0)
        before = "".join(self.lines[first : start.line]) + self.lines[start.line][: start.column]
        middle = _split(before + new + self.lines[end.line][end.column :])
        rest = self.lines[end.line + 1 :]
        result = Text("")
        result.lines = self.lines[:first] + (middle[:-1] if rest else middle) + rest
        result.size = self.size + sum(map(len, middle)) - sum(map(len, self.lines[first : end.line + 1]))
        return result
