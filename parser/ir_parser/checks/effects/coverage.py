"""Decides which elements of a buffer a store writes."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from ir_parser.affine.intervals import Box, Interval, interval
from ir_parser.affine.polynomial import Integer, Polynomial, variable, variables
from ir_parser.affine.search import NoPoint, Point
from ir_parser.checks.effects.events import Access
from ir_parser.checks.effects.witness import solve

MOST_WRITES = 24
"""A buffer with more stores than this is assumed to be fully written."""


def spans(write: Access, box: Box, wanted: Sequence[Interval]) -> bool:
    """Whether a store's indices clearly cover some ranges without holes. This avoids a search."""
    element = write.element or ()
    varying = [index for index in element if not isinstance(index, int)]
    if len(set(varying)) < len(varying) or any(map(is_strided, varying)):
        return False
    ranges = (interval(index, box) for index in element)
    return all(
        low <= first and last <= high for (low, high), (first, last) in zip(ranges, wanted, strict=False)
    )


def is_strided(index: Polynomial) -> bool:
    return all(abs(factor) > 1 for monomial, factor in index.terms.items() if monomial.atoms)


def covers(write: Access) -> bool:
    """Whether a store clearly writes every element that its conditions allow."""
    scope, shape = write.scope, write.shape
    if not scope.limits:
        whole = [(0, extent - 1) for extent in shape if isinstance(extent, int)]
        return len(whole) == len(shape) and spans(write, scope.box, whole)
    loops: dict[object, object] = {variable(loop.key): loop.bounds for loop in scope.loops}
    ranges = [(0, 0) if index == 0 else loops.pop(index, ()) for index in write.indices]
    return ranges == [None if extent is None else (0, extent - 1) for extent in shape]


def misses(write: Access, element: Sequence[int], sizes: Point, fixed: Point, order: Integer = 0) -> bool:
    """Whether a store provably never writes an element. An unknown index may write anything."""
    scope = write.scope
    gaps = [index - at for index, at in zip(write.indices, element, strict=False) if index is not None]
    box = scope.hull | {key: (value, value) for key, value in fixed.items()}
    conditions = [*gaps, *(-gap for gap in gaps), order, *scope.limits, *scope.guards]
    return solve(box, conditions, sizes) is NoPoint.IMPOSSIBLE


def sizes_in(writes: Sequence[Access]) -> list[Integer]:
    found: dict[Hashable, None] = {}
    for write in writes:
        known = [value for value in (*write.indices, *write.shape) if value is not None]
        found |= dict.fromkeys(variables(*known, *write.scope.conditions) - write.scope.box.keys())
    return [*map(variable, found)]
