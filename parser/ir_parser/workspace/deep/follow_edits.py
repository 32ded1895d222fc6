"""Moves diagnostics with their text, so that they stay on screen until the deep tier has run again."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from functools import cached_property

from ir_parser.diagnostics.model import Diagnostic, Edit, Location
from ir_parser.syntax.incremental.changed_lines import ChangedLines
from ir_parser.syntax.text import Position, Range, Text

# Comparing lines takes quadratic time at worst. After a larger change, all of its lines count as edited.
_MOST_COMPARED_LINES = 1_000


class _LineMap:
    def __init__(self, old: Text, new: Text) -> None:
        self._old, self._new = old.lines, new.lines
        self._edit = ChangedLines.between(old.lines, new.lines)

    @cached_property
    def _between_edits(self) -> dict[int, int]:
        """The unchanged lines between the first change and the last, as after a change in two places."""
        start, end, growth = self._edit
        old, new = self._old[start : end - growth], self._new[start:end]
        if max(len(old), len(new)) > _MOST_COMPARED_LINES:
            return {}
        blocks = SequenceMatcher(None, old, new).get_matching_blocks()
        return {start + a + offset: start + b + offset for a, b, size in blocks for offset in range(size)}

    def _line(self, line: int) -> int | None:
        start, end, growth = self._edit
        if line < start:
            return line
        return line + growth if line + growth >= end else self._between_edits.get(line)

    def range(self, old: Range) -> Range | None:
        """Return where a range now is, or None if its first or last line was edited."""
        first, last = self._line(old.start.line), self._line(old.end.line)
        if first is None or last is None:
            return None
        return Range(Position(first, old.start.column), Position(last, old.end.column))


def follow_edits(diagnostics: Sequence[Diagnostic], old: Text, new: Text) -> Iterator[Diagnostic]:
    """Yield the diagnostics of an old text at their places in a new one, without those on edited lines."""
    lines = _LineMap(old, new)
    for diagnostic in diagnostics:
        if (where := lines.range(diagnostic.range)) is None:
            continue
        related = tuple(
            replace(note, location=Location(place, note.location.path))
            for note in diagnostic.related
            if (place := note.location.range if note.location.path else lines.range(note.location.range))
        )
        if fix := diagnostic.fix:
            edits = tuple(Edit(place, edit.text) for edit in fix.edits if (place := lines.range(edit.range)))
            fix = replace(fix, edits=edits) if len(edits) == len(fix.edits) else None
        yield replace(diagnostic, range=where, related=related, fix=fix)
