"""What the analysis tells its user."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from ir_parser.ir.paths.object_path import ObjectPath
from ir_parser.syntax.text import Range


class Severity(StrEnum):
    """An error is rejected by the real tool; a warning may be accepted, and is wrong."""

    ERROR = "error"
    WARNING = "warning"
    INFORMATION = "information"
    HINT = "hint"


class Coverage(StrEnum):
    """How much of a script was checked."""

    CHECKED = "checked"
    PARTLY = "partly"
    UNREAD = "unread"


@dataclass(frozen=True, slots=True)
class Location:
    """A range in the analysed text or, where `path` is set, in another file."""

    range: Range
    path: Path | None = None


@dataclass(frozen=True, slots=True)
class Related:
    """Another place that explains a diagnostic."""

    location: Location
    message: str


@dataclass(frozen=True, slots=True)
class Edit:
    range: Range
    text: str


@dataclass(frozen=True, slots=True)
class Fix:
    """Edits of the analysed text that mend a diagnostic. They do not overlap."""

    title: str
    edits: tuple[Edit, ...]
    whole_file: bool = False
    """Whether the edits migrate the whole file."""


@dataclass(frozen=True, slots=True)
class Diagnostic:
    """One mistake. `code` names its rule and is stable; the message's wording is not."""

    code: str
    severity: Severity
    message: str
    range: Range
    related: tuple[Related, ...] = ()
    fix: Fix | None = None
    object_path: ObjectPath | None = None
    """The path to the smallest node around the mistake, or None outside a script's function."""
    faded: bool = False
    """Whether the range is code that has no effect."""
