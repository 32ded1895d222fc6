"""The syntax tree of a whole text, which shares every unchanged fragment with the tree before it."""

from __future__ import annotations

import ast
import heapq
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple, TypeGuard

from ir_parser.syntax import fragments
from ir_parser.syntax.fragments import (
    Chunk,
    Directive,
    Fragment,
    Lineage,
    outermost_functions,
    read_chunk,
    read_function,
)
from ir_parser.syntax.incremental.changed_lines import ChangedLines
from ir_parser.syntax.logical_lines import Scanned, Scanner, untouched
from ir_parser.syntax.pauses import pause
from ir_parser.syntax.python_parser import HOLE, silence_warnings
from ir_parser.syntax.repair.chunk import FILE_TOO_LONG, LONGEST_FILE, SyntaxProblem
from ir_parser.syntax.repair.line import LONGEST_STATEMENT
from ir_parser.syntax.text import Position, Range, Text
from ir_parser.syntax.type_parameters import TypeParameter

__all__ = ["HOLE", "Directive", "Fragment", "SyntaxProblem", "Tree", "TypeParameter", "parse"]


class _Piece(NamedTuple):
    """A chunk, or the blank lines and comments between two chunks."""

    chunk: Chunk
    length: int
    reach: int
    """The number of lines after the first that were read to find the end of the piece."""
    scanned: Scanned
    """The logical lines that were found in a long piece. It is empty once the piece has moved."""


class Tree:
    """One version of a document, parsed. A later parse may renumber the nodes of the chunk that it edits."""

    def __init__(self, text: Text, lines: list[str], pieces: dict[int, _Piece], unread: int) -> None:
        self.text = text
        self.lines = lines
        """The lines that were parsed. They are the text's own, unless the caller gave others."""
        self._pieces = pieces
        self._starts = [start for start, piece in pieces.items() if piece.chunk.fragment.body]
        self.chunks = tuple(pieces[start].chunk.fragment for start in self._starts)
        """One fragment for each top-level statement. The lines between them belong to none."""
        self.problems = tuple(
            SyntaxProblem(_moved(problem.range, start), problem.message)
            for start, piece in pieces.items()
            for problem in piece.chunk.problems
        )
        self.unparsed = [
            range(start, start + piece.length)
            for start, piece in (pieces.items() if self.problems else ())
            if piece.chunk.problems and not piece.chunk.fragment.body
        ]
        """The lines of code that have no nodes, because they pass a limit."""
        if unread < len(text.lines):
            self.unparsed.append(range(unread, len(text.lines)))
            line = Range(Position(unread, 0), Position(unread, len(text.line(unread))))
            self.problems += (SyntaxProblem(line, FILE_TOO_LONG),)
        self.directives = tuple(
            Directive(_moved(directive.range, start), directive.text)
            for start, piece in pieces.items()
            for directive in piece.chunk.directives
        )

    def shift(self, fragment: Fragment) -> int | None:
        """Return the offset from a fragment's line numbers to those of `text`, or None if it is gone."""
        return self._shifts.get(fragment.lineage)

    def chunk_at(self, line: int) -> Fragment | None:
        """Return the chunk at a line, or the one above a blank or comment line."""
        index = bisect_right(self._starts, line) - 1
        return self.chunks[index] if index >= 0 and line < len(self.text.lines) else None

    @cached_property
    def _shifts(self) -> dict[Lineage, int]:
        return {
            lineage: start + shift
            for start, chunk in zip(self._starts, self.chunks, strict=True)
            for lineage, shift in chunk.layout
        }


def parse(text: Text, previous: Tree | None = None, lines: list[str] | None = None) -> Tree:
    """Parse any text. `previous` changes only the cost, and which fragments are the same objects.

    `lines` are parsed in place of the text's own. They must have the same lengths.
    """
    silence_warnings()
    lines = lines or text.lines
    edit = ChangedLines.between(previous.lines if previous else [], lines)
    spare = dict(previous._pieces) if previous else {}
    pieces: dict[int, _Piece] = {}
    changed: dict[int, tuple[int, int, Scanned]] = {}
    start, readable = 0, _readable(text)
    while start < readable:
        old_start = edit.old_line(start)
        piece = spare.get(old_start)
        if (
            piece
            and not piece.chunk.fragment.is_spent
            and start + piece.length <= readable
            and (start >= edit.end or start + piece.reach < edit.start)
        ):
            del spare[old_start]
            pieces[start] = piece if start == old_start else _Piece(*piece[:3], {})
            start += piece.length
        else:
            pause()
            scanner = Scanner(lines, untouched(spare[start].scanned, edit) if start in spare else None)
            end = scanner.chunk_end(start)
            if end > readable:
                break
            changed[start] = (
                end - start,
                scanner.reach - start,
                scanner.scanned if end - start >= fragments.LONG else {},
            )
            start = end
    sources = {start: lines[start : start + length] for start, (length, *_) in changed.items()}
    chunks = _recycle(sources, {start: piece.chunk for start, piece in spare.items()}, edit)
    pieces |= {start: _Piece(chunks[start], *extent) for start, extent in changed.items()}
    return Tree(text, lines, {start: pieces[start] for start in sorted(pieces)}, start)


