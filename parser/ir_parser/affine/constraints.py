"""A constraint is an integer expression that is at least zero exactly where a condition holds."""

from __future__ import annotations

import math
from collections.abc import Iterable

from ir_parser.affine.polynomial import ONE, Integer, floordiv, maximum, minimum


def negation(constraint: Integer) -> Integer:
    return -1 - constraint


def equal(a: Integer, b: Integer) -> Integer:
    gap = a - b
    return minimum(gap, -gap)


def unequal(a: Integer, b: Integer) -> Integer:
    return negation(equal(a, b))


def any_of(constraints: Iterable[Integer]) -> Integer:
    result: Integer = -1
    for constraint in constraints:
        result = constraint if result == -1 else maximum(result, constraint)
    return result


def all_of(constraints: Iterable[Integer]) -> Integer:
    return negation(any_of(map(negation, constraints)))


def conjuncts(constraint: Integer) -> list[Integer]:
    """Return simpler constraints that all hold exactly where this one does."""
    if isinstance(constraint, int):
        return [-1] if constraint < 0 else []
    terms = [term for term in constraint.terms.items() if term[0].atoms]
    common = math.gcd(*[factor for _, factor in terms])
    if common > 1:
        return conjuncts(floordiv(constraint, common))
    (monomial, sign), offset = terms[0], constraint.terms.get(ONE, 0)
    if len(terms) == 1 and len(monomial.atoms) == 1:
        match monomial.atoms[0].head, sign, monomial.atoms[0].operands:
            case ("Min", 1, (a, b)) | ("Max", -1, (a, b)):
                return [*conjuncts(sign * a + offset), *conjuncts(sign * b + offset)]
            case "FloorDiv", _, (a, int(divisor)) if divisor > 0:
                return conjuncts(sign * a + offset * divisor + (divisor - 1) * (sign < 0))
    return [constraint]
