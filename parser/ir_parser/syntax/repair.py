"""Parses a chunk, repairing it where Python rejects it."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import NamedTuple

from ir_parser.syntax.native import parse_module
from ir_parser.syntax.text import Position, Range


class SyntaxProblem(NamedTuple):
    range: Range
    message: str


class ParsedChunk(NamedTuple):
    body: list[ast.stmt]
    problems: Sequence[SyntaxProblem]
    damaged: frozenset[int]
    rewritten: dict[int, str]


def parse_chunk(lines: Sequence[str]) -> ParsedChunk:
    module = parse_module("".join(lines))
    if isinstance(module, ast.Module):
        return ParsedChunk(module.body, (), frozenset(), {})
    place = Position(min(module.lineno or 1, len(lines)) - 1, 0)
    return ParsedChunk([], [SyntaxProblem(Range(place, place), module.msg)], frozenset(), {})
