"""Elements that are read, or returned, though no store reaches them first."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from functools import partial

from ir_parser.affine.evaluate import evaluate
from ir_parser.affine.intervals import Box, Interval, interval
from ir_parser.affine.polynomial import Integer, Polynomial, total, variable, variables
from ir_parser.affine.search import Failure, Point
from ir_parser.checks.bugs import rules
from ir_parser.checks.effects.events import Access, Definition
from ir_parser.checks.effects.scope import Loop, Order
from ir_parser.checks.effects.witness import show_element, solve, whatever_the_sizes, when
from ir_parser.dialects.tir.convert import defined_here
from ir_parser.script.findings import Finding

_MOST_WRITES = 24
_MOST_READS = 8


def _spans(write: Access, box: Box, wanted: Sequence[Interval]) -> bool:
    """Whether a store's indices run over some ranges with no evident holes, which spares a search."""
    element = write.element or ()
    varying = [index for index in element if not isinstance(index, int)]
    if len(set(varying)) < len(varying) or any(map(_is_strided, varying)):
        return False
    ranges = (interval(index, box) for index in element)
    return all(
        low <= first and last <= high for (low, high), (first, last) in zip(ranges, wanted, strict=False)
    )


def _is_strided(index: Polynomial) -> bool:
    return all(abs(factor) > 1 for monomial, factor in index.terms.items() if monomial.atoms)


def _covers(write: Access) -> bool:
    """Whether a store plainly reaches every element, as far as its guards let it."""
    scope, shape = write.scope, write.shape
    if not scope.limits:
        whole = [(0, extent - 1) for extent in shape if isinstance(extent, int)]
        return len(whole) == len(shape) and _spans(write, scope.box, whole)
    loops: dict[object, object] = {variable(loop.key): loop.bounds for loop in scope.loops}
    ranges = [(0, 0) if index == 0 else loops.pop(index, ()) for index in write.indices]
    return ranges == [None if extent is None else (0, extent - 1) for extent in shape]


def _shared_loops(a: Access, b: Access) -> list[Loop]:
    pairs = zip(a.scope.loops, b.scope.loops, strict=False)
    return [loop for loop, other in pairs if loop.key == other.key and loop.span == other.span]


def _plainly_precedes(write: Access, read: Access) -> bool:
    """Whether a store that is earlier in the text appears to write all that a load reads."""
    if write.element is None or read.element is None:
        return True
    if not set(write.scope.guards) <= set(read.scope.guards):
        return False
    if write.indices == read.indices:
        return True
    shared = [loop.key for loop in _shared_loops(write, read) if loop.order is Order.SERIAL and loop.bounds]
    if write.scope.limits or read.scope.limits:
        return variables(*write.element).isdisjoint(shared) and _covers(write)
    for side in (0, 1) if shared else (0,):
        at = {key: (read.scope.box[key][side], read.scope.box[key][side]) for key in shared}
        box = read.scope.box | at
        if not _spans(write, write.scope.box | at, [interval(index, box) for index in read.element]):
            return False
    return True


def _misses(write: Access, element: Sequence[int], sizes: Point, fixed: Point, order: Integer = 0) -> bool:
    """Whether a store is proved never to write an element. What is unknown of it is taken to allow that."""
    scope = write.scope
    gaps = [index - at for index, at in zip(write.indices, element, strict=False) if index is not None]
    box = scope.hull | {key: (value, value) for key, value in fixed.items()}
    conditions = [*gaps, *(-gap for gap in gaps), order, *scope.limits, *scope.guards]
    return solve(box, conditions, sizes) is Failure.IMPOSSIBLE


