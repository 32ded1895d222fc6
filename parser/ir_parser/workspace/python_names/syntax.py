"""A chunk's syntax nodes in the positions of the whole text."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from ir_parser.ir.span import Extent
from ir_parser.script.values import name_piece
from ir_parser.syntax.text import Encoding, Position, Range, Text
from ir_parser.syntax.tree import Fragment, Tree

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef


class PlacedChunk(NamedTuple):
    """A top-level statement, where it now stands."""

    text: Text
    fragment: Fragment
    shift: int

    def range(self, first: Extent, last: Extent | None = None) -> Range:
        last = last or first
        return Range(
            self._position(first.lineno, first.col_offset),
            self._position(last.end_lineno or last.lineno, last.end_col_offset or 0),
        )

    def whole(self, node: Extent) -> Range:
        """Return a node's range, which for a definition starts at its decorators."""
        start, end = self.range(node)
        line = first_line(node) + self.shift
        return Range(Position(line, min(start.column, len(self.text.line(line)))), end)

    def name(self, node: Definition) -> Range:
        return self.range(name_piece(self.fragment, node))

    def _position(self, lineno: int, offset: int) -> Position:
        return self.text.position(lineno + self.shift, offset, Encoding.UTF8)


def first_line(node: Extent) -> int:
    decorators: list[ast.expr] = getattr(node, "decorator_list", [])
    return decorators[0].lineno if decorators else node.lineno


def chunks(tree: Tree) -> list[PlacedChunk]:
    return [PlacedChunk(tree.text, fragment, tree.shift(fragment) or 0) for fragment in tree.chunks]


def chunk_at(tree: Tree, line: int) -> PlacedChunk | None:
    fragment = tree.chunk_at(line)
    return PlacedChunk(tree.text, fragment, tree.shift(fragment) or 0) if fragment else None


def suites(node: ast.AST) -> list[list[ast.stmt]]:
    """Return the indented blocks of a statement."""
    clauses = [*getattr(node, "handlers", ()), *getattr(node, "cases", ())]
    found = [getattr(node, "body", None), *(clause.body for clause in clauses)]
    found += getattr(node, "orelse", None), getattr(node, "finalbody", None)
    return [suite for suite in found if suite and isinstance(suite, list)]


def clauses(node: ast.stmt) -> Iterator[tuple[ast.stmt | None, list[ast.stmt]]]:
    """Yield each block with the statement that heads it, if one does. A chain of `elif` is not nested."""
    while True:
        blocks = suites(node)
        yield from ((node, suite) for suite in blocks[:1])
        match node:
            case ast.If(orelse=[ast.If() as inner]) if inner.col_offset == node.col_offset:
                node = inner
            case _:
                yield from ((None, suite) for suite in blocks[1:])
                return


def covers(outer: Range, position: Position) -> bool:
    return outer.start <= position <= outer.end


def spelt(text: Text, span: Range) -> str:
    """Return the text of a range, as far as its first line goes."""
    (line, start), (last, end) = span
    return text.line(line)[start : end if last == line else None]


def last_name(node: ast.AST) -> str | None:
    """Return the `b` of `b` or `a.b`."""
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else None
