"""The address space, and a record of who last wrote and read each byte.

A pointer is a plain integer, so a kernel's own arithmetic on it needs no special case. As on the GPU, an
address in shared memory has the block's rank in the cluster above its low 24 bits.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from ir_parser.checks.sync.machine.clocks import Queue
from ir_parser.checks.sync.machine.lanes import Vector
from ir_parser.checks.sync.machine.warps import Passage, Site, Warp

RANK_SHIFT = 24
OFFSET_MASK = 2**RANK_SHIFT - 1
FIRST_SHARED = 1024
TENSOR_MEMORY = 2**23
"""Where the columns of the first row of tensor memory are kept. That row stands for all."""
GLOBAL_SPACING = 2**44
"""The distance between the buffers in global memory."""
MOST_TRACKED = 2**18
"""Only this many bytes at the start of an allocation are checked for races."""
_WIDEST_CELL = 16


class Space(Enum):
    SHARED = auto()
    GLOBAL = auto()
    TENSOR = auto()


@dataclass(eq=False, slots=True)
class Storage:
    name: str
    space: Space
    start: int
    size: int | None
    is_tracked: bool = True


class Event(NamedTuple):
    """One access by one warp."""

    site: Site
    warp: Warp
    is_write: bool
    passed: tuple[Passage, ...]
    queue: Queue | None = None
    barrier: str = ""
    """For a copy that reports to an mbarrier, the barrier's name."""
    team: int = 0
    """For a tile operation, how many threads share the work."""
    is_mapped: bool = True
    """False if it is not known which of those threads takes which element."""
    is_atomic: bool = False

    @property
    def is_async(self) -> bool:
        return self.queue is not None or bool(self.barrier)


class Shadow:
    """The stamps of the last write and of two reads, for each cell of an allocation.

    Cells start wide, and are split when an access needs it. The two reads are by different warps.
    """

    def __init__(self, allocation: Storage) -> None:
        self.allocation = allocation
        self.size = min(allocation.size or MOST_TRACKED, MOST_TRACKED)
        self.cell = _WIDEST_CELL
        self.stamps: Vector = np.zeros((3, -(-self.size // self.cell)), dtype=np.int64)
        self.values: dict[int, tuple[int, int, int]] = {}
        """The known integers, by offset: the stamp of the write, its width, and the value."""
        self.has_unseen_writes = False

    def cells(self, offsets: Vector, width: int) -> Vector:
        """Return a row of cells for each offset."""
        self._fit(int(np.bitwise_or.reduce(offsets)) | width)
        first = (offsets // self.cell)[:, None]
        return first if width == self.cell else first + np.arange(width // self.cell)

    def _fit(self, multiple: int) -> None:
        cell = min(self.cell, multiple & -multiple)
        if cell < self.cell:
            self.stamps, self.cell = np.repeat(self.stamps, self.cell // cell, axis=1), cell

    def writer(self, offset: int) -> int:
        return self.stamps.item(0, offset // self.cell)

    def value(self, offset: int, width: int) -> int | None:
        known = self.values.get(offset)
        if known is None or known[:2] != (self.writer(offset), width):
            return None
        return known[2] if self.writer(offset + width - 1) == known[0] else None

    def forget(self) -> None:
        """Allow for a write whose address is not known."""
        self.has_unseen_writes = True
        self.values.clear()


class Memory:
    def __init__(self, allocations: Sequence[Storage], blocks: int) -> None:
        self._allocations = sorted(allocations, key=lambda allocation: allocation.start)
        self._starts = [allocation.start for allocation in self._allocations]
        self._blocks = blocks
        self._shadows: dict[tuple[Storage, int], Shadow] = {}

    def find(self, address: int) -> tuple[Storage, int] | None:
        """Return the allocation that an address is in or after, and where that starts for this address."""
        if address >= GLOBAL_SPACING // 2:
            at = bisect_right(self._starts, address + GLOBAL_SPACING // 2) - 1
            is_near = at >= 0 and abs(address - self._starts[at]) < GLOBAL_SPACING // 2
            return (self._allocations[at], self._starts[at]) if is_near else None
        at = bisect_right(self._starts, address & OFFSET_MASK) - 1
        if at < 0 or not 0 <= address >> RANK_SHIFT < self._blocks:
            return None
        return self._allocations[at], (address & ~OFFSET_MASK) + self._starts[at]

    def shadow(self, allocation: Storage, start: int) -> Shadow:
        if (allocation, start) not in self._shadows:
            self._shadows[allocation, start] = Shadow(allocation)
        return self._shadows[allocation, start]

    def forget(self, allocation: Storage | None) -> None:
        """Allow for a write to an unknown place in an allocation, or in any of shared memory."""
        for each in [allocation] if allocation else self._allocations:
            for block in range(self._blocks if each.space is Space.SHARED else 0):
                self.shadow(each, (block << RANK_SHIFT) + each.start).forget()
