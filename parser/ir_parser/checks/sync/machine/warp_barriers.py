"""What the barriers of a block and of a cluster do."""

from __future__ import annotations

from ir_parser.checks.sync.machine import stories
from ir_parser.checks.sync.machine.barriers import WarpBarrier, note
from ir_parser.checks.sync.machine.clocks import has_happened, merge
from ir_parser.checks.sync.machine.cluster import Cluster, Halt, block, wake
from ir_parser.checks.sync.machine.lanes import WARP
from ir_parser.checks.sync.machine.warps import Passage, Site, Strand, Warp

_NUMBERS = range(16)


def find(cluster: Cluster, warp: Warp, site: Site, number: int | None) -> WarpBarrier:
    """Return a barrier of the warp's block, or for None that of the cluster."""
    if number is not None and number not in _NUMBERS:
        raise Halt(stories.out_of_range(site, "the number of a barrier", number, _NUMBERS))
    key = None if number is None else (warp.block, number)
    if key not in cluster.warp_barriers:
        members = [other for other in cluster.warps if key is None or other.block == warp.block]
        name = (
            "the cluster's barrier"
            if key is None
            else f"barrier {number}"
            if number
            else "the block's barrier"
        )
        cluster.warp_barriers[key] = WarpBarrier(name, members, cluster.agents.new_clock())
    return cluster.warp_barriers[key]


def arrive(cluster: Cluster, strand: Strand, site: Site, barrier: WarpBarrier, count: int | None) -> bool:
    """Count the strand's lanes, and return whether that completes the round."""
    warp = strand.warp
    if count is not None and (count % WARP or not 0 < count <= len(barrier.members) * WARP):
        raise Halt(stories.impossible_count(site, barrier, count, cluster.threads))
    everyone = len(barrier.members) * WARP
    if barrier.present and (barrier.count or everyone) != (count or everyone):
        raise Halt(stories.counts_differ(warp, site, barrier, count))
    if count and count > WARP and warp not in barrier.previous:
        for rival, (stamp, other) in barrier.previous.items():
            if not has_happened(stamp, warp.clock):
                raise Halt(stories.crowded(warp, site, barrier, count, rival, other))
    barrier.count = count
    barrier.stamps[warp] = cluster.record(None) + strand.thread, site
    warp.signals.append((cluster.now, site))
    cluster.release(warp, strand.mask, barrier.gathered)
    barrier.present[warp] = barrier.present.get(warp, 0) | strand.mask
    barrier.gathering[warp] = barrier.gathering.get(warp, 0) | strand.mask
    note(barrier.arrived, site, warp)
    return _settle(cluster, barrier, warp)


def _settle(cluster: Cluster, barrier: WarpBarrier, warp: Warp) -> bool:
    cluster.progress += 1
    if warp in barrier.gathering and not warp.alive & ~barrier.gathering[warp]:
        del barrier.gathering[warp]
        barrier.warps += 1
    if barrier.count is not None:
        if barrier.warps * WARP < barrier.count:
            return False
    else:
        absent = [other for other in barrier.members if other not in barrier.present]
        if barrier.gathering or not barrier.present or any(other.alive for other in absent):
            return False
        # The hardware stops counting a warp that ends. That is meant only after a `return`.
        skipping = [other for other in absent if not other.has_returned]
        if skipping and barrier is not cluster.warp_barriers.get(None):
            raise Halt(stories.divergent(barrier, skipping))
    barrier.granted |= dict.fromkeys(barrier.present, barrier.gathered)
    barrier.gathered = cluster.agents.new_clock()
    barrier.previous, barrier.stamps = barrier.stamps, {}
    barrier.warps, barrier.arrived, barrier.present = 0, {}, dict(barrier.gathering)
    wake(barrier.waiters)
    return True


def wait(strand: Strand, site: Site, barrier: WarpBarrier) -> bool:
    """Block the strand until the round at which it arrived is complete, and return whether it is blocked."""
    warp = strand.warp
    if barrier.present.get(warp, 0) & strand.mask:
        return block(strand, site, barrier.waiters)
    if warp in barrier.granted:
        merge(warp.clock, barrier.granted[warp])
    limit = f", which waits for only {barrier.count} threads" if barrier.count else ""
    warp.note_passage(Passage(site, f"{warp.name} last passed {barrier.name} here{limit}"))
    return False


def leave(cluster: Cluster, strand: Strand) -> None:
    """End a strand's threads, for which no barrier waits any longer."""
    strand.warp.alive &= ~strand.mask
    cluster.strands[strand.warp].remove(strand)
    for barrier in cluster.warp_barriers.values():
        if barrier.present:
            _settle(cluster, barrier, strand.warp)
