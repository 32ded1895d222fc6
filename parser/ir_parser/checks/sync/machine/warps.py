"""Warps, and the groups of their lanes that run together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from ir_parser.checks.sync.machine.clocks import Queue
from ir_parser.checks.sync.machine.lanes import WARP, Vector, first_lane, flags_of, lanes_of, narrowed
from ir_parser.ir.expr import Buffer
from ir_parser.ir.node import Node
from ir_parser.ir.span import Span

UNSET = object()
"""A register that nothing has assigned holds this. It reads as unknown, but yields to a value in a merge."""


@dataclass(eq=False, slots=True)
class Site:
    """An operation in the kernel's text."""

    span: Span
    buffer: Buffer | None = None
    """The buffer that it addresses, if the text shows one."""
    operands: tuple[Node, ...] = ()
    """The expressions that decide its address, count or phase."""
    stored: tuple[Node, ...] = ()
    """For a store, the values."""


class Passage(NamedTuple):
    """A wait that a warp has passed, with the operations that let it pass."""

    site: Site
    description: str
    causes: tuple[tuple[Site, str], ...] = ()


class Group(NamedTuple):
    """The asynchronous operations that some lanes committed: all that they issued up to a stamp."""

    mask: int
    stamp: int
    site: Site


@dataclass(eq=False, slots=True)
class Warp:
    index: int
    """Its number in the cluster."""
    block: int
    number: int
    """Its number in its block."""
    name: str
    alive: int
    clock: Vector
    groups: dict[Queue, list[Group]] = field(default_factory=dict)
    uncommitted: int = 0
    """The lanes that have started a `cp.async` since they last committed."""
    last_copy: Site | None = None
    copied: Vector = field(default_factory=lambda: np.zeros(WARP, dtype=np.int64))
    """For each lane, the stamp up to which it has awaited its own `cp.async` copies."""
    passed: tuple[Passage, ...] = ()
    """The last few waits, latest first."""
    issued_after: dict[Site, tuple[Passage, ...]] = field(default_factory=dict)
    """For each operand of the tensor cores, the waits before its latest use."""
    signals: list[tuple[int, Site]] = field(default_factory=list)
    """The stamp and site of each arrival at a barrier."""
    last_write: Site | None = None
    has_returned: bool = False
    turn: tuple[int, ...] = ()
    """Of the warps that have the same priority, the one that is earliest in the program runs."""

    def threads(self, mask: int) -> Vector:
        """Return the agents of some lanes."""
        return lanes_of(mask) + self.index * WARP

    def note_passage(self, passage: Passage) -> None:
        self.passed = (passage, *(old for old in self.passed[:2] if old.site is not passage.site))


def warp_names(warps: Sequence[Warp]) -> str:
    """Return a phrase such as "warps 0-3, 6"."""
    phrases = []
    for _, members in groupby(sorted(set(warps), key=lambda warp: warp.index), lambda warp: warp.block):
        first, *rest = members
        numbers = enumerate(warp.number for warp in (first, *rest))
        runs = [[number for _, number in run] for _, run in groupby(numbers, lambda pair: pair[1] - pair[0])]
        listed = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
        phrases.append(first.name.replace(f"warp {first.number}", f"warp{'s' * bool(rest)} {listed}"))
    return " and ".join(phrases)


class Pace(Enum):
    """How a strand treats the lanes of its warp that are behind it."""

    TOGETHER = auto()
    """It lets them catch up."""
    AHEAD = auto()
    """It goes on without them, as the GPU does when they are blocked."""
    HELD = auto()
    """It is at an instruction that needs them."""


@dataclass(eq=False, slots=True)
class Strand:
    """The lanes of a warp that are at the same place. A branch splits them, and its end joins them."""

    warp: Warp
    mask: int
    registers: list[Any]
    position: int = 0
    blocked_at: Site | None = None
    pace: Pace = Pace.TOGETHER
    has_timed_out: bool = False
    """Whether the test of a barrier that it is at must now fail, because nothing else can move."""
    failed_poll: tuple[Site, int] | None = None
    """The test of a barrier that it last saw fail, and the cluster's progress at that time."""

    @property
    def thread(self) -> int:
        """The agent of its first lane."""
        return self.warp.index * WARP + first_lane(self.mask)

    def split(self, mask: int, position: int) -> Strand:
        """Send some lanes to another place, and return their strand."""
        self.mask &= ~mask
        return Strand(self.warp, mask, self.registers.copy(), position, pace=self.pace)

    def absorb(self, other: Strand) -> None:
        own, whole = self.registers, self.mask | other.mask
        for slot in [slot for slot, theirs in enumerate(other.registers) if theirs is not own[slot]]:
            own[slot] = _merged(own[slot], other.registers[slot], self.mask, whole)
        self.mask = whole


def _merged(first: Any, second: Any, mask: int, whole: int) -> Any:
    """Return a register's content for two strands, of which the first has the lanes in `mask`."""
    if first is UNSET or second is UNSET:
        return second if first is UNSET else first
    if first is None or second is None:
        return None
    if isinstance(first, dict):
        return {
            index: _merged(first.get(index, UNSET), second.get(index, UNSET), mask, whole)
            for index in first | second
        }
    if isinstance(first, int) and isinstance(second, int) and first == second:
        return first
    return narrowed(np.where(flags_of(mask), first, second).astype(np.int64, copy=False), whole)
