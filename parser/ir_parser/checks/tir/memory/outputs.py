"""Outputs with a part that nothing writes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product

from ir_parser.affine.evaluate import evaluate
from ir_parser.affine.intervals import interval
from ir_parser.affine.polynomial import Integer, Polynomial, variables
from ir_parser.affine.search import Point
from ir_parser.checks.effects.coverage import MOST_WRITES, covers, is_strided, misses, sizes_in
from ir_parser.checks.effects.events import Access
from ir_parser.checks.effects.ranges import extremes
from ir_parser.checks.effects.scope import Loop, Scope
from ir_parser.checks.effects.witness import show_element, whatever_the_sizes, when
from ir_parser.checks.tir import rules
from ir_parser.diagnostics.findings import Finding


def partial_output(accesses: Sequence[Access]) -> Finding | None:
    """Report loops that sweep an output and stop short of one of its ends, or of another store's part."""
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
    assumed = [
        constraint for constraint in first.scope.assumed if variables(constraint).isdisjoint(first.scope.box)
    ]
    for sweep, dimension, index in _suspects(writes, shape):
        element = [index if at == dimension else 0 for at in range(len(shape))]
        attempt = partial(_all_miss, writes, element)
        sizes = whatever_the_sizes({}, assumed, [*sizes_used, *constants], attempt)
        if sizes is not None and not _is_edge(writes, dimension):
            missed = show_element(first.buffer.name, element, sizes) + when(first.scope, sizes, *sizes_used)
            message = f"nothing writes {missed}: the stores in this loop stop short of it"
            return Finding(rules.PARTIAL_OUTPUT, message, sweep.span, ((first.span, "written here"),))
    return None


def _suspects(writes: Sequence[Access], shape: Sequence[Integer]) -> Iterator[tuple[Loop, int, Integer]]:
    """Yield loops, each with a dimension and an index in it that the loop may stop short of."""
    for (dimension, extent), side in product(enumerate(shape), (1, 0)):
        for write in writes:
            if sweep := _sweep(write, dimension, side):
                yield sweep, dimension, (extent - 1) * side
                beyond = interval(write.indices[dimension] or 0, write.scope.box)[1] + 1
                if side and len(writes) > 1 and isinstance(extent, int) and beyond < extent - 1:
                    yield sweep, dimension, beyond
                break


def _is_edge(writes: Sequence[Access], dimension: int) -> bool:
    """Whether another index starts above 0, which would explain why the tested element is unwritten."""
    others = (
        (write, index) for write in writes for at, index in enumerate(write.element or ()) if at != dimension
    )
    return any(interval(index, write.scope.hull)[0] > 0 for write, index in others)


def _all_miss(writes: Sequence[Access], element: Sequence[Integer], sizes: Point) -> Point | None:
    at = [evaluate(index, sizes) for index in element]
    return sizes if all(misses(write, at, sizes, {}) for write in writes) else None


def _sweep(write: Access, dimension: int, side: int) -> Loop | None:
    """Return the outermost of the loops that take an index from one end of a dimension towards `side`.

    Strides, triangles, masks, small corners and stencils' edges are by design.
    """
    index, extent, scope = write.indices[dimension], write.shape[dimension], write.scope
    if index is None or extent is None or isinstance(index, int) or is_strided(index):
        return None
    loops = [loop for loop in scope.loops if loop.key in index.variables]
    low, high = interval(index, scope.hull)
    if not loops or all(loop.step != 1 for loop in loops):
        return None
    if not (low == 0 if side else low == 1 and _reaches(write, index, extent, 1)):
        return None
    is_triangular = any(variables(*loop.bounds or ()) & scope.box.keys() for loop in scope.loops)
    guards = _guards_on(index, scope)
    is_masked = any(len(loops) < 2 or not _ends_near(guard + index, extent) for guard in guards)
    # A constant stride through a product of sizes fixes one of them.
    is_special = len(variables(extent)) > 1 and variables(index) <= scope.box.keys()
    is_corner = isinstance(extent, int) and (high + 1) * 4 < extent
    is_stencil = any(
        at != index and variables(at) >= index.variables and _reaches(read, at, size, side)
        for read in write.reads
        for at, size in zip(read.indices, read.shape, strict=True)
        if at is not None and size is not None
    )
    return None if is_triangular or is_masked or is_special or is_corner or is_stencil else loops[0]


def _ends_near(last: Integer, extent: Integer) -> bool:
    """Whether a guard ends within one element of the extent, as the guard of a ragged tile does."""
    return isinstance(gap := extent - 1 - last, int) and gap <= 1


def _reaches(access: Access, index: Integer, extent: Integer, side: int) -> bool:
    ends = extremes(index, access.scope)
    return ends is not None and ends[side] == (extent - 1) * side


def _guards_on(index: Polynomial, scope: Scope) -> list[Integer]:
    """Return the guards that could keep a store from the element at the end of this index."""
    zeros: Point = dict.fromkeys(variables(*scope.guards), 0)
    return [
        guard for guard in scope.guards if variables(guard) & index.variables or evaluate(guard, zeros) < 0
    ]
