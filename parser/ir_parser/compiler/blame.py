"""Chooses the line for what a compiler said, and the lines that explain it. Lines count from 1."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from ir_parser.compiler.bisection import functions_of
from ir_parser.compiler.program.outline import Definition, FileOutline, free_names, header, within

_STEM = 5
_MOST_NOTES = 4
_COMMON = {
    "buffe",
    "tenso",
    "float",
    "range",
    "func",
    "prim",
    "funct",
    "type",
    "scope",
    "is",
    "of",
    "to",
    "in",
}
"""Stems that so many statements and messages share that they tell nothing."""


class Blame(NamedTuple):
    line: int
    notes: list[tuple[int, str]]


def near(outline: FileOutline, failing: ast.stmt, message: str) -> Blame:
    """Blame the statement with which a script starts to fail, or an earlier one that the message names."""
    if isinstance(failing, Definition):
        return Blame(_best(list(_heads(outline, failing)), message) or failing.lineno, [])
    scope = outline.scope_of(failing)
    loops = [
        node
        for node in outline.around(failing)
        if isinstance(node, ast.For) and outline.scope_of(node) is scope
    ]
    sources = {
        binders[-1]: name
        for name in sorted(free_names(header(failing)))
        if (binders := [node for node in scope.binders.get(name, ()) if node.lineno < failing.lineno])
    }
    notes = {node.lineno: f"`{name}` is defined here" for node, name in sources.items()}
    notes |= {
        node.lineno: "it is within this loop" for node in loops if node.lineno in notes or node is loops[0]
    }
    # A conflict names two buffers, and may show only at a later use of one of them.
    named = {word for word in re.findall(r"\w\w+", message) if word in scope.binders}
    earlier = (node for node in within(scope.node.body) if node.lineno <= failing.lineno)
    joining = [node for node in earlier if len(named) == 2 and named <= free_names(header(node))]
    line = joining[-1].lineno if joining else _best([failing, *loops, *sources], message) or failing.lineno
    notes = {failing.lineno: "the script starts to fail with this statement", **notes}
    return Blame(line, [(at, note) for at, note in notes.items() if at != line][:_MOST_NOTES])


def by_names(outline: FileOutline, script: ast.stmt, message: str) -> int:
    """Return the line of the script that shares most words with a message, or else that of its `def`."""
    statements = [node for function in functions_of(script) for node in within(function.body)]
    return _best([*statements, *_heads(outline, script)], message) or script.lineno


def _heads(outline: FileOutline, definition: ast.stmt) -> Iterator[ast.expr]:
    """Yield the decorators of a definition and of those around it."""
    for node in (definition, *outline.around(definition)):
        yield from getattr(node, "decorator_list", ())


def _best(candidates: list[ast.stmt | ast.expr], message: str) -> int | None:
    """Return the line of the first candidate that shares most with the message, if any shares something."""
    stems = _stems(message)
    quoted = set(re.findall(r"[`'\"(](\w+)[`'\",]", message))

    def score(candidate: ast.stmt | ast.expr) -> int:
        parts = header(candidate) if isinstance(candidate, ast.stmt) else [candidate]
        nodes = [node for part in parts for node in ast.walk(part)]
        words = [node.attr for node in nodes if isinstance(node, ast.Attribute)]
        words += [node.arg or "" for node in nodes if isinstance(node, ast.keyword)]
        words += [
            node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)
        ]
        names = {node.id for node in nodes if isinstance(node, ast.Name)}
        return len(_stems(" ".join(words)) & stems) + len(names & quoted)

    best = max(candidates, key=score, default=None)
    return best.lineno if best and score(best) else None


def _stems(text: str) -> set[str]:
    return {
        word[:_STEM].lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]+", text) if word[1:]
    } - _COMMON
