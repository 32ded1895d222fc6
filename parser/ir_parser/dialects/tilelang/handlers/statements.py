"""TileLang's statements, other than assignment. Those that it leaves alone run as Python's do."""

from __future__ import annotations

import ast
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial, reduce

from ir_parser.diagnostics.findings import Fault
from ir_parser.dialects.tilelang import rules
from ir_parser.dialects.tilelang.builder import LaunchScope, dialect, program_of
from ir_parser.dialects.tilelang.builtins.loops import range_loop
from ir_parser.dialects.tilelang.handlers import lifetimes
from ir_parser.dialects.tilelang.handlers.assignment import bind
from ir_parser.dialects.tilelang.handlers.conditions import decide
from ir_parser.dialects.tilelang.values import TileLangScopeKind
from ir_parser.dialects.tir.builder import Branch, TirScope, UnknownScope, emit
from ir_parser.dialects.tir.builtins.control import Arm, IfScope, WhileScope, assertion
from ir_parser.dialects.tir.builtins.loops import LoopScope
from ir_parser.dialects.tir.convert import is_understood, opaque
from ir_parser.dialects.tir.dialect import dialect as tir
from ir_parser.ir.expr import Buffer, Expr, Opaque, TensorRegion, Var
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.span import Reach, Span
from ir_parser.ir.stmt import Evaluate
from ir_parser.script import rules as core
from ir_parser.script import syntax_facts
from ir_parser.script.binder import Arguments
from ir_parser.script.frames import Binding, ScopeKind
from ir_parser.script.parser import Parser
from ir_parser.script.python import branches, calls, names
from ir_parser.script.python.definitions import make_function
from ir_parser.script.python.expressions import evaluate_arguments
from ir_parser.script.registry import BuiltinScope
from ir_parser.script.scope_rules import report_misuse
from ir_parser.script.state import Flow
from ir_parser.script.values import FAILED, SCALARS, UNKNOWN, Argument, Native, Unknown, Value, nodes_in

dialect.handles(ast.Break, ast.Continue)(tir.handlers[ast.Break])


@dialect.handles(ast.Expr)
def _expression(parser: Parser, node: ast.Expr) -> None:
    known = len(parser.escaped_values)
    value, span = parser.argument(node.value)
    if isinstance(value, BuiltinScope):
        value.enter(parser)
    elif isinstance(value, Expr) and not isinstance(value, Var):
        emit(parser, Evaluate(span, value))
    elif isinstance(value, Unknown):
        parser.gap(span)
        # Whatever it does, the buffers that it is given are in use here.
        if given := [
            item
            for item in nodes_in(*parser.escaped_values[known:])
            if isinstance(item, Buffer | TensorRegion)
        ]:
            emit(parser, Evaluate(span, Opaque(span, None, "", tuple(given))))


def _run(parser: Parser, scope: TirScope, body: list[ast.stmt]) -> Flow:
    scope.enter(parser)
    flow = parser.execute(body)
    scope.exit(parser)
    return flow


def _test(parser: Parser, node: ast.If | ast.While) -> tuple[Argument, bool | Expr | Unknown]:
    def read() -> tuple[Argument, bool | Expr | Unknown]:
        test = parser.argument(node.test)
        return test, decide(parser, test)

    return parser.replay.step(node, node.test, read)


def _header(parser: Parser, node: ast.expr, read: Callable[[ast.expr], Value]) -> Argument:
    """Evaluate what follows `in` or `with`. A scope is copied, since a replay gives the same one again."""
    value = parser.replay.step(node, node, partial(read, node))
    return Argument(value.unfilled() if isinstance(value, TirScope) else value, parser.span(node))


