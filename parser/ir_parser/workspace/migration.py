"""Migrates a whole text to a release, by applying fixes until none is left."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ir_parser.diagnostics.model import Edit
from ir_parser.syntax.text import Text
from ir_parser.syntax.tree import parse
from ir_parser.workspace.analysis import Analysis
from ir_parser.workspace.fixes import apply, migration_edits
from ir_parser.workspace.language import CHANGED_MEANING

_MOST_PASSES = 8
"""A pass leaves out the fixes that overlap, and one fix can uncover another."""


class Leftover(NamedTuple):
    """A change of meaning that has no fix, and that the migrated text no longer reports."""

    line: int
    message: str


class Migration(NamedTuple):
    analysis: Analysis
    """The analysis of the migrated text."""
    leftovers: tuple[Leftover, ...] = ()
    refusal: str | None = None
    """Why the text was left as it was."""


def migrate(text: Text, analyze: Callable[[Text], Analysis]) -> Migration:
    """Apply every migration, or none if some may have been missed."""
    first = analysis = analyze(text)
    leftovers: list[Leftover] = []
    for _ in range(_MOST_PASSES):
        edits = migration_edits(analysis.diagnostics_so_far)
        if not edits:
            break
        if refusal := _obstacle(analysis):
            return Migration(first, refusal=refusal if analysis is first else "a fix would break it")
        leftovers += _leftovers(analysis, set(edits))
        leftovers = [Leftover(_moved(line, edits), message) for line, message in leftovers]
        analysis = analyze(apply(analysis.text, edits))
    if analysis is not first and _obstacle(analysis):
        return Migration(first, refusal="a fix would break it")
    still_shown = _leftovers(analysis, set())
    return Migration(analysis, tuple(item for item in dict.fromkeys(leftovers) if item not in still_shown))


def _obstacle(analysis: Analysis) -> str | None:
    problems = parse(analysis.text).problems
    if not all(problem.is_limit for problem in problems):
        return "it has a syntax error"
    return "it could not be checked in full" if problems or analysis.failures else None


def _leftovers(analysis: Analysis, applied: set[Edit]) -> list[Leftover]:
    return [
        Leftover(item.range.start.line, item.message)
        for item in analysis.diagnostics_so_far
        if item.code == CHANGED_MEANING.code and not (item.fix and applied.issuperset(item.fix.edits))
    ]


def _moved(line: int, edits: Sequence[Edit]) -> int:
    above = (edit for edit in edits if edit.range.start.line < line)
    return line + sum(
        len(Text(edit.text).lines) - 1 - (edit.range.end.line - edit.range.start.line) for edit in above
    )
