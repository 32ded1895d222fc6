"""Finds the condition on a function's sizes under which an index stays inside its limit."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Sequence
from enum import Enum
from typing import NamedTuple

from ir_parser.affine.evaluate import evaluate
from ir_parser.affine.polynomial import (
    ONE,
    Atom,
    Integer,
    Polynomial,
    floordiv,
    floormod,
    terms_of,
    total,
    variable,
    variables,
)
from ir_parser.affine.search import NoPoint, Point
from ir_parser.checks.effects.ranges import extremes, spelt
from ir_parser.checks.effects.scope import Scope
from ir_parser.checks.effects.witness import relevant, size_choices, solve


class Relation(Enum):
    EQUAL = "=="
    AT_MOST = "<="
    MULTIPLE = "%"


class Condition(NamedTuple):
    left: Integer
    relation: Relation
    right: Integer

    @property
    def source(self) -> str | None:
        """The condition in Python, if it is plain arithmetic on named sizes."""
        is_multiple = self.relation is Relation.MULTIPLE
        left, right = spelt(self.left, is_multiple), spelt(self.right, 2 * is_multiple)
        return left and right and f"{left} {self.relation.value} {right}{' == 0' * is_multiple}"

    def holds(self, sizes: Point) -> bool:
        left, right = int(evaluate(self.left, sizes)), int(evaluate(self.right, sizes))
        if self.relation is Relation.MULTIPLE:
            return right > 0 and left % right == 0
        return left == right if self.relation is Relation.EQUAL else left <= right


def _reduced(left: Integer, right: Integer) -> tuple[Integer, Integer]:
    common = math.gcd(*terms_of(left).values(), *terms_of(right).values()) or 1
    return floordiv(left, common), floordiv(right, common)


def equal(left: Integer, right: Integer) -> Condition:
    """Return the condition that two sizes are equal, in its simplest form."""
    left, right = _reduced(right, left) if isinstance(left, int) else _reduced(left, right)
    return Condition(left, Relation.EQUAL, right)


def multiple(value: Integer, divisor: Integer) -> Condition:
    """Return the condition that a divisor divides a value, without the factors that they share."""
    value, divisor = _reduced(value, divisor)
    factor = math.gcd(*terms_of(value).values()) if isinstance(divisor, int) else 1
    return Condition(floordiv(value, factor), Relation.MULTIPLE, divisor)


def quotients(value: Integer) -> Iterator[tuple[Integer, Integer]]:
    """Yield the dividend and divisor of each quotient in a value. One that rounds up gives the same pair."""
    atoms: list[Atom] = [atom for monomial in terms_of(value) for atom in monomial.atoms]
    for dividend, divisor in (atom.operands for atom in atoms if atom.head == "FloorDiv"):
        for exact in (dividend + 1 - divisor, dividend + 1, dividend):
            if ONE not in terms_of(exact) and variables(exact) - variables(divisor):
                yield (exact + divisor if terms_of(exact).keys() & terms_of(divisor) else exact), divisor
                break


def needed(scope: Scope, goal: Integer) -> tuple[Condition, Point] | None:
    """Return a condition that keeps `goal` negative, with a point that breaks it and reaches the goal."""
    ends, tied = extremes(goal, scope), relevant(scope, goal)
    if ends and isinstance(ends[1], int):
        return None
    given = [constraint for constraint in scope.conditions if variables(constraint) & tied]
    sizes = tied - scope.box.keys()
    for condition in _candidates(scope, tied, ends[1] if ends else None):
        is_plain = variables(condition.left, condition.right) <= sizes and condition.source
        if is_plain and (point := _decided_by(condition, scope, [goal, *given], sizes)):
            return condition, point
    return None


def _candidates(scope: Scope, tied: frozenset[Hashable], greatest: Integer | None) -> Iterator[Condition]:
    for loop in scope.loops:
        if loop.key in tied and loop.bounds:
            yield from (multiple(*quotient) for quotient in quotients(loop.bounds[1]))
            yield from [multiple(loop.bounds[1] + 1 - loop.bounds[0], loop.step)] * (loop.step != 1)
    # A scalar parameter that only has to be small enough is data, as an index in a buffer is.
    if greatest is not None and variables(greatest) <= scope.sizes:
        terms = terms_of(greatest + 1).items()
        left = total(
            factor if part == ONE else Polynomial({part: factor}) for part, factor in terms if factor > 0
        )
        right = left - greatest - 1
        if not (variables(left) & variables(right) or isinstance(left, int) or isinstance(right, int)):
            yield Condition(left, Relation.AT_MOST, right)
        elif len(sizes := variables(greatest)) == 2:
            # A flat index with the wrong one of two sizes for its stride.
            first, second = sorted(map(variable, sizes), key=lambda size: spelt(size) or "")
            yield Condition(first, Relation.EQUAL, second)


def _decided_by(
    condition: Condition, scope: Scope, fault: Sequence[Integer], symbols: frozenset[Hashable]
) -> Point | None:
    """Return a point with the fault, if sizes that meet the condition never show it and others do."""
    first, can_hold = None, False
    for sizes in size_choices(symbols, fault, scope.box):
        for tried in (sizes, *_meeting(condition, sizes)):
            found = solve(scope.box, fault, tried)
            if condition.holds(tried):
                if not isinstance(found, NoPoint):
                    return None
                can_hold = True
            elif first is None and not isinstance(found, NoPoint):
                first = found
    return first if can_hold else None


def _meeting(condition: Condition, sizes: Point) -> Iterator[Point]:
    """Yield sizes near the given ones for which a divisibility holds."""
    if condition.relation is Relation.MULTIPLE and evaluate(floormod(condition.left, condition.right), sizes):
        scale, scaled = evaluate(condition.right, sizes), variables(condition.left)
        yield {name: size * scale if name in scaled else size for name, size in sizes.items()}
