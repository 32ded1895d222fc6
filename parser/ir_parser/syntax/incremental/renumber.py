"""Updates the line numbers of the statements below an edit in place, so that they can be reused."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from typing import Any

from ir_parser.syntax.incremental.changed_lines import ChangedLines

BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def suites(node: ast.stmt) -> Iterator[list[ast.stmt]]:
    """Yield the lists of statements that are directly under a statement."""
    for name in BLOCKS if hasattr(node, "body") or isinstance(node, ast.Match) else ():
        block = getattr(node, name, None)
        if block and isinstance(block[0], ast.stmt):
            yield block
        elif block:
            yield from (clause.body for clause in block)


def renumber(body: list[ast.stmt], edit: ChangedLines) -> dict[ast.stmt, bool]:
    """Return the statements that cannot be reused whole, each with whether its start is still right.

    A function below the edit is left alone and not kept, since its own fragment may hold the same nodes.
    """
    broken: dict[ast.stmt, bool] = {}
    last_replaced = edit.end - edit.growth
    pending = list(body) if edit.growth else []
    while pending:
        node = pending.pop()
        if (node.end_lineno or 0) <= edit.start:
            continue
        inner = [statement for suite in suites(node) for statement in suite]
        if node.lineno <= last_replaced:
            broken[node] = node.lineno <= edit.start
            pending += inner
        elif isinstance(node, _FUNCTIONS):
            broken |= dict.fromkeys(_statements([node]), False)
        elif any(isinstance(statement, _FUNCTIONS) for statement in _statements(inner)):
            broken[node] = True
            node.lineno += edit.growth
            _move([value for name, value in ast.iter_fields(node) if name not in BLOCKS], edit.growth)
            pending += inner
        else:
            _move([node], edit.growth)
    return broken


def _statements(body: Iterable[ast.stmt]) -> list[ast.stmt]:
    found = list(body)
    for node in found:
        for suite in suites(node):
            found += suite
    return found


def _move(values: list[Any], lines: int) -> None:
    # Thrice as fast as `ast.increment_lineno`.
    for value in values:
        if type(value) is list:
            values += value
        elif isinstance(value, ast.AST):
            fields = vars(value)
            if "lineno" in fields:
                fields["lineno"] += lines
                fields["end_lineno"] += lines
            values += [fields[name] for name in value._fields]
