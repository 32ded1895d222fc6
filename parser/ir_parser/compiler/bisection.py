"""Finds the statement at which a script starts to fail, by compiling ever shorter beginnings of it.

Most lowering errors name no line, and a crash names nothing at all. This needs no knowledge of either.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator
from enum import Enum, auto

from ir_parser.compiler.program.outline import (
    FileOutline,
    Function,
    blocks,
    bound_names,
    first_line,
    free_names,
    last_name,
    parameters,
    within,
)


class Probe(Enum):
    """What came of compiling a beginning of the script."""

    FAILS_ALIKE = auto()
    DOES_NOT = auto()
    UNKNOWN = auto()
    """There was no time left."""


def functions_of(script: ast.stmt) -> list[Function]:
    members = script.body if isinstance(script, ast.ClassDef) else [script]
    return [member for member in members if isinstance(member, Function)]


def first_failing(
    outline: FileOutline, lines: list[str], script: ast.stmt, probe: Callable[[str], Probe]
) -> ast.stmt | None:
    """Return the first statement with which the script fails, or a function if its signature is enough."""
    steps = [step for function in functions_of(script) for step in (function, *_steps(function.body))]
    low, high = 0, len(steps) - 1
    while low < high:
        middle = (low + high) // 2
        result = probe("\n".join(_cut_after(outline, lines, script, steps[middle])))
        if result is Probe.UNKNOWN:
            return None
        low, high = (low, middle) if result is Probe.FAILS_ALIKE else (middle + 1, high)
    return steps[low] if steps else None


def _steps(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    return (statement for statement in within(body) if not _is_result(statement))


def _is_result(statement: ast.stmt) -> bool:
    """Whether a statement hands on what a block computed, so that the block cannot do without it."""
    return isinstance(statement, ast.Return) or (
        isinstance(statement, ast.Expr) and last_name(statement.value) == "output"
    )


def _cut_after(outline: FileOutline, lines: list[str], script: ast.stmt, last: ast.stmt) -> list[str]:
    """Return the file without what follows a statement in its script. Every line keeps its number."""
    lines, functions = list(lines), functions_of(script)
    function = next(item for item in reversed(functions) if first_line(item) <= last.lineno)
    opens = last is function or (blocks(last) and not isinstance(last, Function))
    inner = blocks(last)[0][0] if opens else None
    is_header = inner and not lines[inner.lineno - 1][: inner.col_offset].strip()
    end = first_line(inner) - 1 if inner and is_header else last.end_lineno or 0
    around = [node for node in (last, *outline.around(last)) if node.lineno >= function.lineno]
    results = [block[-1] for node in around for block in blocks(node)[:1] if _is_result(block[-1])]
    original = list(lines)
    _blank(lines, end + 1, function.end_lineno or 0)
    if inner and is_header and inner not in results:
        lines[end] = _indent(original, inner) + "pass"
    kept = [node for node in within(function.body) if node.lineno <= end]
    names = [*parameters(function)[:1], *(name for node in kept for name in sorted(bound_names(node)))]
    lost = {name for node in within(function.body) for name in bound_names(node)} - {*names}
    is_retyped = False
    for result in (node for node in results if node.lineno > end):
        text = ast.unparse(result)
        if names and free_names([result]) & lost:
            head = "return " if isinstance(result, ast.Return) else text.partition("(")[0]
            text, is_retyped = f"{head}({names[-1]})", True
        lines[result.lineno - 1] = _indent(original, result) + text
    if is_retyped:
        _drop_return_type(lines, function)
    remaining = "\n".join(lines[first_line(script) - 1 : function.end_lineno])
    for later in functions[functions.index(function) + 1 :]:
        if not re.search(rf"\.{re.escape(later.name)}\b", remaining):
            _blank(lines, first_line(later), later.end_lineno or 0)
    return lines


def _indent(lines: list[str], statement: ast.stmt) -> str:
    line = lines[statement.lineno - 1]
    return line[: len(line) - len(line.lstrip())]


def _blank(lines: list[str], first: int, last: int) -> None:
    lines[first - 1 : last] = [""] * len(lines[first - 1 : last])


def _drop_return_type(lines: list[str], function: Function) -> None:
    if function.returns and function.body[0].lineno > (end := function.returns.end_lineno or 0):
        arrows = (
            at for at in range(function.returns.lineno, function.lineno - 1, -1) if "->" in lines[at - 1]
        )
        if at := next(arrows, None):
            lines[at - 1] = lines[at - 1].partition("->")[0] + ":"
            _blank(lines, at + 1, max(end, first_line(function.body[0]) - 1))
