"""A static parser for TVMScript. It never runs the code that it reads, and needs no TVM."""

from __future__ import annotations

import os
from pathlib import Path

from ir_parser.script.diagnostics import Diagnostic, Location, Related, Severity
from ir_parser.syntax.text import Position, Range, Text
from ir_parser.workspace import Analysis, Workspace

__all__ = ["Analysis", "Diagnostic", "Location", "Position", "Range", "Related", "Severity", "analyze"]


def analyze(text: str, *, path: str | os.PathLike[str] | None = None, tvm_version: str = "auto") -> Analysis:
    """Analyse the source of one Python file. With its `path`, imports of its neighbours are followed."""
    location = None if path is None else Path(path).absolute()
    return Workspace().analyze(None, Text(text), path=location, tvm_version=tvm_version)
