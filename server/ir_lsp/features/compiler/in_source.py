"""Shows compilations in the source, as diagnostics, hovers and hints, until their script is edited."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ir_lsp.features.assistance.hover import Hover
from ir_lsp.features.assistance.inlay_hints import Hint
from ir_lsp.features.compiler import layouts
from ir_lsp.features.compiler.outputs import resources_in_words
from ir_parser import Analysis, Position, Range
from ir_parser.queries.compiler import Compilation, follow_edits, statement_range
from ir_parser.queries.documents import Diagnostic

_KERNEL = re.compile(r"(?:\bdef +|\bclass +)(\w+)|\.(\w*Kernel|device_entry)\(")
"""The words of a script that stand for its kernel."""

Current = list[tuple[Compilation, int]]
"""Compilations whose script is as it was, each with the number of lines by which the script has moved."""


def current(analysis: Analysis, compilations: Iterable[Compilation]) -> Current:
    found, scripts = [], analysis.find_scripts()
    for compilation in compilations:
        subject = compilation.subject
        old = subject.text.lines[subject.range.start.line : subject.range.end.line + 1]
        # A file may define the same script twice, and the one that was compiled has moved least.
        shifts = [
            start.line - subject.range.start.line
            for start, end in (script.range for script in scripts if script.name == subject.name)
            if [*map(str.rstrip, analysis.text.lines[start.line : end.line + 1])] == [*map(str.rstrip, old)]
        ]
        found += [(compilation, min(shifts, key=abs))] if shifts else []
    return found


def diagnostics(analysis: Analysis, compilations: Iterable[Compilation]) -> list[Diagnostic]:
    # Two scripts that fail on one line of their factory are one mistake.
    moved = {
        diagnostic: None
        for compilation, _ in current(analysis, compilations)
        for diagnostic in follow_edits(compilation.diagnostics, compilation.subject.text, analysis.text)
    }
    return analysis.at_user_levels([*moved])


def hover(
    analysis: Analysis, compilations: Iterable[Compilation], position: Position, plain: Hover | None
) -> Hover | None:
    """Add to a hover what the compiler found of the buffer or the kernel at a position."""
    for compilation, shift in current(analysis, compilations):
        start, end = compilation.subject.range
        if not start.line <= position.line - shift <= end.line:
            continue
        heading = f"Compiled for {compilation.target}:"
        symbol = analysis.symbol_at(position)
        if plain and symbol and symbol.definition and symbol.definition.path is None:
            (line, first), (_, last) = symbol.definition.range
            for layout in compilation.outcome.get("layouts", ()):
                if (layout["line"], layout["name"]) == (
                    line - shift + 1,
                    analysis.text.line(line)[first:last],
                ):
                    return replace(plain, notes=(*plain.notes, f"{heading} {layouts.in_words(layout)}"))
        notes = [f"{heading} {words}." for words in _resources(compilation)]
        for word in _KERNEL.finditer(analysis.text.line(position.line)) if notes else ():
            first, last = word.span(word.lastindex or 0)
            if first <= position.column <= last:
                place = Range(Position(position.line, first), Position(position.line, last))
                plain = plain or Hover(place, f"(kernel) {word[word.lastindex or 0]}", ())
                return replace(plain, notes=(*plain.notes, *notes))
    return plain


def hints(analysis: Analysis, compilations: Iterable[Compilation], lines: range) -> Iterator[Hint]:
    """Yield each buffer's layout at the end of its line, and the resources on the script's first line."""

    def hint(line: int, label: str, tooltip: str) -> Hint:
        return Hint(statement_range(analysis.text, line).end, f"  {label}", tooltip)

    for compilation, shift in current(analysis, compilations):
        start, end = compilation.subject.range
        for layout in compilation.outcome.get("layouts", ()):
            line = (layout["line"] or 0) - 1
            is_here = start.line <= line <= end.line and layout["name"] in compilation.subject.text.line(line)
            if is_here and line + shift in lines:
                yield hint(line + shift, layouts.brief(layout), layouts.in_words(layout))
        if start.line + shift in lines and (words := _resources(compilation)):
            yield hint(start.line + shift, "; ".join(words), compilation.summary)


def _resources(compilation: Compilation) -> list[str]:
    kernels = compilation.outcome.get("resources", []) if compilation.is_accepted else []
    return [f"{kernel['name']}: " * (len(kernels) > 1) + resources_in_words(kernel) for kernel in kernels]