@dialect.handles(ast.If)
def _if(parser: Parser, node: ast.If) -> Flow:
    test, condition = _test(parser, node)
    if isinstance(condition, bool):
        return branches.take(parser, node, condition)
    if isinstance(condition, Unknown):
        arms = [
            partial(_undecided, parser, Branch(test.span, ScopeKind.BRANCH), body)
            for body in (node.body, node.orelse)
        ]
        return branches.either(parser, arms, Reach.CERTAIN if condition is FAILED else Reach.MAYBE)
    scope = IfScope(test.span, ScopeKind.BRANCH, condition)
    with lifetimes.region(parser, ScopeKind.BRANCH, node) as frame:
        scope.enter(parser)
        _run(parser, Arm(test.span, ScopeKind.BRANCH, scope, is_else=False), node.body)
        if node.orelse:
            lifetimes.enter_else(frame)
            _run(parser, Arm(test.span, ScopeKind.BRANCH, scope, is_else=True), node.orelse)
        scope.exit(parser)
    return Flow.NEXT


def _undecided(parser: Parser, scope: Branch, body: list[ast.stmt]) -> Flow:
    return _run(parser, scope, body) if body else Flow.NEXT


def _forbid_else(parser: Parser, node: ast.For | ast.While) -> None:
    if node.orelse:
        message = "a loop in a TileLang kernel cannot have an `else`"
        parser.report(core.UNSUPPORTED_SYNTAX, message, parser.span(node.orelse[0]))


def _iterable(parser: Parser, node: ast.expr) -> Value:
    """Evaluate what follows `in`. There `range` is a loop of the kernel, whatever its arguments."""
    span = parser.span(node)
    with parser.recovering(node):
        if not isinstance(node, ast.Call):
            value = parser.evaluate(node)
        elif isinstance(callee := parser.evaluate(node.func), Native) and callee.name == "range":
            return range_loop(parser, evaluate_arguments(parser, node), span)
        else:
            value = calls.call(parser, callee, evaluate_arguments(parser, node), span)
        if isinstance(value, range):
            bounds = [Argument(bound, span) for bound in (value.start, value.stop, value.step)]
            return range_loop(parser, Arguments(bounds), span)
        return value
    return FAILED


@dialect.handles(ast.For)
def _for(parser: Parser, node: ast.For) -> Flow:
    _forbid_else(parser, node)
    source = loop, span = _header(parser, node.iter, partial(_iterable, parser))
    if isinstance(loop, LoopScope):
        with lifetimes.region(parser, ScopeKind.LOOP, node):
            names.unpack(parser, node.target, Argument(loop.enter(parser), span), partial(bind, parser))
            parser.execute(node.body)
            loop.exit(parser)
        return Flow.NEXT
    if isinstance(loop, tuple | list | dict | str):
        if not syntax_facts.contains(node.body, (ast.Break, ast.Continue)) and parser.spend(len(loop), span):
            with parser.replay.suspended():
                return _unroll(parser, node, source)
    elif is_understood(loop) and not isinstance(loop, set):
        report_misuse(parser, source, "`range`, a list, or a loop such as `T.serial` or `T.Parallel`")
        loop = FAILED
    parser.mark_escaped(loop)
    _any_iteration(parser, node, FAILED if loop is FAILED else UNKNOWN)
    return Flow.NEXT


def _unroll(parser: Parser, node: ast.For, source: Argument) -> Flow:
    for item in names.items(parser, source) or ():
        names.unpack(parser, node.target, Argument(item, source.span), partial(bind, parser))
        if parser.execute(node.body) is Flow.LEAVE:
            return Flow.LEAVE
    return Flow.NEXT


def _any_iteration(parser: Parser, node: ast.For, item: Unknown) -> None:
    """Run a body once, for a loop that may be the kernel's or Python's."""
    for name in syntax_facts.assigned(node.body):
        earlier = lifetimes.live_binding(parser, name)
        if earlier and isinstance(earlier.value, (*SCALARS, tuple, list)):
            parser.frame.add(Binding(name, UNKNOWN, earlier.span, certain=False))

    def iterate() -> Flow:
        span = parser.span(node.iter)
        names.unpack(parser, node.target, Argument(item, span), partial(bind, parser))
        return _run(parser, UnknownScope(span, ScopeKind.LOOP), node.body)

    branches.either(parser, [iterate, lambda: Flow.NEXT], Reach.CERTAIN if item.failed else Reach.MAYBE)


