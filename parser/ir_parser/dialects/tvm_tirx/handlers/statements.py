"""The statements other than assignment."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial

from ir_parser.diagnostics.findings import Fault
from ir_parser.dialects.tir import rules
from ir_parser.dialects.tir.builder import TirScope, UnknownScope, emit, parse_undecided
from ir_parser.dialects.tir.builtins.control import Arm, IfScope, WhileScope, assertion
from ir_parser.dialects.tir.builtins.loops import LoopScope
from ir_parser.dialects.tir.builtins.ptx import Instruction
from ir_parser.dialects.tir.convert import is_understood, to_expr, to_number, wrong_kind
from ir_parser.dialects.tir.dialect import dialect as tir
from ir_parser.dialects.tir.handlers.assignment import name_value
from ir_parser.dialects.tir.handlers.statements import extent_of, loop_scope
from ir_parser.dialects.tvm_tirx.builder import dialect, is_exact
from ir_parser.dialects.tvm_tirx.handlers import lost_updates, scopes
from ir_parser.dialects.tvm_tirx.handlers.expressions import decide, marked
from ir_parser.ir.expr import Buffer, Call, Expr, TensorRegion, Var
from ir_parser.ir.span import Reach
from ir_parser.ir.stmt import Evaluate
from ir_parser.ir.types import VOID
from ir_parser.script import rules as core
from ir_parser.script.describe import noun
from ir_parser.script.frames import ScopeKind
from ir_parser.script.parser import Parser
from ir_parser.script.python import branches, names
from ir_parser.script.python.definitions import decorate, make_function
from ir_parser.script.python.expressions import python
from ir_parser.script.registry import BuiltinScope
from ir_parser.script.scope_rules import enter_concisely, report_misuse
from ir_parser.script.state import PYTHON, Flow
from ir_parser.script.values import FAILED, UNKNOWN, Argument, Value, leaves


@dialect.handles(ast.Expr)
def _expression(parser: Parser, node: ast.Expr) -> None:
    whole, span = parser.argument(node.value)
    items = leaves([whole]) if isinstance(whole, tuple | list) else [whole]
    for value in reversed(items or ()):
        if isinstance(value, BuiltinScope):
            enter_concisely(parser, value)
        elif value is None or isinstance(value, str | Var | Buffer):
            pass
        elif isinstance(value, Expr | int | float):
            emit(parser, Evaluate(span, to_expr(parser, Argument(value, span))))
        elif isinstance(value, TensorRegion):
            raise wrong_kind(parser, Argument(value, span), "a statement")
        elif isinstance(value, Instruction) and is_exact(parser):
            raise Fault(rules.UNBINDABLE, f"`{span.text()}` is not called; add its operands in parentheses")
        elif is_understood(value):
            advice = "; use `pass`" if value is ... else ""
            raise Fault(rules.UNBINDABLE, f"{noun(parser, value)} cannot stand as a statement{advice}")
        else:
            parser.gap(span, may_act=True)


def _expression_in_helper(parser: Parser, node: ast.Expr) -> None:
    """Emit a call that has no result, which TVM does wherever it is made."""
    if parser.in_script and isinstance(node.value, ast.Call) and isinstance(node.value.func, ast.Attribute):
        value, span = parser.argument(node.value)
        if isinstance(value, Call) and value.ty == VOID:
            emit(parser, Evaluate(span, value))
    else:
        python.handlers[ast.Expr](parser, node)


def _assignment_in_helper(parser: Parser, node: ast.Assign | ast.AugAssign) -> None:
    """Report a store to a tensor, which only the translation of a script turns into a statement."""
    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
    for target in targets if parser.in_script and is_exact(parser) else ():
        if isinstance(target, ast.Subscript) and isinstance(parser.evaluate(target.value), Buffer):
            message = "a plain Python function cannot store to a tensor; decorate it with `@T.inline`"
            parser.report(core.INVALID_OPERATION, message, parser.span(target))
    python.handlers[type(node)](parser, node)


dialect.overrides[PYTHON] = {
    ast.Expr: _expression_in_helper,
    ast.Assign: _assignment_in_helper,
    ast.AugAssign: _assignment_in_helper,
}


def _bind_targets(parser: Parser, target: ast.expr, source: Argument) -> None:
    def bind(leaf: ast.expr, value: Value) -> None:
        span = parser.span(leaf)
        if isinstance(leaf, ast.Name):
            scopes.bind(parser, leaf.id, name_value(parser, leaf.id, value, span), span)
        else:
            parser.report(core.UNSUPPORTED_SYNTAX, "only a name can be bound here", span)

    names.unpack(parser, target, source, bind)


def _run_loop(parser: Parser, node: ast.For | ast.While, scope: TirScope, first: int) -> Flow:
    """Run the body of a loop whose header has added to the frame's history from `first` on."""
    frame = parser.frame
    own, before = frame.history[first:], dict(frame.bindings)
    flow = parser.execute(node.body)
    scope.exit(parser)
    for binding in own:
        del before[binding.name]
    lost_updates.check_loop(parser, node, before, frame.history[first + len(own) :])
    scopes.record_extent(parser, ScopeKind.LOOP, node, own)
    if node.orelse:
        parser.report(
            core.UNSUPPORTED_SYNTAX, "a loop in a script cannot have an `else`", parser.line(node.lineno)
        )
    return flow


