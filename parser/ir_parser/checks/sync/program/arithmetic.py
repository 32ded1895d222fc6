"""Integer operators on the values of a warp, as functions of a strand. Constants are folded."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from ir_parser.checks.sync.machine.lanes import Lanes
from ir_parser.checks.sync.machine.warps import Strand
from ir_parser.ir.types import DType

Reader: TypeAlias = Callable[[Strand], Lanes]
Term: TypeAlias = Reader | int | None
"""A translated expression: a function to call, a constant, or None if it is never known."""
Operator: TypeAlias = Callable[..., Any]

_SIGN_64 = 2**63


def reader(term: Term) -> Reader:
    return term if callable(term) else lambda strand: term


def apply(function: Operator, *terms: Term) -> Term:
    """Return the term for a function of known values. It is unknown wherever an operand is."""
    if None in terms:
        return None
    if not any(map(callable, terms)):
        folded: int | None = function(*terms)
        return folded
    first, last = reader(terms[0]), reader(terms[-1])
    if len(terms) == 1:
        return lambda strand: None if (a := first(strand)) is None else function(a)
    if len(terms) == 2 and isinstance(constant := terms[1], int):
        return lambda strand: None if (a := first(strand)) is None else function(a, constant)
    if len(terms) == 2:
        return lambda strand: (
            None if (a := first(strand)) is None or (b := last(strand)) is None else function(a, b)
        )
    readers = [*map(reader, terms)]

    def evaluate(strand: Strand) -> Lanes:
        values = [read(strand) for read in readers]
        return None if any(value is None for value in values) else function(*values)

    return evaluate


def signed_64(value: Any) -> Any:
    return (value + _SIGN_64) % (2 * _SIGN_64) - _SIGN_64 if isinstance(value, int) else value


def wrapper(dtype: DType) -> Operator:
    """Return the function that cuts a value to an integer type."""
    if dtype.code == "bool":
        return truth
    if dtype.bits >= 64:
        return signed_64
    mask, sign = 2**dtype.bits - 1, 2 ** (dtype.bits - 1)
    return (lambda a: a & mask) if dtype.code == "uint" else lambda a: ((a + sign) & mask) - sign


def _number(flags: Any) -> Any:
    return flags if isinstance(flags, int) else flags.astype(np.int64)


def truth(a: Any) -> Any:
    return _number(a != 0)


def _comparison(compare: Operator) -> Operator:
    return lambda a, b: _number(compare(a, b))


def _division(divide: Operator) -> Operator:
    def guarded(a: Any, b: Any) -> Any:
        if isinstance(b, int):
            return divide(a, b) if b else None
        # The lanes that are not active may hold anything.
        return divide(a, np.where(b == 0, 1, b))

    return guarded


def _truncated(a: Any, b: Any) -> Any:
    return abs(a) // abs(b) * (1 - 2 * ((a < 0) ^ (b < 0)))


def _extreme(plain: Operator, vector: Operator) -> Operator:
    return lambda a, b: plain(a, b) if isinstance(a, int) and isinstance(b, int) else vector(a, b)


def _shift_unsigned(a: Any, b: Any) -> Any:
    if isinstance(a, int) and isinstance(b, int):
        return signed_64(a % (2 * _SIGN_64) >> (b & 63))
    return (np.asarray(a).astype(np.uint64) >> np.asarray(b & 63).astype(np.uint64)).astype(np.int64)


_EXACT: dict[str, Operator] = {
    "BitwiseAnd": operator.and_,
    "BitwiseOr": operator.or_,
    "BitwiseXor": operator.xor,
    "EQ": _comparison(operator.eq),
    "NE": _comparison(operator.ne),
}
_OVERFLOWING: dict[str, Operator] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "LShift": lambda a, b: a << (b & 63),
}
_SIGNED: dict[str, Operator] = {
    "FloorDiv": _division(operator.floordiv),
    "FloorMod": _division(operator.mod),
    "Div": _division(_truncated),
    "Mod": _division(lambda a, b: a - _truncated(a, b) * b),
    "RShift": lambda a, b: a >> (b & 63),
    "Min": _extreme(min, np.minimum),
    "Max": _extreme(max, np.maximum),
    "LT": _comparison(operator.lt),
    "LE": _comparison(operator.le),
    "GT": _comparison(operator.gt),
    "GE": _comparison(operator.ge),
}


def binary(op: str, dtype: DType | None, a: Term, b: Term) -> Term:
    """Return the term for one of the IR's operators, on operands of a dtype."""
    is_logical = dtype is not None and dtype.code == "bool" and op in ("BitwiseAnd", "BitwiseOr")
    if op in ("And", "Or") or is_logical:
        return _logical(op.endswith("Or"), a, b)
    if op in _OVERFLOWING:
        if (op, b) in (("Add", 0), ("Mul", 1)) or (op, a) in (("Add", 0), ("Mul", 1)):
            return b if (op, a) in (("Add", 0), ("Mul", 1)) else a
        function, wrap = _OVERFLOWING[op], wrapper(dtype) if dtype else signed_64
        return apply(lambda x, y: wrap(function(x, y)), a, b)
    if op in _SIGNED and dtype == DType("uint", 64):
        if op == "RShift":
            return apply(_shift_unsigned, a, b)
        a, b = (apply(lambda x: None if np.any(x < 0) else x, term) for term in (a, b))
    known = _EXACT.get(op) or _SIGNED.get(op)
    return known and apply(known, a, b)


def _logical(is_or: bool, a: Term, b: Term) -> Term:
    """One operand can decide the result, while the other is unknown."""
    first, second = reader(a), reader(b)

    def decides(value: Lanes) -> bool:
        return value is not None and bool(np.all((value != 0) == is_or))

    def evaluate(strand: Strand) -> Lanes:
        x = first(strand)
        if isinstance(x, int) and bool(x) == is_or:
            return int(is_or)
        y = second(strand)
        if x is None or y is None:
            return int(is_or) if decides(x) or decides(y) else None
        result: Lanes = _number((x != 0) | (y != 0) if is_or else (x != 0) & (y != 0))
        return result

    return evaluate


def select(condition: Term, a: Term, b: Term) -> Term:
    if not callable(condition):
        return None if condition is None else a if condition else b
    test, first, second = condition, reader(a), reader(b)

    def evaluate(strand: Strand) -> Lanes:
        chosen = test(strand)
        if chosen is None or isinstance(chosen, int):
            return None if chosen is None else (first if chosen else second)(strand)
        x, y = first(strand), second(strand)
        return None if x is None or y is None else np.where(chosen, x, y).astype(np.int64, copy=False)

    return evaluate
