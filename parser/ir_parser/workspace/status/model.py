"""How much of a script was checked."""

from __future__ import annotations

from typing import NamedTuple

from ir_parser.diagnostics.model import Coverage as Coverage
from ir_parser.diagnostics.model import Fix
from ir_parser.syntax.text import Range


class Reason(NamedTuple):
    """Says what was not checked and why, at the first place where that holds."""

    message: str
    range: Range


class ScriptStatus(NamedTuple):
    """The coverage of one function, or of a whole module that could not be read."""

    name: str
    range: Range
    """The name of its decorator."""
    coverage: Coverage
    reasons: tuple[Reason, ...] = ()
    needs: tuple[str, ...] = ()
    """The names whose values would let more checks run."""
    fix: Fix | None = None
    """An edit that lets more be checked, such as a `let` comment for the names that are needed."""
