"""Building arithmetic as TVM does: promotion, lanes, and the folding of constants."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable

from ir_parser.diagnostics.findings import Fault
from ir_parser.dialects.module.printed import is_dump
from ir_parser.dialects.tir import rules
from ir_parser.dialects.tir.convert import literal, to_condition, to_expr, to_number
from ir_parser.ir.expr import Binary, Broadcast, Call, Cast, Expr, FloatImm, IntImm, Opaque, Unary
from ir_parser.ir.span import Span
from ir_parser.ir.types import BOOL, FLOAT32, INT32, VOID, DType, promote
from ir_parser.script.parser import Parser
from ir_parser.script.values import Argument

COMPARISONS = frozenset(["EQ", "NE", "LT", "LE", "GT", "GE"])
BITWISE = frozenset(["BitwiseAnd", "BitwiseOr", "BitwiseXor"])
SHIFTS = frozenset(["LShift", "RShift"])
_INTEGER_ONLY = frozenset(["FloorDiv", "FloorMod", *BITWISE, *SHIFTS])
_DIVISIONS = frozenset(["Div", "Mod", "FloorDiv", "FloorMod"])
_LARGEST_FLOAT = {16: 65504.0, 32: 3.4028234663852886e38}

_FOLDS: dict[str, Callable[[int, int], int]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "FloorDiv": operator.floordiv,
    "FloorMod": operator.mod,
    "Min": min,
    "Max": max,
    "LShift": operator.lshift,
    "RShift": operator.rshift,
    "BitwiseAnd": operator.and_,
    "BitwiseOr": operator.or_,
    "BitwiseXor": operator.xor,
    "LT": operator.lt,
    "LE": operator.le,
    "GT": operator.gt,
    "GE": operator.ge,
}
_RIGHT_IDENTITY = {"Add": 0, "Sub": 0, "Mul": 1, "FloorDiv": 1, "Div": 1, "LShift": 0, "RShift": 0}
_LEFT_IDENTITY = {"Add": 0, "Mul": 1}


def constant(value: float, dtype: DType, span: Span) -> Expr:
    """Return a scalar constant, which must fit its dtype."""
    if dtype.is_float:
        largest = _LARGEST_FLOAT.get(dtype.bits, math.inf) if dtype.code == "float" else math.inf
        if abs(value) > 1e308 and isinstance(value, int):
            return Opaque(span, dtype)
        if largest < abs(value) < math.inf:
            raise Fault(
                rules.LITERAL_RANGE, f"{value:g} does not fit {dtype}, which ends at {largest:g}", span
            )
        return FloatImm(span, dtype, float(value))
    if isinstance(value, float) and (not math.isfinite(value) or dtype.code == "bool"):
        return Opaque(span, dtype)
    least, greatest = dtype.limits()
    if not least <= int(value) <= greatest:
        message = f"{int(value)} does not fit {dtype}, which holds {least} to {greatest}"
        raise Fault(rules.LITERAL_RANGE, message, span)
    return IntImm(span, dtype, int(value))


def broadcast(expr: Expr, like: DType) -> Expr:
    if not like.is_vector or (expr.dtype and expr.dtype.is_vector):
        return expr
    lanes = Opaque(expr.span, INT32) if like.scalable else IntImm(expr.span, INT32, like.lanes)
    return Broadcast(expr.span, expr.dtype and expr.dtype.widened(like), expr, lanes)


def same_lanes(a: DType, b: DType) -> bool:
    return (a.lanes, a.scalable) == (b.lanes, b.scalable)


def cast(expr: Expr, dtype: DType | None, span: Span) -> Expr:
    source = expr.dtype
    if source == dtype and dtype:
        return expr
    if source == VOID:
        raise Fault(rules.DTYPE_MISMATCH, f"`{expr.span.text()}` gives no value", expr.span)
    if dtype is None or source is None or dtype == VOID:
        return Cast(span, dtype, expr)
    if source.is_vector and not same_lanes(source, dtype):
        raise Fault(
            rules.LANES, f"{source} cannot be cast to {dtype}, which has a different number of lanes", span
        )
    if dtype.is_vector and not source.is_vector:
        return broadcast(cast(expr, dtype.element, span), dtype)
    if isinstance(expr, IntImm | FloatImm):
        return constant(expr.value, dtype, span)
    return Cast(span, dtype, expr)


def unify(a: Expr, b: Expr, span: Span) -> tuple[Expr, Expr, DType | None]:
    """Promote two operands to their common dtype."""
    first, second = a.dtype, b.dtype
    if first is None or second is None:
        return a, b, None
    if first == second:
        return a, b, first
    common = promote(first, second)
    if common is None:
        rule = rules.LANES if first.is_vector and not same_lanes(first, second) else rules.DTYPE_MISMATCH
        raise Fault(rule, f"{first} and {second} cannot be combined", span)
    return cast(a, common, a.span), cast(b, common, b.span), common


def require_integers(op: str, a: Expr, b: Expr, span: Span) -> None:
    for dtype in (a.dtype, b.dtype):
        if dtype and not dtype.is_integer and not (dtype.code == "bool" and op in BITWISE):
            advice = "; use `/` or `T.floor`" if op == "FloorDiv" and dtype.is_float else ""
            raise Fault(rules.DTYPE_MISMATCH, f"this operator needs integers, not {dtype}{advice}", span)


def operate(op: str, a: Expr, b: Expr, span: Span) -> Expr:
    """Apply an operator that promotes its operands."""
    if op in _INTEGER_ONLY:
        require_integers(op, a, b, span)
    a, b, dtype = unify(a, b, span)
    if isinstance(b, IntImm | FloatImm) and dtype:
        _check_right_constant(op, a, b, dtype)
        if isinstance(b, IntImm) and b.value == _RIGHT_IDENTITY.get(op):
            return a
    result = BOOL.widened(dtype or BOOL) if op in COMPARISONS else dtype
    if dtype and result and (folded := _fold(op, a, b, result, span)):
        return folded
    return Binary(span, result, op, a, b)


def _check_right_constant(op: str, a: Expr, b: IntImm | FloatImm, dtype: DType) -> None:
    folded_first = isinstance(a, IntImm | FloatImm) and a.value == 0 and not isinstance(b, IntImm)
    if op in _DIVISIONS and b.value == 0 and not folded_first and (op == "Div" or isinstance(b, IntImm)):
        raise Fault(rules.LITERAL_RANGE, "division by zero", b.span)
    if op in SHIFTS and dtype.code == "int" and dtype.bits >= 32 and not 0 <= b.value < dtype.bits:
        message = f"an {dtype} can be shifted by 0 to {dtype.bits - 1} bits, not {b.value}"
        raise Fault(rules.LITERAL_RANGE, message, b.span)


def _fold(op: str, a: Expr, b: Expr, dtype: DType, span: Span) -> Expr | None:
    if isinstance(a, IntImm) and isinstance(b, IntImm) and op in _FOLDS:
        if op in SHIFTS and not 0 <= b.value < 64:
            return None
        value = int(_FOLDS[op](a.value, b.value))
        least, greatest = dtype.limits()
        return IntImm(span, dtype, value) if least <= value <= greatest else Opaque(span, dtype)
    if isinstance(a, IntImm):
        if a.value == _LEFT_IDENTITY.get(op):
            return b
        if a.value == 0 and op in ("Mul", *_DIVISIONS):
            return a
    if isinstance(b, IntImm) and (op, b.value) in (("Mul", 0), ("FloorMod", 1), ("Mod", 1)):
        return IntImm(span, dtype, 0)
    return None


def operands(parser: Parser, op: str, left: Argument, right: Argument) -> tuple[Expr, Expr]:
    a, b = to_number(parser, left), to_number(parser, right)
    if op in BITWISE or op in SHIFTS:
        # A Python integer takes the other operand's dtype, rather than promoting it.
        if isinstance(right.value, int) and isinstance(left.value, Expr):
            return a, _mask(right, a)
        if isinstance(left.value, int) and isinstance(right.value, Expr):
            return _mask(left, b), b
    return a, b


def _mask(number: Argument, other: Expr) -> Expr:
    assert isinstance(number.value, int)
    # TVM passes the number on as a C `int`.
    wrapped = (number.value + 2**31) % 2**32 - 2**31
    if wrapped < 0 < number.value and other.dtype and other.dtype.code == "uint":
        message = (
            f"TVM reads this as the int32 {wrapped}; write `T.{other.dtype.element}({number.span.text()})`"
        )
        raise Fault(rules.LITERAL_RANGE, message, number.span)
    return _adopt(Argument(wrapped, number.span), other)


def _adopt(number: Argument, other: Expr) -> Expr:
    assert isinstance(number.value, int | float)
    if other.dtype is None or other.dtype == VOID:
        return Opaque(number.span, None, str(number.value))
    return constant(number.value, other.dtype.element, number.span)


def node(op: str, a: Expr, b: Expr, span: Span) -> Expr:
    """Build a node whose operands must already agree."""
    if a.dtype and b.dtype and a.dtype != b.dtype:
        message = f"the operands are {a.dtype} and {b.dtype}, and must have one dtype here; cast one of them"
        raise Fault(rules.DTYPE_MISMATCH, message, span)
    dtype = a.dtype or b.dtype
    return Binary(span, BOOL.widened(dtype or BOOL) if op in COMPARISONS else dtype, op, a, b)


def compare_exactly(parser: Parser, op: str, left: Argument, right: Argument, span: Span) -> Expr:
    """Compare without promotion. A Python number takes the dtype of the other side, where it can."""
    a, b = to_number(parser, left), to_number(parser, right)
    if literal(left):
        unlike = isinstance(left.value, float) and b.dtype and b.dtype.code != "float"
        a = cast(a, FLOAT32, a.span) if unlike else _adopt(left, b)
    elif literal(right) and not (isinstance(right.value, float) and a.dtype and not a.dtype.is_float):
        b = _adopt(right, a)
    if (first := a.dtype) and (second := b.dtype):
        a, b = broadcast(a, second), broadcast(b, first)
    return node(op, a, b, span)


def logical(parser: Parser, op: str, left: Argument, right: Argument, span: Span) -> Expr:
    if any(
        isinstance(side.value, Expr) and side.value.dtype and side.value.dtype.is_vector
        for side in (left, right)
    ):
        return operate(f"Bitwise{op}", to_number(parser, left), to_number(parser, right), span)
    a, b = to_condition(parser, left), to_condition(parser, right)
    return Binary(span, BOOL if a.dtype and b.dtype else None, op, a, b)


def negation(parser: Parser, operand: Argument, span: Span) -> Expr:
    condition = to_condition(parser, operand)
    return Unary(span, condition.dtype, "Not", condition)


def if_then_else(
    parser: Parser, condition: Argument, then: Argument, otherwise: Argument, span: Span
) -> Expr:
    test = to_condition(parser, condition)
    pointers = [arm for arm, _ in (then, otherwise) if isinstance(arm, Expr) and not arm.is_primitive]
    if pointers and is_dump(parser):
        arms = to_expr(parser, then), to_expr(parser, otherwise)
        return Call(span, pointers[0].ty, "tirx.if_then_else", (test, *arms))
    a, b, dtype = unify(to_number(parser, then), to_number(parser, otherwise), span)
    if isinstance(test, IntImm) and dtype:
        return a if test.value else b
    return Call(span, dtype, "tirx.if_then_else", (test, a, b))
