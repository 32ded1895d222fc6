"""Searches a box of integer ranges for a point that meets some constraints, with bounded work."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Sequence
from enum import Enum

from ir_parser.affine.constraints import conjuncts
from ir_parser.affine.evaluate import evaluate
from ir_parser.affine.intervals import Box, interval, narrowed
from ir_parser.affine.polynomial import Integer, Polynomial, variables

Point = dict[Hashable, int]

_MOST_BOXES = 24
_MOST_POINTS = 2**15


class NoPoint(Enum):
    IMPOSSIBLE = "there is no such point"
    UNDECIDED = "none was found"


def search(box: Box, constraints: Sequence[Integer], *, last: bool = False) -> Point | NoPoint:
    """Find a point with low values, or high ones if `last`. List the strictest constraint first."""
    parts = list(dict.fromkeys(part for constraint in constraints for part in conjuncts(constraint)))
    polynomials = [part for part in parts if isinstance(part, Polynomial)]
    if len(polynomials) < len(parts) or any(low > high for low, high in box.values()):
        return NoPoint.IMPOSSIBLE
    if not box.keys() >= variables(*polynomials):
        return NoPoint.UNDECIDED
    point = {key: ends[last] for key, ends in box.items()}
    for group in groups(polynomials):
        used = variables(*group)
        found = _solve({key: ends for key, ends in box.items() if key in used}, group, last)
        if isinstance(found, NoPoint):
            return found
        point |= found
    return point


def groups(constraints: Sequence[Polynomial]) -> Iterator[list[Polynomial]]:
    """Split constraints into groups that share no variable."""
    while constraints:
        group, used, constraints = [constraints[0]], constraints[0].variables, constraints[1:]
        while linked := [
            constraint for constraint in constraints if not used.isdisjoint(constraint.variables)
        ]:
            constraints = [constraint for constraint in constraints if used.isdisjoint(constraint.variables)]
            group, used = group + linked, used | variables(*linked)
        yield group


def contradict(a: Integer, b: Integer, box: Box) -> bool:
    """Whether a sum of multiples of two constraints is negative, so that they cannot both hold."""
    if isinstance(a, int) or isinstance(b, int):
        return False
    for monomial, factor in a.terms.items():
        if monomial.atoms and (other := b.terms.get(monomial, 0)) * factor < 0:
            return interval(a * abs(other) + b * abs(factor), box)[1] < 0
    return False


def _solve(whole: Box, constraints: list[Polynomial], last: bool) -> Point | NoPoint:
    """Discard parts of the box by interval arithmetic, and then try the remaining points with numpy."""
    pending, start = [whole], None
    for _ in range(_MOST_BOXES):
        box = narrowed(pending.pop(), constraints)
        if box is not None:
            corner = {key: ends[last] for key, ends in box.items()}
            failing = [constraint for constraint in constraints if evaluate(constraint, corner) < 0]
            if not failing:
                return corner
            if start is None and any(contradict(a, b, box) for a in failing for b in constraints):
                break
            start = start or box
            pending += _parts(box, failing[0].variables, last)
        if not pending:
            break
    else:
        box = start or whole
        opposite = {key: ends[not last] for key, ends in box.items()}
        holds = all(evaluate(constraint, opposite) >= 0 for constraint in constraints)
        return opposite if holds else _try_grid(box, constraints, last)
    return NoPoint.IMPOSSIBLE


def _parts(box: Box, culprits: frozenset[Hashable], last: bool) -> list[Box]:
    """Split one variable's range into its preferred value and two halves. Try the last part first."""
    for key, (low, high) in box.items():
        if key in culprits and low < high:
            middle = (low + high) // 2
            if last:
                ranges = [(low, middle), (middle + 1, high - 1), (high, high)]
            else:
                ranges = [(middle + 1, high), (low + 1, middle), (low, low)]
            return [box | {key: ends} for ends in ranges if ends[0] <= ends[1]]
    return []


def _try_grid(box: Box, constraints: list[Polynomial], last: bool) -> Point | NoPoint:
    """Try every point of a small box, and a grid of points in a large one."""
    import numpy

    sizes = [high - low + 1 for low, high in box.values()]
    counts = [min(size, _MOST_POINTS) for size in sizes]
    while math.prod(counts) > _MOST_POINTS:
        counts[counts.index(max(counts))] //= 2
    ends = [*box.values(), *(interval(constraint, box) for constraint in constraints)]
    if len(box) > 32 or any(abs(end) >= 2**47 for pair in ends for end in pair):
        return NoPoint.UNDECIDED
    axes = []
    for (low, high), count in zip(box.values(), counts, strict=True):
        # Faults gather at the ends of a range. The values between are spread evenly.
        edge = count // 3
        middle = numpy.linspace(low + edge, high - edge, count - 2 * edge).round().astype(numpy.int64)
        axis = numpy.concatenate([low + numpy.arange(edge), middle, high + 1 + numpy.arange(-edge, 0)])
        axes.append(axis[::-1] if last else axis)
    grid, holds = dict(zip(box, numpy.ix_(*axes), strict=True)), numpy.ones(counts, bool)
    for constraint in constraints:
        holds &= evaluate(constraint, grid) >= 0
    first = numpy.unravel_index(holds.argmax(), counts)
    point = {key: int(axis[at]) for key, axis, at in zip(box, axes, first, strict=True)}
    if all(evaluate(constraint, point) >= 0 for constraint in constraints):
        return point
    return NoPoint.IMPOSSIBLE if counts == sizes else NoPoint.UNDECIDED
