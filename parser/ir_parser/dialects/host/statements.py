"""The statements that mean more in host code than they do on the way to a script."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy

from ir_parser.diagnostics.findings import are, count
from ir_parser.dialects.host.detection import may_use_script, uses_script
from ir_parser.dialects.host.handles import record_handle
from ir_parser.dialects.host.parser import HostParser, as_host, dialect
from ir_parser.dialects.host.summaries import summarise_jit
from ir_parser.dialects.host.values import LibraryName, ScheduleHandle, ScriptReference, place_of
from ir_parser.dialects.schedule.nest import NestLoop
from ir_parser.ir.span import Span
from ir_parser.script import rules, syntax_facts
from ir_parser.script.parser import Parser
from ir_parser.script.python import members
from ir_parser.script.python.definitions import class_frame, make_function
from ir_parser.script.python.expressions import python, store
from ir_parser.script.python.names import assign, items, unpack
from ir_parser.script.python.statements import any_iteration
from ir_parser.script.state import Flow
from ir_parser.script.values import UNKNOWN, Argument, Value, name_piece
from ir_parser.syntax.fragments import LONG

_LIBRARIES = ("tvm", "numpy", "pytest", "tempfile")
_SCRIPT_DECORATORS = ("prim_func", "function", "ir_module")
_EXITS = (["pytest", "skip"], ["pytest", "xfail"], ["pytest", "fail"], ["sys", "exit"], ["exit"])
_LISTS = {
    "get_loops": "loop",
    **dict.fromkeys(["get_producers", "get_consumers", "get_child_blocks"], "block"),
    **dict.fromkeys(["sample_perfect_tile", "sample_partitioned_tile"], "factor"),
}
"""The primitives whose list may be empty, or hold no handles."""
_MAIN_TEST = ast.dump(ast.parse("__name__ == '__main__'", mode="eval").body)


@dialect.handles(ast.Import, ast.ImportFrom)
def _import(parser: Parser, node: ast.Import | ast.ImportFrom) -> None:
    for alias in node.names:
        path = syntax_facts.imported_path(node, alias)
        name, root = alias.asname or alias.name.partition(".")[0], path.partition(".")[0]
        if root in _LIBRARIES and name != "*":
            is_root = isinstance(node, ast.Import) and not alias.asname
            assign(parser, name, LibraryName(root if is_root else path), parser.span(alias))
        else:
            alone = copy(node)
            alone.names = [alias]
            python.handlers[type(node)](parser, alone)


def library_callee(parser: Parser, node: ast.expr) -> LibraryName | None:
    """Return the library's function that a decorator or a call names, without calling it."""
    callee = node.func if isinstance(node, ast.Call) else node
    value = parser.evaluate(callee) if syntax_facts.dotted(callee) else None
    return value if isinstance(value, LibraryName) else None


def _script(parser: Parser, decorators: list[LibraryName | None], name: Span) -> Value:
    match decorators:
        case [LibraryName(is_tvm=True, last=last)] if last in _SCRIPT_DECORATORS:
            return ScriptReference(parser.frame.file, place_of(name))
    return UNKNOWN


def _is_script(decorators: list[LibraryName | None]) -> bool:
    return any(each and each.is_tvm and ".script." in each.path for each in decorators)


