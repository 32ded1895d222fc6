"""Two iterations or threads that touch one element, with nothing to order them."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from ir_parser.affine import margins
from ir_parser.affine.digits import determined
from ir_parser.affine.intervals import interval
from ir_parser.affine.polynomial import Integer, variable, variables
from ir_parser.affine.search import Point
from ir_parser.checks.bugs import rules
from ir_parser.checks.effects.events import Access, Wait
from ir_parser.checks.effects.history import History
from ir_parser.checks.effects.provenance import inputs_of
from ir_parser.checks.effects.scope import Loop, Order, Scope
from ir_parser.checks.effects.witness import Pair, show_element, values_of
from ir_parser.ir.expr import Buffer, Opaque, TensorLoad
from ir_parser.ir.memo import per_statement
from ir_parser.ir.stmt import Hazard
from ir_parser.script.findings import Finding

_MOST_WRITES = 12
_MOST_PARTNERS = 24
_MOST_SEARCHES = 12
_ON_GPU = (Order.THREADS, Order.BLOCKS)
_NOUNS = {Order.PARALLEL: "iteration", Order.VECTOR: "lane", Order.THREADS: "thread", Order.BLOCKS: "block"}


class _Use(NamedTuple):
    """An access, between the nearest waits in the text."""

    access: Access
    before: Wait | None
    after: Wait | None


class _Setting(NamedTuple):
    """All that the verdict on one store depends on."""

    loops: tuple[Loop, ...]
    """The concurrent loops whose iterations share the buffer."""
    uses: tuple[_Use, ...]
    inputs: tuple[Integer, ...]
    needs_barriers: bool
    """Whether it is for the author to order the threads' statements."""
    barriers_only: bool
    """Whether every wait is a barrier of one block, so that nothing orders the blocks."""


def races(history: History) -> Iterator[Finding]:
    function, waits = history.function, [None, *history.waits, None]
    has_shared = any(_scope(buffer).startswith("shared") for buffer in history.lives)
    barriers_only = all(wait.is_barrier for wait in history.waits) and history.is_complete
    for buffer, life in history.lives.items():
        writes = [
            access for access in life.accesses if access.value and access.scope.exact and _changes(access)
        ]
        if not writes or buffer in function.escaped:
            continue
        # The compiler of a schedulable function adds barriers for shared memory, which order all else too.
        needs_barriers = Hazard.BARRIERS in function.hazards and (function.s_tir is False or not has_shared)
        uses: tuple[_Use, ...] = ()
        for write in writes[:_MOST_WRITES]:
            loops = tuple(loop for loop in write.scope.loops if _shares(loop, write, history))
            if not loops or write.element is None:
                continue
            placed = zip(life.accesses, life.phases, strict=True)
            uses = uses or tuple(
                _Use(access, *waits[at : at + 2]) for access, at in placed if access.element is not None
            )
            setting = _Setting(
                loops, uses, inputs_of(write, history), needs_barriers and history.is_complete, barriers_only
            )
            if finding := _race(write, setting):
                yield finding
                break


def _changes(write: Access) -> bool:
    return not (isinstance(write.value, TensorLoad) and write.is_update)


def _scope(buffer: Buffer) -> str:
    return buffer.ty.storage_scope or ""


def _shares(loop: Loop, write: Access, history: History) -> bool:
    """Whether a loop's iterations run at once, and all see the same buffer."""
    if loop.order not in _NOUNS or not loop.bounds or loop.bounds[0] == loop.bounds[1]:
        return False
    buffer, scope, function = write.buffer, _scope(write.buffer), history.function
    if (Hazard.THREAD_RACES if loop.order in _ON_GPU else Hazard.LOOP_RACES) not in function.hazards:
        return False
    home = history.definitions.get(buffer)
    if home is None and buffer not in function.params:
        return False
    if (
        home
        and home.value
        and not (isinstance(home.value, Opaque) and scope == "shared.dyn" and not home.value.label)
    ):
        # A view may start at a different place for each thread.
        return False
    if loop.order is Order.THREADS and (loop.key in write.scope.reduced or scope.startswith("shared")):
        # The compiler turns a reduction axis that is bound to threads into a reduction across them.
        return loop.key not in write.scope.reduced
    if loop.order in _ON_GPU and scope != "global":
        return False
    in_kernel = function.s_tir is None or any(outer.order in _ON_GPU for outer in write.scope.loops)
    if loop.order is Order.PARALLEL and in_kernel and scope in ("local", "local.var"):
        return False
    if home and home.movable:
        return not all(_is_within(access.scope, loop) for access in history.lives[buffer].accesses)
    return not (home and home.reader.scope.loop(loop.key))


def _is_within(scope: Scope, loop: Loop) -> bool:
    return any(other.key == loop.key and other.span == loop.span for other in scope.loops)


def _kernel(scope: Scope) -> object:
    return next((loop.span for loop in scope.loops if loop.order in _ON_GPU), None)


