"""Joins a notebook's code cells into one text, and maps positions in it back to their cells."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable
from functools import lru_cache

from ir_parser.syntax.ipython import as_python
from ir_parser.syntax.logical_lines import scan_line
from ir_parser.syntax.text import Position, Range, Text


class Notebook(Text):
    """The Python that the cells amount to when they are run from top to bottom. Cells count from 0."""

    def __init__(self, cells: Iterable[Text]) -> None:
        super().__init__("")
        self.cells = tuple(cells)
        """The cells as the user wrote them, including magics."""
        self._starts: list[int] = []
        lines: list[str] = []
        for cell in self.cells:
            header, *body = _lines_of(cell)
            lines.append(header)
            self._starts.append(len(lines))
            lines += body
        self.lines = [*lines, ""]

    def name_line(self, number: int) -> str:
        cell, (start, _) = self.split(Range(Position(number, 0), Position(number, 0)))
        return f"line {start.line + 1} of code cell {cell + 1}"

    def extent(self, cell: int) -> Range:
        """Return the part of this text that a cell became."""
        first = self._starts[cell]
        last = first + len(self.cells[cell].lines) - 1
        return Range(Position(first, 0), Position(last, len(self.line(last))))

    def joined(self, cell: int, position: Position) -> Position:
        """Return the place in this text of a place in a cell."""
        line = self._starts[cell] + position.line
        return Position(line, min(position.column, len(self.line(line))))

    def cell_at(self, line: int) -> int:
        """Return the cell that a line came from. The line between two cells counts as the first one's end."""
        return max(bisect_right(self._starts, line) - 1, 0)

    def split(self, span: Range) -> tuple[int, Range]:
        """Return the cell in which a range starts, and the part of the range in it, in its own positions."""
        cell = self.cell_at(span.start.line)
        return cell, Range(*(self._within(cell, position) for position in span))

    def split_edit(self, span: Range, new: str) -> tuple[int, Range, str]:
        """Return an edit of this text as an edit of one cell, whose last line has no line break."""
        cell, within = self.split(span)
        is_below = span.start.line > self.extent(cell).end.line and within.start.column > 0
        return cell, within, "\n" + new.removesuffix("\n") if is_below else new

    def _within(self, cell: int, position: Position) -> Position:
        text, line = self.cells[cell], position.line - self._starts[cell]
        if line < 0:
            return Position(0, 0)
        if line >= len(text.lines):
            return Position(len(text.lines) - 1, len(text.lines[-1]))
        return Position(line, min(position.column, len(text.line(line))))


@lru_cache(maxsize=1024)  # By identity, so that a keystroke translates one cell.
def _lines_of(cell: Text) -> tuple[str, ...]:
    """Return a cell's lines, after one extra line that ends anything the previous cell left open."""
    lines = as_python(cell.lines)
    first = next((line for line in map(scan_line, lines) if line.code), None)
    # IPython lets a whole cell be indented.
    return "if True:\n" if first and first.indent else "pass\n", *lines
