"""What a name in a script is: its kind, type, range or signature."""

from __future__ import annotations

import re
import reprlib
from dataclasses import dataclass

from ir_lsp.features import markdown
from ir_lsp.features.assistance.docstring import Docstring
from ir_lsp.features.navigation.object_paths import brief
from ir_parser import Analysis, ObjectPath, Position, Range
from ir_parser.queries.documents import Symbol
from ir_parser.queries.installations import Installation
from ir_parser.queries.values import ValueKind, barrier_uses, index_range


@dataclass(frozen=True)
class Hover:
    range: Range
    code: str
    notes: tuple[str, ...]
    """Notes in plain text, which may quote the user's code."""
    docstring: Docstring | None = None
    path: ObjectPath | None = None
    language: str = "python"

    def plain(self) -> str:
        docstring = ["", self.docstring.plain()] if self.docstring else []
        path = [f"Path: {brief(self.path)}"] if self.path else []
        return "\n".join((self.code, *self.notes, *path, *docstring))

    def markdown(self) -> str:
        docstring = [self.docstring.markdown()] if self.docstring else []
        notes = map(markdown.prose, self.notes)
        path = [f"Path: {markdown.span(brief(self.path))}"] if self.path else []
        return "\n\n".join((markdown.fenced(self.code, self.language), *notes, *path, *docstring))


def hover(analysis: Analysis, position: Position, installation: Installation | None = None) -> Hover | None:
    symbol = analysis.symbol_at(position)
    if symbol is None and analysis.uses_scripts and (host := analysis.host.hover(position)):
        return Hover(*host)
    if symbol is None:
        return _on_index(analysis, position)
    code, notes = _code(analysis, symbol), list(symbol.description.notes)
    example = None if symbol.description.complete else analysis.example_at(position)
    if example and example.description != symbol.description:
        general = [f"In general: {symbol.description.type}"] if symbol.description.type else []
        code = _code(analysis, example)
        notes = [
            *example.description.notes,
            *(general if code != _code(analysis, symbol) else []),
            _examples(example),
        ]
        symbol = example
    elif symbol.description.kind is ValueKind.UNKNOWN:
        notes.append("Its value is not known until the file runs.")
    notes += barrier_uses(analysis, symbol.range)
    if symbol.call and symbol.call.path is None:
        notes.append(f"As called on {analysis.text.name_line(symbol.call.range.start.line)}.")
    entry = symbol.description.entry
    text = installation.documentation(entry) if installation and entry else symbol.description.docstring
    # The root is no news, and is what a name that leaves nothing in the IR gets.
    path = analysis.path_at(symbol.range.start)
    if path and (index := index_range(analysis, position, path)):
        notes.append(index.note)
    docstring = Docstring.of(text) if text else None
    return Hover(symbol.range, code, tuple(notes), docstring, path if path and path.parent else None)


def _on_index(analysis: Analysis, position: Position) -> Hover | None:
    """Return the hover of a whole index, when the cursor is on an operator or a number in it."""
    path = analysis.path_at(position)
    index = index_range(analysis, position, path) if path else None
    if index is None:
        return None
    start, end = index.range
    text = analysis.text.line(start.line)[start.column : end.column if end.line == start.line else None]
    return Hover(index.range, f"(index) {text}", (index.note,))


def _code(analysis: Analysis, symbol: Symbol) -> str:
    (line, start), (_, end) = symbol.range
    description, text = symbol.description, analysis.text.line(line)
    name = text[start:end]
    if description.signature or description.kind is ValueKind.NAMESPACE:
        name = (re.findall(r"[\w.]*$", text[:start])[0] if text[start - 1 : start] == "." else "") + name
    typed = f": {description.type}" if description.type else ""
    valued = f" = {description.value}" if description.value else ""
    return f"({description.kind}) {name}{description.signature}{typed}{valued}"


def _examples(symbol: Symbol) -> str:
    values = (
        f"{name} = {reprlib.repr(value)} ({source})" for name, (value, source, _) in symbol.examples.items()
    )
    return f"With example values: {', '.join(values)}."
