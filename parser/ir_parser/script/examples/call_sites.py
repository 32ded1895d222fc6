"""Reads from the syntax alone where functions are defined and called, and what their names depend on."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ir_parser.script import syntax_facts
from ir_parser.script.signatures import parameter_nodes
from ir_parser.syntax.fragments import Fragment, per_fragment
from ir_parser.syntax.tree import Tree

Definition = ast.FunctionDef | ast.AsyncFunctionDef

RESULT = "()"
"""After a name, this stands for the function's result: `make()` is called in `make(a)(b)`."""
PASSED = ","
"""After a name, this stands for a call whose first argument it is, as in `run(kernel, sizes)`."""
_BUILDING_METHODS = ("specialize", "compile", "get_tir", "get_kernel_source")
"""These methods of a decorated function take the function's own arguments."""


class Enclosure(NamedTuple):
    """The functions and classes around a piece of host code, outermost first."""

    scopes: tuple[Definition | ast.ClassDef, ...] = ()
    is_conditional: bool = False
    """Whether a condition or a loop in the innermost function decides if the code runs."""


_bindings: WeakKeyDictionary[ast.AST, Counter[str]] = WeakKeyDictionary()


def definitions(chunk: Fragment) -> Iterator[tuple[Definition, Enclosure]]:
    pending: list[tuple[ast.AST, Enclosure]] = [(node, Enclosure()) for node in chunk.body]
    while pending:
        node, enclosure = pending.pop()
        if isinstance(node, Definition):
            yield node, enclosure
        if isinstance(node, syntax_facts.DEFINITIONS):
            enclosure = Enclosure((*enclosure.scopes, node))
        pending += [
            (inner, enclosure) for inner in ast.iter_child_nodes(node) if not isinstance(inner, ast.expr)
        ]


class Calls(dict[str, list[tuple[ast.Call, Enclosure]]]):
    """Maps a name to its calls in a chunk, in order. Calls that are expected to fail are left out."""

    def __init__(self, chunk: Fragment) -> None:
        self._chunk = chunk

    def __missing__(self, name: str) -> list[tuple[ast.Call, Enclosure]]:
        # The text is far quicker to search than the syntax.
        source, word = self._chunk.source, re.escape(name.removesuffix(RESULT).removesuffix(PASSED))
        is_mentioned = re.search(
            rf"{word}(?<!def {word})\s*{',' if name.endswith(PASSED) else '[(.]'}", source
        )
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
        node, enclosure = pending.pop()
        if is_ignored(node):
            continue
        if isinstance(node, ast.Call) and (name := _callee(node)):
            found.setdefault(name, []).append((node, enclosure))
            if node.args and isinstance(node.args[0], ast.Name):
                found.setdefault(node.args[0].id + PASSED, []).append((node, enclosure))
        elif isinstance(node, syntax_facts.DEFINITIONS):
            enclosure = Enclosure((*enclosure.scopes, node))
        elif enclosure.scopes and isinstance(node, ast.If | ast.IfExp | ast.Match | ast.While | ast.BoolOp):
            enclosure = enclosure._replace(is_conditional=True)
        pending += [(child, enclosure) for child in reversed([*ast.iter_child_nodes(node)])]
    return found


def _callee(call: ast.Call) -> str | None:
    match call.func:
        case ast.Call(func=factory):
            return ".".join(syntax_facts.dotted(factory)) + RESULT
        case ast.Attribute(value=owner, attr=method) if method in _BUILDING_METHODS:
            return ".".join(syntax_facts.dotted(owner))
    return ".".join(syntax_facts.dotted(call.func))


def aliases(tree: Tree, path: str) -> Iterator[str]:
    """Yield the global names that are bound to a dotted name, as in `attention = Attention.apply`."""
    for chunk in tree.chunks:
        match chunk.body[0]:
            case ast.Assign(targets=[ast.Name(id=name)], value=value) if (
                ".".join(syntax_facts.dotted(value)) == path
            ):
                yield name


def guards(body: list[ast.stmt], call: ast.Call) -> Iterator[tuple[ast.expr, bool]]:
    """Yield the conditions on the way to a call, each with the truth that it must have."""
    for statement in body:
        match statement:
            case ast.If(test=test, body=then, orelse=otherwise) if statement.lineno < call.lineno:
                if call.lineno <= (statement.end_lineno or 0):
                    is_then = call.lineno <= (then[-1].end_lineno or 0)
                    yield test, is_then
                    yield from guards(then if is_then else otherwise, call)
                elif isinstance(then[-1], ast.Return | ast.Raise):
                    yield test, False
            case ast.Assert(test=test) if statement.lineno < call.lineno:
                yield test, True


def choosing_flags(factory: Definition) -> set[str]:
    """Return the parameters whose truth decides whether a script is defined, as in `if is_varlen:`."""
    tests = (
        node.test.operand if isinstance(node.test, ast.UnaryOp) else node.test
        for node in factory.body
        if isinstance(node, ast.If) and syntax_facts.has_decorated([node])
    )
    return {test.id for test in tests if isinstance(test, ast.Name)} & {
        arg.arg for arg in parameter_nodes(factory.args)
    }


def returns(function: Definition | ast.ClassDef, name: str) -> bool:
    """Whether a function ends by returning a name."""
    match function.body[-1]:
        case ast.Return(value=ast.Name(id=returned)):
            return returned == name
    return False


def is_ignored(node: ast.AST) -> bool:
    """Whether the calls under a node may be meant to fail, or read names that are not followed."""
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


def owner_of(name: str, enclosure: Enclosure) -> Enclosure | None:
    """Return the function in which a name is local, with all around it, or None for a global name."""
    for depth, scope in reversed([*enumerate(enclosure.scopes, 1)]):
        if isinstance(scope, Definition) and name in bindings(scope):
            return Enclosure(enclosure.scopes[:depth])
    return None


def _names(nodes: Iterable[object]) -> set[str]:
    trees = (node for node in nodes if isinstance(node, ast.AST))
    return {node.id for root in trees for node in ast.walk(root) if isinstance(node, ast.Name)}


@per_fragment
def _inputs(chunk: Fragment) -> dict[str, set[str]]:
    """Return for each name the names from which a chunk computes it directly."""
    sources: list[tuple[set[str], set[str]]] = []
    for node in syntax_facts.statements(chunk.body):
        match node:
            case ast.Assign(targets=targets, value=value):
                sources.append((set(syntax_facts.assigned(targets)), _names([value])))
            case ast.AnnAssign(target=target, annotation=annotation, value=given):
                sources.append((_names([target]), _names([annotation, given])))
            case ast.For(target=target, iter=value):
                sources.append((_names([target]), _names([value])))
            case ast.FunctionDef(args=spec):
                sources += [({arg.arg}, _names([arg.annotation])) for arg in spec.args]
    inputs: dict[str, set[str]] = {}
    for bound, read in sources:
        for name in bound:
            inputs.setdefault(name, set()).update(read)
    return inputs


def dependencies(chunk: Fragment, nodes: Iterable[object]) -> set[str]:
    """Return the names in some syntax nodes, and the names from which the chunk computes those."""
    inputs, found = _inputs(chunk), _names(nodes)
    more = found
    while more := {read for name in more for read in inputs.get(name, ())} - found:
        found |= more
    return found
