"""Recognises IR that was saved from a terminal together with its colour codes."""

from __future__ import annotations

from ir_parser.diagnostics.model import Edit, Fix
from ir_parser.syntax.excerpts import COLOUR_CODE
from ir_parser.syntax.text import Position, Range, Text
from ir_parser.workspace.language import recognition


def coloured_decorator(text: Text) -> Range | None:
    """Return the first line that holds a script's decorator among colour codes."""
    for number, line in enumerate(text.lines if "\x1b" in text.source else ()):
        if "\x1b" in line and recognition.DECORATOR_LINE.match(COLOUR_CODE.sub("", line)):
            return Range(Position(number, 0), Position(number, len(text.line(number))))
    return None


def without_colours(text: Text) -> Text:
    """Return coloured IR as a terminal shows it, and any other text as it is."""
    return Text(COLOUR_CODE.sub("", text.source)) if coloured_decorator(text) else text


def colour_removal(text: Text) -> Fix:
    edits = (
        Edit(Range(Position(number, 0), Position(number, len(line))), COLOUR_CODE.sub("", line))
        for number, line in enumerate(map(text.line, range(len(text.lines))))
        if "\x1b" in line
    )
    return Fix("Remove the colour codes", tuple(edits))
