"""A naive explorer of every order of a pipeline's operations. It shares no code or method with the simulator.

It has no clocks. A race is a state in which two conflicting accesses could each come next.
"""

from itertools import combinations
from typing import NamedTuple


class Barrier(NamedTuple):
    arrivals: int = 0
    outstanding_bytes: int = 0
    parity: int = 0
    is_observed: bool = True


class Fault(Exception):
    pass


def _settled(barrier, count):
    is_complete = barrier.arrivals == count and not barrier.outstanding_bytes
    return Barrier(parity=1 - barrier.parity, is_observed=False) if is_complete else barrier


def _arrived(barrier, count, arrivals):
    if barrier.arrivals + arrivals > count or not barrier.is_observed:
        raise Fault("an arrival that the phase has no room for")
    return _settled(barrier._replace(arrivals=barrier.arrivals + arrivals), count)


def _successors(state, programs, counts):
    positions, frozen, flying, written = state
    barriers = dict(frozen)
    upcoming = {warp: programs[warp][at] for warp, at in enumerate(positions) if at < len(programs[warp])}
    accesses = [(action != "read", slots) for action, _, slots, _ in upcoming.values() if action in _ACCESSES]
    for (a_writes, a), (b_writes, b) in combinations([*accesses, *((True, copy[2]) for copy in flying)], 2):
        if (a_writes or b_writes) and a & b:
            raise Fault("a race")
    for at, (_, name, slots, size) in enumerate(flying):
        barrier = barriers.get(name, Barrier())
        landed = _settled(
            barrier._replace(outstanding_bytes=barrier.outstanding_bytes - size), counts[name[0]]
        )
        yield (
            positions,
            frozenset((barriers | {name: landed}).items()),
            flying[:at] + flying[at + 1 :],
            written | slots,
        )
    for warp, operation in upcoming.items():
        action, name, slots, number = operation
        barrier = barriers.get(name, Barrier())
        if action == "wait":
            if barrier.parity == number:
                continue
            barrier = barrier._replace(is_observed=True)
        elif action == "arrive":
            barrier = _arrived(barrier, counts[name[0]], number)
        elif action == "expect":
            expecting = barrier._replace(outstanding_bytes=barrier.outstanding_bytes + number)
            barrier = _arrived(expecting, counts[name[0]], 1)
        elif action == "read" and not slots <= written:
            raise Fault("a read of what was never written")
        yield (
            (*positions[:warp], positions[warp] + 1, *positions[warp + 1 :]),
            frozenset((barriers | {name: barrier}).items()),
            (*flying, (*operation[:3], 128)) if action == "copy" else flying,
            written | slots if action == "write" else written,
        )


_ACCESSES = ("read", "write", "copy")


def first_fault(programs, counts):
    """Return what goes wrong in some order of the warps' operations, or None if nothing does in any."""
    start = (0,) * len(programs), frozenset(), (), frozenset()
    pending, seen = [start], {start}
    try:
        while pending:
            state = pending.pop()
            following = set(_successors(state, programs, counts))
            if not following and state[0] != tuple(map(len, programs)):
                return "a deadlock"
            pending += following - seen
            seen |= following
    except Fault as fault:
        return str(fault)
    return None