def _readable(text: Text) -> int:
    """Return how many lines lie within the limit."""
    lines = text.lines
    if text.size <= LONGEST_FILE:
        return len(lines)
    return bisect_right(list(accumulate(min(len(line), LONGEST_STATEMENT) for line in lines)), LONGEST_FILE)


def _recycle(sources: dict[int, list[str]], spare: dict[int, Chunk], edit: ChangedLines) -> dict[int, Chunk]:
    """Make a chunk for each start line in `sources`. Reuse the `spare` chunks where possible."""
    by_source: defaultdict[str, dict[int, Chunk]] = defaultdict(dict)
    for start, chunk in spare.items():
        if not chunk.fragment.is_spent:
            by_source[chunk.fragment.source][start] = chunk
    chunks, parsed = {}, []
    # Among equal texts, the one that the edit left alone has first claim.
    for start in sorted(sources, key=edit.touches):
        if equal := by_source.get("".join(sources[start])):
            old_start = edit.old_line(start)
            chunks[start] = equal.pop(old_start if old_start in equal else next(iter(equal)))

    left = {start: chunk for equal in by_source.values() for start, chunk in equal.items()}
    unused = [(chunk.fragment, start - 1) for start, chunk in left.items()]

    for start in sorted(sources.keys() - chunks.keys()):
        pause()
        chunks[start] = read_chunk(sources[start], left.pop(edit.old_line(start), None))
        parsed.append((chunks[start].fragment, start - 1))
    _fill_children(parsed, unused, edit)
    return chunks


def _fill_children(
    parsed: list[tuple[Fragment, int]], unused: list[tuple[Fragment, int]], edit: ChangedLines
) -> None:
    """Give each new chunk its functions. Reuse the unchanged functions of the `unused` chunks."""
    spare: defaultdict[Hashable, dict[int, Fragment]] = defaultdict(dict)
    slots: dict[Fragment, tuple[dict[int, Fragment], int]] = {}
    kept: dict[ast.AST, Fragment] = {}
    lineages: dict[tuple[int, int], Lineage] = {}
    for chunk, chunk_shift in unused:
        for function, shift in chunk.walk(chunk_shift):
            kept |= function.children
            if function is not chunk:
                equal, line = spare[function.content], function.first_lineno + shift
                equal[line], slots[function] = function, (equal, line)
                lineages[line, function.first_lineno] = function.lineage

    def is_free(function: Fragment | None) -> TypeGuard[Fragment]:
        return function is not None and all(
            inner in slots and not inner.is_spent for inner, _ in function.walk(0)
        )

    def take(function: Fragment) -> Fragment:
        for taken, _ in function.walk(0):
            equal, line = slots.pop(taken)
            equal.pop(line, None)
        return function

    # Longest first, so that no function is taken apart for an inner one while it may be wanted whole.
    queue: list[tuple[int, bool, int, int, Fragment, Fragment]] = []

    def add_children(parent: Fragment, body: Sequence[ast.stmt], shift: int) -> None:
        for node in outermost_functions(body):
            if is_free(old := kept.get(node)):
                parent.children[node] = take(old)
                continue
            child = parent.children[node] = read_function(parent, node)
            line = child.first_lineno + shift
            heapq.heappush(queue, (-len(child.source), edit.touches(line), line, id(child), parent, child))

    revised: list[tuple[Fragment, Lineage]] = []
    for chunk, shift in parsed:
        add_children(chunk, chunk.body, shift)
    while queue:
        _, _, line, _, parent, child = heapq.heappop(queue)
        node = child.body[0]
        candidates = spare.get(child.content, {}) if spare else {}
        whole = (old for old in (candidates.get(edit.old_line(line)), *candidates.values()) if is_free(old))
        if old := next(whole, None):
            parent.children[node] = take(old)
            continue
        if lineage := lineages.pop((edit.old_line(line), child.first_lineno), None):
            revised.append((child, lineage))
        if child.damaged or child.source.count("def") > 1:
            assert isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
            add_children(child, node.body, line - child.first_lineno)
    unclaimed = {function.lineage for function in slots}
    for function, lineage in revised:
        if lineage in unclaimed:
            function.lineage, lineage.current, lineage.is_edited = lineage, function, True
            lineage.renumberings += bool(edit.growth)


def _moved(relative: Range, lines: int) -> Range:
    return Range(*(Position(line + lines, column) for line, column in relative))
