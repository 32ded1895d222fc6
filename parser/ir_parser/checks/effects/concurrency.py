"""Decides which accesses can happen at the same time, or in either order."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Set
from typing import NamedTuple

from ir_parser.checks.effects.events import Access, Wait
from ir_parser.checks.effects.history import History
from ir_parser.checks.effects.scope import Loop, Order, Scope
from ir_parser.checks.effects.summary import is_kernel
from ir_parser.ir.expr import Buffer, Opaque
from ir_parser.ir.outline import substatements
from ir_parser.ir.stmt import For, Hazard, Stmt

_ON_GPU = (Order.THREADS, Order.BLOCKS)


class OrderedAccess(NamedTuple):
    """An access, with the nearest wait before it and after it in the text."""

    access: Access
    before: Wait | None
    after: Wait | None


class Ordering(NamedTuple):
    """What a function does to order its threads."""

    needs_barriers: bool
    """Whether the author, and not the compiler, must put barriers between the threads' statements."""
    barriers_only: bool
    """Whether every wait is a barrier within a block, so that nothing orders the blocks."""
    has_warp_barriers: bool


def ordering_of(history: History) -> Ordering:
    function = history.function
    # Without a device entry, the compiler adds barriers for shared memory, which order all else too.
    is_manual = (function.s_tir is False and _has_device_entry(function.body)) or not any(
        _scope(buffer).startswith("shared") for buffer in history.buffers
    )
    return Ordering(
        is_manual and Hazard.BARRIERS in function.hazards and history.is_complete,
        all(wait.unit for wait in history.waits) and history.is_complete,
        history.has_warp_barriers,
    )


def _has_device_entry(statement: Stmt) -> bool:
    return is_kernel(statement) or (
        not isinstance(statement, For) and any(map(_has_device_entry, substatements(statement)))
    )


def _scope(buffer: Buffer) -> str:
    return buffer.ty.storage_scope or ""


def shares(loop: Loop, write: Access, history: History) -> bool:
    """Whether a loop's iterations run at once, and all see the same buffer."""
    if loop.order in (Order.SERIAL, Order.UNSPECIFIED) or not loop.bounds or loop.bounds[0] == loop.bounds[1]:
        return False
    buffer, scope, function = write.buffer, _scope(write.buffer), history.function
    if (Hazard.THREAD_RACES if loop.order in _ON_GPU else Hazard.LOOP_RACES) not in function.hazards:
        return False
    definition = history.definitions.get(buffer)
    if definition is None and buffer not in function.params:
        return False
    if (
        definition
        and definition.value
        and not (
            isinstance(definition.value, Opaque) and scope == "shared.dyn" and not definition.value.label
        )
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
    if definition and definition.movable:
        return not all(_is_within(access.scope, loop) for access in history.buffers[buffer].accesses)
    return not (definition and definition.reader.scope.loop(loop.key))


def _is_within(scope: Scope, loop: Loop) -> bool:
    return any(other.key == loop.key and other.span == loop.span for other in scope.loops)


def _kernel(scope: Scope) -> object:
    return next((loop.span for loop in scope.loops if loop.order in _ON_GPU), None)


class Meeting(NamedTuple):
    """A way in which two accesses can be unordered. The first comes first in the text, or in time."""

    first: Access
    second: Access
    loop: Loop
    same: frozenset[Hashable]
    """The loops in which both accesses are in the same iteration."""
    pins: tuple[tuple[Loop, bool], ...] = ()
    """Loops that are fixed at the first access's last iteration, or (True) the second's first one."""
    carried: Loop | None = None
    """The loop in which the second access is one iteration ahead of the first."""


def meetings(
    first: OrderedAccess, second: OrderedAccess, loop: Loop, ordering: Ordering
) -> Iterator[Meeting]:
    a, b = first.access, second.access
    common = [outer for outer in a.scope.loops if b.scope.loop(outer.key)]
    if loop.order not in _ON_GPU:
        if _is_within(a.scope, loop) and _is_within(b.scope, loop):
            outer = common[: [other.key for other in common].index(loop.key)]
            # Lanes run in step, so they are at one iteration of the inner loops too.
            same = (
                [other for other in common if other.key != loop.key] if loop.order is Order.VECTOR else outer
            )
            yield Meeting(a, b, loop, frozenset(other.key for other in same))
        return
    if _kernel(a.scope) != _kernel(b.scope) or not b.scope.loop(loop.key):
        return
    launches = next(depth for depth, outer in enumerate(a.scope.loops) if outer.order in _ON_GPU)
    host = {outer.key for outer in a.scope.loops[:launches]}
    is_one_statement = a is b or a in b.reads
    serial = {outer.key for outer in common if outer.order in (Order.SERIAL, Order.UNSPECIFIED)}
    if loop.order is Order.BLOCKS:
        if ordering.barriers_only or is_one_statement:
            yield Meeting(a, b, loop, frozenset(host if ordering.barriers_only else host | serial))
        return
    block = host | {outer.key for outer in common if outer.order is Order.BLOCKS}
    if not ordering.needs_barriers:
        if is_one_statement:
            yield Meeting(a, b, loop, frozenset(block | serial))
        return
    waiting = [outer for outer in common if outer.may_wait and outer.key in serial - host]
    if first.before is second.before:
        together = frozenset(block | {outer.key for outer in waiting})
        yield Meeting(a, b, loop, together, _pins(a, b, together))
    for depth, around in enumerate(waiting):
        is_last = not (second.after and _is_within(second.after.scope, around))
        if around.bounds and is_last and not (first.before and _is_within(first.before.scope, around)):
            outside = frozenset(block | {outer.key for outer in waiting[:depth]})
            yield Meeting(b, a, loop, outside, _pins(b, a, outside | {around.key}), around)


def _pins(first: Access, second: Access, shared: Set[Hashable]) -> tuple[tuple[Loop, bool], ...]:
    """Fix each loop that holds a barrier at its last iteration when left, and its first when entered."""
    return tuple(
        (loop, is_second)
        for is_second, access in ((False, first), (True, second))
        for loop in access.scope.loops
        if loop.may_wait and loop.order is Order.SERIAL and loop.key not in shared
    )
