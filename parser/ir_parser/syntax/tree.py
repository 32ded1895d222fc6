"""The syntax tree of a whole text, which shares every unchanged fragment with the tree before it."""

from __future__ import annotations

import ast
import heapq
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import NamedTuple

from ir_parser.syntax.fragments import (
    Chunk,
    Directive,
    Fragment,
    outermost_functions,
    read_chunk,
    read_function,
)
from ir_parser.syntax.native import HOLE, silence_warnings
from ir_parser.syntax.repair import SyntaxProblem
from ir_parser.syntax.statements import Scanner
from ir_parser.syntax.text import Position, Range, Text
from ir_parser.syntax.type_parameters import TypeParameter

__all__ = ["HOLE", "Directive", "Fragment", "SyntaxProblem", "Tree", "TypeParameter", "parse"]


class _Piece(NamedTuple):
    """A chunk, or the blank and comment lines between two."""

    chunk: Chunk
    length: int
    reach: int
    """How many lines past its first one were read to find its end."""


class Tree:
    """One version of a document, parsed. It stays valid after later parses."""

    def __init__(self, text: Text, pieces: dict[int, _Piece]) -> None:
        self.text = text
        self._pieces = pieces
        self._starts = [start for start, piece in pieces.items() if piece.chunk.fragment.body]
        self.chunks = tuple(pieces[start].chunk.fragment for start in self._starts)
        """One fragment for each top-level statement. The lines between them belong to none."""
        self.problems = tuple(
            SyntaxProblem(_moved(problem.range, start), problem.message)
            for start, piece in pieces.items()
            for problem in piece.chunk.problems
        )
        self.directives = tuple(
            Directive(_moved(directive.range, start), directive.text)
            for start, piece in pieces.items()
            for directive in piece.chunk.directives
        )

    def shift(self, fragment: Fragment) -> int | None:
        """Return what turns the fragment's `lineno`s into lines of `text`, or None if it is not here."""
        return self._shifts.get(fragment)

    def chunk_at(self, line: int) -> Fragment | None:
        """Return the chunk at a line, or the one above a blank or comment line."""
        index = bisect_right(self._starts, line) - 1
        return self.chunks[index] if index >= 0 and line < len(self.text.lines) else None

    @cached_property
    def _shifts(self) -> dict[Fragment, int]:
        shifts: dict[Fragment, int] = {}
        for start, chunk in zip(self._starts, self.chunks, strict=True):
            shifts.update(chunk.walk(start - 1))
        return shifts


def parse(text: Text, previous: Tree | None = None) -> Tree:
    """Parse any text. `previous` changes only the cost, and which fragments are the same objects."""
    silence_warnings()
    lines = text.lines
    edit = _Edit.between(previous.text.lines if previous else [], lines)
    spare = dict(previous._pieces) if previous else {}
    pieces: dict[int, _Piece] = {}
    changed: dict[int, tuple[int, int]] = {}
    start = 0
    while start < len(lines):
        old_start = edit.old_line(start)
        piece = spare.get(old_start)
        if piece and (start >= edit.end or start + piece.reach < edit.start):
            pieces[start] = spare.pop(old_start)
            start += piece.length
        else:
            scanner = Scanner(lines)
            end = scanner.chunk_end(start)
            changed[start] = end - start, scanner.reach - start
            start = end
    sources = {start: lines[start : start + length] for start, (length, _) in changed.items()}
    chunks = _recycle(sources, {start: piece.chunk for start, piece in spare.items()}, edit)
    pieces |= {start: _Piece(chunks[start], *extent) for start, extent in changed.items()}
    return Tree(text, {start: pieces[start] for start in sorted(pieces)})


class _Edit(NamedTuple):
    """The lines of the new text outside which it equals the old."""

    start: int
    end: int
    growth: int

    @staticmethod
    def between(old: list[str], new: list[str]) -> _Edit:
        start = _common_prefix(old, new)
        kept = _common_prefix(old[start:][::-1], new[start:][::-1])
        return _Edit(start, len(new) - kept, len(new) - len(old))

    def old_line(self, line: int) -> int:
        return line - self.growth if line >= self.end else line

    def touches(self, line: int) -> bool:
        return self.start <= line < self.end


def _common_prefix(old: list[str], new: list[str]) -> int:
    # Comparing slices runs in C, and costs a pointer test for each line that the texts share.
    length, limit = 0, min(len(old), len(new))
    for step in (512, 16, 1):
        while length + step <= limit and old[length : length + step] == new[length : length + step]:
            length += step
    return length


def _recycle(sources: dict[int, list[str]], spare: dict[int, Chunk], edit: _Edit) -> dict[int, Chunk]:
    """Make the chunk for each start line in `sources`, from the `spare` ones as far as they go."""
    by_source: defaultdict[str, dict[int, Chunk]] = defaultdict(dict)
    for start, chunk in spare.items():
        by_source[chunk.fragment.source][start] = chunk
    chunks, parsed = {}, []
    # Among equal texts, the one that the edit left alone has first claim.
    for start in sorted(sources, key=edit.touches):
        if equal := by_source.get("".join(sources[start])):
            old_start = edit.old_line(start)
            chunks[start] = equal.pop(old_start if old_start in equal else next(iter(equal)))
        else:
            chunks[start] = read_chunk(sources[start])
            parsed.append((chunks[start].fragment, start - 1))
    unused = [(chunk.fragment, start - 1) for equal in by_source.values() for start, chunk in equal.items()]
    _fill_children(parsed, unused, edit)
    return chunks


def _fill_children(
    parsed: list[tuple[Fragment, int]], unused: list[tuple[Fragment, int]], edit: _Edit
) -> None:
    """Give new chunks their functions, taking those of the unused chunks where they are the same."""
    spare: defaultdict[Hashable, dict[int, Fragment]] = defaultdict(dict)
    places: dict[Fragment, tuple[dict[int, Fragment], int]] = {}
    for chunk, chunk_shift in unused:
        for function, shift in chunk.walk(chunk_shift):
            if function is not chunk:
                equal, line = spare[function.content()], function.first_lineno + shift
                equal[line], places[function] = function, (equal, line)

    # Longest first, so that no function is taken apart for an inner one while it may be wanted whole.
    queue: list[tuple[int, bool, int, int, Fragment, Fragment]] = []

    def add_children(parent: Fragment, body: Sequence[ast.stmt], shift: int) -> None:
        for node in outermost_functions(body):
            child = parent.children[node] = read_function(parent, node)
            line = child.first_lineno + shift
            heapq.heappush(queue, (-len(child.source), edit.touches(line), line, id(child), parent, child))

    for chunk, shift in parsed:
        add_children(chunk, chunk.body, shift)
    while queue:
        _, _, line, _, parent, child = heapq.heappop(queue)
        node = child.body[0]
        if spare and (candidates := spare.get(child.content())):
            old = candidates.get(edit.old_line(line)) or next(iter(candidates.values()))
            parent.children[node] = old
            for taken, _ in old.walk(0):
                equal, line = places[taken]
                equal.pop(line, None)
        elif child.damaged or child.source.count("def") > 1:
            assert isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
            add_children(child, node.body, line - child.first_lineno)


def _moved(relative: Range, lines: int) -> Range:
    return Range(*(Position(line + lines, column) for line, column in relative))
