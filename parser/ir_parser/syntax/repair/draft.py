"""A statement under repair, which remembers where each of its characters came from."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ir_parser.syntax.tokens import Token

Edit = tuple[int, int, str]
"""An edit is a start offset, an end offset and the new text. It never adds a line."""


class Note(NamedTuple):
    """A syntax error, with its offsets in the original statement."""

    start: int
    end: int
    message: str


class Draft(NamedTuple):
    text: str
    origins: Sequence[int]
    """The original offset of each character. An inserted character has `~offset` of its place."""
    note: Note | None = None

    @staticmethod
    def of(statement: str) -> Draft:
        return Draft(statement, range(len(statement)))

    @property
    def opens_block(self) -> bool:
        return self.text.rstrip().endswith(":")

    def original_start(self, offset: int) -> int:
        """Return where something that starts at `offset` starts in the original."""
        if offset >= len(self.text):
            return self.original_end(offset)
        origin = self.origins[offset]
        return origin if origin >= 0 else ~origin

    def original_end(self, offset: int) -> int:
        """Return where something that ends at `offset` ends in the original."""
        if offset <= 0 or not self.text:
            return 0
        origin = self.origins[min(offset, len(self.text)) - 1]
        return origin + 1 if origin >= 0 else ~origin

    def edited(self, edits: Iterable[Edit]) -> Draft:
        """Apply edits that come in order and do not overlap."""
        parts: list[str] = []
        origins: list[int] = []
        position = 0
        for start, end, new in edits:
            parts += self.text[position:start], new
            origins += self.origins[position:start]
            origins += [~self.original_end(start)] * len(new)
            position = end
        if not parts:
            return self
        origins += self.origins[position:]
        return Draft("".join(parts) + self.text[position:], origins, self.note)

    def replace(self, start: int, end: int, new: str = "") -> Draft:
        return self.edited([(start, end, new)])

    def insert(self, offset: int, new: str) -> Draft:
        return self.edited([(offset, offset, new)])

    def append(self, new: str) -> Draft:
        return self.insert(len(self.text), new)

    def lstrip(self) -> Draft:
        spaces = len(self.text) - len(self.text.lstrip(" \t\f\n"))
        return self.replace(0, spaces) if spaces else self

    def blaming(self, token: Token, message: str) -> Draft:
        """Record what is wrong, on the token's first line. The first cause found is the one reported."""
        if self.note:
            return self
        end = token.start + len(token.text.partition("\n")[0])
        return self._replace(note=Note(self.original_start(token.start), self.original_end(end), message))
