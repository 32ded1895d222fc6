"""What the analyses of all languages have in common."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from ir_parser.diagnostics.model import Diagnostic
from ir_parser.script.incremental.units import Failure
from ir_parser.syntax.text import Text


class BaseAnalysis(Protocol):
    """A text with its diagnostics: all that is needed to show them."""

    @property
    def text(self) -> Text: ...
    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]: ...
    @property
    def failures(self) -> tuple[Failure, ...]: ...
    @property
    def imports(self) -> Mapping[Path, Text]: ...
