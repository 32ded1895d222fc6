"""The calls by which a file compiles its own scripts, found from the syntax alone."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ir_parser.syntax.fragments import Fragment, per_fragment
from ir_parser.syntax.tree import Tree
from ir_parser.targets.model import Target

_COMPILERS = ("compile", "build", "lower", "jit")
_MENTION = re.compile(rf"\b(?:{'|'.join(_COMPILERS)})\s*\(")
_WRAPPERS = ("IRModule", "from_expr")
_KEEPING_METHODS = ("with_attr", "with_attrs", "specialize", "get_tir")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DEFINITIONS = (*_FUNCTIONS, ast.ClassDef)
_MOST_ALIASES = 6


class CompileCall(NamedTuple):
    """A call such as `compile(kernel, target=...)`, or a decorator such as `jit(target=...)`."""

    line: int
    target: Target | None
    """None if the call names none, or one that only running the file could tell."""
    keywords: Mapping[str, ast.expr]
    is_direct: bool
    """Whether it is given the script itself, or a module of scripts that are all decorated alike."""


class _Site(NamedTuple):
    chunk: Fragment
    call: ast.Call
    around: tuple[ast.AST, ...]
    """The statements around the call, outermost first."""


_sites_of_file: WeakKeyDictionary[Tree, list[_Site]] = WeakKeyDictionary()


def choose_target(tree: Tree, line: int, setting: Target | None) -> Target | None:
    """Return the target of the script at a line: that of the file's own compile call, else the setting."""
    call = next((call for call in compile_calls(tree, line) if call.target), None)
    own = call.target if call else None
    if own and own.kind == "cuda" and not own.arch and setting and setting.kind == "cuda":
        # A plain "cuda" means the user's own device, which the setting names.
        own = setting
    return replace(own, is_called_for=call.is_direct) if call and own else setting


def compile_calls(tree: Tree, line: int) -> Iterator[CompileCall]:
    """Yield the calls that compile the script at a line as it is written, or a factory around it."""
    home = tree.chunk_at(line)
    if (sites := _sites_of_file.get(tree)) is None:
        sites = _sites_of_file[tree] = [site for chunk in tree.chunks for site in _sites(chunk)]
    if home is None or not sites:
        return
    definitions = list(_definitions_around(home.body, line - (tree.shift(home) or 0)))
    for site in sites:
        call = site.call
        if any(call in definition.decorator_list for definition in definitions) or (
            call.args and _refers_to(tree, site, call.args[0], definitions)
        ):
            keywords = {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}
            written = keywords.get("target") or next(iter(call.args[1:2]), None)
            contexts = (
                item.context_expr
                for statement in reversed(site.around)
                if isinstance(statement, ast.With)
                for item in statement.items
            )
            targets = (_target(tree, site, node) for node in ([written] if written else contexts))
            first = next(filter(None, targets), None)
            is_direct = bool(call.args) and _refers_to(tree, site, call.args[0], _as_one(definitions))
            yield CompileCall(call.lineno + (tree.shift(site.chunk) or 0), first, keywords, is_direct)


def _as_one(definitions: Sequence[ast.AST]) -> Sequence[ast.AST]:
    """Return the innermost definition, with its class if that has only one kind of function."""
    match definitions[-2:]:
        case [ast.ClassDef(body=body), _]:
            functions = (member for member in body if isinstance(member, _FUNCTIONS))
            if len({tuple(map(ast.dump, function.decorator_list)) for function in functions}) == 1:
                return definitions[-2:]
    return definitions[-1:]


@per_fragment
def _sites(chunk: Fragment) -> list[_Site]:
    # The text is far quicker to search than the syntax.
    if not any(word in chunk.source for word in _COMPILERS):
        return []
    lines = {number for number, text in enumerate(chunk.lines, chunk.first_lineno) if _MENTION.search(text)}
    found = []
    pending: list[tuple[ast.AST, tuple[ast.AST, ...]]] = [(node, ()) for node in reversed(chunk.body)]
    while pending:
        node, around = pending.pop()
        if isinstance(node, ast.stmt):
            if not any(_holds(node, line) for line in lines):
                continue
            around = (*around, node)
        elif isinstance(node, ast.Call) and _last_name(node.func) in _COMPILERS:
            found.append(_Site(chunk, node, around))
        pending += [(child, around) for child in reversed([*ast.iter_child_nodes(node)])]
    return found


def _holds(statement: ast.stmt, lineno: int) -> bool:
    first = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
    return first <= lineno <= (statement.end_lineno or first)


def _definitions_around(
    body: list[ast.stmt], lineno: int
) -> Iterator[ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef]:
    for statement in body:
        if _holds(statement, lineno):
            if isinstance(statement, _DEFINITIONS):
                yield statement
            for block in ("body", "orelse"):
                yield from _definitions_around(getattr(statement, block, []), lineno)


def _last_name(node: ast.expr) -> str | None:
    return node.id if isinstance(node, ast.Name) else getattr(node, "attr", None)


def _binder(tree: Tree, site: _Site, name: str) -> ast.AST | None:
    """Return the one definition or assigned value that a name has at a call."""
    functions = [node for node in reversed(site.around) if isinstance(node, _FUNCTIONS)]
    for function in functions:
        if any(isinstance(node, ast.arg) and node.arg == name for node in ast.walk(function.args)):
            return None
        if found := list(_bindings(function.body, name)):
            return found[0] if len(found) == 1 else None
    found = [item for chunk in tree.chunks if name in chunk.source for item in _bindings(chunk.body, name)]
    return found[0] if len(found) == 1 else None


def _bindings(body: list[ast.stmt], name: str) -> Iterator[ast.AST]:
    for statement in body:
        match statement:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                yield from [statement] * (statement.name == name)
            case ast.Assign(targets=[ast.Name(id=bound)], value=value) if bound == name:
                yield value
            case ast.For(target=ast.Name(id=bound)) | ast.AugAssign(target=ast.Name(id=bound)) if (
                bound == name
            ):
                yield statement
            case _:
                for block in ("body", "orelse"):
                    yield from _bindings(getattr(statement, block, []), name)


def _refers_to(
    tree: Tree, site: _Site, node: ast.AST | None, definitions: Sequence[ast.AST], depth: int = 0
) -> bool:
    """Whether an expression is one of the definitions or its result, unchanged by any pass or schedule."""
    inner: list[ast.AST | None]
    match node:
        case _ if node in definitions:
            return True
        case ast.Name(id=name) if depth < _MOST_ALIASES:
            inner, depth = [_binder(tree, site, name)], depth + 1
        case ast.Dict(values=values):
            inner = [*values]
        case ast.Call(func=function, args=[first, *_]) if _last_name(function) in _WRAPPERS:
            inner = [first]
        case ast.Call(func=ast.Attribute(value=owner, attr=method)) if method in _KEEPING_METHODS:
            inner = [owner]
        case ast.Call(func=ast.Name() as factory):
            inner = [factory]
        case _:
            return False
    return any(_refers_to(tree, site, item, definitions, depth) for item in inner)


def _target(tree: Tree, site: _Site, node: ast.AST | None, depth: int = 0) -> Target | None:
    match node:
        case ast.Name(id=name) if depth < _MOST_ALIASES:
            return _target(tree, site, _binder(tree, site, name), depth + 1)
        case ast.Call(func=function, args=[first, *_]) if _last_name(function) == "Target":
            return _target(tree, site, first, depth)
        case ast.Constant() | ast.Dict():
            with suppress(ValueError, TypeError):
                return Target.parse(ast.literal_eval(node))
    return None
