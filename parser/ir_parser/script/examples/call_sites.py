"""Where a file defines its functions and calls them, from the syntax alone."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ir_parser.script import syntax_facts
from ir_parser.script.signatures import parameter_nodes
from ir_parser.syntax.fragments import Fragment, per_fragment

Definition = ast.FunctionDef | ast.AsyncFunctionDef

_BUILDING_METHODS = ("specialize", "compile", "get_tir", "get_kernel_source")
"""Methods of a decorated function that take the function's own arguments."""


class Enclosure(NamedTuple):
    """What surrounds a piece of host code."""

    scopes: tuple[Definition | ast.ClassDef, ...] = ()
    is_conditional: bool = False
    """Whether a condition or loop in its function decides if it runs."""


_bindings: WeakKeyDictionary[ast.AST, Counter[str]] = WeakKeyDictionary()


def definitions(chunk: Fragment) -> Iterator[tuple[Definition, Enclosure]]:
    pending: list[tuple[ast.AST, Enclosure]] = [(node, Enclosure()) for node in chunk.body]
    while pending:
        node, place = pending.pop()
        if isinstance(node, Definition):
            yield node, place
        if isinstance(node, syntax_facts.DEFINITIONS):
            place = Enclosure((*place.scopes, node))
        pending += [(inner, place) for inner in ast.iter_child_nodes(node) if not isinstance(inner, ast.expr)]


class Calls(dict[str, list[tuple[ast.Call, Enclosure]]]):
    """A chunk's calls of each name in order, without those that are expected to fail."""

    def __init__(self, chunk: Fragment) -> None:
        self._chunk = chunk

    def __missing__(self, name: str) -> list[tuple[ast.Call, Enclosure]]:
        # The text is far quicker to search than the syntax.
        source, word = self._chunk.source, re.escape(name)
        is_mentioned = name in source and re.search(rf"{word}(?<!def {word})\s*[(.]", source)
        self[name] = _find_calls(self._chunk).get(name, []) if is_mentioned else []
        return self[name]


@per_fragment
def calls(chunk: Fragment) -> Calls:
    return Calls(chunk)


@per_fragment
def _find_calls(chunk: Fragment) -> dict[str, list[tuple[ast.Call, Enclosure]]]:
    found: dict[str, list[tuple[ast.Call, Enclosure]]] = {}
    pending: list[tuple[ast.AST, Enclosure]] = [(node, Enclosure()) for node in reversed(chunk.body)]
    while pending:
        node, place = pending.pop()
        if _is_no_evidence(node):
            continue
        if isinstance(node, ast.Call) and (name := _callee(node)):
            found.setdefault(name, []).append((node, place))
        elif isinstance(node, syntax_facts.DEFINITIONS):
            place = Enclosure((*place.scopes, node))
        elif place.scopes and isinstance(node, ast.If | ast.IfExp | ast.Match | ast.While | ast.BoolOp):
            place = place._replace(is_conditional=True)
        pending += [(child, place) for child in reversed([*ast.iter_child_nodes(node)])]
    return found


def _callee(call: ast.Call) -> str | None:
    match call.func:
        case ast.Name(id=name):
            return name
        case ast.Attribute(value=ast.Name(id=name), attr=method) if method in _BUILDING_METHODS:
            return name
    return None


def _is_no_evidence(node: ast.AST) -> bool:
    if isinstance(node, ast.With):
        return any("raises" in ast.unparse(item.context_expr).lower() for item in node.items)
    has_own_names = isinstance(
        node, ast.Lambda | ast.ListComp | ast.DictComp | ast.SetComp | ast.GeneratorExp
    )
    return has_own_names or (isinstance(node, ast.Try) and bool(node.handlers))


def bindings(scope: Definition | ast.ClassDef) -> dict[str, int]:
    """Return how often each local name is bound, as a parameter or otherwise."""
    if scope not in _bindings:
        names = [arg.arg for arg in parameter_nodes(scope.args)] if isinstance(scope, Definition) else []
        pending: list[ast.AST] = list(scope.body)
        while pending:
            node = pending.pop()
            if isinstance(node, syntax_facts.DEFINITIONS):
                names.append(node.name)
            elif isinstance(node, ast.Name | ast.alias | ast.MatchAs | ast.MatchStar):
                names += syntax_facts.assigned([node])
            elif not isinstance(node, ast.AnnAssign) or node.value:
                pending += ast.iter_child_nodes(node)
        _bindings[scope] = Counter(names)
    return _bindings[scope]


def binder(name: str, place: Enclosure) -> Enclosure | None:
    """Return the inside of the function whose local a name is, or None for a global."""
    for depth, scope in reversed([*enumerate(place.scopes, 1)]):
        if isinstance(scope, Definition) and name in bindings(scope):
            return Enclosure(place.scopes[:depth])
    return None
