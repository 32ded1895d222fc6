"""Reads the code cells of a notebook file, and rewrites them without changing anything else."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ir_parser.queries.syntax import Text

_STRING = r'"[^"\\]*+(?:\\.[^"\\]*+)*"'
_SOURCE = re.compile(rf'"source"\s*:\s*({_STRING}|\[(?:\s*+{_STRING}\s*+,?)*\s*\])')


class Cell(NamedTuple):
    number: int
    """The cell's number. Cells of every type are counted, from 1."""
    text: Text
    start: int
    end: int
    """The offsets of the JSON value that holds the text."""


class Ipynb:
    def __init__(self, content: str) -> None:
        """Parse a notebook, or raise `ValueError`. A notebook in another language has no cells."""
        self._content = content
        match json.loads(content):
            case {"metadata": {"kernelspec": {"language": str(language)}}} if language.lower() != "python":
                self.cells: list[Cell] = []
            case {"cells": list(cells)}:
                self.cells = list(self._code_cells(cells))
            case _:
                raise ValueError("it is not a notebook of format 4")

    def _code_cells(self, cells: list[object]) -> Iterator[Cell]:
        # `json` keeps no positions. Metadata may have a "source" too, so the values are compared.
        written = _SOURCE.finditer(self._content)
        for number, cell in enumerate(cells, 1):
            source = cell.get("source") if isinstance(cell, dict) else None
            found = next((match for match in written if json.loads(match[1]) == source), None)
            if found is None:
                raise ValueError(f"cell {number} has no source")
            if isinstance(cell, dict) and cell.get("cell_type") == "code":
                yield Cell(number, Text("".join(source or ())), *found.span(1))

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
