"""MLIR's tokens, read on demand, since most of a file is passed over without them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import Enum
from typing import NamedTuple

from ir_parser.syntax.text import Position, Range

IDENTIFIER = r"[A-Za-z_][\w$.]*"
SUFFIX = r"(?:\d+|[A-Za-z$._-][\w$.-]*)"
"""What follows the sigil of an alias or a value."""
STRING = r'"[^"\\\r\n]*+(?:\\.[^"\\\r\n]*+)*"?'
SPLIT = r"// -----\s*(?:$|//)"
"""Where `mlir-opt --split-input-file` starts afresh. The headers of its IR dumps start so too."""

_TOKEN = re.compile(
    rf"[\s\ufeff]*+(?:(?P<NAME>{IDENTIFIER})|(?P<VALUE>%{SUFFIX}(?:#\d+)?)|(?P<ALIAS>(?!#-\}})[#!]{SUFFIX})"
    rf"|(?P<FLOAT>\d+\.\d*(?:[eE][-+]?\d+)?)|(?P<INTEGER>0x[0-9A-Fa-f]+|\d+)|(?P<STRING>{STRING})"
    rf"|(?P<PUNCTUATION>->|(?!//)[\0-\x7f])|(?P<FOREIGN>[^\0-\x7f]+))",
    re.ASCII,
)
# Nothing that we read goes on into such a line, so a bracket that is left open costs no later statement.
_STATEMENT = re.compile(
    rf"\s*+(?:[#!]{SUFFIX}\s*=|%{SUFFIX}(?::\d+)?(?:\s*,\s*%{SUFFIX}(?::\d+)?)*\s*=|\^|{SPLIT}"
    r"|\w++\.[\w.]++\s+(?:[%@#{]|ins\b|outs\b|private\b)"
    r"|(?:module|return|\w++\.(?:yield|return|barrier|terminator))\b\s*(?:$|[%@{]|attributes\b))",
    re.ASCII,
)
_TEXT = re.compile(r"[^\s\ufeff]")
_UP_TO_A_COMMENT = re.compile(r'(?:"[^"\\]*+(?:\\.[^"\\]*+)*"|[^"/]++|/(?!/))*')


def end_of_code(line: str, end: int) -> int:
    """Return where a comment, or a string that is still open, starts in `line[:end]`; or else `end`."""
    found = _UP_TO_A_COMMENT.match(line, 0, end)
    return found.end() if found else 0


class TokenKind(Enum):
    NAME = "name"
    VALUE = "value"
    ALIAS = "alias"
    """An alias, or the name of a dialect's attribute or type, which starts with the same sign."""
    FLOAT = "float"
    INTEGER = "integer"
    STRING = "string"
    PUNCTUATION = "punctuation"
    FOREIGN = "foreign"
    """Characters that MLIR allows only in strings and comments."""
    END = "end"
    """The end of the text or of the statement."""


_KINDS = {kind.name: kind for kind in TokenKind}


class MlirToken(NamedTuple):
    kind: TokenKind
    text: str
    range: Range


class TokenStream:
    """Reads tokens. Lines count from `first`, so the results stay valid when the text moves."""

    def __init__(self, lines: Sequence[str], first: int) -> None:
        self._lines = lines
        self._first = first
        self._ahead: MlirToken | None = None
        self.last = MlirToken(TokenKind.END, "", Range(Position(0, 0), Position(0, 0)))
        """The token that was taken last."""
        self.position = Position(0, 0)
        self.reach = 1
        """The number of lines that have been looked at."""
        self.in_dialect = False
        """Whether the reader is inside a dialect's attribute or type, where the dialect's rules apply."""

    def line(self, number: int) -> str:
        return self._lines[self._first + number]

    def move(self, position: Position) -> None:
        self.position, self._ahead = position, None

    @contextmanager
    def looking_ahead(self) -> Iterator[None]:
        """Put back the tokens that are taken inside the `with` block."""
        before = self.last, self.position, self._ahead
        try:
            yield
        finally:
            self.last, self.position, self._ahead = before

    def sees(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Match the rest of the line."""
        return pattern.match(self.line(self.position.line), self.position.column)

    def peek(self) -> MlirToken:
        if self._ahead is None:
            self._ahead = self._read()
        return self._ahead

    def take(self) -> MlirToken:
        token = self.peek()
        if token.kind is not TokenKind.END:
            self.last, self.position, self._ahead = token, token.range.end, None
        return token

    def accept(self, text: str) -> bool:
        found = self.peek().text == text
        if found:
            self.take()
        return found

    def is_on_this_line(self, token: MlirToken) -> bool:
        return token.kind is not TokenKind.END and token.range.start.line == self.position.line

    def margin(self, number: int) -> int:
        """Return the column of a line's first token."""
        found = _TEXT.search(self.line(number))
        return found.start() if found else 0

    def since(self, start: Position) -> Range:
        return Range(start, max(start, self.position))

    def source(self, extent: Range) -> str:
        (first, start), (last, end) = extent
        if first == last:
            return self.line(first)[start:end]
        between = map(self.line, range(first + 1, last))
        return "".join((self.line(first)[start:], *between, self.line(last)[:end]))

    def _starts_statement(self, number: int) -> bool:
        line, margin = self.line(number), self.margin(number)
        # A dialect's own syntax may have entries such as `#gpu = [...]`, one on each line.
        may_be_entry = self.in_dialect and line.startswith(("#", "!"), margin)
        if may_be_entry and (margin > self.margin(0) or self.last.text in ("{", ",")):
            return False
        return bool(_STATEMENT.match(line))

    def _read(self) -> MlirToken:
        number, column = self.position
        while not (found := _TOKEN.match(self.line(number), column)):
            number, column = number + 1, 0
            self.reach = max(self.reach, number + 1)
            if self._first + number == len(self._lines) or self._starts_statement(number):
                return MlirToken(TokenKind.END, "", Range(self.position, self.position))
        kind = found.lastgroup or ""
        extent = Range(Position(number, found.start(kind)), Position(number, found.end()))
        return MlirToken(_KINDS[kind], found[kind], extent)
