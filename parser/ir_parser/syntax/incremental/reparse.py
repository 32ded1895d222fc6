"""Parses an edited chunk again, and reuses the nodes of the statements that did not change."""

from __future__ import annotations

import ast
from bisect import bisect_left
from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import TypeVar

from ir_parser.syntax.incremental.renumber import BLOCKS, suites
from ir_parser.syntax.logical_lines import indentation, scan_line
from ir_parser.syntax.python_parser import first_word

A = TypeVar("A", bound=ast.AST)


class Reparse:
    """Python parses `skeleton`, a copy of the text with `pass` for each run of reused statements."""

    def __init__(
        self,
        earlier: list[ast.stmt],
        broken: Mapping[ast.stmt, bool],
        lines: Sequence[str],
        changed: Sequence[float],
        rewritten: Container[int],
    ) -> None:
        """Prepare to parse `lines`. `changed` holds the sorted numbers of the lines that differ."""
        self._broken = broken
        self._lines = lines
        self._changed = changed
        self._rewritten = rewritten
        self._runs: dict[int, list[ast.stmt]] = {}
        self._opened: dict[tuple[int, int], ast.stmt] = {}
        """The earlier statements that are parsed again, by where they start."""
        self._stand_ins: dict[ast.stmt, list[ast.stmt]] = {}
        self._suites: list[list[ast.stmt]] = []
        self._headers: dict[ast.stmt, tuple[int, int]] = {}
        """The first and last line of each compound statement's header."""
        pending = [earlier]
        while pending:
            pending += self._choose(pending.pop())

    def _choose(self, suite: list[ast.stmt]) -> Iterator[list[ast.stmt]]:
        """Find the runs of reusable statements in a suite, and yield the suites of the others."""
        run: list[ast.stmt] = []
        for node, following in zip_longest(suite, suite[1:]):
            if run and following and self._is_amid(run[-1], node, following):
                run.append(node)
            elif node not in self._broken and self._is_kept(node):
                if run and not self._touches(run[-1].lineno, node.lineno):
                    run.append(node)
                else:
                    run = self._runs[self._first_lineno(node)] = [node]
            else:
                run = []
                if self._broken.get(node, True):
                    self._opened[node.lineno, node.col_offset] = node
                yield from suites(node)

    def _is_amid(self, before: ast.stmt, node: ast.stmt, after: ast.stmt) -> bool:
        """Whether a statement and both its neighbours are unchanged. Most pass this quick test."""
        return (
            not (node in self._broken or after in self._broken or self._touches(before.lineno, after.lineno))
            and after.lineno > (node.end_lineno or 0)
            and node.end_lineno not in self._rewritten
        )

    def _is_kept(self, node: ast.stmt) -> bool:
        first, last = self._first_lineno(node), node.end_lineno or 0
        if self._touches(first, last) or first in self._rewritten or last in self._rewritten:
            return False
        line, rest = self._lines[first - 1], self._lines[last - 1].encode(errors="replace")
        if line[: node.col_offset].strip(" \t") or rest[node.end_col_offset :].partition(b"#")[0].strip():
            return False
        if not any(suites(node)):
            return True
        # The next line of code may have joined one of its blocks.
        following = last + 1
        while following <= len(self._lines) and not self._code(following):
            following += 1
        return not self._touches(last, following) and first_word(line.lstrip()) != "elif"

    def _touches(self, first: int, last: int) -> bool:
        index = bisect_left(self._changed, first)
        return index < len(self._changed) and self._changed[index] <= last

    def _code(self, lineno: int) -> str:
        return scan_line(self._lines[lineno - 1]).code

    def _first_lineno(self, node: ast.stmt) -> int:
        decorators = getattr(node, "decorator_list", None)
        first: int = decorators[0].lineno if decorators else node.lineno
        while decorators and first > 1 and not self._code(first).startswith("@"):
            first -= 1
        return first

    @property
    def skeleton(self) -> str:
        lines = list(self._lines)
        for first, run in self._runs.items():
            last = run[-1].end_lineno or first
            lines[first - 1 : last] = [indentation(lines[first - 1]) + "pass", *[""] * (last - first)]
        return "\n".join(lines)

    def fits(self, module: ast.Module) -> bool:
        """Find each `pass` in the parsed skeleton. One is missing if a new string now contains it."""
        self._suites = [module.body]
        for suite in self._suites:
            for node in suite:
                is_stand_in = isinstance(node, ast.Pass) and (run := self._runs.get(node.lineno))
                if is_stand_in and run and not self._follows_backslash(node.lineno):
                    self._stand_ins[node] = run
                if inner := list(suites(node)):
                    self._suites += inner
                    self._headers[node] = self._first_lineno(node), self._header_end(node, inner[0][0])
        return len(self._stand_ins) == len(self._runs)

    def _header_end(self, node: ast.stmt, inner: ast.stmt) -> int:
        last = self._first_lineno(inner)
        if not self._lines[inner.lineno - 1][: inner.col_offset].strip():
            last -= 1
            while last > node.lineno and last not in self._rewritten and not self._code(last):
                last -= 1
            return last
        # A repair may have drawn the header's text up from the lines below.
        while last in self._rewritten and last + 1 in self._rewritten:
            last += 1
        return last

    def _follows_backslash(self, lineno: int) -> bool:
        return lineno > 1 and self._code(lineno - 1).endswith("\\")

    def complete(self) -> None:
        """Put the reused statements into the tree, with the old nodes of each unchanged header."""
        ends = {_end(stand_in): _end(run[-1]) for stand_in, run in self._stand_ins.items()}
        for suite in self._suites:
            for node in (node for node in suite if node in self._headers):
                for holder in (node, *getattr(node, "handlers", ())):
                    holder.end_lineno, holder.end_col_offset = ends.get(_end(holder), _end(holder))
                earlier = self._opened.get((node.lineno, node.col_offset))
                if earlier and self._has_same_header(earlier, node):
                    vars(node).update(field for field in ast.iter_fields(earlier) if field[0] not in BLOCKS)
                elif isinstance(earlier, ast.FunctionDef) and isinstance(node, ast.FunctionDef):
                    _keep_parameters(earlier.args, node.args)
            for node in (node for node in suite if isinstance(node, ast.Assign | ast.AnnAssign)):
                _keep_target(self._opened.get((node.lineno, node.col_offset)), node)
            suite[:] = [kept for node in suite for kept in self._stand_ins.get(node, (node,))]

    def _has_same_header(self, earlier: ast.stmt, node: ast.stmt) -> bool:
        decorators = [len(getattr(either, "decorator_list", ())) for either in (earlier, node)]
        is_alike = type(earlier) is type(node) and decorators[0] == decorators[1]
        return is_alike and not self._touches(*self._headers[node])


