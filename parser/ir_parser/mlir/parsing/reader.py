"""The base of the MLIR parsers. It collects problems, and recovers from syntax errors."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from ir_parser.diagnostics.findings import Rule, Suggestion
from ir_parser.diagnostics.model import Diagnostic, Fix, Location, Related
from ir_parser.mlir import rules
from ir_parser.mlir.nodes import Event, Map
from ir_parser.mlir.parsing.tokens import MlirToken, TokenKind, TokenStream
from ir_parser.syntax.text import Position, Range

Item = TypeVar("Item")
Advised = str | tuple[str, Suggestion]
"""A message may end in a suggestion, which replaces all that the message marks."""

MOST_NESTING = 48
_LONGEST_QUOTE = 40
_ENDS_A_LIST = frozenset((")", "]", "}", ">", "->", ":", "[", "{"))
_DIVISION_COMMENT = re.compile(r"\s*(//)[^>]*[)\]]\s*[>:]")


class TooLarge(Exception):
    """Raised to skip the rest of a line that passes a limit."""

    def __init__(self, message: str, extent: Range) -> None:
        self.message = message
        self.range = extent


def problem(
    rule: Rule, message: Advised, extent: Range, *notes: tuple[Range, str], fix: Fix | None = None
) -> Diagnostic:
    if not isinstance(message, str):
        fix = message[1].fix(extent)
        message = "".join(map(str, message))
    related = tuple(Related(Location(place), text) for place, text in notes)
    return Diagnostic(rule.code, rule.severity, message, extent, related, fix)


def quoted(source: str) -> str:
    text = " ".join(source[: 4 * _LONGEST_QUOTE].split())
    return f"`{text}`" if len(text) <= _LONGEST_QUOTE else f"`{text[:_LONGEST_QUOTE]}...`"


class RecoveringReader(TokenStream):
    def __init__(self, lines: Sequence[str], first: int) -> None:
        super().__init__(lines, first)
        self.maps: list[Map] = []
        self.events: list[Event] = []
        self.problems: list[Diagnostic] = []
        self.errors = 0
        """The number of syntax errors so far, including those that were not reported."""
        self.is_in_step = True
        """Whether the reader has recovered from the last syntax error, at a comma, arrow or bracket."""
        self._depth = 0
        self._error_at: Position | None = None

    def report(
        self, rule: Rule, message: Advised, extent: Range, *notes: tuple[Range, str], fix: Fix | None = None
    ) -> None:
        self.problems.append(problem(rule, message, extent, *notes, fix=fix))

    def quote(self, extent: Range) -> str:
        return quoted(self.source(extent))

    @contextmanager
    def nested(self) -> Iterator[None]:
        self._depth += 1
        try:
            if self._depth > MOST_NESTING:
                raise TooLarge(f"this is nested more than {MOST_NESTING} deep", self.last.range)
            yield
        finally:
            self._depth -= 1

    @property
    def is_lost(self) -> bool:
        """Whether nothing has been understood since the last syntax error."""
        return self._error_at == self.position

    def syntax_error(self, message: Advised, extent: Range) -> None:
        """Report a syntax error, unless it may follow from the last one."""
        self.errors += 1
        if self.is_in_step:
            self.report(rules.SYNTAX, message, extent)
        self.is_in_step, self._error_at = False, self.position

    def discard(self) -> None:
        """Skip a token that has been reported as wrong."""
        self.take()
        self._error_at = self.position

    def expected(self, wanted: str) -> None:
        """Report what was expected, at the next token or, if the line ends too early, at the last one."""
        token, line = self.peek(), self.position.line
        if self.is_on_this_line(token):
            self.syntax_error(f"expected {wanted}, found {quoted(token.text)}", token.range)
        elif comment := self.sees(_DIVISION_COMMENT):
            extent = Range(Position(line, comment.start(1)), Position(line, comment.end(1)))
            self.syntax_error("`//` starts a comment; to divide, write `floordiv`", extent)
        else:
            self.syntax_error(f"expected {wanted} after {quoted(self.last.text)}", self.last.range)

    def expect(self, text: str, purpose: str) -> bool:
        found = self.accept(text)
        if not found:
            self.expected(f"`{text}` {purpose}")
        return found

    def items(
        self, brackets: str, what: str, item: Callable[[], Item], starts_item: Callable[[MlirToken], bool]
    ) -> list[Item]:
        """Read a list in brackets, and go on after mistakes. `item` reports a missing item itself."""
        opener, closer = brackets[0], brackets[1]
        is_open = self.expect(opener, f"to open {what}")
        if not is_open and self.peek().text in ("(", "["):
            self.discard()
        found: list[Item] = []
        if self._resume_at(closer) or not (is_open or starts_item(self.peek())):
            return found
        found.append(item())
        while not self._resume_at(closer):
            token = self.peek()
            if self._resume_at(","):
                found.append(item())
                continue
            if is_open:
                self.expected(f"`,` or `{closer}` in {what}")
            if token.text in (")", "]"):
                self.discard()
            if token.text in _ENDS_A_LIST or not (self.is_on_this_line(token) or self._is_indented(token)):
                break
            if starts_item(token):
                before = self.position
                found.append(item())
                if self.position != before:
                    continue
            self.discard()
        return found

    def _resume_at(self, text: str) -> bool:
        found = self.accept(text)
        self.is_in_step = self.is_in_step or found
        return found

    def _is_indented(self, token: MlirToken) -> bool:
        """Whether a token on a later line looks like more of the statement."""
        return token.kind is not TokenKind.END and token.range.start.column > self.margin(0)
