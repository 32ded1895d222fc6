"""Two iterations or threads that touch one element, with nothing to order them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from ir_parser.affine import constraints
from ir_parser.affine.digits import determined
from ir_parser.affine.intervals import interval
from ir_parser.affine.polynomial import Integer, variable, variables
from ir_parser.affine.search import Point
from ir_parser.checks.effects.concurrency import (
    Meeting,
    OrderedAccess,
    Ordering,
    meetings,
    ordering_of,
    shares,
)
from ir_parser.checks.effects.events import Access
from ir_parser.checks.effects.history import History
from ir_parser.checks.effects.provenance import inputs_of
from ir_parser.checks.effects.scope import Loop, Order
from ir_parser.checks.effects.threads import warp_of
from ir_parser.checks.effects.witness import ExecutionPair, show_element, values_of
from ir_parser.checks.tir import rules
from ir_parser.diagnostics.findings import Finding
from ir_parser.ir.expr import FloatImm, IntImm, TensorLoad
from ir_parser.ir.memo import per_statement

_MOST_WRITES = 12
_MOST_PARTNERS = 24
_MOST_SEARCHES = 12
_NOUNS = {Order.PARALLEL: "iteration", Order.VECTOR: "lane", Order.THREADS: "thread", Order.BLOCKS: "block"}


class _Setting(NamedTuple):
    """Everything that the race check of one store depends on. It is the key of the cached result."""

    loops: tuple[Loop, ...]
    """The concurrent loops whose iterations share the buffer."""
    uses: tuple[OrderedAccess, ...]
    inputs: tuple[Integer, ...]
    ordering: Ordering


def races(history: History) -> Iterator[Finding]:
    waits, ordering = [None, *history.waits, None], ordering_of(history)
    for buffer, accessed in history.buffers.items():
        if buffer in history.function.escaped:
            continue
        writes = [access for access in accessed.accesses if access.value and access.scope.exact]
        uses: tuple[OrderedAccess, ...] = ()
        for write in writes[:_MOST_WRITES]:
            loops = tuple(loop for loop in write.scope.loops if shares(loop, write, history))
            if not loops or write.element is None or not _changes(write):
                continue
            placed = zip(accessed.accesses, accessed.phases, strict=True)
            uses = uses or tuple(
                OrderedAccess(access, *waits[at : at + 2])
                for access, at in placed
                if access.element is not None
            )
            if finding := _race(write, _Setting(loops, uses, inputs_of(write, history), ordering)):
                yield finding
                break
        else:
            yield from islice(filter(None, _under_data(accessed.accesses, history, ordering)), 1)


def _under_data(accesses: Sequence[Access], history: History, ordering: Ordering) -> Iterator[Finding | None]:
    """Judge each update against itself, if it is under a condition on data that any iteration may pass."""
    guarded = [
        each for each in accesses if each.value and not each.scope.exact and each.scope.hidden == frozenset()
    ]
    for write in (each for each in guarded[:_MOST_WRITES] if each.is_update and _changes(each)):
        if loops := tuple(loop for loop in write.scope.loops if shares(loop, write, history)):
            free = write.for_any_data()
            if free.element is not None:
                own = (each for each in free.reads if each.buffer is free.buffer and each.element is not None)
                alone = tuple(OrderedAccess(each, None, None) for each in (*own, free))
                yield _race(free, _Setting(loops, alone, inputs_of(free, history), ordering))


def _changes(write: Access) -> bool:
    return not (isinstance(write.value, TensorLoad) and write.is_update)


@per_statement
def _race(write: Access, setting: _Setting) -> Finding | None:
    at = next(at for at, use in enumerate(setting.uses) if use.access is write)
    own, searches = setting.uses[at], 0
    nearest = sorted(range(len(setting.uses)), key=lambda other: abs(other - at))[:_MOST_PARTNERS]
    for other in nearest:
        use = setting.uses[other]
        if not use.access.value and other > at and _reads_own(write, use.access):
            continue
        first, second = (own, use) if at <= other else (use, own)
        for loop in setting.loops:
            for meeting in meetings(first, second, loop, setting.ordering):
                if _is_apart(meeting):
                    continue
                searches += 1
                if searches > _MOST_SEARCHES:
                    return None
                if finding := _conflict(meeting, write, setting):
                    return finding
    return None


def _reads_own(write: Access, read: Access) -> bool:
    """Whether a load takes what the same thread has just stored. Only another store can race with that."""
    return write.indices == read.indices and set(write.scope.guards) <= set(read.scope.guards)


def _is_apart(meeting: Meeting) -> bool:
    """Whether the indices plainly differ when the loop's variable does."""
    a, b = meeting.first, meeting.second
    indices = [*zip(a.element or (), b.element or (), strict=False)]
    if a.scope.box.get(meeting.loop.key) == b.scope.box.get(meeting.loop.key):
        low, high = a.scope.box[meeting.loop.key]
        if low == high:
            return True
    box = a.scope.hull
    for key, (low, high) in b.scope.hull.items():
        box[key] = min(low, box.get(key, (low, high))[0]), max(high, box.get(key, (low, high))[1])
    alike = [x for x, y in indices if x == y]
    if meeting.loop.key in determined(alike, box, meeting.same | (variables(*alike) - box.keys())):
        return True
    ranges = ((interval(x, a.scope.box), interval(y, b.scope.box)) for x, y in indices)
    return any(x[1] < y[0] or y[1] < x[0] for x, y in ranges)


