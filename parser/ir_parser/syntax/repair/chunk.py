"""Parses a chunk. If Python rejects it, parses a repaired copy and restores the positions."""

from __future__ import annotations

import ast
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

from ir_parser.syntax.incremental.changed_lines import ChangedLines
from ir_parser.syntax.incremental.reparse import Reparse
from ir_parser.syntax.logical_lines import BOM, Scanned, Scanner, indentation, untouched
from ir_parser.syntax.python_parser import parse_module
from ir_parser.syntax.repair.blocks import NestedLine, arrange
from ir_parser.syntax.repair.draft import Draft
from ir_parser.syntax.repair.line import FORBIDDEN, LONGEST_STATEMENT, TOO_LONG, describe_forbidden, mend
from ir_parser.syntax.text import Encoding, Position, Range, width

LONGEST_FILE = 10_000_000
"""The limit in characters. A line counts for at most the length of the longest statement."""
FILE_TOO_LONG = f"the file is over the limit of {LONGEST_FILE:,} characters, and is not checked from here on"


class SyntaxProblem(NamedTuple):
    range: Range
    message: str

    @property
    def is_limit(self) -> bool:
        """Whether the problem is only the size of the code, which may be valid."""
        return self.message in (TOO_LONG, FILE_TOO_LONG)


class ParsedChunk(NamedTuple):
    body: list[ast.stmt]
    problems: Sequence[SyntaxProblem]
    damaged: frozenset[int]
    rewritten: dict[int, str]
    """What the parser saw, for each `lineno` where that is not the original."""
    scanned: Scanned


class Basis(NamedTuple):
    """An earlier version of a chunk, and how the new one differs."""

    parsed: ParsedChunk
    edit: ChangedLines
    broken: dict[ast.stmt, bool]
    """The statements that cannot be reused whole, each with whether its start is still right."""

    def reparse(self, lines: list[str], damaged: frozenset[int], rewritten: dict[int, str]) -> Reparse:
        old, edit, broken = self

        def moved(lineno: int) -> int:
            if lineno > edit.end - edit.growth:
                return lineno + edit.growth
            return lineno if lineno <= edit.start else 0

        old_rewritten = {(moved(lineno), line) for lineno, line in old.rewritten.items()}
        changed = {
            # Lines that are gone leave a mark between their neighbours.
            *(range(edit.start + 1, edit.end + 1) or [edit.start + 0.5]),
            *(damaged.symmetric_difference(map(moved, old.damaged))),
            *(lineno for lineno, _ in old_rewritten ^ rewritten.items()),
        }
        return Reparse(old.body, broken, lines, sorted(changed), rewritten)


def parse_chunk(lines: Sequence[str], basis: Basis | None = None) -> ParsedChunk:
    """Parse a chunk, with at most two runs of the parser over the whole of it."""
    source = "".join(lines)
    if "\r" in source:
        source = source.replace("\r\n", "\n").replace("\r", "\n")
    original = source.split("\n")
    scanner = Scanner(lines, basis and untouched(basis.parsed.scanned, basis.edit))
    if not (source.startswith(BOM) or _has_long_statement(source, lines, scanner)):
        reparse = basis and basis.reparse(original, frozenset(), {})
        module = parse_module(reparse.skeleton if reparse else source)
        if isinstance(module, ast.Module) and reparse and reparse.fits(module):
            reparse.complete()
        elif isinstance(module, ast.Module) and reparse:
            module = parse_module(source)
        if isinstance(module, ast.Module):
            return ParsedChunk(module.body, (), frozenset(), {}, scanner.scanned)

    entries = list(_mended_statements(scanner, original))
    arrange(entries)
    rewrite = _Rewrite(original, entries)
    spans = [entry.statement for entry in entries if entry.damaged]
    damaged = frozenset(line + 1 for span in spans for line in range(span.start, span.end))
    rewritten = {line + 1: rewrite.lines[line] for line in rewrite.origins}
    reparse = basis and basis.reparse([*rewrite.lines, ""], damaged, rewritten)
    if not (
        reparse and isinstance(module := parse_module(reparse.skeleton), ast.Module) and reparse.fits(module)
    ):
        reparse, module = None, parse_module("\n".join(rewrite.lines) + "\n")
    if isinstance(module, SyntaxError):
        # Each statement is valid by now, so this is a limit on the whole, such as 100 levels of blocks.
        line = min(module.lineno or 1, len(lines)) - 1
        whole_line = Range(Position(line, _margin(original[line])), Position(line, len(original[line])))
        everything = frozenset(range(1, len(lines) + 1))
        return ParsedChunk([], [SyntaxProblem(whole_line, module.msg)], everything, {}, {})
    rewrite.restore_positions(module)
    if reparse:
        reparse.complete()
    return ParsedChunk(module.body, sorted(rewrite.problems), damaged, rewritten, scanner.scanned)


