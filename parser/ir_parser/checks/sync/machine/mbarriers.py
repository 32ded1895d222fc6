"""What initialising, arriving at and waiting for an mbarrier do."""

from __future__ import annotations

from ir_parser.checks.sync.machine import stories
from ir_parser.checks.sync.machine.barriers import MBarrier, Phase, note
from ir_parser.checks.sync.machine.clocks import AGENT_BITS, MOST_BARRIERS, has_happened, merge
from ir_parser.checks.sync.machine.cluster import Cluster, Halt, Undecidable, wake
from ir_parser.checks.sync.machine.lanes import Vector
from ir_parser.checks.sync.machine.warps import Passage, Site, Strand, Warp

_COUNTS = range(1, 2**20)


def initialise(cluster: Cluster, site: Site, address: int, name: str, count: int, stamp: int) -> None:
    if count not in _COUNTS:
        raise Halt(stories.out_of_range(site, f"the count of `{name}`", count, _COUNTS))
    earlier = cluster.mbarriers.get(address)
    if earlier is None and len(cluster.mbarriers) == MOST_BARRIERS:
        raise Undecidable(site.span, f"the kernel has more than {MOST_BARRIERS} barriers")
    agent = earlier.agent if earlier else cluster.agents.barriers + len(cluster.mbarriers)
    barrier = cluster.mbarriers[address] = MBarrier(
        name, count, site, stamp, agent, cluster.agents.new_clock()
    )
    cluster.use_of(site).counts.add(count)
    for strand, _ in cluster.early_users.get(address, ()):
        assert strand.blocked_at
        raise Halt(stories.early_use(strand.warp, strand.blocked_at, name, barrier.init))
    if earlier:
        wake(earlier.waiters)


def check_ready(cluster: Cluster, strand: Strand, site: Site, address: int, barrier: MBarrier) -> None:
    """Make sure that a barrier's initialisation comes before its use, and that nothing has overwritten it."""
    warp, stamp = strand.warp, barrier.init_stamp
    init = cluster.events[stamp >> AGENT_BITS]
    if init and init.warp is not warp and not has_happened(stamp, warp.clock):
        raise Halt(stories.early_use(warp, site, barrier.name, barrier.init))
    if place := cluster.memory.find(address):
        shadow = cluster.memory.shadow(*place)
        writer = cluster.events[shadow.writer(address - place[1]) >> AGENT_BITS]
        if writer and writer.site is not barrier.init:
            raise Halt(stories.overwritten(warp, site, barrier, writer))


def arrive(
    cluster: Cluster, warp: Warp, site: Site, barrier: MBarrier, arrivals: int, known: Vector | None = None
) -> bool:
    """Count arrivals, and return whether they complete the phase. `known` is what a late arrival releases."""
    if barrier.phase.has_unknown_bytes and barrier.has_all_arrivals:
        complete(cluster, barrier)
    if barrier.phase.arrivals + arrivals > barrier.count:
        raise Halt(stories.too_many_arrivals(warp, site, barrier, arrivals))
    if not (barrier.is_observed or (barrier.may_go_unwatched and _has_arrived(warp, barrier.previous))):
        raise Halt(stories.phase_overrun(warp, site, barrier))
    if known is not None:
        merge(barrier.gathered, known)
    barrier.phase.arrivals += arrivals
    note(barrier.phase.arrived, site, warp)
    note(cluster.use_of(barrier.init).arrivals, site, warp)
    return _settle(cluster, barrier)


def _has_arrived(warp: Warp, phase: Phase) -> bool:
    return any(warp in warps for warps in phase.arrived.values())


def expect_bytes(warp: Warp, site: Site, barrier: MBarrier, count: int) -> None:
    barrier.phase.expected_bytes += count
    note(barrier.phase.arrived, site, warp)


def deliver(
    cluster: Cluster, warp: Warp, site: Site, barrier: MBarrier, count: int | None, known: Vector | None
) -> None:
    """Count the bytes of a copy that has landed."""
    if known is not None:
        merge(barrier.gathered, known)
    barrier.phase.bytes += count or 0
    barrier.phase.has_unknown_bytes |= count is None
    note(barrier.phase.copies, site, warp)
    note(cluster.use_of(barrier.init).copies, site, warp)
    _settle(cluster, barrier)


def _settle(cluster: Cluster, barrier: MBarrier) -> bool:
    cluster.progress += 1
    phase = barrier.phase
    is_done = barrier.has_all_arrivals and phase.bytes == phase.expected_bytes and not phase.has_unknown_bytes
    if is_done:
        complete(cluster, barrier)
    return is_done


def complete(cluster: Cluster, barrier: MBarrier) -> None:
    cluster.progress += 1
    barrier.released = barrier.gathered.copy()
    barrier.previous, barrier.phase = barrier.phase, Phase()
    barrier.number += 1
    barrier.is_observed = False
    wake(barrier.waiters)


def complete_one_of_unknown_size(cluster: Cluster) -> bool:
    """Take the copies of the oldest such phase to bring what it expects, now that no more can be issued."""
    due = [
        each for each in cluster.mbarriers.values() if each.phase.has_unknown_bytes and each.has_all_arrivals
    ]
    if due:
        complete(cluster, min(due, key=lambda barrier: int(barrier.gathered[barrier.agent])))
    return bool(due)


def try_to_pass(cluster: Cluster, warp: Warp, site: Site, barrier: MBarrier, parity: int) -> bool:
    note(barrier.waits, site, warp)
    note(cluster.use_of(barrier.init).waits, site, warp)
    if not barrier.passes(parity):
        return False
    barrier.is_observed, barrier.awaited = True, barrier.number
    if barrier.released is None:
        description = f"this wait for parity 1 passes at once, because `{barrier.name}` is still in phase 0"
    else:
        merge(warp.clock, barrier.released)
        description = f"{warp.name} has waited here only for phase {barrier.number - 1} of `{barrier.name}`"
    arrivals = ((each, f"an arrival in that phase of `{barrier.name}`") for each in barrier.previous.arrived)
    warp.note_passage(Passage(site, description, (stories.initialisation(barrier), *arrivals)))
    return True
