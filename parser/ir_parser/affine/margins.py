"""Conditions as integers. A margin is at least zero exactly where its condition holds."""

from __future__ import annotations

import math
from collections.abc import Iterable

from ir_parser.affine.polynomial import ONE, Integer, floordiv, maximum, minimum


def negation(margin: Integer) -> Integer:
    return -1 - margin


def equal(a: Integer, b: Integer) -> Integer:
    gap = a - b
    return minimum(gap, -gap)


def unequal(a: Integer, b: Integer) -> Integer:
    return negation(equal(a, b))


def any_of(margins: Iterable[Integer]) -> Integer:
    result: Integer = -1
    for margin in margins:
        result = margin if result == -1 else maximum(result, margin)
    return result


def all_of(margins: Iterable[Integer]) -> Integer:
    return negation(any_of(map(negation, margins)))


def conjuncts(margin: Integer) -> list[Integer]:
    """Return simpler margins that all hold exactly where this one does."""
    if isinstance(margin, int):
        return [-1] if margin < 0 else []
    terms = [term for term in margin.terms.items() if term[0].atoms]
    common = math.gcd(*[factor for _, factor in terms])
    if common > 1:
        return conjuncts(floordiv(margin, common))
    (monomial, sign), offset = terms[0], margin.terms.get(ONE, 0)
    if len(terms) == 1 and len(monomial.atoms) == 1:
        match monomial.atoms[0].head, sign, monomial.atoms[0].operands:
            case ("Min", 1, (a, b)) | ("Max", -1, (a, b)):
                return [*conjuncts(sign * a + offset), *conjuncts(sign * b + offset)]
            case "FloorDiv", _, (a, int(divisor)) if divisor > 0:
                return conjuncts(sign * a + offset * divisor + (divisor - 1) * (sign < 0))
    return [margin]
