"""Comparisons, and the places where Python needs to know whether a value is true."""

from __future__ import annotations

import ast
from typing import TypeGuard

from ir_parser.catalog.model import Entry
from ir_parser.dialects.tir.handlers.dimensions import names_in
from ir_parser.dialects.tirx_lite import rules
from ir_parser.dialects.tirx_lite.builder import dialect
from ir_parser.ir.accesses import operands
from ir_parser.ir.expr import Binary, Buffer, Call, Expr, IntImm, Opaque, TensorLoad, Var
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.node import Node
from ir_parser.ir.span import Reach, Span
from ir_parser.ir.types import BOOL
from ir_parser.script.parser import Parser
from ir_parser.script.python import operators
from ir_parser.script.python.expressions import choose, comprehend, evaluate_if_reached, skip
from ir_parser.script.values import FAILED, Argument, Unknown, Value, is_plain, unknown_from

_MOST_SEARCHED = 200
_BRANCH = "`with txl.If(...), txl.Then():`"


def is_run_time(value: Value) -> bool:
    """Whether a value surely depends on something that only the running kernel knows."""
    pending: list[Node] = [value] if isinstance(value, Expr | Buffer) else []
    for _ in range(_MOST_SEARCHED):
        node = pending.pop() if pending else None
        if node is None or isinstance(node, Var | TensorLoad | Buffer):
            return node is not None
        if isinstance(node, Call):
            # TVM folds a choice on a constant, and the condition may be one.
            if node.op != "tirx.if_then_else":
                return True
            pending += node.args[:1]
        elif not isinstance(node, Opaque):
            pending += operands(node)
    return False


def is_equality(value: Value) -> TypeGuard[Binary]:
    """Whether a value comes from `==` or `!=`. For those, TVM gives an object that is no expression yet."""
    return isinstance(value, Binary) and value.op in ("EQ", "NE") and isinstance(value.span.node, ast.Compare)


def decide(parser: Parser, test: Argument, word: str, advice: str, has_fallback: bool = False) -> Value:
    """Return the bool that Python makes of a value, or else Unknown.

    A helper may compare an argument with a number to take a short cut for constants. That is no mistake if
    the test is true for the values of the kernel, or `has_fallback` says that other code deals with them.
    """
    value, span = test
    if isinstance(value, IntImm):
        return bool(value.value)
    if not isinstance(value, Expr | Buffer):
        known = operators.truth(parser, value)
        return unknown_from(value) if known is None else known
    if not is_run_time(value):
        return unknown_from(value)
    if is_equality(value):
        answer = (value.a is value.b) == (value.op == "EQ")
        if value.a is not value.b and not ((has_fallback or answer) and _tests_argument(parser, span)):
            _report_comparison(parser, span, word, answer, advice)
        return answer
    message = f"Python's `{word}` runs while tracing, but `{span.text()}` is known only in the kernel"
    parser.report(rules.PYTHON_CONTROL, f"{message}; use {advice}", span)
    return FAILED


def _tests_argument(parser: Parser, test: Span) -> bool:
    """Whether a test in a helper may be of a constant in another call."""
    if not (parser.expanding and isinstance(test.node, ast.AST)):
        return False
    # A name of the function around may be a constant too, unless it stands for the id of a thread.
    values = (parser.unit.lookup(parser.frame, name.id) for name in names_in([test.node]))
    return any(
        binding.name in parser.frame.bindings
        or not (isinstance(binding.value, Entry) or _is_id(binding.value))
        for binding in filter(None, values)
    )


def _is_id(value: Value) -> bool:
    return isinstance(value, Var) and value.role.kind is NameKind.SCOPE_ID


def _report_comparison(parser: Parser, test: Span, word: str, answer: bool, advice: str) -> None:
    message = (
        f"to Python's `{word}`, `{test.text()}` is {str(answer).lower()} for every thread, "
        f"since it is decided while tracing; use {advice}"
    )
    parser.report(rules.TRACED_COMPARISON, message, test, subject=test.node)