class _Meeting(NamedTuple):
    """A way in which two accesses can be unordered. The first comes first in the text, or in time."""

    first: Access
    second: Access
    loop: Loop
    same: frozenset[Hashable]
    """The loops in which they are at one iteration."""
    pins: tuple[tuple[Loop, bool, int], ...] = ()
    """Loops that are at their first or last iteration, for the first access or the second."""
    carried: Loop | None = None
    """The loop in which the second is one iteration ahead."""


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
            for meeting in _meetings(first, second, loop, setting):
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


def _meetings(first: _Use, second: _Use, loop: Loop, setting: _Setting) -> Iterator[_Meeting]:
    a, b = first.access, second.access
    common = [outer for outer in a.scope.loops if b.scope.loop(outer.key)]
    if loop.order not in _ON_GPU:
        if _is_within(a.scope, loop) and _is_within(b.scope, loop):
            outer = common[: [other.key for other in common].index(loop.key)]
            # Lanes run in step, so they are at one iteration of the inner loops too.
            same = (
                [other for other in common if other.key != loop.key] if loop.order is Order.VECTOR else outer
            )
            yield _Meeting(a, b, loop, frozenset(other.key for other in same))
        return
    if _kernel(a.scope) != _kernel(b.scope) or not b.scope.loop(loop.key):
        return
    launches = next(depth for depth, outer in enumerate(a.scope.loops) if outer.order in _ON_GPU)
    host = {outer.key for outer in a.scope.loops[:launches]}
    is_one_statement = a is b or a in b.reads
    serial = {outer.key for outer in common if outer.order in (Order.SERIAL, Order.UNSPECIFIED)}
    if loop.order is Order.BLOCKS:
        if setting.barriers_only or is_one_statement:
            yield _Meeting(a, b, loop, frozenset(host if setting.barriers_only else host | serial))
        return
    block = host | {outer.key for outer in common if outer.order is Order.BLOCKS}
    if not setting.needs_barriers:
        if is_one_statement:
            yield _Meeting(a, b, loop, frozenset(block | serial))
        return
    waiting = [outer for outer in common if outer.may_wait and outer.key in serial - host]
    if first.before is second.before:
        yield _Meeting(a, b, loop, frozenset(block | {outer.key for outer in waiting}), _pins(a, b, waiting))
    for depth, around in enumerate(waiting):
        is_last = not (second.after and _is_within(second.after.scope, around))
        if around.bounds and is_last and not (first.before and _is_within(first.before.scope, around)):
            outside = frozenset(block | {outer.key for outer in waiting[:depth]})
            yield _Meeting(b, a, loop, outside, _pins(b, a, waiting[: depth + 1]), around)


def _pins(first: Access, second: Access, shared: Sequence[Loop]) -> tuple[tuple[Loop, bool, int], ...]:
    """A loop with a barrier in it is left from its last iteration, and entered at its first."""
    keys = {loop.key for loop in shared}
    return tuple(
        (loop, access is second, side)
        for access, side in ((first, 1), (second, 0))
        for loop in access.scope.loops
        if loop.may_wait and loop.order is Order.SERIAL and loop.key not in keys
        if not (_is_within(first.scope, loop) and _is_within(second.scope, loop) and not shared)
    )


def _is_apart(meeting: _Meeting) -> bool:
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


def _conflict(meeting: _Meeting, write: Access, setting: _Setting) -> Finding | None:
    a, b, loop = meeting.first, meeting.second, meeting.loop
    pair = Pair(a.scope, b.scope, meeting.same)
    given: list[Integer] = []
    for pinned, is_second, side in meeting.pins:
        gap = variable(pinned.key) - pinned.bounds[side] if pinned.bounds else 0
        given.append(margins.equal(pair.moved(gap) if is_second else gap, 0))
    if meeting.carried:
        given.append(margins.equal(pair.steps[meeting.carried.key], 1))
    goals = [margins.equal(x, pair.moved(y)) for x, y in zip(a.element or (), b.element or (), strict=False)]
    if a is b:
        # Storing the same value twice does no harm.
        goals.append(margins.any_of(margins.unequal(value, pair.moved(value)) for value in setting.inputs))
    elif a.value and b.value and a.scope.guards == b.scope.guards and a.indices == b.indices:
        return None
    elif not write.is_update and loop.key not in variables(
        *write.scope.guards, *(write.element or ()), *setting.inputs
    ):
        # Every iteration makes this store for itself.
        return None
    step = pair.steps[loop.key]
    # Lanes take each statement together, which reorders only a later lane's earlier access.
    for direction in [1] if a is b else [-1] if loop.order is Order.VECTOR else [1, -1]:
        if points := pair.witness([direction * step - 1, *given], goals):
            return _finding(meeting, write, points)
    return None


def _finding(meeting: _Meeting, write: Access, points: tuple[Point, Point]) -> Finding:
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
        related = ((a.place, "written here" if a.value else "read here"),)
        return Finding(rules.MISSING_BARRIER, f"{clash}, with no barrier between", b.place, related)
    other = a if write is b else b
    notes = ((meeting.loop.span, "these run at once"), (other.place, "the other access"))
    return Finding(rules.DATA_RACE, f"{clash}, in no fixed order", write.span, notes[: 1 + (a is not b)])
