"""The fixes on offer at a selection."""

from __future__ import annotations

from ir_parser import Analysis, Range
from ir_parser.script.diagnostics import Diagnostic, Fix


def fixes(analysis: Analysis, selection: Range) -> dict[Fix, list[Diagnostic]]:
    """Return each fix once, with the diagnostics that it mends among those that touch the selection."""
    found: dict[Fix, list[Diagnostic]] = {}
    for diagnostic in analysis.diagnostics:
        start, end = diagnostic.range
        if diagnostic.fix and start <= selection.end and selection.start <= end:
            found.setdefault(diagnostic.fix, []).append(diagnostic)
    return found