def _keep_target(earlier: ast.stmt | None, node: ast.Assign | ast.AnnAssign) -> None:
    """Reuse the node of an assigned name, so that its readers can be replayed while the value changes."""
    match earlier, node:
        case ast.Assign(targets=[ast.Name() as old]), ast.Assign(targets=[new]) as assignment:
            assignment.targets = [_older(old, new)]
        case ast.AnnAssign(target=ast.Name() as old, annotation=annotation), ast.AnnAssign() as declaration:
            declaration.target = _older(old, declaration.target)
            declaration.annotation = _older(annotation, declaration.annotation)


def _keep_parameters(earlier: ast.arguments, spec: ast.arguments) -> None:
    """Reuse the node of each parameter that is as it was, so that its readers can be replayed."""
    for olds, news in ((earlier.args, spec.args), (earlier.kwonlyargs, spec.kwonlyargs)):
        by_name = {old.arg: old for old in olds}
        news[:] = [_older(by_name[new.arg], new) if new.arg in by_name else new for new in news]


def _older(old: A, new: A) -> A:
    return old if ast.dump(old, include_attributes=True) == ast.dump(new, include_attributes=True) else new


def _end(node: ast.stmt | ast.ExceptHandler) -> tuple[int | None, int | None]:
    return node.end_lineno, node.end_col_offset
