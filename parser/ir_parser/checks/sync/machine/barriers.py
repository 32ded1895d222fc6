"""The state of mbarriers, and of the barriers at which whole warps meet."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ir_parser.checks.sync.machine.lanes import Vector
from ir_parser.checks.sync.machine.warps import Site, Strand, Warp, warp_names
from ir_parser.ir.span import Span

_MOST_PLACES = 8
Arrivals = dict[Site, list[Warp]]
Box = tuple[range, ...]
"""Some elements of a tile, by their indices in each dimension."""


@dataclass(eq=False, slots=True)
class Phase:
    """What an mbarrier has received since it last flipped."""

    arrivals: int = 0
    expected_bytes: int = 0
    bytes: int = 0
    has_unknown_bytes: bool = False
    arrived: Arrivals = field(default_factory=dict)
    copies: Arrivals = field(default_factory=dict)


@dataclass(eq=False, slots=True)
class MBarrier:
    name: str
    count: int
    init: Site
    init_stamp: int
    agent: int
    gathered: Vector
    """All that its arrivals have known, including those of the current phase."""
    released: Vector | None = None
    """What a wait that passes comes to know."""
    number: int = 0
    """How many phases have completed."""
    phase: Phase = field(default_factory=Phase)
    previous: Phase = field(default_factory=Phase)
    is_observed: bool = True
    """Whether a wait has seen the previous phase complete."""
    may_go_unwatched: bool = False
    """Whether the same warps may complete one phase after another, with no wait between."""
    awaited: int = 0
    """How many phases the latest wait that passed has seen complete."""
    waiters: list[Strand] = field(default_factory=list)
    waits: Arrivals = field(default_factory=dict)

    @property
    def has_all_arrivals(self) -> bool:
        return self.phase.arrivals == self.count

    def passes(self, parity: int) -> bool:
        return self.number % 2 != parity % 2


class Filling(NamedTuple):
    """A copy into a tile, with the phase of the barrier that it reports to."""

    site: Site
    warp: Warp
    barrier: MBarrier
    number: int

    @property
    def is_awaited(self) -> bool:
        return self.barrier.awaited > self.number


@dataclass(eq=False, slots=True)
class WarpBarrier:
    """A block's numbered barrier, or the cluster's. It counts a warp once all its lanes have come."""

    name: str
    members: list[Warp]
    gathered: Vector
    count: int | None = None
    """The threads that this round waits for. None means all that have not ended."""
    warps: int = 0
    gathering: dict[Warp, int] = field(default_factory=dict)
    """The lanes of each warp that have come, while the rest have not."""
    present: dict[Warp, int] = field(default_factory=dict)
    arrived: Arrivals = field(default_factory=dict)
    stamps: dict[Warp, tuple[int, Site]] = field(default_factory=dict)
    previous: dict[Warp, tuple[int, Site]] = field(default_factory=dict)
    """The arrivals of the round before."""
    granted: dict[Warp, Vector] = field(default_factory=dict)
    waiters: list[Strand] = field(default_factory=list)


class BarrierUse(NamedTuple):
    """Who used the mbarriers of one buffer."""

    counts: set[int]
    arrivals: Arrivals
    copies: Arrivals
    waits: Arrivals

    def describe(self, name: str, line_of: Callable[[Span], str]) -> Iterator[str]:
        counts = " or ".join(map(str, sorted(self.counts)))
        yield f"A phase of {name} takes {counts} arrival{'s' * (self.counts != {1})}."
        for title, uses in (("Arrivals", self.arrivals), ("Copies", self.copies), ("Waits", self.waits)):
            by_line: dict[str, list[Warp]] = {}
            for site in sorted(uses, key=lambda site: site.span.order):
                by_line.setdefault(line_of(site.span), []).extend(uses[site])
            places = [f"{warp_names(warps)} on {line}" for line, warps in by_line.items()]
            more = [f"{len(places) - _MOST_PLACES} more places"] * (len(places) > _MOST_PLACES)
            if places or uses is not self.copies:
                yield f"{title}: {'; '.join(places[:_MOST_PLACES] + more) or 'none'}."


def note(arrivals: Arrivals, site: Site, warp: Warp) -> None:
    warps = arrivals.setdefault(site, [])
    if warp not in warps:
        warps.append(warp)
