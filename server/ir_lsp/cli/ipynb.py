"""Reads the code cells of a notebook file, and rewrites them without changing anything else."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ir_parser.queries.syntax import Text

_STRING = r'"[^"\\]*+(?:\\.[^"\\]*+)*"'
_SEPARATORS = re.compile(r"[\s,:]*")


class Cell(NamedTuple):
    number: int
    """The cell's number. Cells of every type are counted, from 1."""
    text: Text
    start: int
    end: int
    """The offsets of the JSON value that holds the text."""


class _JsonValue(NamedTuple):
    """A value with its offsets, which `json.loads` does not keep."""

    value: Any
    start: int
    end: int


class Ipynb:
    def __init__(self, content: str) -> None:
        """Parse a notebook, or raise `ValueError`. A notebook in another language has no cells."""
        self._content = content
        # An editor creates a new notebook as an empty file.
        match json.loads(content) if content.strip() else {"cells": []}:
            case {"metadata": {"kernelspec": {"language": str(language)}}} if language.lower() != "python":
                self.cells: list[Cell] = []
            case {"cells": []}:
                self.cells = []
            case {"cells": list()}:
                self.cells = list(self._code_cells())
            case _:
                raise ValueError("it is not a notebook of format 4")

    def _code_cells(self) -> Iterator[Cell]:
        cells = self._members(self._content.index("{"))["cells"]
        for number, cell in enumerate(self._items(cells.start), 1):
            members = self._members(cell.start) if isinstance(cell.value, dict) else {}
            match members.get("source"):
                case (str() | list() as lines, start, end) if all(isinstance(line, str) for line in lines):
                    if cell.value.get("cell_type") == "code":
                        yield Cell(number, Text("".join(lines)), start, end)
                case _:
                    raise ValueError(f"cell {number} has no source")

    def _items(self, opening: int) -> Iterator[_JsonValue]:
        """Yield the items of the array that opens at an offset, or an object's keys and values in turn."""
        decoder, end = json.JSONDecoder(), opening + 1
        while (gap := _SEPARATORS.match(self._content, end)) and self._content[gap.end()] not in "]}":
            value, end = decoder.raw_decode(self._content, gap.end())
            yield _JsonValue(value, gap.end(), end)

    def _members(self, opening: int) -> dict[str, _JsonValue]:
        items = self._items(opening)
        return {key.value: value for key, value in zip(items, items, strict=True)}

    def file_line(self, cell: Cell, line: int) -> int:
        """Return the line of the file that holds a line of a cell. Both count from 0."""
        offset = cell.start
        for string in re.compile(_STRING).finditer(self._content, cell.start, cell.end):
            offset = string.start()
            line -= json.loads(string[0]).count("\n")
            if line < 0:
                break
        return self._content.count("\n", 0, offset)

    def rewritten(self, texts: Sequence[Text]) -> str:
        """Return the file with these texts in its code cells."""
        parts, done = [], 0
        for cell, text in zip(self.cells, texts, strict=True):
            if text.source != cell.text.source:
                parts += [self._content[done : cell.start], self._value(cell, text)]
                done = cell.end
        return "".join(parts) + self._content[done:]

    def _value(self, cell: Cell, text: Text) -> str:
        """Write a text in the layout of the value that it replaces."""
        old, escapes = self._content[cell.start : cell.end], self._content.isascii()
        if old.startswith('"'):
            return json.dumps(text.source, ensure_ascii=escapes)
        inner = old[1:-1]
        before, after = inner[: len(inner) - len(inner.lstrip())], inner[len(inner.rstrip()) :]
        lines = (json.dumps(line, ensure_ascii=escapes) for line in text.lines if line)
        return f"[{before}{f',{before}'.join(lines)}{after}]"