def _misses_before(write: Access, read: Access, is_earlier: bool, home: Definition, point: Point) -> bool:
    """`is_earlier` is about the text. The allocation is made afresh in each iteration of its own loops."""
    hull, outer = read.scope.hull, len(home.reader.scope.loops)
    is_local = (read.buffer.ty.storage_scope or "").startswith("local")
    fixed: Point = {}
    ahead: list[Integer] = []
    for depth, loop in enumerate(_shared_loops(write, read)):
        if loop.bounds and depth < outer and (loop.order is Order.SERIAL or is_local):
            fixed[loop.key] = point[loop.key]
        elif loop.bounds and loop.order is Order.SERIAL:
            width = min(hull[loop.key][1] - hull[loop.key][0] + 1, 2**24)
            ahead = [total(ahead) * width, point[loop.key] - variable(loop.key)]
    element = [evaluate(index, point) for index in read.element or ()]
    sizes = {key: value for key, value in point.items() if key not in hull}
    return _misses(write, element, sizes, fixed, total(ahead) - (not is_earlier))


def uninitialised_read(accesses: Sequence[Access], home: Definition) -> Finding | None:
    writes = [access for access in accesses if access.value]
    earlier: list[Access] = []
    doubtful = 0
    for access in accesses if len(writes) <= _MOST_WRITES else ():
        if access.value:
            earlier.append(access)
        elif access.element is not None and not any(_plainly_precedes(write, access) for write in earlier):
            if (point := _unwritten_at(access, writes, len(earlier), home)) is not None:
                name, element = access.buffer.name, access.element
                what = f"`{name}`" if access.is_scalar else show_element(name, element, point)
                problem = "before it is written" if writes else "but never written"
                guards = [guard for write in writes for guard in write.scope.guards]
                message = f"{what} is read {problem}{when(access.scope, point, *element, *guards)}"
                return Finding(rules.UNINITIALISED_READ, message, access.place, defined_here(access.buffer))
            doubtful += 1
            if doubtful == _MOST_READS:
                break
    return None


def _unwritten_at(read: Access, writes: Sequence[Access], earlier: int, home: Definition) -> Point | None:
    scope, element = read.scope, read.element or ()
    inside = [
        margin
        for index, extent in zip(element, read.shape, strict=True)
        for margin in (index, 0 if extent is None else extent - 1 - index)
    ]
    given = [*scope.conditions, *inside]

    def probes(sizes: Point) -> Iterator[Point | Failure]:
        """The first element that is read, the last, and the second, which finds the holes of a stride."""
        first = solve(scope.box, given, sizes)
        yield first
        if element and not isinstance(first, Failure) and variables(*element):
            yield solve(scope.box, given, sizes, last=True)
            yield solve(scope.box, [element[-1] - evaluate(element[-1], first) - 1, *given], sizes)

    def attempt(sizes: Point) -> Point | None:
        for point in probes(sizes):
            if not isinstance(point, Failure) and all(
                _misses_before(write, read, at < earlier, home, point) for at, write in enumerate(writes)
            ):
                return point
        return None

    return whatever_the_sizes(scope.box, given, _sizes_in(writes), attempt)


def _sizes_in(writes: Sequence[Access]) -> list[Integer]:
    found: dict[Hashable, None] = {}
    for write in writes:
        known = [value for value in (*write.indices, *write.shape) if value is not None]
        found |= dict.fromkeys(variables(*known, *write.scope.conditions) - write.scope.box.keys())
    return [*map(variable, found)]


def partial_output(accesses: Sequence[Access]) -> Finding | None:
    """Report loops that sweep an output from its start, and stop short of its end."""
    first, writes = accesses[0], [access for access in accesses if access.value]
    shape = [extent for extent in first.shape if extent is not None]
    if not first.value or len(writes) > _MOST_WRITES or len(shape) < len(first.indices):
        return None
    if any(write.element is None or (_covers(write) and not write.scope.guards) for write in writes):
        return None
    sizes_used = _sizes_in(writes)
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
    return sizes if all(_misses(write, at, sizes, {}) for write in writes) else None


def _sweep(write: Access, dimension: int) -> Loop | None:
    """Return the outermost of the loops that take an index up from 0. Strides and triangles are by design."""
    index, scope = write.indices[dimension], write.scope
    if index is None or isinstance(index, int) or interval(index, scope.hull)[0] != 0:
        return None
    loops = [loop for loop in scope.loops if loop.key in index.variables]
    is_triangular = any(variables(*loop.bounds or ()) & scope.box.keys() for loop in loops)
    return loops[0] if loops and not (is_triangular or _is_strided(index)) else None
