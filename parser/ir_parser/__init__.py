"""A static parser for TVMScript. It never runs the code that it reads, and needs no TVM."""

from __future__ import annotations

import os
from pathlib import Path

from ir_parser import nodes
from ir_parser.diagnostics.model import Diagnostic, Location, Related, Severity
from ir_parser.ir.compare.diff import Comparison, Verdict, structural_diff
from ir_parser.ir.node import DefRegion
from ir_parser.ir.paths.object_path import GlobalName, ObjectPath, PrintedKey, Step, StepKind
from ir_parser.ir.visit import Interrupt, Visit, Visitor, Walk, WalkError, structural_walk
from ir_parser.syntax.text import Position, Range, Text
from ir_parser.workspace import Analysis, AnalysisOptions, Workspace
from ir_parser.workspace.scripts import Located, Script

__all__ = [
    "Analysis",
    "Comparison",
    "DefRegion",
    "Diagnostic",
    "GlobalName",
    "Interrupt",
    "Located",
    "Location",
    "ObjectPath",
    "Position",
    "PrintedKey",
    "Range",
    "Related",
    "Script",
    "Severity",
    "Step",
    "StepKind",
    "Verdict",
    "Visit",
    "Visitor",
    "Walk",
    "WalkError",
    "analyze",
    "nodes",
    "structural_diff",
    "structural_walk",
]


def analyze(text: str, *, path: str | os.PathLike[str] | None = None, tvm_version: str = "auto") -> Analysis:
    """Analyse the source of one Python file. With its `path`, imports of its neighbours are followed."""
    location = None if path is None else Path(path).absolute()
    options = AnalysisOptions(tvm_version)
    analysis = Workspace(expects_edits=False).analyze(None, Text(text), path=location, options=options)
    analysis.run_deep_tier()
    return analysis
