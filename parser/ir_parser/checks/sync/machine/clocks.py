"""Vector clocks, which say what happens before what.

An *agent* is a thread, or a stream of asynchronous operations. A *stamp* packs an event's number and its
agent into one integer. A clock holds for each agent the greatest stamp that is known to have happened, so a
whole array of stamps is tested with one comparison.
"""

from __future__ import annotations

from enum import IntEnum

import numpy as np

from ir_parser.checks.sync.machine.lanes import Vector

AGENT_BITS = 16
AGENT_MASK = (1 << AGENT_BITS) - 1
MOST_BARRIERS = 512


class Queue(IntEnum):
    """A kind of asynchronous operation that completes in groups, in the order of issue."""

    BULK = 0
    WGMMA = 1
    TCGEN05 = 2
    COPY = 3
    """`cp.async`. Each thread has its own queue, where a warp shares one of each other kind."""


class Agents:
    """Gives each agent of a cluster its place in a clock."""

    def __init__(self, threads: int, warps: int) -> None:
        self.threads = threads
        self.copies = threads
        """Added to a thread, this gives the agent of its `cp.async` copies."""
        self.fenced = 2 * threads
        """Added to a thread, this gives the place for its latest event that a proxy fence has followed."""
        self._queues = 3 * threads
        self.barriers = self._queues + warps * Queue.COPY
        """The copies that report to one mbarrier are one agent. These are numbered from here."""

    def queue(self, warp: int, queue: Queue) -> int:
        return self._queues + warp * Queue.COPY + queue

    def new_clock(self) -> Vector:
        return np.full(self.barriers + MOST_BARRIERS, AGENT_MASK, dtype=np.int64)


def has_happened(stamp: int, clock: Vector) -> bool:
    return bool(stamp <= clock[stamp & AGENT_MASK])


def merge(clock: Vector, other: Vector) -> None:
    np.maximum(clock, other, out=clock)