def _is_harmless(a: Access, b: Access, write: Access, loop: Loop, inputs: Sequence[Integer]) -> bool:
    """Whether two different accesses give the same result in either order."""
    match a.value, b.value:
        case (IntImm(value=x) | FloatImm(value=x), IntImm(value=y) | FloatImm(value=y)) if x == y:
            return True
    if a.value and b.value and (a.scope.guards, a.indices) == (b.scope.guards, b.indices):
        # Each is judged against itself.
        return True
    # Every iteration may make the store for itself.
    return not (
        write.is_update or loop.key in variables(*write.scope.guards, *(write.element or ()), *inputs)
    )


def _conflict(meeting: Meeting, write: Access, setting: _Setting) -> Finding | None:
    a, b, loop = meeting.first, meeting.second, meeting.loop
    if a is not b and _is_harmless(a, b, write, loop, setting.inputs):
        return None
    pair = ExecutionPair(a.scope, b.scope, meeting.same)
    given: list[Integer] = []
    for pinned, is_second in meeting.pins:
        gap = variable(pinned.key) - pinned.bounds[not is_second] if pinned.bounds else 0
        given.append(constraints.equal(pair.moved(gap) if is_second else gap, 0))
    if meeting.carried:
        given.append(constraints.equal(pair.steps[meeting.carried.key], 1))
    if loop.order is Order.THREADS and setting.ordering.has_warp_barriers:
        first, second = warp_of(a.scope), warp_of(b.scope)
        given.append(
            -1 if first is None or second is None else constraints.unequal(first, pair.moved(second))
        )
    goals = [
        constraints.equal(x, pair.moved(y)) for x, y in zip(a.element or (), b.element or (), strict=False)
    ]
    if a is b:
        # Storing the same value twice does no harm.
        goals.append(
            constraints.any_of(constraints.unequal(value, pair.moved(value)) for value in setting.inputs)
        )
    step = pair.steps[loop.key]
    # Lanes take each statement together, which reorders only a later lane's earlier access.
    for direction in [1] if a is b else [-1] if loop.order is Order.VECTOR else [1, -1]:
        if points := pair.witness([direction * step - 1, *given], goals):
            return _finding(meeting, write, points)
    return None


def _finding(meeting: Meeting, write: Access, points: tuple[Point, Point]) -> Finding:
    a, b, order = meeting.first, meeting.second, meeting.loop.order
    moved = {key for key, value in points[0].items() if value != points[1][key]}
    about = moved | (variables(*(a.element or ()), *(b.element or ())) - meeting.same)
    loops = a.scope.box.keys() | b.scope.box.keys()
    first, second = (
        f"{_NOUNS[order]} ({', '.join(values_of(scope, point, about - (loops - scope.box.keys())))})"
        for scope, point in zip((a.scope, b.scope), points, strict=True)
    )
    element = f"`{a.buffer.name}`" if a.is_scalar else show_element(a.buffer.name, a.element or (), points[0])
    clash = f"{first} {a.verb} {element}, and {second} {b.verb} it"
    clash = f"{first} and {second} both write {element}" if a.value and b.value else clash
    is_staggered = any(loop.order is Order.SERIAL and loop.key in moved for loop in a.scope.loops)
    is_one_statement = a is b or a in b.reads or b in a.reads
    if order is Order.THREADS and (
        not is_one_statement or (is_staggered and a.buffer.ty.storage_scope != "global")
    ):
        related = ((a.blame_span, "written here" if a.value else "read here"),)
        return Finding(rules.MISSING_BARRIER, f"{clash}, with no barrier between", b.blame_span, related)
    other = a if write is b else b
    notes = ((meeting.loop.span, "these run at once"), (other.blame_span, "the other access"))
    return Finding(rules.DATA_RACE, f"{clash}, in no fixed order", write.span, notes[: 1 + (a is not b)])
