"""Elements that are read though no store reaches them first."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ir_parser.affine.constraints import equal
from ir_parser.affine.evaluate import evaluate
from ir_parser.affine.intervals import interval
from ir_parser.affine.polynomial import Integer, replaced, total, variable, variables
from ir_parser.affine.search import NoPoint, Point
from ir_parser.checks.effects.coverage import MOST_WRITES, covers, misses, sizes_in, spans
from ir_parser.checks.effects.events import Access, Definition
from ir_parser.checks.effects.scope import Loop, Order
from ir_parser.checks.effects.witness import show_element, solve, whatever_the_sizes, when
from ir_parser.checks.tir import rules
from ir_parser.diagnostics.findings import Finding
from ir_parser.dialects.tir.convert import defined_here

_MOST_READS = 8
_MOST_PIECES = 4


def _shared_loops(a: Access, b: Access) -> list[Loop]:
    pairs = zip(a.scope.loops, b.scope.loops, strict=False)
    return [loop for loop, other in pairs if loop.key == other.key and loop.span == other.span]


def _is_local(access: Access) -> bool:
    return (access.buffer.ty.storage_scope or "").startswith("local")


def _plainly_precedes(write: Access, read: Access) -> bool:
    """Whether a store that is earlier in the text appears to write all that a load reads."""
    if write.element is None or read.element is None:
        return True
    if not set(write.scope.guards) <= set(read.scope.guards):
        return False
    if write.indices == read.indices:
        return True
    # Each thread has local memory of its own.
    orders = (Order.SERIAL, Order.THREADS) if _is_local(read) else (Order.SERIAL,)
    shared = [loop.key for loop in _shared_loops(write, read) if loop.order in orders and loop.bounds]
    if write.scope.limits or read.scope.limits:
        return variables(*write.element).isdisjoint(shared) and covers(write)
    for side in (0, 1) if shared else (0,):
        at = {key: (read.scope.box[key][side], read.scope.box[key][side]) for key in shared}
        box = read.scope.box | at
        if not spans(write, write.scope.box | at, [interval(index, box) for index in read.element]):
            return False
    return True


def _misses_before(
    write: Access, read: Access, is_earlier: bool, definition: Definition, point: Point
) -> bool:
    """Whether a store misses the element before the load. `is_earlier` is their order in the text."""
    hull, outer = read.scope.hull, len(definition.reader.scope.loops)
    fixed: Point = {}
    ahead: list[Integer] = []
    for depth, loop in enumerate(_shared_loops(write, read)):
        if loop.bounds and depth < outer and (loop.order is Order.SERIAL or _is_local(read)):
            fixed[loop.key] = point[loop.key]
        elif loop.bounds and loop.order is Order.SERIAL:
            width = min(hull[loop.key][1] - hull[loop.key][0] + 1, 2**24)
            ahead = [total(ahead) * width, point[loop.key] - variable(loop.key)]
    element = [evaluate(index, point) for index in read.element or ()]
    sizes = {key: value for key, value in point.items() if key not in hull}
    return misses(write, element, sizes, fixed, total(ahead) - (not is_earlier))


def uninitialised_read(accesses: Sequence[Access], definition: Definition) -> Finding | None:
    writes = [access for access in accesses if access.value]
    earlier: list[Access] = []
    undecided = 0
    for each in accesses if len(writes) <= MOST_WRITES else ():
        access = each if each.value else each.for_any_data()
        if access.value:
            earlier.append(access)
        elif access.element is not None and not any(_plainly_precedes(write, access) for write in earlier):
            if (point := _unwritten_at(access, writes, len(earlier), definition)) is not None:
                name, element = access.buffer.name, access.element
                what = f"`{name}`" if access.is_scalar else show_element(name, element, point)
                guards = [guard for write in writes for guard in write.scope.guards]
                message = f"{what} is read before it is written{when(access.scope, point, *element, *guards)}"
                message = message if writes else f"`{name}` is read but never written"
                return Finding(
                    rules.UNINITIALISED_READ, message, access.blame_span, defined_here(access.buffer)
                )
            undecided += 1
            if undecided == _MOST_READS:
                break
    return None


def _unwritten_at(
    read: Access, writes: Sequence[Access], earlier: int, definition: Definition
) -> Point | None:
    scope, element = read.scope, read.element or ()
    inside = [
        constraint
        for index, extent in zip(element, read.shape, strict=True)
        for constraint in (index, 0 if extent is None else extent - 1 - index)
    ]
    given = [*scope.conditions, *inside]

    def probes(sizes: Point) -> Iterator[Point | NoPoint]:
        """Yield the points to try: the first, last and second element read, and those past the stores."""
        first = solve(scope.box, given, sizes)
        yield first
        if element and not isinstance(first, NoPoint) and variables(*element):
            yield solve(scope.box, given, sizes, last=True)
            yield solve(scope.box, [element[-1] - evaluate(element[-1], first) - 1, *given], sizes)
            for write in writes if 1 < len(writes) <= _MOST_PIECES else ():
                for index, written in zip(element, write.element or (), strict=False):
                    end = interval(replaced(written, sizes), write.scope.box)[1]
                    if end + 1 < interval(replaced(index, sizes), scope.box)[1]:
                        yield solve(scope.box, [equal(index, end + 1), *given], sizes)

    def attempt(sizes: Point) -> Point | None:
        for point in probes(sizes):
            if not isinstance(point, NoPoint) and all(
                _misses_before(write, read, at < earlier, definition, point)
                for at, write in enumerate(writes)
            ):
                return point
        return None

    return whatever_the_sizes(scope.box, given, sizes_in(writes), attempt)
