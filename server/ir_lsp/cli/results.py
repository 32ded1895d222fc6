"""The jobs and results of `check` as plain data, which workers can send and every output format can read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ir_lsp.cli.files import display
from ir_lsp.settings import Settings
from ir_parser.queries.basics import Coverage, Range, Severity

if TYPE_CHECKING:
    from ir_lsp.cli.rewrite import Rewrite
    from ir_parser.queries.files import Inputs


class Job(NamedTuple):
    path: Path
    settings: Settings
    migrates: bool = False
    is_verbose: bool = False


class PackageUse(NamedTuple):
    packages: Sequence[str]
    """The package that a file is written with, and then the one beneath it."""
    mentions_tvm: bool


class InNotebook(NamedTuple):
    cell: int
    """The cell's number. Cells of every type are counted, from 1."""
    file_line: int
    """Where the range starts in the file's JSON, from 0."""


class Excerpt(NamedTuple):
    path: Path
    range: Range
    """The range. In a notebook it is relative to the cell."""
    line: str
    """The first line of the range."""
    notebook: InNotebook | None = None

    def __str__(self) -> str:
        return f"{self.file_and_line}:{self.range.start.column + 1}"

    @property
    def file_and_line(self) -> str:
        cell = f":cell {self.notebook.cell}" if self.notebook else ""
        return f"{display(self.path)}{cell}:{self.range.start.line + 1}"


class FixExcerpt(NamedTuple):
    title: str
    edits: tuple[tuple[Excerpt, str], ...]
    migrates: bool
    """Whether `--fix` applies it."""


class Mistake(NamedTuple):
    """A diagnostic that can be shown without its analysis."""

    code: str
    severity: Severity
    message: str
    place: Excerpt
    related: tuple[tuple[Excerpt, str], ...]
    fix: FixExcerpt | None
    object_path: str | None


class ScriptResult(NamedTuple):
    """How much of a script was checked, in a form that can be shown without its analysis."""

    name: str
    coverage: Coverage
    place: Excerpt
    reasons: tuple[tuple[Excerpt, str], ...]
    needs: tuple[str, ...]


class Problem(NamedTuple):
    """What could not be checked, and why."""

    path: Path
    message: str
    details: str = ""


@dataclass(slots=True)
class FileResult:
    """The result of checking one file."""

    mistakes: list[Mistake] | None = None
    """The diagnostics, or None if the file was not analysed."""
    problems: list[Problem] = field(default_factory=list)
    rewrite: Rewrite | None = None
    warnings: list[str] = field(default_factory=list)
    """What a migration left undone."""
    scripts: list[ScriptResult] | None = None
    """The status of each script, or None if the file is not Python."""
    inputs: Inputs | None = None
    """All that the analysis read from the disk, or None if a second read might not give the same."""
    use: PackageUse | None = None
    installations: Sequence[str] = ()
    """The packages whose installations the analysis asked for."""


@dataclass(slots=True)
class Results:
    """The results of the whole run, in the order of the paths."""

    files: int = 0
    python_files: int = 0
    mistakes: list[Mistake] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    migrated: list[Path] = field(default_factory=list)
    hidden_hints: int = 0
    compilations: list[dict[str, object]] | None = None
    """Only `compile` has these: one for each script, as its JSON gives them."""
    is_verbose: bool = False
    scripts: list[ScriptResult] = field(default_factory=list)

    @property
    def coverage(self) -> Counter[Coverage]:
        return Counter(script.coverage for script in self.scripts)

    @property
    def severities(self) -> Counter[Severity]:
        return Counter(mistake.severity for mistake in self.mistakes)
