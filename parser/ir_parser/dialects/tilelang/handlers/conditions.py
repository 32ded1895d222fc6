"""`and`, `or`, `not` and `if` expressions, which take Python's values as well as the kernel's."""

from __future__ import annotations

import ast
from collections.abc import Callable

from ir_parser.dialects.tilelang import rules
from ir_parser.dialects.tilelang.builder import dialect
from ir_parser.dialects.tilelang.values import is_device_value
from ir_parser.dialects.tir import arithmetic
from ir_parser.dialects.tir.convert import wrong_kind
from ir_parser.dialects.tir.dialect import dialect as tir
from ir_parser.ir.expr import Buffer, Expr, FloatImm, IntImm
from ir_parser.ir.span import Reach
from ir_parser.script.parser import Parser
from ir_parser.script.python import names, operators
from ir_parser.script.python.expressions import choose, evaluate_if_reached, python, skip
from ir_parser.script.values import FAILED, UNKNOWN, Argument, Macro, Unknown, Value, unknown_from

dialect.handles(ast.Compare)(tir.handlers[ast.Compare])


def decide(parser: Parser, condition: Argument) -> bool | Expr | Unknown:
    """Return the truth of a Python value, a condition of the kernel, or Unknown if it may be either."""
    value = condition.value
    if isinstance(value, IntImm | FloatImm):
        return bool(value.value)
    if isinstance(value, Buffer):
        parser.blame(wrong_kind(parser, condition, "a condition"), condition.span.node)
        return FAILED
    if isinstance(value, Expr):
        return value if is_device_value(value) else UNKNOWN
    known = operators.truth(parser, value)
    return unknown_from(value) if known is None else known


def _guarded(parser: Parser, node: ast.expr) -> Argument:
    """Evaluate an operand that the kernel may skip. It cannot skip the statements of a macro there."""
    for inner in ast.walk(node):
        if isinstance(inner, ast.Call) and isinstance(inner.func, ast.Name):
            callee = names.resolve(parser, inner.func.id)
            if callee and isinstance(callee.value, Macro):
                message = f"the macro `{callee.name}` cannot be called under a condition within an expression"
                parser.report(rules.KERNEL_STRUCTURE, f"{message}; use an `if` statement", parser.span(inner))
    return parser.argument(node)


@dialect.handles(ast.BoolOp)
def _boolean(parser: Parser, node: ast.BoolOp) -> Value:
    is_or, span = isinstance(node.op, ast.Or), parser.span(node)
    result = parser.argument(node.values[0])
    for operand in node.values[1:]:
        condition = decide(parser, result)
        if condition is is_or:
            skip(parser, operand)
        elif isinstance(condition, bool):
            result = parser.argument(operand)
        elif isinstance(condition, Expr):
            right = _guarded(parser, operand)
            result = Argument(arithmetic.logical(parser, "Or" if is_or else "And", result, right, span), span)
        else:
            reach = Reach.CERTAIN if condition is FAILED else Reach.MAYBE
            parser.mark_escaped(result.value, evaluate_if_reached(parser, operand, reach).value)
            result = Argument(condition, span)
    return result.value


@dialect.handles(ast.UnaryOp)
def _unary(parser: Parser, node: ast.UnaryOp) -> Value:
    operand, span = parser.argument(node.operand), parser.span(node)
    if not isinstance(node.op, ast.Not):
        return operators.unary(parser, type(node.op), operand, span)
    condition = decide(parser, operand)
    if isinstance(condition, Expr):
        return arithmetic.negation(parser, operand, span)
    return not condition if isinstance(condition, bool) else condition


@dialect.handles(ast.IfExp)
def _conditional(parser: Parser, node: ast.IfExp) -> Value:
    test = parser.argument(node.test)
    condition = decide(parser, test)
    if isinstance(condition, Expr):
        then, otherwise = _guarded(parser, node.body), _guarded(parser, node.orelse)
        return arithmetic.if_then_else(parser, test, then, otherwise, parser.span(node))
    return choose(parser, node, condition if isinstance(condition, bool) else None)


def _has_conditions(node: ast.expr) -> bool:
    return any(isinstance(inner, ast.BoolOp | ast.IfExp | ast.Not | ast.Compare) for inner in ast.walk(node))


@dialect.handles(ast.Lambda, ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp)
def _nested(parser: Parser, node: ast.expr) -> Value:
    """Evaluate these as Python does, but mute its objections to the conditions that TileLang accepts."""
    evaluate: Callable[[Parser, ast.expr], Value] = python.handlers[type(node)]
    if not _has_conditions(node):
        return evaluate(parser, node)
    with parser.muting():
        return UNKNOWN if isinstance(node, ast.Lambda) else evaluate(parser, node)
