"""Checks the host code around kernels: the package's members, and what `jit` and `compile` are given."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping, Sequence

from ir_parser.catalog.model import Entry
from ir_parser.diagnostics.findings import Finding, count, did_you_mean
from ir_parser.dialects.tilelang import rules
from ir_parser.dialects.tilelang.builder import CUDA
from ir_parser.dialects.tilelang.detection import PACKAGE
from ir_parser.ir.span import Origin, Span
from ir_parser.script import rules as core
from ir_parser.script import syntax_facts
from ir_parser.script.examples import call_sites
from ir_parser.script.frames import Binding
from ir_parser.script.python.expressions import attribute_piece
from ir_parser.script.run import Run
from ir_parser.script.syntax_facts import dotted
from ir_parser.script.values import name_piece
from ir_parser.syntax.fragments import Fragment, per_fragment

_KEYS = f"{PACKAGE}.PassConfigKey"
_EARLIER_KEYS = (
    "TL_DISABLE_FAST_MATH",
    "TL_ENABLE_PTXAS_VERBOSE_OUTPUT",
    "TL_DISABLE_DYNAMIC_TAIL_SPLIT",
    "TL_DYNAMIC_ALIGNMENT",
)


def check(run: Run) -> Iterator[Finding]:
    names, chunks = run.top_level_names(), run.document.tree.chunks
    roots = [
        name
        for name, item in names.items()
        if isinstance(item.value, Entry)
        and item.value.name in (PACKAGE, _KEYS, f"{PACKAGE}.jit", f"{PACKAGE}.compile")
    ]
    functions = {node.name: node for chunk in chunks if isinstance(node := chunk.body[0], ast.FunctionDef)}
    for chunk in chunks:
        if not chunk.damaged and any(root in chunk.source for root in roots):
            for inner in _host_nodes(chunk):
                yield from _check_node(Origin(chunk), inner, names, functions, chunks)


@per_fragment
def _host_nodes(chunk: Fragment) -> list[ast.Attribute | ast.Call | ast.FunctionDef]:
    """Return the nodes to check. Code that expects to fail, or asks what the package has, is left out."""
    found, pending = [], list[ast.AST](chunk.body)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Attribute | ast.Call | ast.FunctionDef):
            found.append(node)
        is_guarded = isinstance(node, ast.If | ast.IfExp) and "hasattr" in ast.unparse(node.test)
        if not (is_guarded or call_sites.is_ignored(node)):
            pending += ast.iter_child_nodes(node)
    return found


def _entry(node: ast.expr, names: Mapping[str, Binding]) -> Entry | None:
    root, *rest = dotted(node) or [""]
    value = names[root].value if root in names else None
    for name in rest:
        value = value.members.get(name) if isinstance(value, Entry) else None
    return value if isinstance(value, Entry) else None


def _is(node: ast.expr, member: str, names: Mapping[str, Binding]) -> bool:
    entry = _entry(node.func if isinstance(node, ast.Call) else node, names)
    return entry is not None and entry.name == f"{PACKAGE}.{member}"


def _check_node(
    origin: Origin,
    node: ast.AST,
    names: Mapping[str, Binding],
    functions: Mapping[str, ast.FunctionDef],
    chunks: Sequence[Fragment],
) -> Iterator[Finding]:
    match node:
        case ast.Attribute(ctx=ast.Load()) if owner := _entry(node.value, names):
            yield from _check_member(origin, node, owner)
        case ast.FunctionDef():
            for decorator in node.decorator_list:
                if _is(decorator, "jit", names):
                    yield from _check_factory(origin, node, decorator)
        case ast.Call(args=[first, *_]) if _is(node, "compile", names):
            first = _made(origin.fragment, first, chunks)
            callee = first.func if isinstance(first, ast.Call) else first
            function = functions.get(callee.id) if isinstance(callee, ast.Name) else None
            if function and not _is_hidden(origin.fragment, function.name):
                yield from _check_compile(origin, node, isinstance(first, ast.Call), function)


def _made(home: Fragment, node: ast.expr, chunks: Sequence[Fragment]) -> ast.expr:
    """Return the call that a name stands for, if one assignment in its scope binds it."""
    if not isinstance(node, ast.Name):
        return node
    is_local = isinstance(home.body[0], syntax_facts.DEFINITIONS)
    statements = [statement for chunk in ([home] if is_local else chunks) for statement in chunk.body]
    statements = getattr(statements[0], "body", []) if is_local else statements
    match [item for item in statements if node.id in syntax_facts.assigned([item])]:
        case [ast.Assign(targets=[ast.Name()], value=ast.Call() as call)] if not is_local or _bound_once(
            home, node.id
        ):
            return call
    return node


def _bound_once(chunk: Fragment, name: str) -> bool:
    return (
        sum(call_sites.bindings(function).get(name, 0) for function, _ in call_sites.definitions(chunk)) == 1
    )


def _is_hidden(chunk: Fragment, name: str) -> bool:
    return any(name in call_sites.bindings(function) for function, _ in call_sites.definitions(chunk))


def _check_member(origin: Origin, node: ast.Attribute, owner: Entry) -> Iterator[Finding]:
    name, known = node.attr, {*owner.members, *owner.exports}
    if owner.name not in (PACKAGE, _KEYS) or name in known or name.startswith("_"):
        return
    spelt, span = ".".join(dotted(node.value)), Span(origin, attribute_piece(node))
    if owner.name == _KEYS and name in _EARLIER_KEYS:
        yield Finding(
            core.DEPRECATED, f"`{name}` is a key of earlier releases, which 0.1.16 does not have", span
        )
        return
    language = owner.catalog.module(CUDA)
    if owner.name == PACKAGE and language and name in language.members:
        yield Finding(
            core.UNKNOWN_ATTRIBUTE, f"`{spelt}` has no `{name}`; it is `T.{name}`, in `{CUDA}`", span
        )
        return
    hint = did_you_mean(name, known, f"{spelt}.")
    # A name that is like none of this release's may belong to another.
    if hint.meant or owner.name == _KEYS:
        yield Finding(core.UNKNOWN_ATTRIBUTE, (f"`{spelt}` has no `{name}`", hint), span)


def _is_kernel(node: ast.AST) -> bool:
    return isinstance(node, ast.FunctionDef) and any(
        dotted(item)[-1:] == ["prim_func"] for item in node.decorator_list
    )


def _own_statements(function: ast.FunctionDef) -> Iterator[ast.AST]:
    """Yield a function's statements at every depth, but not those of the functions in it."""
    pending = list[ast.AST](function.body)
    while pending:
        yield (node := pending.pop())
        if not isinstance(node, (*syntax_facts.DEFINITIONS, ast.expr)):
            pending += ast.iter_child_nodes(node)


