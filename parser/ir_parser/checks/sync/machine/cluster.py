"""The state of one simulation."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ir_parser.checks.sync.machine.barriers import BarrierUse, Box, Filling, MBarrier, WarpBarrier
from ir_parser.checks.sync.machine.clocks import AGENT_BITS, AGENT_MASK, Agents, merge
from ir_parser.checks.sync.machine.lanes import WARP, Vector, lanes_of
from ir_parser.checks.sync.machine.memory import Event, Memory, Shadow, Storage
from ir_parser.checks.sync.machine.warps import Site, Strand, Warp
from ir_parser.diagnostics.findings import Rule
from ir_parser.ir.expr import Buffer
from ir_parser.ir.node import Node
from ir_parser.ir.span import Span

Remark = tuple[Site, str]


@dataclass(frozen=True)
class Incident:
    """A fault that a simulation ran into, with the other parties to it."""

    rule: Rule
    message: str
    site: Site
    remarks: tuple[Remark, ...] = ()


class Stop(NamedTuple):
    """The place beyond which a warp could not be followed."""

    span: Span
    reason: str
    operands: tuple[Node, ...] = ()
    """The expressions whose values were needed."""


class Undecidable(Exception):
    """Stops the running warp, because what it does next is not known."""

    def __init__(self, span: Span, reason: str, *operands: Node) -> None:
        self.stop = Stop(span, reason, operands)


class Halt(Exception):
    """Ends a simulation at a hazard after which every other finding would be a consequence."""

    def __init__(self, hazard: Incident) -> None:
        self.hazard = hazard


class Cluster:
    def __init__(
        self,
        blocks: int,
        threads: int,
        allocations: Sequence[Storage],
        has_slow_copies: bool,
        is_last: bool,
    ) -> None:
        self.is_last = is_last
        """Whether it is the grid's last cluster, and not its first."""
        self.blocks = blocks
        self.threads = threads
        """In each block."""
        self.warps_per_block = -(-threads // WARP)
        total = blocks * self.warps_per_block
        self.agents = Agents(total * WARP, total)
        self.warps = [self._new_warp(index) for index in range(total)]
        self.strands: dict[Warp, list[Strand]] = {}
        self.memory = Memory(allocations, blocks)
        self.events: list[Event | None] = [None]
        """Each access by its number. Other numbers only mark a moment."""
        self.mbarriers: dict[int, MBarrier] = {}
        self.early_users: dict[int, list[tuple[Strand, str]]] = {}
        """The strands that came to an mbarrier before its initialisation, by address, with its name."""
        self.warp_barriers: dict[tuple[int, int] | None, WarpBarrier] = {}
        self.polling: list[Strand] = []
        """Strands at a test of a barrier. The test fails only once nothing else can move."""
        self.has_slow_copies = has_slow_copies
        self.in_flight: deque[Callable[[], object]] = deque()
        self.progress = 0
        """Counts the changes to barriers."""
        self.cancelled = 0
        """How many other clusters this one has taken work from."""
        self.work = 0
        self.hazards: dict[object, Incident] = {}
        self.stops: dict[Warp, Stop] = {}
        self.unsized: dict[Site, Sequence[Node]] = {}
        """The copies whose bytes could not be counted, with their tensor maps."""
        self.uses: dict[Buffer | None, BarrierUse] = {}
        self.repeated_writes: set[int] = set()
        """The events that stored where another thread may have stored the same value."""
        self.unwritten_reads: dict[Site, tuple[Warp, Shadow, Vector]] = {}
        self.fillings: dict[Buffer, dict[Box, Filling]] = {}
        """Where the compiler shares out the work, the latest copy into each part of a tile."""
        self.visits: dict[Hashable, Counter[Warp]] = defaultdict(Counter)
        """How often each warp has come to the end of a loop, or to what one thread does for its team."""

    def _new_warp(self, index: int) -> Warp:
        block, number = divmod(index, self.warps_per_block)
        name = f"warp {number}" + (f" of block {block}" if self.blocks > 1 else "")
        alive = 2 ** min(WARP, self.threads - number * WARP) - 1
        return Warp(index, block, number, name, alive, self.agents.new_clock())

    def thread_name(self, agent: int) -> str:
        block, thread = divmod(agent, self.warps_per_block * WARP)
        return f"thread {thread}" + (f" of block {block}" if self.blocks > 1 else "")

    @property
    def now(self) -> int:
        """A stamp that is after every event so far, and before every later one."""
        return (len(self.events) << AGENT_BITS) - 1

    def record(self, event: Event | None) -> int:
        """Number an event, and return its stamp for agent 0."""
        self.events.append(event)
        return self.now - AGENT_MASK

    def release(self, warp: Warp, mask: int, clock: Vector) -> None:
        """Add to a clock all that some lanes have done or know of."""
        merge(clock, warp.clock)
        self.publish(warp, mask, clock)

    def publish(self, warp: Warp, mask: int, clock: Vector) -> None:
        threads = warp.threads(mask)
        clock[threads] = self.now
        if warp.groups:
            copies = threads + self.agents.copies
            clock[copies] = clock[copies].clip(min=warp.copied[lanes_of(mask)])

    def later(self, completion: Callable[[], object]) -> None:
        """Complete an asynchronous operation: at once, or else when no warp can move without it."""
        if self.has_slow_copies:
            self.in_flight.append(completion)
        else:
            completion()

    def use_of(self, site: Site) -> BarrierUse:
        if site.buffer not in self.uses:
            self.uses[site.buffer] = BarrierUse(set(), {}, {}, {})
        return self.uses[site.buffer]


Step = Callable[[Cluster, Strand], bool | None]
"""Runs one operation for a strand. It returns true if the scheduler must look at the strands again."""


def block(strand: Strand, site: Site, waiters: list[Strand]) -> bool:
    """Suspend a strand. It runs its current step again when it is woken."""
    strand.position -= 1
    strand.blocked_at = site
    waiters.append(strand)
    return True


def wake(waiters: list[Strand]) -> None:
    for strand in waiters:
        strand.blocked_at = None
    waiters.clear()
