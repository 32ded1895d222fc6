"""Comparisons, `and`, `or`, `not` and `if` expressions, which in a script also take values of the kernel."""

from __future__ import annotations

import ast

from ir_parser.diagnostics.findings import Fault
from ir_parser.dialects.tir import arithmetic, migration
from ir_parser.dialects.tir.builder import dialect
from ir_parser.dialects.tir.convert import is_understood, wrong_kind
from ir_parser.dialects.tir.handlers.operands import OPERATORS
from ir_parser.dialects.tir.handlers.precedence import check_precedence
from ir_parser.ir.expr import Buffer, Expr, TensorRegion
from ir_parser.ir.span import Reach, Span
from ir_parser.script import rules as core
from ir_parser.script.describe import noun
from ir_parser.script.parser import Parser
from ir_parser.script.python import operators
from ir_parser.script.python.expressions import choose, evaluate_if_reached, skip
from ir_parser.script.values import FAILED, UNKNOWN, Argument, Unknown, Value, unknown_from

_IR = (Expr, Buffer, TensorRegion)


def _compare(parser: Parser, op: type[ast.AST], left: Argument, right: Argument, span: Span) -> Value:
    if op not in OPERATORS or not (isinstance(left.value, _IR) or isinstance(right.value, _IR)):
        return operators.compare(parser, op, left, right, span)
    # Only an ordering with an expression on its left goes through TVM's promoting operators.
    promotes = op not in (ast.Eq, ast.NotEq) and isinstance(left.value, Expr | Unknown)
    if not (promotes or migration.written(parser).promoting_comparisons):
        return arithmetic.compare_exactly(parser, OPERATORS[op], left, right, span)
    return operators.binary(parser, op, left, right, span)


def combine(parser: Parser, op: type[ast.AST], left: Argument, right: Argument, span: Span) -> Value:
    if isinstance(left.value, _IR) or isinstance(right.value, _IR):
        return arithmetic.logical(parser, "And" if op is ast.And else "Or", left, right, span)
    known = operators.truth(parser, left.value)
    if known is None:
        return unknown_from(left.value, right.value)
    return left.value if known == (op is ast.Or) else right.value


@dialect.handles(ast.Compare)
def _comparison(parser: Parser, node: ast.Compare) -> Value:
    span = parser.span(node)
    operands = [parser.argument(operand) for operand in (node.left, *node.comparators)]
    check_precedence(parser, node)
    first, *rest = (
        _compare(parser, type(op), left, right, span)
        for op, left, right in zip(node.ops, operands, operands[1:], strict=False)
    )
    for result in rest:
        first = combine(parser, ast.And, Argument(first, span), Argument(result, span), span)
    return first


@dialect.handles(ast.BoolOp)
def _boolean(parser: Parser, node: ast.BoolOp) -> Value:
    result, span = parser.argument(node.values[0]), parser.span(node)
    for operand in node.values[1:]:
        if result.value is isinstance(node.op, ast.Or):
            skip(parser, operand)
        elif isinstance(result.value, Unknown):
            # A Python bool would end the evaluation here.
            failed = result.value is FAILED
            parser.mark_escaped(
                evaluate_if_reached(parser, operand, Reach.CERTAIN if failed else Reach.MAYBE).value
            )
        else:
            result = Argument(combine(parser, type(node.op), result, parser.argument(operand), span), span)
    return result.value


@dialect.handles(ast.UnaryOp)
def _unary(parser: Parser, node: ast.UnaryOp) -> Value:
    operand, span = parser.argument(node.operand), parser.span(node)
    if isinstance(node.op, ast.Not) and isinstance(operand.value, _IR):
        return arithmetic.negation(parser, operand, span)
    return operators.unary(parser, type(node.op), operand, span)


def read_condition(parser: Parser, node: ast.expr) -> Argument:
    """Evaluate the condition of an `if`. Return a Python bool, an expression or Unknown."""
    condition = value, span = parser.argument(node)
    if isinstance(value, bool | Unknown) or (isinstance(value, Expr) and value.is_primitive):
        return condition
    if isinstance(value, _IR):
        parser.blame(wrong_kind(parser, condition, "a condition"), node)
    elif is_understood(value):
        message = f"a condition in a script must be a bool, but `{span.text()}` is {noun(parser, value)}"
        parser.report(core.ARGUMENT_TYPE, message, span)
    else:
        return Argument(UNKNOWN, span)
    return Argument(FAILED, span)


@dialect.handles(ast.IfExp)
def _conditional(parser: Parser, node: ast.IfExp) -> Value:
    condition = read_condition(parser, node.test)
    if isinstance(condition.value, Expr):
        then, otherwise = parser.argument(node.body), parser.argument(node.orelse)
        return arithmetic.if_then_else(parser, condition, then, otherwise, parser.span(node))
    value = choose(parser, node, condition.value if isinstance(condition.value, bool) else None)
    # An unknown condition may be the kernel's, and then two equal constants make an expression.
    return value if isinstance(condition.value, bool) or isinstance(value, _IR) else UNKNOWN


@dialect.handles(ast.GeneratorExp, ast.NamedExpr)
def _unsupported(parser: Parser, node: ast.GeneratorExp | ast.NamedExpr) -> Value:
    if isinstance(node, ast.NamedExpr):
        raise Fault(core.UNSUPPORTED_SYNTAX, "a script cannot use `:=`; assign on a line of its own")
    raise Fault(core.UNSUPPORTED_SYNTAX, "a script cannot use a generator expression; put it in `[...]`")
