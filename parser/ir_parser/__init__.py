"""A static parser for TVMScript. It never runs the code that it reads, and needs no TVM."""

from __future__ import annotations

import os
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ir_parser import nodes
    from ir_parser.diagnostics.model import Diagnostic, Location, Related, Severity
    from ir_parser.ir.compare.diff import Comparison, Verdict, structural_diff
    from ir_parser.ir.node import DefRegion
    from ir_parser.ir.paths.object_path import GlobalName, ObjectPath, PrintedKey, Step, StepKind
    from ir_parser.ir.visit import Interrupt, Visit, Visitor, Walk, WalkError, structural_walk
    from ir_parser.syntax.text import Position, Range
    from ir_parser.workspace import Analysis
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

# A name is imported when it is first used, because every import of a module of ours runs this file.
_NAMES_BY_MODULE = {
    "diagnostics.model": ("Diagnostic", "Location", "Related", "Severity"),
    "ir.compare.diff": ("Comparison", "Verdict", "structural_diff"),
    "ir.node": ("DefRegion",),
    "ir.paths.object_path": ("GlobalName", "ObjectPath", "PrintedKey", "Step", "StepKind"),
    "ir.visit": ("Interrupt", "Visit", "Visitor", "Walk", "WalkError", "structural_walk"),
    "syntax.text": ("Position", "Range", "Text"),
    "workspace": ("Analysis", "AnalysisOptions", "Workspace"),
    "workspace.scripts": ("Located", "Script"),
}

if not TYPE_CHECKING:  # A type checker would accept any name.

    def __getattr__(name: str) -> object:
        if name == "nodes":
            return import_module(f"{__name__}.nodes")
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def analyze(text: str, *, path: str | os.PathLike[str] | None = None, tvm_version: str = "auto") -> Analysis:
    """Analyse the source of one Python file. With its `path`, imports of its neighbours are followed."""
    from ir_parser.syntax.text import Text
    from ir_parser.workspace import AnalysisOptions, Workspace

    location = None if path is None else Path(path).absolute()
    options = AnalysisOptions(tvm_version)
    analysis = Workspace(expects_edits=False).analyze(None, Text(text), path=location, options=options)
    analysis.run_deep_tier()
    return analysis