@dialect.handles(ast.FunctionDef, ast.AsyncFunctionDef)
def _function(parser: Parser, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
    function = make_function(parser, node)
    decorators = [library_callee(parser, each) for each in node.decorator_list]
    value = _script(parser, decorators, function.span) if decorators else function
    if not _is_script(decorators):
        if may_use_script(function.fragment) and not parser.expanding:
            parser.postponed.append(function)
        if None in decorators:
            as_host(parser).forget_schedules([function])
        # Calls of a long function that only makes a kernel are not followed, so a key in it costs nothing.
        if len(function.fragment.lines) > 2 * LONG and not uses_script(function.fragment):
            value = UNKNOWN
    elif len(decorators) == 1 and decorators[0] and decorators[0].last == "jit":
        value = summarise_jit(parser.frame.file, function)
    assign(parser, node.name, value, function.span)


@dialect.handles(ast.ClassDef)
def _class(parser: Parser, node: ast.ClassDef) -> None:
    decorators = [library_callee(parser, each) for each in node.decorator_list]
    name = parser.span(name_piece(parser.origin.fragment, node))
    if not _is_script(decorators):
        with parser.inside(class_frame(parser)):
            parser.execute(node.body)
        # Its methods are not followed when they are called.
        as_host(parser).forget_named(_source(parser, node))
    # With a base, TVM makes a factory of the class, and no module.
    assign(parser, node.name, UNKNOWN if node.bases else _script(parser, decorators, name), name)


@dialect.handles(ast.Expr)
def _expression(parser: Parser, node: ast.Expr) -> Flow:
    parser.evaluate(node.value)
    is_exit = isinstance(node.value, ast.Call) and syntax_facts.dotted(node.value.func) in _EXITS
    return Flow.LEAVE if is_exit else Flow.NEXT


@dialect.handles(ast.Assert)
def _assert(parser: Parser, node: ast.Assert) -> None:
    parser.evaluate(node.test)


@dialect.handles(ast.Return, ast.Raise)
def _leave(parser: Parser, node: ast.Return | ast.Raise) -> Flow:
    if isinstance(node, ast.Return):
        parser.returned.append(parser.evaluate(node.value) if node.value else None)
    return Flow.LEAVE


@dialect.handles(ast.Assign, ast.AnnAssign)
def _assignment(parser: Parser, node: ast.Assign | ast.AnnAssign) -> None:
    if node.value:
        source = parser.argument(node.value)
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            _bind(as_host(parser), target, source)


def _bind(parser: HostParser, target: ast.expr, source: Argument) -> None:
    def bind_leaf(leaf: ast.expr, value: Value) -> None:
        if isinstance(leaf, ast.Subscript):
            parser.mark_escaped(parser.evaluate(leaf.value))
        elif isinstance(leaf, ast.Name) and isinstance(value, ScheduleHandle):
            record_handle(parser, leaf, value)
        store(parser, leaf, value)

    if isinstance(target, ast.Tuple | ast.List):
        _check_count(parser, target, source)
    unpack(parser, target, source, bind_leaf)


def _listed(source: Argument) -> tuple[list[Value], str] | None:
    """Return the items of a list that a schedule gave, with their noun."""
    values, call = source.value, source.span.node
    if not isinstance(values, list):
        return None
    if values and all(isinstance(each, ScheduleHandle) for each in values):
        return values, "loop" if values[0].is_loop else "block"
    noun = _LISTS.get(getattr(getattr(call, "func", None), "attr", ""))
    return (values, noun) if noun else None


def _described(values: list[Value], noun: str) -> str:
    targets = (each.target for each in values if isinstance(each, ScheduleHandle))
    loops = [each.name for each in targets if isinstance(each, NestLoop)]
    return count(len(values), noun) + (f" ({', '.join(loops)})" if loops else "")


def _check_count(parser: HostParser, target: ast.Tuple | ast.List, source: Argument) -> None:
    names, listed = [each for each in target.elts if not isinstance(each, ast.Starred)], _listed(source)
    if isinstance(source.value, ScheduleHandle):
        problem = f"gives one {'loop' if source.value.is_loop else 'block'}, and no list"
    elif listed and (len(listed[0]) < len(names) or len(listed[0]) > len(names) == len(target.elts)):
        problem = f"gives {_described(*listed)} but {count(len(names), 'name')} {are(len(names))} given"
    else:
        return
    parser.complain(rules.UNPACKING, f"`{source.span.text()}` {problem}", parser.span(target))


@dialect.handles(ast.Subscript)
def _subscript(parser: Parser, node: ast.Subscript) -> Value:
    owner, index = parser.argument(node.value), parser.argument(node.slice)
    # A list in a variable may have grown under another name.
    listed, at = _listed(owner) if isinstance(node.value, ast.Call) else None, index.value
    if listed and isinstance(at, int) and not -len(listed[0]) <= at < len(listed[0]):
        message = f"`{owner.span.text()}` has {_described(*listed)}, so index {at} is out of range"
        as_host(parser).complain(rules.INVALID_OPERATION, message, index.span)
    return members.subscript(parser, owner, index, parser.span(node))


@dialect.handles(ast.If)
def _if(parser: Parser, node: ast.If) -> Flow:
    is_main = isinstance(node.test, ast.Compare) and ast.dump(node.test) == _MAIN_TEST
    if is_main and as_host(parser).run.wants(parser.origin.fragment):
        return parser.execute(node.body)
    flow: Flow = python.handlers[ast.If](parser, node)
    return flow


def _source(parser: Parser, node: ast.stmt) -> str:
    return "\n".join(map(parser.origin.fragment.line, range(node.lineno, (node.end_lineno or 0) + 1)))


@dialect.handles(ast.For, ast.AsyncFor, ast.While)
def _loop(parser: Parser, node: ast.For | ast.While) -> Flow:
    """Unroll a loop over known items. Any other is run once, from a state that fits every iteration."""
    source = parser.argument(node.iter) if not isinstance(node, ast.While) else None
    values = items(parser, source) if source and isinstance(source.value, list | tuple | range) else None
    is_regular = not syntax_facts.contains(node.body, (ast.Break, ast.Continue))
    if source and values is not None and is_regular and parser.spend(len(values), source.span):
        assert not isinstance(node, ast.While)
        for value in values:
            _bind(as_host(parser), node.target, Argument(value, source.span))
            if parser.execute(node.body) is Flow.LEAVE:
                return Flow.LEAVE
        return parser.execute(node.orelse)
    as_host(parser).forget_named(_source(parser, node))
    parser.mark_escaped(source.value if source else None)
    return any_iteration(parser, node, UNKNOWN)


@dialect.handles(ast.Break, ast.Continue)
def _jump(parser: Parser, node: ast.stmt) -> Flow:
    return Flow.LEAVE


@contextmanager
def _guarding(parser: HostParser, wanted: bool) -> Iterator[None]:
    before, parser.is_guarded = parser.is_guarded, parser.is_guarded or wanted
    try:
        yield
    finally:
        parser.is_guarded = before


@dialect.handles(ast.With, ast.AsyncWith)
def _with(parser: Parser, node: ast.With) -> Flow:
    """Any context that is not known may be one that expects an exception."""

    def lets_exceptions_pass(item: ast.withitem) -> bool:
        callee = library_callee(parser, item.context_expr)
        return callee is not None and not callee.path.startswith("pytest")

    with _guarding(as_host(parser), not all(map(lets_exceptions_pass, node.items))):
        flow: Flow = python.handlers[ast.With](parser, node)
        return Flow.NEXT if as_host(parser).is_guarded else flow


@dialect.handles(ast.Try, ast.TryStar)
def _try(parser: Parser, node: ast.Try) -> Flow:
    with _guarding(as_host(parser), bool(node.handlers)):
        flow: Flow = python.handlers[ast.Try](parser, node)
        return flow
