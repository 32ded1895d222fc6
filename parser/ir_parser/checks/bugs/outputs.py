"""Outputs whose end nothing writes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from ir_parser.affine.evaluate import evaluate
from ir_parser.affine.intervals import interval
from ir_parser.affine.polynomial import Integer, Polynomial, variables
from ir_parser.affine.search import Point
from ir_parser.checks.bugs import rules
from ir_parser.checks.effects.coverage import MOST_WRITES, covers, is_strided, misses, sizes_in
from ir_parser.checks.effects.events import Access
from ir_parser.checks.effects.scope import Loop, Scope
from ir_parser.checks.effects.witness import show_element, whatever_the_sizes, when
from ir_parser.script.findings import Finding


def partial_output(accesses: Sequence[Access]) -> Finding | None:
    """Report loops that sweep an output from its start, and stop short of its end."""
    first, writes = accesses[0], [access for access in accesses if access.value]
    shape = [extent for extent in first.shape if extent is not None]
    if not first.value or len(writes) > MOST_WRITES or len(shape) < len(first.indices):
        return None
    if any(write.element is None or (covers(write) and not write.scope.guards) for write in writes):
        return None
    sizes_used = sizes_in(writes)
    if not variables(*sizes_used) <= first.scope.sizes:
        return None
    bounds = [bound for write in writes for loop in write.scope.loops for bound in loop.bounds or ()]
    constants = [value for value in (*bounds, *shape) if isinstance(value, int)]
    assumed = [margin for margin in first.scope.assumed if variables(margin).isdisjoint(first.scope.box)]
    for dimension, extent in enumerate(shape):
        sweep = next(filter(None, (_sweep(write, dimension) for write in writes)), None)
        element = [extent - 1 if at == dimension else 0 for at in range(len(shape))]
        attempt = partial(_all_miss, writes, element)
        sizes = sweep and whatever_the_sizes({}, assumed, [*sizes_used, *constants], attempt)
        if sweep and sizes is not None:
            missed = show_element(first.buffer.name, element, sizes) + when(first.scope, sizes, *sizes_used)
            message = f"nothing writes {missed}: the stores in this loop stop short of it"
            return Finding(rules.PARTIAL_OUTPUT, message, sweep.span, ((first.span, "written here"),))
    return None


def _all_miss(writes: Sequence[Access], element: Sequence[Integer], sizes: Point) -> Point | None:
    at = [evaluate(index, sizes) for index in element]
    return sizes if all(misses(write, at, sizes, {}) for write in writes) else None


def _sweep(write: Access, dimension: int) -> Loop | None:
    """Return the outermost of the loops that take an index from 0 through a good part of a dimension.

    Strides, triangles, masks and small corners are by design. A ragged tile's guard is not a mask.
    """
    index, extent, scope = write.indices[dimension], write.shape[dimension], write.scope
    if index is None or isinstance(index, int) or is_strided(index):
        return None
    loops = [loop for loop in scope.loops if loop.key in index.variables]
    is_triangular = any(variables(*loop.bounds or ()) & scope.box.keys() for loop in scope.loops)
    is_masked = any(
        len(loops) < 2 or variables(guard + index) & scope.box.keys() for guard in _guards_on(index, scope)
    )
    low, high = interval(index, scope.hull)
    is_corner = isinstance(extent, int) and (high + 1) * 4 < extent
    return loops[0] if loops and low == 0 and not (is_triangular or is_masked or is_corner) else None


def _guards_on(index: Polynomial, scope: Scope) -> list[Integer]:
    """Return the guards that could keep a store from the element at the end of this index."""
    zeros: Point = dict.fromkeys(variables(*scope.guards), 0)
    return [
        guard for guard in scope.guards if variables(guard) & index.variables or evaluate(guard, zeros) < 0
    ]
