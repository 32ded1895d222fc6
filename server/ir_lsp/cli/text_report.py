"""The default output: each diagnostic over its source line, then a summary."""

import sys
from pathlib import Path

from ir_lsp.cli.files import display
from ir_lsp.cli.report import Totals
from ir_lsp.cli.terminal import columns, harmless, paint, tolerate_any_character
from ir_parser.script.diagnostics import Severity
from ir_parser.syntax.text import Range, Text
from ir_parser.workspace import RULES, Analysis

# Of a longer line, such as a generated one, this many characters are shown before, in and after the range.
_LONGEST_PART = 120

_NOUNS = {
    Severity.ERROR: "error",
    Severity.WARNING: "warning",
    Severity.INFORMATION: "information message",
    Severity.HINT: "hint",
}


class TextReport:
    def __init__(self) -> None:
        tolerate_any_character()

    def add(self, path: Path, analysis: Analysis) -> None:
        for diagnostic in analysis.diagnostics:
            style = diagnostic.severity.value
            label = _paint(f"{style}[{diagnostic.code}]", style)
            print(f"{label}: {_paint(harmless(diagnostic.message), 'strong')}")
            print(_snippet(path, analysis.text, diagnostic.range, style))
            for note in diagnostic.related:
                other = note.location.path
                text = analysis.imports[other] if other else analysis.text
                print(f"{_paint('note', 'note')}: {harmless(note.message)}")
                print(_snippet(other or path, text, note.location.range, "note"))
            if diagnostic.fix and RULES[diagnostic.code].migration:
                print(f"{_paint('fix', 'note')}: {harmless(diagnostic.fix.title)} (`--fix` applies it)")
            print()

    def finish(self, totals: Totals) -> None:
        found = [_count(n, noun) for severity, noun in _NOUNS.items() if (n := totals.severities[severity])]
        summary = f"Checked {_count(totals.files, 'file')}: {', '.join(found) or 'no errors'}."
        if totals.migrated:
            summary = f"Migrated {_count(len(totals.migrated), 'file')}. {summary}"
        if totals.problems:
            paths = _count(len({path for path, _ in totals.problems}), "path")
            summary = f"Incomplete: {paths} could not be checked in full. {summary}"
        print(summary)


class DiffReport:
    """Standard output holds the patch alone, so what would remain is only counted."""

    def add(self, path: Path, analysis: Analysis) -> None:
        pass

    def finish(self, totals: Totals) -> None:
        sys.stdout.flush()
        files, errors = (
            _count(len(totals.migrated), "file"),
            _count(totals.severities[Severity.ERROR], "error"),
        )
        print(f"Would migrate {files}, and leave {errors}.", file=sys.stderr)


def _snippet(path: Path, text: Text, span: Range, style: str) -> str:
    number = str(span.start.line + 1)
    place = f"{harmless(display(path))}:{number}:{span.start.column + 1}"
    return f"{' ' * len(number)}{_paint('-->', 'margin')} {place}\n{excerpt(text, span, style)}"


def excerpt(text: Text, span: Range, style: str) -> str:
    """Return the first line of a range, with carets under the range."""
    start, end = span
    line = text.line(start.line)
    stop = end.column if end.line == start.line else len(line)
    before, marked, after = line[: start.column], line[start.column : stop], line[stop:]
    if len(before) > _LONGEST_PART:
        before = "..." + before[-_LONGEST_PART:]
    marked, after = (p[:_LONGEST_PART] + "..." if len(p) > _LONGEST_PART else p for p in (marked, after))
    before, marked, after = map(harmless, (before, marked, after))

    number = str(start.line + 1)
    blank = " " * len(number)
    carets = " " * columns(before) + _paint("^" * max(columns(marked), 1), style)
    return "\n".join(
        (
            _paint(f"{blank} |", "margin"),
            f"{_paint(f'{number} |', 'margin')} {before}{marked}{after}".rstrip(),
            f"{_paint(f'{blank} |', 'margin')} {carets}",
        )
    )


def _paint(text: str, style: str) -> str:
    return paint(text, style, sys.stdout)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