def _returned_kernel(factory: ast.FunctionDef) -> ast.FunctionDef | None:
    """Return the kernel that a factory always returns."""
    own = [*_own_statements(factory)]
    match [node.value for node in own if isinstance(node, ast.Return)]:
        case [ast.Name(id=name)] if call_sites.bindings(factory).get(name) == 1:
            kernels = (node for node in own if isinstance(node, ast.FunctionDef) and _is_kernel(node))
            return next((kernel for kernel in kernels if kernel.name == name), None)
    return None


def _forgotten_return(factory: ast.FunctionDef, at: Span) -> Finding | None:
    own = [*_own_statements(factory)]
    kernels = [node.name for node in own if isinstance(node, ast.FunctionDef) and _is_kernel(node)]
    match [node.value for node in own if isinstance(node, ast.Return) and node.value]:
        case [] if kernels:
            problem = f"returns nothing; add `return {kernels[0]}`"
        case [ast.Call(func=ast.Name(id=name))] if (
            name in kernels and call_sites.bindings(factory)[name] == 1
        ):
            problem = f"calls it; write `return {name}`"
        case _:
            return None
    return Finding(rules.JIT_ARGUMENT, f"`{factory.name}` builds a kernel but {problem}", at)


def _check_factory(origin: Origin, factory: ast.FunctionDef, decorator: ast.expr) -> Iterator[Finding]:
    if found := _forgotten_return(factory, Span(origin, name_piece(origin.fragment, factory))):
        yield found
    elif isinstance(decorator, ast.Call) and (kernel := _returned_kernel(factory)):
        yield from _check_outputs(origin, decorator, kernel)


def _check_compile(
    origin: Origin, call: ast.Call, is_called: bool, function: ast.FunctionDef
) -> Iterator[Finding]:
    given, is_plain = Span(origin, call.args[0]), not function.decorator_list
    made = _returned_kernel(function) if is_plain else None
    if is_plain and is_called and (found := _forgotten_return(function, given)):
        yield found
    elif made and not is_called:
        message = f"`{function.name}` makes a kernel, and is not one; compile `{function.name}(...)`"
        yield Finding(rules.JIT_ARGUMENT, message, given)
    elif kernel := made or (function if _is_kernel(function) and not is_called else None):
        yield from _check_outputs(origin, call, kernel)


def _check_outputs(origin: Origin, call: ast.Call, kernel: ast.FunctionDef) -> Iterator[Finding]:
    given = next(
        (item.value for item in call.keywords if item.arg == "out_idx"), next(iter(call.args[1:]), None)
    )
    spec = kernel.args
    if given is None or spec.vararg or spec.kwonlyargs or spec.defaults:
        return
    for node in given.elts if isinstance(given, ast.List) else [given]:
        match node:
            case ast.Constant(value=int(index)):
                pass
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(size))):
                index = -size
            case _:
                continue
        if not -len(spec.args) <= index < len(spec.args):
            message = (
                f"`{kernel.name}` has {count(len(spec.args), 'parameter')}, so there is no output {index}"
            )
            yield Finding(rules.JIT_ARGUMENT, message, Span(origin, node))
        elif not _may_write(kernel, name := spec.args[index].arg):
            message = f"`{kernel.name}` never writes `{name}`, so it returns memory that was never filled"
            yield Finding(rules.UNFILLED_TILE, message, Span(origin, node))


def _may_write(kernel: ast.FunctionDef, name: str) -> bool:
    """Whether a name is used other than as the source of a copy, or in the arithmetic of a store."""
    pending = list[ast.AST](kernel.body)
    while pending:
        match pending.pop():
            case ast.Name(id=found) if found == name:
                return True
            case ast.Call(func=ast.Attribute(attr="copy"), args=[_, *others], keywords=keywords):
                pending += (*others, *keywords)
            case ast.Assign(targets=[ast.Subscript() as target], value=value):
                pending += (target, *(node for node in ast.walk(value) if isinstance(node, ast.Call)))
            case node:
                pending += ast.iter_child_nodes(node)
    return False
