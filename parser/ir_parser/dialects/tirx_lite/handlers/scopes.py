"""The `with` statement, which alone opens a branch or loop of the kernel."""

from __future__ import annotations

import ast
from contextlib import ExitStack
from functools import partial

from ir_parser.dialects.tir import rules as tir_rules
from ir_parser.dialects.tir.builder import Branch, TirScope, UnknownScope, builder_of
from ir_parser.dialects.tir.builtins.control import Arm, IfScope, WhileScope
from ir_parser.dialects.tir.builtins.loops import LoopScope
from ir_parser.dialects.tir.convert import is_understood
from ir_parser.dialects.tirx_lite import rules
from ir_parser.dialects.tirx_lite.builder import dialect
from ir_parser.dialects.tirx_lite.builtins import roles
from ir_parser.dialects.tirx_lite.handlers import assignment, rebinding
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import Undecided
from ir_parser.script.frames import ScopeKind
from ir_parser.script.parser import Parser
from ir_parser.script.scope_rules import report_misuse
from ir_parser.script.state import Flow
from ir_parser.script.values import UNKNOWN, Argument

_JUMPS = (ast.Return, ast.Break, ast.Continue)


@dialect.handles(ast.With)
def _with(parser: Parser, node: ast.With) -> Flow:
    before, start, scopes = dict(parser.frame.bindings), len(parser.frame.history), []
    with ExitStack() as stack:
        for item in node.items:
            scopes.append(parser.replay.step(item.context_expr, item, partial(_open, parser, item)))
            stack.callback(_close, parser, scopes[-1])
        flow = parser.execute(node.body)
    own = next((scope for scope in scopes if isinstance(scope, LoopScope | WhileScope | Arm)), None)
    if own:
        rebinding.leave_scope(parser, own, before, start)
        _check_jump(parser, node, own)
    return flow


def _open(parser: Parser, item: ast.withitem) -> TirScope:
    context = value, span = parser.argument(item.context_expr)
    scope = value.unfilled() if isinstance(value, TirScope) else roles.scope_of(parser, value, span)
    if scope is None and is_understood(value):
        report_misuse(parser, context, "a scope such as `txl.If(...)`, `txl.serial(...)` or a role")
    if isinstance(scope, Arm):
        scope.owner = _owner(parser, scope, span)
    scope = scope or UnknownScope(span, ScopeKind.WITH)
    bound = scope.enter(parser)
    if item.optional_vars:
        assignment.bind(parser, item.optional_vars, Argument(UNKNOWN if bound is None else bound, span))
    return scope


def _owner(parser: Parser, arm: Arm, span: Span) -> IfScope | None:
    """Return the `txl.If` of a branch, and report a branch that is misplaced, repeated or out of order."""
    scopes = builder_of(parser).stack
    owner = next(scope for scope in reversed(scopes) if type(scope) is not Branch)
    if type(owner) is not IfScope and not isinstance(owner, UnknownScope):
        parser.report(tir_rules.PLACEMENT, f"`{span.text()}` must stand directly inside a `txl.If`", span)
    if not isinstance(owner, IfScope) or type(owner) is not IfScope or owner is not scopes[-1]:
        return None
    if (owner.else_case if arm.is_else else owner.then_case) is not None:
        parser.report(tir_rules.PLACEMENT, f"this `txl.If` already has its `{span.text()}`", span)
    elif arm.is_else and owner.then_case is None and not owner.statements:
        parser.report(tir_rules.PLACEMENT, f"`{span.text()}` must follow a `txl.Then()`", span)
        return None
    return owner


def _close(parser: Parser, scope: TirScope) -> None:
    scopes = builder_of(parser).scopes
    is_followed = scope in scopes and all(inner.is_flat for inner in scopes[scopes.index(scope) + 1 :])
    if type(scope) is IfScope and is_followed:
        stray = next((item for item in scope.statements if not isinstance(item, Undecided)), None)
        if stray and scope.then_case is not None:
            message = "a statement under `txl.If` must stand inside `txl.Then()` or `txl.Else()`"
            parser.report(tir_rules.PLACEMENT, message, stray.span)
        elif scope.then_case is None and (stray or not scope.statements):
            parser.report(tir_rules.PLACEMENT, "`txl.If` needs a branch: add `, txl.Then()`", scope.span)
    scope.exit(parser)


def _check_jump(parser: Parser, node: ast.With, scope: TirScope) -> None:
    """Report a Python `return`, `break` or `continue` that seems to depend on the kernel's condition."""
    jump = node.body[-1]
    if not (isinstance(scope, Arm) and isinstance(jump, _JUMPS)):
        return
    function = parser.origin.fragment.body[0]
    if (
        node.end_lineno != function.end_lineno
        if isinstance(jump, ast.Return)
        else rebinding.has_loop(parser, jump)
    ):
        word = type(jump).__name__.lower()
        message = (
            f"Python's `{word}` acts while tracing, whatever the condition, so no thread runs the code that "
            "it skips; put that code under `txl.Else()`"
        )
        parser.report(rules.NOT_TRACED, message, parser.span(jump))
