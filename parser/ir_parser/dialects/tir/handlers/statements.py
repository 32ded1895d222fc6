"""TIR's statements, other than assignment."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial

from ir_parser.catalog.model import Entry
from ir_parser.diagnostics.findings import Fault
from ir_parser.dialects.tir import migration, rules
from ir_parser.dialects.tir.builder import TirScope, UnknownScope, dialect, emit, parse_undecided
from ir_parser.dialects.tir.builtins.control import Arm, IfScope, WhileScope, assertion
from ir_parser.dialects.tir.builtins.loops import LoopScope, range_loop
from ir_parser.dialects.tir.convert import is_understood, to_expr, to_number, wrong_kind
from ir_parser.dialects.tir.handlers.assignment import bind_targets, name_value
from ir_parser.dialects.tir.handlers.conditions import read_condition
from ir_parser.dialects.tir.lang import roles
from ir_parser.ir.expr import Buffer, Call, Expr, Opaque, TensorRegion, Var
from ir_parser.ir.span import Extent, Reach, Span, TextExtent
from ir_parser.ir.stmt import Evaluate, Return
from ir_parser.ir.types import VOID
from ir_parser.script import rules as core
from ir_parser.script import syntax_facts
from ir_parser.script.binder import callee_text
from ir_parser.script.describe import noun
from ir_parser.script.frames import Binding, ScopeKind
from ir_parser.script.parser import Parser
from ir_parser.script.python import branches, names
from ir_parser.script.python.definitions import decorate, make_function
from ir_parser.script.python.expressions import evaluate_arguments
from ir_parser.script.registry import BuiltinScope
from ir_parser.script.scope_rules import enter_concisely, report_misuse
from ir_parser.script.values import FAILED, UNKNOWN, Argument, Function, Macro, Value, ValueKind


def _keyword(parser: Parser, node: ast.stmt) -> Span:
    """Return the span of the word that a statement starts with."""
    word = parser.span(node).text().partition(" ")[0].rstrip(":.")
    return parser.span(
        TextExtent(node.lineno, node.col_offset, node.lineno, node.col_offset + len(word.encode()))
    )


@dialect.handles(ast.stmt)
def _unsupported(parser: Parser, node: ast.stmt) -> None:
    span = _keyword(parser, node)
    parser.report(core.UNSUPPORTED_SYNTAX, f"a script cannot use `{span.text()}`", span)
    for name in [node.name] if isinstance(node, syntax_facts.DEFINITIONS) else syntax_facts.assigned([node]):
        parser.frame.add(Binding(name, FAILED, span, certain=False))


@dialect.handles(ast.Pass, ast.Nonlocal)
def _nothing(parser: Parser, node: ast.stmt) -> None:
    pass


@dialect.handles(ast.Expr)
def _expression(parser: Parser, node: ast.Expr) -> None:
    result = value, span = parser.argument(node.value)
    if isinstance(value, BuiltinScope):
        enter_concisely(parser, value)
    elif value is None or isinstance(value, str | Var | Buffer):
        pass
    elif isinstance(value, Expr | int):
        emit(parser, Evaluate(span, to_expr(parser, result)))
    elif isinstance(value, TensorRegion) and value.point_indices is not None:
        raise wrong_kind(parser, result, "a statement")
    elif not is_understood(value):
        parser.gap(span, may_act=True)
    else:
        advice = "; use `pass`" if value is ... else "; remove the comma" if isinstance(value, tuple) else ""
        raise Fault(rules.UNBINDABLE, f"{noun(parser, value)} cannot stand as a statement{advice}")


def extent_of(node: ast.stmt, body: Sequence[ast.stmt]) -> Extent:
    """Return the text from the start of `node` to the end of `body`."""
    last = body[-1]
    extent = TextExtent(
        node.lineno, node.col_offset, last.end_lineno or last.lineno, last.end_col_offset or 0
    )
    return extent.following(node)


def _body(parser: Parser, scope: TirScope, node: ast.stmt, body: list[ast.stmt]) -> None:
    """Parse statements in an IR scope and a frame of their own."""
    with parser.scope(scope.kind, extent_of(node, body)):
        scope.enter(parser)
        parser.execute(body)
        scope.exit(parser)


def _unknown_variables(parser: Parser, node: ast.For, loop: Value) -> Value:
    """Bind the variables of an unknown loop, such as `T.gird`. Each is one index, so counts are checked."""
    match node:
        case ast.For(
            target=ast.Tuple(elts=targets), iter=ast.Call(func=ast.Attribute(value=ast.Name(id=owner)))
        ):
            namespace = names.resolve(parser, owner)
            is_builtin = namespace is not None and isinstance(namespace.value, Entry)
            if is_builtin and all(isinstance(target, ast.Name) for target in targets):
                return tuple(Opaque(parser.span(target), None) for target in targets)
    return FAILED if loop is FAILED else UNKNOWN


@dialect.handles(ast.For)
def _for(parser: Parser, node: ast.For) -> None:
    with parser.scope(ScopeKind.LOOP, node):
        scope = parser.replay.step(node, node.iter, partial(_open_loop, parser, node))
        parser.execute(node.body)
        scope.exit(parser)


def _open_loop(parser: Parser, node: ast.For) -> TirScope:
    scope, variables = loop_scope(parser, node)
    bind_targets(parser, node.target, Argument(variables, parser.span(node.iter)), name_value)
    return scope


def loop_scope(parser: Parser, node: ast.For) -> tuple[TirScope, Value]:
    """Open the scope of a loop, and return it with what its target is to be bound to."""
    span = parser.span(node.iter)
    loop: Value = FAILED
    with parser.recovering(node.iter):
        match node.iter:
            case ast.Call(func=ast.Name(id="range")) as call:
                loop = range_loop(parser, evaluate_arguments(parser, call), span)
            case _:
                loop = parser.evaluate(node.iter)
    if not isinstance(loop, LoopScope) and is_understood(loop):
        report_misuse(parser, Argument(loop, span), "`range` or a loop such as `T.serial` or `T.grid`")
        loop = FAILED
    scope = loop if isinstance(loop, LoopScope) else UnknownScope(span, ScopeKind.LOOP)
    return scope, scope.enter(parser) or _unknown_variables(parser, node, loop)


@dialect.handles(ast.While)
def _while(parser: Parser, node: ast.While) -> None:
    condition = parser.replay.step(
        node, node.test, lambda: to_number(parser, parser.argument(node.test), "a condition")
    )
    _body(parser, WhileScope(parser.span(node.test), ScopeKind.LOOP, condition), node, node.body)


def _was_scope(parser: Parser, header: Span) -> bool:
    """Whether `header` is a declaration, which older releases let follow `with`."""
    name = callee_text(header).rpartition(".")[2]
    return name == "LetStmt" or (
        name in ("allocate", "allocate_const", "decl_buffer")
        and migration.written(parser).scoped_declarations
    )


@dialect.handles(ast.With)
def _with(parser: Parser, node: ast.With) -> None:
    with parser.scope(ScopeKind.WITH, node) as frame, ExitStack() as stack:
        for item in node.items:
            if scope := parser.replay.step(item.context_expr, item, partial(_open_item, parser, node, item)):
                frame.kind = scope.kind
                stack.callback(scope.exit, parser)
        parser.execute(node.body)


def _open_item(parser: Parser, node: ast.With, item: ast.withitem) -> BuiltinScope | None:
    context = value, span = parser.argument(item.context_expr)
    if isinstance(value, Var | Buffer) and _was_scope(parser, span):
        if isinstance(value, Buffer):
            parser.replay.forbid()  # The fix rewrites the body too.
            migration.report_declaration_scope(parser, node, span)
        if item.optional_vars:
            bind_targets(parser, item.optional_vars, context, name_value)
        return None
    value = roles.scope_of(value, span) or value
    if not isinstance(value, BuiltinScope) and is_understood(value):
        report_misuse(parser, context, "a scope such as `T.sblock` or `T.attr`")
    scope = value if isinstance(value, BuiltinScope) else UnknownScope(span, ScopeKind.WITH)
    bound = scope.enter(parser)
    if item.optional_vars:
        if bound is None and scope is value:
            message = f"`{span.text()}` gives nothing to bind with `as`"
            parser.report(rules.UNBINDABLE, message, parser.span(item.optional_vars))
        bind_targets(parser, item.optional_vars, Argument(bound or UNKNOWN, span), name_value)
    return scope


@dialect.handles(ast.If)
def _if(parser: Parser, node: ast.If) -> None:
    condition, span = parser.replay.step(node, node.test, partial(read_condition, parser, node.test))
    if isinstance(condition, bool):
        branches.take(parser, node, condition)
    elif isinstance(condition, Expr):
        scope = IfScope(span, ScopeKind.BRANCH, condition)
        scope.enter(parser)
        _body(parser, Arm(span, ScopeKind.BRANCH, scope, is_else=False), node, node.body)
        if node.orelse:
            _body(parser, Arm(span, ScopeKind.BRANCH, scope, is_else=True), node.orelse[0], node.orelse)
        scope.exit(parser)
    else:
        arms = [partial(parse_undecided, parser, span, body) for body in (node.body, node.orelse)]
        branches.either(parser, arms, Reach.CERTAIN if condition is FAILED else Reach.MAYBE)


@dialect.handles(ast.Assert)
def _assert(parser: Parser, node: ast.Assert) -> None:
    condition = parser.argument(node.test)
    if node.msg is None:
        message = 'an `assert` in a script needs a message: `assert condition, "why"`'
        parser.report(core.UNSUPPORTED_SYNTAX, message, _keyword(parser, node))
    assertion(parser, condition, parser.argument(node.msg) if node.msg else None, parser.span(node)).enter(
        parser
    )


@dialect.handles(ast.Return)
def _return(parser: Parser, node: ast.Return) -> None:
    result = parser.argument(node.value) if node.value else None
    if result is None or result.value is None:
        raise Fault(core.UNSUPPORTED_SYNTAX, "a `return` in a script needs a value, such as `return 0`")
    value = result.value if isinstance(result.value, Buffer | TensorRegion) else to_expr(parser, result)
    emit(parser, Return(parser.span(node), value))


@dialect.handles(ast.Break, ast.Continue)
def _jump(parser: Parser, node: ast.Break | ast.Continue) -> None:
    span = parser.span(node)
    op = "tirx.break_loop" if isinstance(node, ast.Break) else "tirx.continue_loop"
    emit(parser, Evaluate(span, Call(span, VOID, op, ())))


@dialect.handles(ast.FunctionDef)
def _local_function(parser: Parser, node: ast.FunctionDef) -> None:
    function = make_function(parser, node)
    value = decorate(parser, function)
    if isinstance(value, Function) or (isinstance(value, Macro) and value.kind.value_kind is ValueKind.MACRO):
        message = f"`{node.name}` is defined inside a script, so it needs `@T.inline`"
        parser.report(core.UNSUPPORTED_SYNTAX, message, function.span)
        value = FAILED
    names.declare(parser, node.name, value, function.span)
