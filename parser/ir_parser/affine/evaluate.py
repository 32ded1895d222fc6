"""Evaluates a polynomial at one point, or at a numpy array of points."""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Mapping
from typing import Any

from ir_parser.affine.polynomial import Atom, Integer

Number = Any
"""An `int` or an array of them. Only operators are applied, so numpy need not be imported."""


def _select(constraint: Number, a: Number, b: Number) -> Number:
    return b + (a - b) * (constraint >= 0)


_OPERATORS: dict[Hashable, Callable[..., Number]] = {
    "FloorDiv": lambda a, b: a // (b + (b == 0)),
    "FloorMod": lambda a, b: a % (b + (b == 0)),
    "Min": lambda a, b: _select(b - a, a, b),
    "Max": lambda a, b: _select(a - b, a, b),
    "Select": _select,
    "PowerOfTwo": lambda exponent: 1 << (exponent % 63),
    "BitwiseAnd": operator.and_,
    "BitwiseOr": operator.or_,
    "BitwiseXor": operator.xor,
}


def evaluate(value: Integer, point: Mapping[Hashable, Number]) -> Number:
    """Return the value at `point`, which maps each variable to a number. A zero divisor counts as 1."""
    if isinstance(value, int):
        return value
    total: Number = 0
    for monomial, factor in value.terms.items():
        term: Number = factor
        for atom in monomial.atoms:
            term = term * _atom(atom, point)
        total = total + term
    return total


def _atom(atom: Atom, point: Mapping[Hashable, Number]) -> Number:
    if not atom.operands:
        return point[atom.head]
    return _OPERATORS[atom.head](*[evaluate(operand, point) for operand in atom.operands])