@dialect.handles(ast.For)
def _for(parser: Parser, node: ast.For) -> Flow:
    first = len(parser.frame.history)
    return _run_loop(
        parser, node, parser.replay.step(node, node.iter, partial(_open_loop, parser, node)), first
    )


def _open_loop(parser: Parser, node: ast.For) -> TirScope:
    scope, variables = loop_scope(parser, node)
    if isinstance(scope, LoopScope) and not isinstance(node.target, ast.Name):
        variables = scope.variables
    elif isinstance(variables, tuple | list) and isinstance(node.target, ast.Name):
        for index, variable in enumerate(variables):
            name_value(parser, f"{node.target.id}[{index}]", variable, parser.span(node.target))
    _bind_targets(parser, node.target, Argument(variables, scope.span))
    return scope


@dialect.handles(ast.While)
def _while(parser: Parser, node: ast.While) -> Flow:
    condition = parser.replay.step(node, node.test, partial(_condition, parser, node.test))
    scope = WhileScope(parser.span(node.test), ScopeKind.LOOP, condition)
    scope.enter(parser)
    return _run_loop(parser, node, scope, len(parser.frame.history))


def _condition(parser: Parser, node: ast.expr) -> Expr:
    return to_number(parser, parser.argument(node), "a condition")


@dialect.handles(ast.With)
def _with(parser: Parser, node: ast.With) -> Flow:
    with ExitStack() as stack:
        for item in node.items:
            scope = parser.replay.step(item.context_expr, item, partial(_open_item, parser, item))
            stack.callback(scope.exit, parser)
        flow = parser.execute(node.body)
    scopes.record_extent(parser, scope.kind, node)
    return flow


def _open_item(parser: Parser, item: ast.withitem) -> BuiltinScope:
    context = value, span = parser.argument(item.context_expr)
    if not isinstance(value, BuiltinScope) and is_understood(value):
        report_misuse(parser, context, "a scope such as `T.launch_thread`")
    scope = value if isinstance(value, BuiltinScope) else UnknownScope(span, ScopeKind.WITH)
    bound = scope.enter(parser)
    if item.optional_vars:
        _bind_targets(parser, item.optional_vars, Argument(bound or UNKNOWN, span))
    return scope


@dialect.handles(ast.If)
def _if(parser: Parser, node: ast.If) -> Flow:
    if marked(parser, node.test):
        known, span = parser.replay.step(node, node.test, partial(decide, parser, node.test))
        if isinstance(known, bool):
            return branches.take(parser, node, known)
        arms = [partial(parse_undecided, parser, span, body) for body in (node.body, node.orelse)]
        return branches.either(parser, arms, Reach.CERTAIN if known is FAILED else Reach.MAYBE)
    condition, span = (
        parser.replay.step(node, node.test, partial(_condition, parser, node.test)),
        parser.span(node.test),
    )
    scope = IfScope(span, ScopeKind.BRANCH, condition)
    scope.enter(parser)
    outdated: list[scopes.Outdated] = []
    flow = _run_arm(parser, Arm(span, ScopeKind.BRANCH, scope, is_else=False), node, node.body, outdated)
    if node.orelse and flow is Flow.NEXT:
        arm = Arm(span, ScopeKind.BRANCH, scope, is_else=True)
        flow = _run_arm(parser, arm, node.orelse[0], node.orelse, outdated)
    scope.exit(parser)
    lost_updates.mark_outdated(parser, outdated)
    return flow


def _run_arm(
    parser: Parser, arm: Arm, start: ast.stmt, body: Sequence[ast.stmt], outdated: list[scopes.Outdated]
) -> Flow:
    arm.enter(parser)
    if scopes.function_facts(parser).is_inline:
        flow = parser.execute(body)
    else:
        with parser.scope(ScopeKind.BRANCH, extent_of(start, body)) as frame:
            frame.advice = "; an `if` is built into the kernel unless its condition is in `T.constexpr(...)`"
            hidden = scopes.hide_assigned_names(parser, body)
            flow = parser.execute(body)
        outdated += lost_updates.lost_in_branch(parser, frame, hidden, body)
    arm.exit(parser)
    return flow


@dialect.handles(ast.Assert)
def _assert(parser: Parser, node: ast.Assert) -> None:
    condition, span = parser.argument(node.test), parser.span(node)
    assertion(parser, condition, parser.argument(node.msg) if node.msg else Argument("", span), span)


@dialect.handles(ast.Return)
def _return(parser: Parser, node: ast.Return) -> Flow:
    if not scopes.function_facts(parser).is_inline:
        tir.handlers[ast.Return](parser, node)
        return Flow.NEXT
    value = parser.evaluate(node.value) if node.value else None
    if not parser.expanding:
        return Flow.NEXT
    parser.returned.append(value)
    return Flow.LEAVE


@dialect.handles(ast.FunctionDef)
def define_local_function(parser: Parser, node: ast.FunctionDef) -> None:
    function = make_function(parser, node)
    scopes.bind(parser, node.name, decorate(parser, function), function.span)
