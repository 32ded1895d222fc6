"""Lets a check say where it stopped and why, so that its silence is not taken for a verdict."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ir_parser.diagnostics.findings import Finding, Rule
from ir_parser.diagnostics.model import Severity
from ir_parser.ir.span import Span

SKIPPED = Rule("skipped", "A check did not run to its end.", "", Severity.INFORMATION)
"""The findings of this rule are never diagnostics. They go into the status of their script."""


class Skip(NamedTuple):
    """Says what was not checked and why. It is the subject of its finding, so each reason is given once."""

    reason: str
    needs: tuple[str, ...] = ()
    """A `let` comment that gives values to these names would let the check run."""


def skipped(reason: str, span: Span, needs: Iterable[str] = ()) -> Finding:
    """Return the finding that marks the script around `span` as partly checked."""
    return Finding(SKIPPED, reason, span, subject=Skip(reason, tuple(needs)))
