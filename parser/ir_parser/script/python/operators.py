"""Python's operators: on constants within bounds, and on a dialect's values through their behaviour."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable
from typing import Any

from ir_parser.catalog.model import Entry
from ir_parser.diagnostics.findings import Fault
from ir_parser.ir.expr import Binary, DeferredEquality, Expr, IntImm
from ir_parser.ir.span import Span
from ir_parser.script import rules
from ir_parser.script.budget import TOO_LARGE
from ir_parser.script.describe import noun
from ir_parser.script.parser import Parser
from ir_parser.script.values import (
    LARGEST,
    SCALARS,
    UNKNOWN,
    Argument,
    Function,
    Macro,
    Unknown,
    Value,
    is_function,
    is_plain,
    length,
    unknown_from,
)

OPERATORS: dict[type[ast.AST], tuple[str, Callable[..., Any]]] = {
    ast.Add: ("+", operator.add),
    ast.Sub: ("-", operator.sub),
    ast.Mult: ("*", operator.mul),
    ast.MatMult: ("@", operator.matmul),
    ast.Div: ("/", operator.truediv),
    ast.FloorDiv: ("//", operator.floordiv),
    ast.Mod: ("%", operator.mod),
    ast.Pow: ("**", operator.pow),
    ast.LShift: ("<<", operator.lshift),
    ast.RShift: (">>", operator.rshift),
    ast.BitAnd: ("&", operator.and_),
    ast.BitOr: ("|", operator.or_),
    ast.BitXor: ("^", operator.xor),
    ast.Eq: ("==", operator.eq),
    ast.NotEq: ("!=", operator.ne),
    ast.Lt: ("<", operator.lt),
    ast.LtE: ("<=", operator.le),
    ast.Gt: (">", operator.gt),
    ast.GtE: (">=", operator.ge),
    ast.USub: ("-", operator.neg),
    ast.UAdd: ("+", operator.pos),
    ast.Invert: ("~", operator.invert),
}
_CONTAINERS = (tuple, list, dict, set, range)
WIDE_FORMAT = re.compile(r"\d{4}|\*")
"""Matches a format specification that could ask for a huge string."""


def bounded(function: Callable[..., Any], *arguments: Value, **keywords: Value) -> Value:
    """Run a pure function of Python. An exception is reported, and a huge result becomes Unknown."""
    try:
        result = function(*arguments, **keywords)
    except KeyError as error:
        raise Fault(rules.INVALID_OPERATION, f"there is no key {error}") from None
    except (ArithmeticError, IndexError, TypeError, ValueError) as error:
        raise Fault(rules.INVALID_OPERATION, str(error)) from None
    return UNKNOWN if _size(result) > LARGEST or isinstance(result, complex) else result


def _size(value: Value) -> int:
    if isinstance(value, int):
        return value.bit_length()
    return len(value) if isinstance(value, str | bytes | tuple | list | dict | set) else 0


def affordable(parser: Parser, span: Span, *operands: Value) -> bool:
    """Charge the budget for going through these values, and return whether it allowed that."""
    for value in operands:
        if isinstance(value, _CONTAINERS) and not parser.spend_on_items(length(value), span):
            return False
    return True


def _fits(parser: Parser, op: type[ast.AST], a: Value, b: Value, span: Span) -> bool:
    """Whether an operation's result will be within the size limit. This is asked before it runs."""
    if op is ast.Mod and isinstance(a, str | bytes):
        return not WIDE_FORMAT.search(str(a))
    if op is ast.Mult and isinstance(a, int) != isinstance(b, int):
        times, repeated = (a, b) if isinstance(a, int) else (b, a)
        return not isinstance(times, int) or parser.spend_on_items(times * _size(repeated), span)
    if isinstance(a, int) and isinstance(b, int) and op in (ast.Pow, ast.LShift):
        bits = b * max(_size(a) - 1, 0) if op is ast.Pow else b * bool(a)
        if bits >= LARGEST:
            parser.report_limit(TOO_LARGE, span)
            return False
    return True


