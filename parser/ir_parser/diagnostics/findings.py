"""Rules, and the findings that the parser records against them before they have a place in a file."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from ir_parser.diagnostics.model import Edit, Fix, Severity
from ir_parser.diagnostics.plurals import count as count
from ir_parser.ir.kinds import Kind
from ir_parser.ir.span import Span
from ir_parser.syntax.text import Range


@dataclass(frozen=True, eq=False)
class Rule:
    code: str
    explanation: str
    example: str
    """Statements that break the rule, in the kernel that the reference page shows, or a whole script."""
    severity: Severity = Severity.ERROR
    textual: bool = False
    """Whether the text alone breaks the rule, whatever values reach it."""
    migration: bool = False
    """Whether the rule's fixes keep the script's meaning, so that they can be applied without review."""
    faded: bool = False
    """Whether the rule marks code that has no effect, which editors grey out."""
    enabled: bool = True
    """This is False if the rule is off until the `rules` setting gives it a level."""
    needs_compiler: bool = False
    """Whether only a request to compile reports it."""
    language: str = "python"
    """The language in which the example is written."""
    version: str | None = None
    """The `tvmVersion` that the example needs in order to break the rule, if it needs one."""


class LastLine(NamedTuple):
    """A line number in a message. It is filled in late, because cached findings move."""

    span: Span


@dataclass(frozen=True, slots=True)
class Suggestion:
    """The part of a message that offers a word in place of a misspelt one. It also gives the quick fix."""

    written: str
    meant: str | None
    """If there is no likely word, this is None and the suggestion adds nothing to the message."""
    owner: str = ""
    """The text that is shown before the word, such as `T.`. The fix leaves it alone."""

    def __str__(self) -> str:
        return f"; did you mean `{self.owner}{self.meant}`?" if self.meant else ""

    def fix(self, *words: Range) -> Fix | None:
        """Return the fix that writes the suggested word in each of the ranges."""
        if not self.meant:
            return None
        return Fix(f"Change to `{self.meant}`", tuple(Edit(word, self.meant) for word in sorted({*words})))


class NoteKind(Kind):
    ALSO_USED = "also used here"
    """The note marks a later finding that is the same mistake."""


Message = str | tuple[str | LastLine | Suggestion, ...]
Note = tuple[Span, str | NoteKind]


Replacement = tuple[Span, str]


@dataclass(frozen=True, slots=True)
class PendingFix:
    """A fix whose spans have not yet been turned into positions in a file."""

    title: str
    replacements: tuple[Replacement, ...]
    whole_file: bool = False
    """Whether the fix removes the sign that the file is old, so that all other migrations must follow."""


@dataclass(frozen=True, slots=True)
class Finding:
    rule: Rule
    message: Message
    span: Span
    related: tuple[Note, ...] = ()
    subject: object = None
    """Findings of one rule with the same subject are one mistake, which is reported at the first."""
    fix: PendingFix | None = None

    @property
    def suggestion(self) -> Suggestion | None:
        parts = () if isinstance(self.message, str) else self.message
        return next((part for part in parts if isinstance(part, Suggestion)), None)


class Fault(Exception):
    """Raised to abandon an expression or statement. Without a span, the finding covers all of it."""

    def __init__(self, rule: Rule, message: Message, span: Span | None = None, *related: Note) -> None:
        self.rule = rule
        self.message = message
        self.span = span
        self.related = related


def are(number: int) -> str:
    return "is" if number == 1 else "are"


def closest(word: str, candidates: Iterable[str]) -> str | None:
    """Return the candidate of which `word` is most likely a misspelling."""
    return _closest(word, frozenset(candidates))


@lru_cache(maxsize=256)
def _closest(word: str, candidates: frozenset[str]) -> str | None:
    names = sorted(candidates - {word})
    exact = [name for name in names if word.lower() in (name.lower(), name.rpartition(".")[2].lower())]
    alike = [name for name in names if name.count(".") == word.count(".")]
    return next(iter(exact or difflib.get_close_matches(word[:100], alike, 1, 0.66)), None)


def did_you_mean(written: str, candidates: Iterable[str], owner: str = "") -> Suggestion:
    return Suggestion(written, closest(written, candidates), owner)