@dialect.handles(ast.While)
def _while(parser: Parser, node: ast.While) -> None:
    _forbid_else(parser, node)
    test, condition = _test(parser, node)
    if condition is True:
        message = f"`{test.span.text()}` is always true while the kernel is built, which TileLang refuses; "
        parser.report(rules.KERNEL_STRUCTURE, message + "test a `T.alloc_var`", test.span)
    scope = WhileScope(test.span, ScopeKind.LOOP, condition if isinstance(condition, Expr) else opaque(test))
    with lifetimes.region(parser, ScopeKind.LOOP, node):
        _run(parser, scope, node.body)


@dialect.handles(ast.With)
def _with(parser: Parser, node: ast.With) -> Flow:
    with ExitStack() as stack:
        for item in node.items:
            context = value, span = _header(parser, item.context_expr, parser.evaluate)
            if not isinstance(value, BuiltinScope) and is_understood(value):
                report_misuse(parser, context, "a scope such as `T.Kernel`")
            scope = value if isinstance(value, BuiltinScope) else UnknownScope(span, ScopeKind.WITH)
            if isinstance(scope, LaunchScope):
                stack.enter_context(lifetimes.region(parser, TileLangScopeKind.KERNEL, node))
            bound = Argument(scope.enter(parser) or UNKNOWN, span)
            stack.callback(scope.exit, parser)
            if item.optional_vars:
                names.unpack(parser, item.optional_vars, bound, partial(bind, parser))
        return parser.execute(node.body)


@dialect.handles(ast.Assert)
def _assert(parser: Parser, node: ast.Assert) -> None:
    test = parser.argument(node.test)
    if node.msg:
        parser.evaluate(node.msg)
    if isinstance(decide(parser, test), Expr):
        assertion(parser, test, None, parser.span(node)).enter(parser)


@dialect.handles(ast.Return)
def _return(parser: Parser, node: ast.Return) -> Flow:
    span = parser.span(node)
    result = parser.argument(node.value) if node.value else Argument((), span)
    parser.replay.forbid()  # It depends on the kinds of the frames.
    frame = parser.frame
    while frame.kind is TileLangScopeKind.KERNEL and frame.parent:
        frame = frame.parent
    if frame.kind in (ScopeKind.LOOP, ScopeKind.BRANCH):
        advice = "assign to a `T.alloc_var`" if node.value else "put the rest under an `if`"
        message = f"TileLang cannot return from a {frame.kind} of the kernel; {advice}"
        if span.origin.call:
            # Only a call shows that the branch is the kernel's, but it is the macro that must change.
            parser.report(rules.KERNEL_STRUCTURE, message, Span(replace(span.origin, call=None), node))
        raise Fault(rules.KERNEL_STRUCTURE, message)
    if frame.kind is ScopeKind.MACRO:
        parser.returned[:] = [reduce(partial(names.join, parser), parser.returned, result.value)]
    else:
        _return_outputs(parser, result, span)
    return Flow.LEAVE


def _return_outputs(parser: Parser, result: Argument, span: Span) -> None:
    program = program_of(parser)
    items = result.items() if isinstance(result.value, tuple) else [result]
    for value, where in items:
        if (
            is_understood(value)
            and value is not None
            and not (isinstance(value, Buffer) and value.kind is NameKind.OUTPUT)
        ):
            raise Fault(rules.KERNEL_STRUCTURE, "a kernel can return only tensors from `T.empty`", where)
    if program:
        returned = [item.value for item in items]
        is_known = all(isinstance(value, Buffer) and value in program.params for value in returned)
        program.outputs[:] = [item for item in program.outputs if is_known and item not in returned]


@dialect.handles(ast.FunctionDef)
def _local_function(parser: Parser, node: ast.FunctionDef) -> None:
    function = make_function(parser, node)
    if lifetimes.is_named_after(parser, node.name, parser.span(node)):
        message = (
            f"TileLang loses a function that is defined inside a kernel; define `{node.name}` outside it"
        )
        parser.report(core.UNSUPPORTED_SYNTAX, message, function.span)
    parser.frame.add(Binding(node.name, FAILED, function.span))
