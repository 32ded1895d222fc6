"""Runs the warps of a cluster in one order that the GPU could also choose."""

from __future__ import annotations

from collections.abc import Sequence
from operator import attrgetter

from ir_parser.checks.sync.machine import mbarriers, stories, warp_barriers
from ir_parser.checks.sync.machine.cluster import Cluster, Halt, Step, Undecidable
from ir_parser.checks.sync.machine.warps import Pace, Strand, Warp
from ir_parser.syntax.pauses import pause

_WORK_BETWEEN_PAUSES = 2_000
_SWITCH_COST = 8
_MERGE_COST = 40
_BY_POSITION = attrgetter("position")
_BY_TURN = attrgetter("turn")
Order = Sequence[Sequence[Warp]]
"""Groups of warps, by priority. The warps of one group stay in step."""


def run(cluster: Cluster, steps: Sequence[tuple[Step, int]], order: Order, budget: int) -> bool:
    """Run steps, each with its cost, and return False if the budget ends first.

    A warp of the first group in `order` that can move always does. The last groups are thereby starved as
    long as possible, which is what brings out a wait that passes too early or comes too late.
    """
    next_pause = 0
    try:
        while cluster.work < budget:
            if cluster.work >= next_pause:
                next_pause = cluster.work + _WORK_BETWEEN_PAUSES
                pause()
            if ready := _next_strand(cluster, order):
                _advance(cluster, steps, ready, next_pause)
            elif not _unstick(cluster):
                if any(cluster.strands.values()) and not cluster.stops:
                    raise Halt(stories.deadlock(cluster))
                return True
    except Halt as halt:
        cluster.hazards[halt.hazard.site] = halt.hazard
        return True
    return False


def _next_strand(cluster: Cluster, order: Order) -> Strand | None:
    for group in order:
        for warp in group if len(group) == 1 else sorted(group, key=_BY_TURN):
            if strand := _ready(cluster, warp):
                return strand
    return None


def _ready(cluster: Cluster, warp: Warp) -> Strand | None:
    """Return the strand that is furthest behind, so that the lanes come together again after a branch."""
    strands = cluster.strands[warp]
    if not strands or strands[0].blocked_at is None:
        return strands[0] if strands else None
    return next((strand for strand in strands if strand.pace is Pace.AHEAD and not strand.blocked_at), None)


def _advance(cluster: Cluster, steps: Sequence[tuple[Step, int]], strand: Strand, until: int) -> None:
    strands = cluster.strands[strand.warp]
    for other in [other for other in strands if other.position == strand.position]:
        if other is not strand and other.blocked_at is None:
            strand.absorb(other)
            strands.remove(other)
            cluster.work += _MERGE_COST
    if strand is strands[0]:
        strand.pace = Pace.TOGETHER
    limit = min((other.position for other in strands if other.position > strand.position), default=len(steps))
    cluster.work += _SWITCH_COST
    try:
        if strand.position == len(steps):
            warp_barriers.leave(cluster, strand)
        while strand.position < limit:
            step, cost = steps[strand.position]
            strand.position += 1
            cluster.work += cost
            if step(cluster, strand) or cluster.work >= until:
                break
    except Undecidable as undecidable:
        cluster.stops[strand.warp] = undecidable.stop
        strands.clear()
    strands.sort(key=_BY_POSITION)


def _unstick(cluster: Cluster) -> bool:
    """Let something happen that needs no warp to move. Return False if nothing can."""
    if cluster.in_flight:
        cluster.in_flight.popleft()()
        return True
    # A warp that was stopped might have sent more bytes.
    if not cluster.stops and mbarriers.complete_one_of_unknown_size(cluster):
        return True
    for strand in (strand for strands in cluster.strands.values() for strand in strands[1:]):
        if strand.pace is Pace.TOGETHER and not strand.blocked_at:
            strand.pace = Pace.AHEAD
            return True
    polling = [strand for strand in cluster.polling if strand.blocked_at]
    cluster.polling.clear()
    for strand in polling:
        strand.has_timed_out, strand.blocked_at = True, None
    return bool(polling)