def _has_long_statement(source: str, lines: Sequence[str], scanner: Scanner) -> bool:
    return len(source) > LONGEST_STATEMENT and any(
        sum(map(len, lines[statement.start : statement.end])) > LONGEST_STATEMENT
        for statement in scanner.statements()
    )


def _margin(line: str) -> int:
    return len(line) - len(line.removeprefix(BOM).lstrip(" \t\f"))


def _mended_statements(scanner: Scanner, original: list[str]) -> Iterator[NestedLine]:
    statements = list(scanner.statements())
    following = [statement.indent for statement in statements[1:]] + [0]
    for statement, next_indent in zip(statements, following, strict=False):
        text = "\n".join(original[statement.start : statement.end])
        yield NestedLine(statement, *_mended(text, next_indent > statement.indent))


@lru_cache(maxsize=1 << 13)
def _mended(text: str, block_follows: bool) -> tuple[str, str, Draft | None, bool]:
    """Return a statement's source, its indentation, its repair if it needs one, and whether it is wrong."""
    first = text.partition("\n")[0]
    source = text[_margin(first) :]
    draft = mend(source, block_follows)
    return source, indentation(first), draft, bool(draft and draft.note)


class _LineOrigin(NamedTuple):
    """Where a rewritten line lies in its statement's draft."""

    entry: NestedLine
    draft: Draft
    offset: int
    """The offset in the draft of the line's column 0; negative where the line starts with indentation."""


class _Rewrite:
    """A repaired text with the same number of lines as the original, and the map of its positions."""

    def __init__(self, original: list[str], entries: list[NestedLine]) -> None:
        self._original = original
        self.lines = list(original)
        self.origins: dict[int, _LineOrigin] = {}
        self.problems: list[SyntaxProblem] = []
        for entry in entries:
            first = original[entry.statement.start]
            if (
                entry.draft
                or entry.damaged
                or first.startswith(BOM)
                or entry.indentation != indentation(first)
            ):
                self._write(entry)
        ends = [0, *(entry.statement.end for entry in entries)]
        starts = [*(entry.statement.start for entry in entries), len(original)]
        for number in chain.from_iterable(map(range, ends, starts)):
            self._clear_comment(number)

    def _clear_comment(self, number: int) -> None:
        """Empty a line between statements, since even a comment can hold what Python rejects."""
        if found := FORBIDDEN.search(self.lines[number]):
            extent = Range(Position(number, found.start()), Position(number, found.end()))
            self.problems.append(SyntaxProblem(extent, describe_forbidden(found[0])))
        self.lines[number] = ""

    def _write(self, entry: NestedLine) -> None:
        draft, offset = entry.current, -len(entry.indentation)
        written = iter((entry.indentation + draft.text).split("\n"))
        for number in range(entry.statement.start, entry.statement.end):
            self.lines[number] = next(written, "")
            self.origins[number] = _LineOrigin(entry, draft, offset)
            offset += len(self.lines[number]) + 1
        if note := draft.note:
            extent = Range(self._position(entry, note.start), self._position(entry, note.end))
            self.problems.append(SyntaxProblem(extent, note.message))

    def _position(self, entry: NestedLine, offset: int) -> Position:
        """Return the position of an offset into a statement's original source."""
        line = entry.statement.start
        if newlines := entry.source.count("\n", 0, offset):
            return Position(line + newlines, offset - entry.source.rindex("\n", 0, offset) - 1)
        return Position(line, _margin(self._original[line]) + offset)

    def restore_positions(self, module: ast.Module) -> None:
        """Move the nodes on rewritten lines to the original text. Other subtrees are not visited."""
        linenos = [line + 1 for line in self.origins]
        pending: list[Any] = list(module.body)
        while pending:
            node = pending.pop()
            if hasattr(node, "end_lineno"):
                first = node.decorator_list[0].lineno if getattr(node, "decorator_list", ()) else node.lineno
                index = bisect_left(linenos, first)
                if index == len(linenos) or linenos[index] > node.end_lineno:
                    continue
                start = self._restore(node.lineno, node.col_offset, is_end=False)
                end = self._restore(node.end_lineno, node.end_col_offset, is_end=True)
                node.lineno, node.col_offset = start
                node.end_lineno, node.end_col_offset = max(start, end)
            if not isinstance(node, ast.Name | ast.Constant):
                pending += ast.iter_child_nodes(node)

    def _restore(self, lineno: int, byte: int, is_end: bool) -> tuple[int, int]:
        origin = self.origins.get(lineno - 1)
        if not origin:
            return lineno, byte
        text = self.lines[lineno - 1]
        column = min(byte, len(text)) if text.isascii() else len(text.encode()[:byte].decode(errors="ignore"))
        offset = max(0, origin.offset + column)
        offset = origin.draft.original_end(offset) if is_end else origin.draft.original_start(offset)
        line, column = self._position(origin.entry, offset)
        return line + 1, width(self._original[line][:column], Encoding.UTF8)
