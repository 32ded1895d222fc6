"""Turns suggestions into fixes, combines the fixes that migrate a file, and applies edits."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence

from ir_parser.diagnostics.findings import Suggestion
from ir_parser.diagnostics.model import Diagnostic, Edit, Fix
from ir_parser.syntax.notebook import Notebook
from ir_parser.syntax.text import Position, Range, Text
from ir_parser.workspace.language import RULES


def respelling(text: Text, suggestion: Suggestion, *uses: Range) -> Fix | None:
    """Return the fix for a suggestion, if the misspelt word is written within each of its uses."""
    pattern, words = re.compile(rf"(?<!\w){re.escape(suggestion.written)}(?!\w)"), []
    for (line, start), (last, end) in uses:
        found = pattern.search(text.line(line), start, end) if line == last else None
        if found is None:
            return None
        words.append(Range(Position(line, found.start()), Position(line, found.end())))
    return suggestion.fix(*words)


def migration_edits(diagnostics: Iterable[Diagnostic]) -> tuple[Edit, ...]:
    """Return the edits of every migration, in order. A fix that overlaps an earlier one is left out whole."""
    fixes = {
        id(item.fix.edits): item.fix.edits for item in diagnostics if item.fix and RULES[item.code].migration
    }
    taken: list[Edit] = []
    known: set[Edit] = set()
    for edits in sorted(fixes.values(), key=len, reverse=True):
        new = [edit for edit in edits if edit not in known]
        if not any(_collides(taken, edit) for edit in new):
            known.update(new)
            for edit in new:
                taken.insert(bisect_left(taken, edit.range, key=_range), edit)
    return tuple(taken)


def _range(edit: Edit) -> Range:
    return edit.range


def _collides(taken: list[Edit], edit: Edit) -> bool:
    index = bisect_left(taken, edit.range, key=_range)
    start, end = edit.range
    neighbours = (other.range for other in taken[max(index - 1, 0) : index + 1])
    return any(other == edit.range or (other.start < end and start < other.end) for other in neighbours)


def apply(text: Text, edits: Sequence[Edit]) -> Text:
    """Apply edits that are in order and do not overlap. A notebook stays a notebook."""
    if isinstance(text, Notebook):
        by_cell: list[list[Edit]] = [[] for _ in text.cells]
        for edit in edits:
            cell, within, new = text.split_edit(edit.range, edit.text)
            by_cell[cell].append(Edit(within, new))
        return Notebook(map(apply, text.cells, by_cell))
    offsets = [0]
    for line in text.lines:
        offsets.append(offsets[-1] + len(line))

    def offset(position: Position) -> int:
        return offsets[position.line] + position.column

    parts: list[str] = []
    done = 0
    for edit in edits:
        parts += text.source[done : offset(edit.range.start)], edit.text
        done = offset(edit.range.end)
    return Text("".join(parts) + text.source[done:])
