"""Tells the user which scripts were only partly checked, without marking anything as wrong."""

from __future__ import annotations

from dataclasses import replace

from ir_lsp.features.assistance.hover import Hover
from ir_parser import Analysis, Position, Range
from ir_parser.queries.documents import Coverage, Fix, ScriptStatus

_MOST_NAMED = 5


def partly_checked(analysis: Analysis) -> list[ScriptStatus]:
    return [status for status in analysis.statuses if status.coverage is Coverage.PARTLY]


def lens_title(analysis: Analysis, status: ScriptStatus) -> str:
    """Return one short line, which leaves the details to the hover."""
    if status.needs:
        more = len(status.needs) - _MOST_NAMED
        names = ", ".join(status.needs[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
        return f"Partly checked: no values for {names}"
    first, *others = status.reasons
    line = analysis.text.name_line(first.range.start.line)
    return f"Partly checked: {first.message} ({line}{f', and {len(others)} more' if others else ''})"


def _on_decorator(analysis: Analysis, line: int) -> ScriptStatus | None:
    # Statuses need the deep tier, which a request elsewhere must not start.
    if line >= len(analysis.text.lines) or not analysis.text.line(line).lstrip().startswith("@"):
        return None
    return next((status for status in partly_checked(analysis) if status.range.start.line == line), None)


def with_coverage(analysis: Analysis, position: Position, hover: Hover | None) -> Hover | None:
    """Add to the hover of a script's decorator what was not checked, and why."""
    status = _on_decorator(analysis, position.line)
    if status is None or not status.range.start <= position <= status.range.end:
        return hover
    notes = [f"`{status.name}` is partly checked."]
    for message, where in status.reasons:
        notes.append(f"On {analysis.text.name_line(where.start.line)}, {message}.")
    if status.needs:
        values = ", ".join(f"{name}=..." for name in status.needs)
        notes.append(f"To check more, give example values in the function: `# ir-lsp: let {values}`")
    if hover is None:
        start, end = status.range
        return Hover(status.range, analysis.text.line(start.line)[start.column : end.column], tuple(notes))
    return replace(hover, notes=(*hover.notes, *notes))


def let_comment(analysis: Analysis, selection: Range) -> Fix | None:
    """Return the edit that inserts a `let` comment, if the selection starts on a script's decorator."""
    status = _on_decorator(analysis, selection.start.line)
    return status.fix if status else None