def decide_branch(parser: Parser, node: ast.If) -> Value:
    test = parser.argument(node.test)
    has_fallback = bool(node.orelse) or isinstance(node.body[-1], ast.Return | ast.Assign | ast.Raise)
    known = decide(parser, test, "if", _BRANCH, has_fallback)
    match node.body:
        case [ast.Return(value=None)] if (
            known is True and is_equality(test.value) and is_run_time(test.value)
        ):
            # This is no short cut, as it skips the whole helper for the values of the kernel.
            _report_comparison(parser, test.span, "if", known, _BRANCH)
    return known


def _are_numbers(value: Value) -> bool:
    return isinstance(value, tuple | list | set | range) and is_plain(value)


def _compare(parser: Parser, op: type[ast.AST], left: Argument, right: Argument, span: Span) -> Value:
    sides = left.value, right.value
    is_numeric = all(isinstance(side, Expr | int | float | Unknown) for side in sides)
    if op in (ast.In, ast.NotIn) and is_run_time(left.value) and _are_numbers(right.value):
        if not _tests_argument(parser, left.span):
            _report_comparison(parser, span, "in", op is ast.NotIn, "`txl.Or` on comparisons, in `txl.If`")
        return op is ast.NotIn
    if op in (ast.Eq, ast.NotEq) and any(isinstance(side, Expr) and side.is_primitive for side in sides):
        if all(isinstance(side, IntImm | int) for side in sides):
            first, second = (operators.as_constant(parser, side) for side in sides)
            return IntImm(span, BOOL, int((first == second) == (op is ast.Eq)))
        if is_numeric and all(getattr(side, "is_primitive", True) for side in sides):
            return operators.binary(parser, op, left, right, span)
    return operators.compare(parser, op, left, right, span)


@dialect.handles(ast.Compare)
def _comparison(parser: Parser, node: ast.Compare) -> Value:
    span = parser.span(node)
    sides = [parser.argument(operand) for operand in (node.left, *node.comparators)]
    result: Value = True
    for op, left, right in zip(node.ops, sides, sides[1:], strict=False):
        known = decide(parser, Argument(result, span), "and", "`txl.And` on two comparisons")
        if known is not True:
            return known
        result = _compare(parser, type(op), left, right, span)
    return result


@dialect.handles(ast.BoolOp)
def _boolean(parser: Parser, node: ast.BoolOp) -> Value:
    word = "or" if isinstance(node.op, ast.Or) else "and"
    for index, operand in enumerate(node.values[:-1], 1):
        value = parser.argument(operand)
        known = decide(parser, value, word, f"`txl.{word.title()}`", has_fallback=True)
        if isinstance(known, Unknown):
            for rest in node.values[index:]:
                parser.mark_escaped(value.value, evaluate_if_reached(parser, rest, Reach.MAYBE).value)
            return known
        if known == (word == "or"):
            for rest in node.values[index:]:
                skip(parser, rest)
            return value.value
    return parser.evaluate(node.values[-1])


@dialect.handles(ast.UnaryOp)
def _unary(parser: Parser, node: ast.UnaryOp) -> Value:
    operand = parser.argument(node.operand)
    if not isinstance(node.op, ast.Not):
        return operators.unary(parser, type(node.op), operand, parser.span(node))
    known = decide(parser, operand, "not", "`txl.Not`", has_fallback=True)
    return known if isinstance(known, Unknown) else not known


@dialect.handles(ast.IfExp)
def _conditional(parser: Parser, node: ast.IfExp) -> Value:
    known = decide(parser, parser.argument(node.test), "if", "`txl.if_then_else`", has_fallback=True)
    return choose(parser, node, known if isinstance(known, bool) else None)


@dialect.handles(ast.Assert)
def _assert(parser: Parser, node: ast.Assert) -> None:
    decide(parser, parser.argument(node.test), "assert", "`txl.cuda.trap_when_assert_failed`")


@dialect.handles(ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp)
def _comprehension(
    parser: Parser, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp
) -> Value:
    return comprehend(parser, node, _passes)


def _passes(parser: Parser, test: ast.expr) -> bool | None:
    known = decide(parser, parser.argument(test), "if", "`txl.if_then_else`")
    return known if isinstance(known, bool) else None
