"""Checks each access to memory against the earlier ones, and records it."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ir_parser.checks.sync.machine import stories
from ir_parser.checks.sync.machine.clocks import AGENT_BITS, AGENT_MASK, Queue
from ir_parser.checks.sync.machine.cluster import Cluster, Halt, Incident
from ir_parser.checks.sync.machine.lanes import WARP, Vector
from ir_parser.checks.sync.machine.memory import Event, Shadow, Space
from ir_parser.checks.sync.machine.warps import Site
from ir_parser.ir.expr import FloatImm, IntImm

_ACCESS_COST = 60
_CELLS_PER_COST = 16
_MOST_RIVALS = 8


class WarpAccess(NamedTuple):
    """The bytes that a warp touches in one allocation: `width` from each offset."""

    event: Event
    shadow: Shadow
    offsets: Vector
    width: int
    threads: Vector
    """The thread that asks for each offset."""
    agent: int | None
    """The agent that does the work, if that is not the thread itself or its `cp.async` queue."""
    describe: Callable[[int], str]
    """Names the memory that a thread touches."""
    stores_differ: Callable[[Site, int, int], bool]
    """Says whether two threads surely store different data at a site."""


def perform(cluster: Cluster, access: WarpAccess) -> int:
    """Report any race of an access, and return its stamp for agent 0."""
    event, shadow = access.event, access.shadow
    cells, threads = shadow.cells(access.offsets, access.width), access.threads[:, None]
    cluster.work += _ACCESS_COST + cells.size // _CELLS_PER_COST
    base, clock = cluster.record(event), event.warp.clock
    agents = threads + cluster.agents.copies if event.queue is Queue.COPY else threads
    own = base + (agents if access.agent is None else access.agent)
    earlier = shadow.stamps[: 3 if event.is_write else 1].take(cells, axis=1)
    unordered = earlier > clock.take(earlier & AGENT_MASK)
    if unordered.any():
        _judge(cluster, access, np.where(unordered, earlier, 0), own)
    if event.is_write:
        shadow.stamps[0][cells], event.warp.last_write = own, event.site
        if len(threads) > 1 and not (event.is_async or event.is_atomic):
            _check_lanes(cluster, access, shadow.stamps[0].take(cells), own)
        return base
    if event.is_async and event.queue is not Queue.COPY and shadow.allocation.space is Space.SHARED:
        _check_fence(cluster, access, earlier[0])
    elif shadow.allocation.space is Space.SHARED and not earlier.any():
        cluster.unwritten_reads.setdefault(event.site, (event.warp, shadow, access.offsets))
    latest = shadow.stamps[1].take(cells)
    displaced = cluster.events[latest.item(0) >> AGENT_BITS]
    if displaced and displaced.warp is not event.warp:
        shadow.stamps[2][cells] = latest
    shadow.stamps[1][cells] = own
    return base


def _judge(cluster: Cluster, access: WarpAccess, stamps: Vector, own: Vector | int) -> None:
    """Report the first of the unordered stamps that is a true race."""
    event, threads, agents = access.event, access.threads[:, None], stamps & AGENT_MASK
    is_own_copy = (agents == threads + cluster.agents.copies) & (stamps <= event.warp.copied[threads % WARP])
    stamps = np.where((agents == threads) | (agents == own & AGENT_MASK) | is_own_copy, 0, stamps)
    for plane in stamps:
        for _ in range(_MOST_RIVALS):
            place = int(plane.argmax())
            if not (stamp := plane.item(place)):
                break
            number, agent = stamp >> AGENT_BITS, stamp & AGENT_MASK
            rival, thread = cluster.events[number], int(threads[place // plane.shape[1], 0])
            assert rival
            if _may_store_the_same(access, rival, agent, thread):
                cluster.repeated_writes.add(len(cluster.events) - 1)
                return
            is_harmless = (event.is_atomic and rival.is_atomic) or _is_one_team(event, rival)
            if not (is_harmless or (number in cluster.repeated_writes and not event.is_async)):
                _report(cluster, stories.race(cluster, event, thread, rival, stamp, access.describe(thread)))
                return
            plane[plane >> AGENT_BITS == number] = 0


def _may_store_the_same(access: WarpAccess, rival: Event, agent: int, thread: int) -> bool:
    event = access.event
    if not (event.is_write and rival.is_write) or event.is_async or rival.is_async:
        return False
    if event.is_atomic or rival.is_atomic:
        return False
    if rival.site is event.site:
        return not access.stores_differ(event.site, agent, thread)
    constants = {getattr(value, "value", None) for value in (*event.site.stored, *rival.site.stored)}
    stored = (*event.site.stored, *rival.site.stored)
    return len(constants) == 1 and all(isinstance(value, IntImm | FloatImm) for value in stored)


def _is_one_team(event: Event, rival: Event) -> bool:
    """Whether the compiler may give both accesses to the same thread, when it shares out a tile operation."""
    if event.is_async or rival.is_async or event.warp.block != rival.warp.block:
        return False
    is_open = not (event.is_mapped and rival.is_mapped) or (event.team and rival.team)
    team = max(event.team, rival.team)
    return bool(is_open) and event.warp.number * WARP // team == rival.warp.number * WARP // team


def _check_lanes(cluster: Cluster, access: WarpAccess, written: Vector, own: Vector | int) -> None:
    """Look for two lanes that stored to one place."""
    overwritten = written != own
    if overwritten.any():
        place = int(overwritten.argmax())
        stamp, thread = written.item(place), int(access.threads[place // written.shape[1]])
        if access.stores_differ(access.event.site, stamp & AGENT_MASK, thread):
            event = access.event
            _report(cluster, stories.race(cluster, event, thread, event, stamp, access.describe(thread)))
        cluster.repeated_writes.add(len(cluster.events) - 1)


def _check_fence(cluster: Cluster, access: WarpAccess, writes: Vector) -> None:
    """An asynchronous read sees an ordinary store only through a proxy fence."""
    agents, clock = writes & AGENT_MASK, access.event.warp.clock
    is_ordinary = agents < cluster.agents.threads
    unfenced = is_ordinary & (writes > clock.take(np.where(is_ordinary, agents, 0) + cluster.agents.fenced))
    if unfenced.any() and not cluster.hazards:
        writer = cluster.events[writes.item(int(unfenced.argmax())) >> AGENT_BITS]
        assert writer
        hazard = stories.missing_fence(access.event, writer, access.describe(int(access.threads[0])))
        cluster.hazards[hazard.site] = hazard


def _report(cluster: Cluster, hazard: Incident) -> None:
    # In a pipeline, one race is followed by wrong phases and a deadlock.
    if cluster.mbarriers:
        raise Halt(hazard)
    buffers = frozenset(site.buffer for site in (hazard.site, *(site for site, _ in hazard.remarks[:1])))
    cluster.hazards.setdefault(buffers, hazard)
