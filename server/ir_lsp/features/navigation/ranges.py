"""Folds and growing selections, from the syntax of scripts."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from ir_parser import Analysis, Position, Range
from ir_parser.queries.names import WORD, PlacedChunk, chunk_at, clauses, covers, first_line, suites


class Fold(NamedTuple):
    """A range of lines that can be folded. Its first line stays visible."""

    first: int
    last: int
    is_comment: bool = False


def folds(analysis: Analysis) -> list[Fold]:
    found: dict[int, Fold] = {}
    for script in analysis.script_ranges:
        if chunk := chunk_at(analysis.names.tree, script.start.line):
            for fold in (*_of_statements(chunk, chunk.fragment.body, script), *_of_comments(chunk, script)):
                if script.start.line <= fold.first < fold.last <= script.end.line:
                    found.setdefault(fold.first, fold)
    return sorted(found.values())


def _of_statements(chunk: PlacedChunk, body: list[ast.stmt], script: Range) -> Iterator[Fold]:
    for node in body:
        first, last = node.lineno + chunk.shift, (node.end_lineno or node.lineno) + chunk.shift
        if first == last or last < script.start.line or first > script.end.line:
            continue
        if not suites(node):
            yield Fold(first, last)
        for head, suite in clauses(node):
            first = head.lineno + chunk.shift if head else _clause_line(chunk, suite[0])
            yield Fold(first, (suite[-1].end_lineno or 0) + chunk.shift)
            yield from _of_statements(chunk, suite, script)


def _clause_line(chunk: PlacedChunk, first: ast.stmt) -> int:
    """Find an `else:`, which has no node of its own."""
    start = chunk.whole(first).start
    if chunk.text.line(start.line)[: start.column].strip():
        return start.line
    lines = range(start.line - 1, -1, -1)
    return next((line for line in lines if chunk.text.line(line).strip()[:1] not in ("", "#")), start.line)


def _of_comments(chunk: PlacedChunk, script: Range) -> Iterator[Fold]:
    lines = range(script.start.line, script.end.line + 1)
    for is_comment, run in groupby(lines, lambda line: chunk.text.lines[line].lstrip().startswith("#")):
        if is_comment:
            numbers = list(run)
            yield Fold(numbers[0], numbers[-1], is_comment=True)


def selections(analysis: Analysis, position: Position) -> list[Range]:
    """Return ever smaller ranges around a position, from its whole script down to its word."""
    script = next((each for each in analysis.script_ranges if covers(each, position)), None)
    chunk = chunk_at(analysis.names.tree, position.line)
    if script is None or chunk is None:
        return []
    words = WORD.finditer(analysis.text.line(position.line))
    ends = ((Position(position.line, word.start()), Position(position.line, word.end())) for word in words)
    found = [script]
    for span in (*_around(chunk, position), *(Range(*each) for each in ends)):
        if covers(span, position) and span != found[-1] and all(covers(found[-1], end) for end in span):
            found.append(span)
    return found


def _around(chunk: PlacedChunk, position: Position) -> Iterator[Range]:
    lineno, nodes = position.line - chunk.shift, list[ast.AST](chunk.fragment.body)
    while nodes:
        placed = (node for node in _placed(nodes) if first_line(node) <= lineno <= (node.end_lineno or 0))
        # Between two nodes that touch, the cursor belongs to the one that it starts.
        around = [node for node in placed if covers(chunk.whole(node), position)]
        if not around:
            return
        node = max(around, key=lambda each: chunk.whole(each).start)
        yield chunk.whole(node)
        groups: list[Sequence[_Placed]] = [*suites(node), _arguments(node)]
        for group in groups:
            if group:
                yield Range(chunk.whole(group[0]).start, chunk.whole(group[-1]).end)
        nodes = list(ast.iter_child_nodes(node))


_Placed = ast.stmt | ast.expr | ast.arg | ast.keyword


def _placed(nodes: list[ast.AST]) -> Iterator[_Placed]:
    for node in nodes:
        yield from [node] if isinstance(node, _Placed) else _placed(list(ast.iter_child_nodes(node)))


def _arguments(node: ast.AST) -> list[_Placed]:
    """Return what stands between a node's brackets."""
    match node:
        case ast.Call(args=positional, keywords=keywords):
            found: list[_Placed] = [*positional, *keywords]
        case ast.FunctionDef(args=parameters):
            found = list(_placed([parameters]))
        case ast.Tuple(elts=items) | ast.List(elts=items):
            found = [*items]
        case _:
            found = []
    return sorted(found, key=lambda each: (each.lineno, each.col_offset))
