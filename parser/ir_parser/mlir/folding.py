"""Expressions as MLIR holds them, which is after the few local rewrites that it makes as it parses.

Those decide what is affine: `d0 * (d1 + 1 - d1)` is, and `d0 * (d1 + d0 - d1 - d0)` is not, since no rewrite
looks that far. So a verdict cannot rest on the normal form of `affine`, which sees through both.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

LARGEST = 2**63 - 1


class MapVariable(NamedTuple):
    """A dimension or a symbol. They sort as MLIR sorts them."""

    is_symbol: bool
    position: int
    name: str


class Operation(NamedTuple):
    operator: str
    """`+`, `*`, `floordiv`, `ceildiv` or `mod`. A difference is a sum with a negative factor."""
    lhs: Term
    rhs: Term
    has_dimension: bool
    divisor: int
    """A number that is known to divide the operation's value."""


Term = int | MapVariable | Operation


def has_dimension(term: Term) -> bool:
    if isinstance(term, Operation):
        return term.has_dimension
    return isinstance(term, MapVariable) and not term.is_symbol


def by_constant(term: Term, operator: str) -> tuple[Term, int] | None:
    """Take `term` apart if it is that operator with a constant on its right."""
    if isinstance(term, Operation) and term.operator == operator and isinstance(term.rhs, int):
        return term.lhs, term.rhs
    return None


def scaled(term: Term) -> tuple[Term, int]:
    return by_constant(term, "*") or (term, 1)


def _operands(term: Term, operator: str) -> tuple[Term, Term] | None:
    return (term.lhs, term.rhs) if isinstance(term, Operation) and term.operator == operator else None


def _divisor(term: Term) -> int:
    return abs(term) if isinstance(term, int) else term.divisor if isinstance(term, Operation) else 1


def _fits(value: int) -> bool:
    return abs(value) <= LARGEST


def _kept(operator: str, lhs: Term, rhs: Term) -> Operation:
    left, right = _divisor(lhs), _divisor(rhs)
    if operator == "*":
        divisor = left * right
    elif operator in ("+", "mod"):
        divisor = math.gcd(left, right)
    else:
        divisor = left // right if isinstance(rhs, int) and rhs and left % right == 0 else 1
    if operator in ("+", "*") and isinstance(lhs, MapVariable) and isinstance(rhs, MapVariable):
        lhs, rhs = sorted((lhs, rhs))
    mentions_dimension = has_dimension(lhs) or has_dimension(rhs)
    return Operation(operator, lhs, rhs, mentions_dimension, divisor if _fits(divisor) else 1)


def _is_reversed(lhs: Term, rhs: Term) -> bool:
    """Whether the operands of a sum or product change places: dimensions go first, and constants last."""
    return isinstance(lhs, int) or (has_dimension(rhs) and not has_dimension(lhs))


def add(lhs: Term, rhs: Term) -> Term:
    folded = _fold_sum(lhs, rhs)
    return _kept("+", lhs, rhs) if folded is None else folded


def _fold_sum(lhs: Term, rhs: Term) -> Term | None:
    if isinstance(lhs, int) and isinstance(rhs, int):
        return lhs + rhs if _fits(lhs + rhs) else None
    if _is_reversed(lhs, rhs):
        return add(rhs, lhs)
    if rhs == 0:
        return lhs
    offset = by_constant(lhs, "+")
    if offset and isinstance(rhs, int):
        return add(offset[0], offset[1] + rhs) if _fits(offset[1] + rhs) else None
    (left, first), (right, second) = scaled(lhs), scaled(rhs)
    if left == right and _fits(first + second):
        return multiply(left, first + second)
    if offset:
        return add(add(offset[0], rhs), offset[1])
    return _fold_remainder(lhs, rhs)


def _fold_remainder(lhs: Term, rhs: Term) -> Term | None:
    """`x - (x floordiv q) * q` is `x mod q`."""
    if not isinstance(rhs, Operation):
        return None
    product = _operands(rhs.lhs, "*") if rhs.rhs == -1 else None
    if product:
        if not (quotient := _operands(product[0], "floordiv")):
            return None
        if rhs.operator == "*" and quotient == (lhs, product[1]):
            return mod(*quotient)
    quotient = _operands(rhs.lhs, "floordiv") if rhs.operator == "*" else None
    if quotient is None:
        return None
    if isinstance(quotient[1], int) and quotient[1] > 0 and quotient == (lhs, negate(rhs.rhs)):
        return mod(*quotient)
    if (parts := _operands(lhs, "+")) and (folded := _fold_sum(parts[1], rhs)) is not None:
        return add(parts[0], folded)
    return None


def negate(term: Term) -> Term:
    return multiply(term, -1)


def subtract(lhs: Term, rhs: Term) -> Term:
    return add(lhs, negate(rhs))


def multiply(lhs: Term, rhs: Term) -> Term:
    if isinstance(lhs, int) and isinstance(rhs, int):
        return lhs * rhs if _fits(lhs * rhs) else _kept("*", lhs, rhs)
    if _is_reversed(lhs, rhs):
        return multiply(rhs, lhs)
    if rhs in (0, 1):
        return lhs if rhs else 0
    if inner := by_constant(lhs, "*"):
        base, factor = inner
        if not isinstance(rhs, int):
            return _kept("*", lhs, rhs) if isinstance(base, int) else multiply(multiply(base, rhs), factor)
        if _fits(factor * rhs):
            return multiply(base, factor * rhs)
    return _kept("*", lhs, rhs)


def _exact_quotient(lhs: Term, divisor: int) -> Term | None:
    base, factor = scaled(lhs)
    is_plain = divisor == 1 or (base is not lhs and factor % divisor == 0)
    return multiply(base, factor // divisor) if is_plain else None


def floordiv(lhs: Term, rhs: Term) -> Term:
    if isinstance(rhs, int) and rhs != 0:
        if isinstance(lhs, int):
            return lhs // rhs
        if (quotient := _exact_quotient(lhs, rhs)) is not None:
            return quotient
        if (parts := _operands(lhs, "+")) and any(_divisor(part) % rhs == 0 for part in parts):
            return add(floordiv(parts[0], rhs), floordiv(parts[1], rhs))
    return _kept("floordiv", lhs, rhs)


def ceildiv(lhs: Term, rhs: Term) -> Term:
    if isinstance(rhs, int) and rhs != 0:
        if isinstance(lhs, int):
            return -(-lhs // rhs)
        if (quotient := _exact_quotient(lhs, rhs)) is not None:
            return quotient
    return _kept("ceildiv", lhs, rhs)


def mod(lhs: Term, rhs: Term) -> Term:
    if isinstance(rhs, int) and rhs > 0:
        if isinstance(lhs, int):
            return lhs % rhs
        if _divisor(lhs) % rhs == 0:
            return 0
        if parts := _operands(lhs, "+"):
            for multiple, rest in (parts, parts[::-1]):
                if _divisor(multiple) % rhs == 0:
                    return mod(rest, rhs)
        if (inner := by_constant(lhs, "mod")) and inner[1] > 0 and inner[1] % rhs == 0:
            return mod(inner[0], rhs)
    return _kept("mod", lhs, rhs)


OPERATORS: dict[str, Callable[[Term, Term], Term]] = {
    "+": add,
    "-": subtract,
    "*": multiply,
    "floordiv": floordiv,
    "ceildiv": ceildiv,
    "mod": mod,
}
DIVISIONS = ("floordiv", "ceildiv", "mod")
PRODUCTS = ("*", *DIVISIONS)
"""The operators that bind more tightly than `+` and `-`."""
