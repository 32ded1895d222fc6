"""What every output format of `check` is given."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from ir_parser.script.diagnostics import Severity
from ir_parser.workspace import Analysis


@dataclass(slots=True)
class Totals:
    files: int = 0
    severities: Counter[Severity] = field(default_factory=Counter)
    problems: list[tuple[Path, str]] = field(default_factory=list)
    """What could not be checked, and why."""
    migrated: list[Path] = field(default_factory=list)


class Report(Protocol):
    def add(self, path: Path, analysis: Analysis) -> None: ...

    def finish(self, totals: Totals) -> None: ...
