"""Conditions, which always build IR unless `T.constexpr` marks them as Python's."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import replace

from ir_parser.catalog.model import Entry, ParameterKind
from ir_parser.diagnostics.findings import PendingFix
from ir_parser.dialects.tir import arithmetic, migration
from ir_parser.dialects.tir.builtins.ptx import Instruction
from ir_parser.dialects.tir.convert import is_understood, to_number, wrong_kind
from ir_parser.dialects.tir.handlers.conditions import combine
from ir_parser.dialects.tir.handlers.operands import OPERATORS
from ir_parser.dialects.tvm_tirx import rules
from ir_parser.dialects.tvm_tirx.builder import CONSTEXPR, dialect, is_exact
from ir_parser.dialects.tvm_tirx.handlers import scopes
from ir_parser.dialects.tvm_tirx.handlers.declarations import constexpr_operand
from ir_parser.ir.expr import Buffer, Expr, IntImm, Opaque, TensorRegion
from ir_parser.ir.span import Reach, Span
from ir_parser.ir.types import BOOL
from ir_parser.script import edits
from ir_parser.script import rules as core
from ir_parser.script.describe import noun
from ir_parser.script.parser import Parser
from ir_parser.script.python import calls, operators
from ir_parser.script.python.expressions import (
    choose,
    comprehend,
    evaluate_arguments,
    evaluate_if_reached,
    python,
    skip,
)
from ir_parser.script.python.names import join
from ir_parser.script.values import (
    FAILED,
    UNKNOWN,
    Argument,
    BuiltinMethod,
    Function,
    Value,
    is_plain,
    unknown_from,
)

dialect.handles(ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp)(comprehend)


def marked(parser: Parser, node: ast.expr) -> ast.expr | None:
    """Return `x` if the expression is `T.constexpr(x)`."""
    operand = constexpr_operand(node)
    match node:
        case ast.Call(func=ast.Attribute(value=ast.Name(id=owner))) if operand:
            return operand if scopes.is_namespace(parser, owner) else None
    return None


@dialect.handles(ast.Call)
def evaluate_call(parser: Parser, node: ast.Call) -> Value:
    operand = marked(parser, node)
    if operand is None:
        callee, arguments = parser.evaluate(node.func), evaluate_arguments(parser, node)
        if isinstance(callee, Entry) and arguments.positional and is_exact(parser):
            _check_location(parser, callee, arguments.positional)
        if isinstance(callee, Instruction) and is_exact(parser):
            _check_called(parser, arguments.positional)
        return calls.call(parser, callee, arguments, parser.span(node))
    parser.evaluate(node.func)
    with parser.switched(token=CONSTEXPR):
        return parser.evaluate(operand)


def _check_location(parser: Parser, callee: Entry, arguments: Sequence[Argument]) -> None:
    """Report an operand too many, as in `T.max(a, b, c)`, which TVM takes for the source location."""
    parameters = callee.signature.parameters if callee.signature else ()
    for parameter, (value, span) in zip(parameters, arguments, strict=False):
        if parameter.kind is ParameterKind.VAR_POSITIONAL:
            return
        is_positional = parameter.kind is not ParameterKind.KEYWORD_ONLY
        if parameter.name == "loc" and is_positional and isinstance(value, Expr | int | float):
            message = f"`{callee.name}` takes no more operands, so `{span.text()}` is taken for its `loc`"
            parser.report(core.ARGUMENTS, message, span)


def _check_called(parser: Parser, operands: Sequence[Argument]) -> None:
    for operand in operands:
        if isinstance(operand.value, BuiltinMethod) or (
            isinstance(operand.value, Entry) and operand.value.dtype
        ):
            raise wrong_kind(parser, operand, "an operand")


def decide(parser: Parser, node: ast.expr) -> Argument:
    """Evaluate a condition that `T.constexpr` marks, which gives a bool or Unknown."""
    value, span = parser.argument(node)
    with parser.recovering(node):
        known = operators.truth(parser, _as_python(value))
        return Argument(unknown_from(value) if known is None else known, span)
    return Argument(FAILED, span)


def _as_python(value: Value) -> Value:
    return value.value if isinstance(value, IntImm) else value


def _varies(parser: Parser, value: Value) -> bool:
    behaviour = parser.language.behaviour(value)
    return behaviour is not None and behaviour.varies(value)


def _is_another(op: type[ast.AST], variable: Value, other: Value) -> bool:
    """Whether a test of equality or membership surely has other objects on its other side."""
    if op in (ast.In, ast.NotIn):
        return isinstance(other, tuple | list | set | range) and is_plain(other)
    return (
        op in (ast.Eq, ast.NotEq)
        and isinstance(other, int | float | Expr)
        and other is not variable
        and not isinstance(other, Opaque)
    )


def _compare_in_python(parser: Parser, node: ast.Compare) -> Value:
    if len(node.ops) > 1:
        return python.handlers[ast.Compare](parser, node)
    op, span = type(node.ops[0]), parser.span(node)
    left, right = (
        Argument(_as_python(parser.evaluate(side)), parser.span(side))
        for side in (node.left, *node.comparators)
    )
    for variable, other in ((left, right), (right, left)):
        if _is_another(op, variable.value, other.value) and _varies(parser, variable.value):
            answer = op in (ast.NotEq, ast.NotIn)
            message = (
                f"`{variable.span.text()}` is known only when the kernel runs, so under `T.constexpr` "
                f"this is always {answer}; leave out `T.constexpr` to test it in the kernel"
            )
            parser.report(rules.CONSTEXPR_OF_VARIABLE, message, span)
            return answer
    return operators.compare(parser, op, left, right, span)


dialect.overrides[CONSTEXPR] = {ast.Compare: _compare_in_python, ast.Name: scopes.read}


@dialect.handles(ast.Compare)
def _comparison(parser: Parser, node: ast.Compare) -> Value:
    span, sides = parser.span(node), (node.left, *node.comparators)
    for side in sides if len(node.ops) > 1 else ():
        number = side.operand if isinstance(side, ast.UnaryOp) and not isinstance(side.op, ast.Not) else side
        if not (isinstance(side, ast.Name) or type(getattr(number, "value", None)) in (int, float)):
            message = "a chain of comparisons takes only names and numbers; split it with `and`"
            parser.report(core.UNSUPPORTED_SYNTAX, message, parser.span(side), subject=node)
    operands = [parser.argument(side) for side in sides]
    first, *rest = (
        _compare(parser, type(op), left, right, span)
        for op, left, right in zip(node.ops, operands, operands[1:], strict=False)
    )
    for result in rest:
        first = combine(parser, ast.And, Argument(first, span), Argument(result, span), span)
    return first


def _compare(parser: Parser, op: type[ast.AST], left: Argument, right: Argument, span: Span) -> Value:
    if op not in OPERATORS:
        return operators.compare(parser, op, left, right, span)
    for side in (left, right):
        if is_plain(side.value) and not isinstance(side.value, int | float):
            found = noun(parser, side.value)
            message = f"a comparison in a script is built into the kernel, so it cannot take {found}"
            parser.report(
                core.ARGUMENT_TYPE,
                f"{message}; put it in `T.constexpr(...)`",
                span,
                fix=_marking(left, right, span),
            )
            return FAILED
    a, b = _as_python(left.value), _as_python(right.value)
    if isinstance(a, int | float) and isinstance(b, int | float):
        return IntImm(span, BOOL, int(operators.OPERATORS[op][1](a, b)))
    if FAILED in (a, b):
        return FAILED
    return arithmetic.operate(OPERATORS[op], to_number(parser, left), to_number(parser, right), span)


def _marking(left: Argument, right: Argument, span: Span) -> PendingFix | None:
    prefix = migration.namespace(span)
    if prefix is None or isinstance(left.value, Expr) or isinstance(right.value, Expr):
        return None
    wrapped = edits.before(span, f"{prefix}.constexpr("), edits.after(span, ")")
    return PendingFix(f"Decide it with `{prefix}.constexpr`", wrapped)


@dialect.handles(ast.BoolOp)
def evaluate_boolean(parser: Parser, node: ast.BoolOp) -> Value:
    return _from_operand(parser, node, node.values)


def _from_operand(parser: Parser, node: ast.BoolOp, operands: Sequence[ast.expr]) -> Value:
    """Evaluate the rest of an `and` or `or`. Only a marked operand can end it early."""
    (first, *rest), span = operands, parser.span(node)
    if rest and marked(parser, first):
        known = decide(parser, first).value
        if known is isinstance(node.op, ast.Or):
            for operand in rest:
                skip(parser, operand)
            return known
        if isinstance(known, bool):
            return _from_operand(parser, node, rest)
        parser.mark_escaped(*(evaluate_if_reached(parser, operand, Reach.MAYBE).value for operand in rest))
        return known
    result = parser.argument(first)
    for index, operand in enumerate(rest):
        is_last = marked(parser, operand) is not None
        value = _from_operand(parser, node, rest[index:]) if is_last else parser.evaluate(operand)
        result = Argument(
            combine(parser, type(node.op), result, Argument(value, parser.span(operand)), span), span
        )
        if is_last:
            break
    return result.value


@dialect.handles(ast.IfExp)
def evaluate_conditional(parser: Parser, node: ast.IfExp) -> Value:
    if marked(parser, node.test):
        known = decide(parser, node.test).value
        return choose(parser, node, known if isinstance(known, bool) else None)
    condition, then, otherwise = map(parser.argument, (node.test, node.body, node.orelse))
    return select(parser, condition, then, otherwise, parser.span(node))


def select(parser: Parser, condition: Argument, then: Argument, otherwise: Argument, span: Span) -> Value:
    """Pick one of two values that are both built, in Python unless the condition is an expression."""
    if isinstance(condition.value, Expr | Buffer | TensorRegion):
        return arithmetic.if_then_else(parser, condition, then, otherwise, span)
    known = operators.truth(parser, condition.value) if is_understood(condition.value) else None
    if known is not None:
        return then.value if known else otherwise.value
    parser.mark_escaped(then.value, otherwise.value)
    either = join(parser, then.value, otherwise.value)
    return either if isinstance(either, Expr | Buffer) else UNKNOWN


@dialect.handles(ast.Lambda)
def _lambda(parser: Parser, node: ast.Lambda) -> Value:
    function = python.handlers[ast.Lambda](parser, node)
    assert isinstance(function, Function)
    return replace(function, token=parser.token)