def binary(parser: Parser, op: type[ast.AST], left: Argument, right: Argument, span: Span) -> Value:
    a, b = left.value, right.value
    symbol, function = OPERATORS[op]
    behaviours = [found for found in map(parser.language.behaviour, (a, b)) if found]
    for behaviour in behaviours:
        result = behaviour.binary(parser, op, left, right, span)
        if result is not NotImplemented:
            return result
    is_refused = behaviours and all(
        parser.language.behaviour(value) or isinstance(value, SCALARS) for value in (a, b)
    )
    if is_refused or _is_arithmetic_on_function(a, b):
        raise Fault(
            rules.INVALID_OPERATION, f"`{symbol}` cannot combine {noun(parser, a)} and {noun(parser, b)}"
        )
    rearranges = op in (ast.Add, ast.Mult) and all(isinstance(value, tuple | list | int) for value in (a, b))
    if affordable(parser, span, a, b) and (rearranges or is_plain(a, b)) and _fits(parser, op, a, b, span):
        result = bounded(function, a, b)
        if result is UNKNOWN and rearranges:
            parser.report_limit(TOO_LARGE, span)
        return result
    parser.mark_escaped(a, b)
    return unknown_from(a, b)


def _is_arithmetic_on_function(a: Value, b: Value) -> bool:
    return any(is_function(one) and isinstance(other, int | float) for one, other in ((a, b), (b, a)))


def unary(parser: Parser, op: type[ast.AST], operand: Argument, span: Span) -> Value:
    value = operand.value
    if op is ast.Not:
        known = truth(parser, value)
        return unknown_from(value) if known is None else not known
    symbol, function = OPERATORS[op]
    if behaviour := parser.language.behaviour(value):
        result = behaviour.unary(parser, op, operand, span)
        if result is NotImplemented:
            raise Fault(rules.INVALID_OPERATION, f"`{symbol}` cannot be applied to {noun(parser, value)}")
        return result
    return bounded(function, value) if isinstance(value, SCALARS) else unknown_from(value)


def compare(parser: Parser, op: type[ast.AST], left: Argument, right: Argument, span: Span) -> Value:
    a, b = left.value, right.value
    if op in (ast.Is, ast.IsNot):
        decided = any(isinstance(value, bool | None) for value in (a, b))
        if not decided or _may_be_none(parser, a) or _may_be_none(parser, b):
            return unknown_from(a, b)
        return (a is b) == (op is ast.Is)
    if op in (ast.In, ast.NotIn):
        if isinstance(a, int) and isinstance(b, range):
            return (a in b) == (op is ast.In)
        if not (affordable(parser, span, b) and is_plain(a, list(b) if isinstance(b, dict) else b)):
            return unknown_from(a, b)
        return bounded(operator.contains, b, a) == (op is ast.In)
    if op in (ast.Eq, ast.NotEq) and not is_plain(a, b):
        # On TVM's expressions this gives an object that is both a condition and a test of identity.
        sides = [IntImm(span, None, side) if isinstance(side, int) else side for side in (a, b)]
        if not (isinstance(sides[0], Expr) and isinstance(sides[1], Expr)) or not any(
            isinstance(side, Expr) and side.dtype and side.dtype.is_integer and not isinstance(side, IntImm)
            for side in sides
        ):
            return unknown_from(a, b)
        condition = Binary(span, None, "EQ" if op is ast.Eq else "NE", sides[0], sides[1])
        return DeferredEquality(span, None, "", (condition,))
    return binary(parser, op, left, right, span)


def _may_be_none(parser: Parser, value: Value) -> bool:
    behaviour = parser.language.behaviour(value)
    return behaviour.may_be_none(value) if behaviour else isinstance(value, Unknown)


def truth(parser: Parser, value: Value) -> bool | None:
    """Return whether a value is true in Python, or None if that cannot be known."""
    if isinstance(value, SCALARS + _CONTAINERS):
        return bool(value)
    if isinstance(value, Function | Macro) or (isinstance(value, Entry) and value.callable):
        return True
    behaviour = parser.language.behaviour(value)
    if behaviour and behaviour.varies(value):
        message = f"Python needs a plain condition here, but is given {noun(parser, value)} of the kernel"
        raise Fault(rules.INVALID_OPERATION, message)
    return None


def as_constant(parser: Parser, value: Value) -> Value:
    """Return the Python number for a dialect's constant. Return any other host value unchanged."""
    behaviour = parser.language.behaviour(value)
    return behaviour.constant(value) if behaviour else value
