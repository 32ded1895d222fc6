"""`--format json`. Scripts rely on this shape: add keys if need be, but never change or remove one."""

import json
from pathlib import Path

from ir_lsp.cli.files import display
from ir_lsp.cli.report import Totals
from ir_parser.script.diagnostics import Fix
from ir_parser.syntax.text import Range
from ir_parser.workspace import Analysis


class JsonReport:
    def __init__(self) -> None:
        self._diagnostics: list[dict[str, object]] = []

    def add(self, path: Path, analysis: Analysis) -> None:
        self._diagnostics += (
            {
                **_place(path, diagnostic.range),
                "severity": diagnostic.severity.value,
                "code": diagnostic.code,
                "message": diagnostic.message,
                "related": [
                    {**_place(note.location.path or path, note.location.range), "message": note.message}
                    for note in diagnostic.related
                ],
                "fix": _fix(diagnostic.fix) if diagnostic.fix else None,
                "objectPath": str(diagnostic.object_path) if diagnostic.object_path else None,
            }
            for diagnostic in analysis.diagnostics
        )

    def finish(self, totals: Totals) -> None:
        unchecked = [{"path": display(path), "message": message} for path, message in totals.problems]
        report = {"files": totals.files, "diagnostics": self._diagnostics, "unchecked": unchecked}
        print(json.dumps(report | {"migrated": [display(path) for path in totals.migrated]}, indent=2))


def _fix(fix: Fix) -> dict[str, object]:
    return {"title": fix.title, "edits": [{**_range(edit.range), "text": edit.text} for edit in fix.edits]}


def _place(path: Path, span: Range) -> dict[str, object]:
    return {"path": display(path), **_range(span)}


def _range(span: Range) -> dict[str, object]:
    start, end = ({"line": at.line + 1, "column": at.column + 1} for at in span)
    return {"start": start, "end": end}
