"""Questions about statements that are answered from their syntax alone."""

from __future__ import annotations

import ast
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ir_parser.ir.span import Extent
from ir_parser.syntax.tree import Fragment

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_WORD = re.compile(r"\w+")
_BODIES = ("body", "orelse", "finalbody", "handlers", "cases")
_MUTATORS = frozenset(
    ["add", "append", "clear", "extend", "insert", "pop", "remove", "reverse", "setdefault", "sort", "update"]
)


def statements(body: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Yield the statements at every depth, without looking into expressions."""
    pending = list(body)
    while pending:
        statement = pending.pop()
        yield statement
        if hasattr(statement, "body") or isinstance(statement, ast.Match):
            for name in _BODIES:
                pending.extend(getattr(statement, name, ()))


def contains(body: Iterable[ast.AST], node_types: tuple[type[ast.AST], ...]) -> bool:
    return any(isinstance(statement, node_types) for statement in statements(body))


def has_decorated(body: Iterable[ast.AST]) -> bool:
    return any(isinstance(node, DEFINITIONS) and node.decorator_list for node in statements(body))


def assigned(nodes: Iterable[ast.AST]) -> dict[str, Extent]:
    """Return the names that this code assigns, outside its own functions and classes."""
    found: dict[str, Extent] = {}
    pending = list(nodes)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            found[node.id] = node
        elif isinstance(node, ast.alias) and node.name != "*":
            found[node.asname or node.name.partition(".")[0]] = node
        elif isinstance(node, ast.MatchAs | ast.MatchStar) and node.name:
            found[node.name] = node
        if not isinstance(node, (*DEFINITIONS, ast.comprehension)):
            pending.extend(ast.iter_child_nodes(node))
    return found


def needed_names(function: Fragment) -> frozenset[str]:
    """Return the names that can matter to the definitions inside a host function."""
    needed = set(
        _WORD.findall(
            unicodedata.normalize("NFKC", "\n".join(child.source for child in function.children.values()))
        )
    )
    assignments = []
    pending: list[ast.AST] = list(getattr(function.body[0], "body", ()))
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Assign):
            assignments.append((assigned(node.targets).keys(), node.value))
        elif isinstance(node, ast.Name):
            needed.add(node.id)
        elif isinstance(node, ast.ClassDef):
            needed.update(assigned(node.body))
        if not isinstance(node, ast.Assign | ast.Assert | ast.Return | ast.FunctionDef | ast.Expr):
            pending.extend(ast.iter_child_nodes(node))
        if isinstance(node, ast.ClassDef):
            pending.extend(statement.value for statement in node.body if isinstance(statement, ast.Expr))
    while reached := [value for targets, value in assignments if not needed.isdisjoint(targets)]:
        assignments = [(targets, value) for targets, value in assignments if needed.isdisjoint(targets)]
        needed.update(node.id for value in reached for node in ast.walk(value) if isinstance(node, ast.Name))
    return frozenset(needed)


class Facts(NamedTuple):
    mutated: frozenset[str]
    """Names of containers that are changed in place."""
    redirected: frozenset[str]
    """Names that are declared `global` or `nonlocal`."""
    globals: frozenset[str] = frozenset()
    """Those of them that are declared `global`."""
    generator: bool = False


_facts: WeakKeyDictionary[Fragment, Facts] = WeakKeyDictionary()


def facts(fragment: Fragment) -> Facts:
    if fragment not in _facts:
        _facts[fragment] = _scan(fragment)
    return _facts[fragment]


def _scan(fragment: Fragment) -> Facts:
    changed: list[ast.expr] = []
    redirected: list[str] = []
    global_names: list[str] = []
    for statement in statements(fragment.body):
        if isinstance(statement, ast.Assign | ast.Delete):
            changed.extend(target for target in statement.targets if isinstance(target, ast.Subscript))
        elif isinstance(statement, ast.AugAssign) and isinstance(statement.target, ast.Subscript):
            changed.append(statement.target)
        elif isinstance(statement, ast.Global | ast.Nonlocal):
            redirected.extend(statement.names)
            global_names.extend(statement.names if isinstance(statement, ast.Global) else ())
        value = getattr(statement, "value", None)
        if isinstance(value, ast.Call) and getattr(value.func, "attr", None) in _MUTATORS:
            changed.append(value.func)
    mutated = set()
    for node in changed:
        while isinstance(node, ast.Subscript | ast.Attribute):
            node = node.value
        if isinstance(node, ast.Name):
            mutated.add(node.id)
    generator = "yield" in fragment.source and any(
        isinstance(node, ast.Yield | ast.YieldFrom) for root in fragment.body for node in ast.walk(root)
    )
    return Facts(frozenset(mutated), frozenset(redirected), frozenset(global_names), generator)


def is_volatile(name: str, value: object, known: Facts) -> bool:
    """Whether the name's value may change in a way that the evaluator does not follow."""
    return name in known.redirected or (name in known.mutated and isinstance(value, list | dict | set))
