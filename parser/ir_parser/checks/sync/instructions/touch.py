"""Turns an address into a checked access: within bounds, aligned, and free of races."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ir_parser.checks.sync import rules
from ir_parser.checks.sync.instructions.operation import Kernel
from ir_parser.checks.sync.machine import accesses
from ir_parser.checks.sync.machine.cluster import Cluster, Halt, Incident, Step
from ir_parser.checks.sync.machine.lanes import (
    WARP,
    Known,
    Lanes,
    Vector,
    active,
    in_lane,
    looked_up,
    narrowed,
)
from ir_parser.checks.sync.machine.memory import MOST_TRACKED, OFFSET_MASK, Event, Shadow, Space, Storage
from ir_parser.checks.sync.machine.warps import Site, Strand
from ir_parser.checks.sync.program.arithmetic import Term, reader
from ir_parser.checks.sync.program.expressions import pointee
from ir_parser.checks.sync.program.provenance import differs
from ir_parser.checks.tir import rules as bugs
from ir_parser.diagnostics.findings import Rule, count
from ir_parser.ir.expr import Buffer, Var
from ir_parser.ir.node import Node

_CHECK_COST = 25


class MemoryOperand:
    """The memory that one operand of an operation points to."""

    def __init__(
        self, kernel: Kernel, site: Site, address: Term, element: tuple[Buffer, Sequence[Node]] | None
    ) -> None:
        self.kernel, self.site, self.address = kernel, site, reader(address)
        expressions, buffer = kernel.expressions, element and element[0]
        self._indices = [reader(expressions.term(index)) for index in element[1]] if element else []
        expressions.outline.cost //= 2  # The indices are read only for a message.
        is_exact = buffer is not None and not buffer.is_borrowed
        self._origin = reader(expressions.origin(buffer) if buffer and is_exact else None)
        self._size = expressions.bytes_spanned(buffer) if buffer and is_exact else None
        self.allocation = expressions.allocations.get(kernel.root(site.buffer)) if site.buffer else None

    @classmethod
    def of_pointer(cls, kernel: Kernel, site: Site, pointer: Node | None) -> MemoryOperand:
        return cls(kernel, site, kernel.expressions.term(pointer), pointee(pointer) if pointer else None)

    def name(self, strand: Strand, lane: int) -> str:
        """Return the element or the buffer that a lane points to, as the user would write it."""
        indices = [index(strand) for index in self._indices]
        known = [str(in_lane(index, lane)) for index in indices if index is not None]
        name = (self.site.buffer and self.site.buffer.name) or (self.allocation and self.allocation.name)
        is_element = name and known and len(known) == len(indices)
        return f"{name}[{', '.join(known)}]" if is_element else name or ""

    def locate(
        self, cluster: Cluster, strand: Strand, mask: int, addresses: Vector, width: int, alignment: int
    ) -> tuple[Storage, int] | None:
        """Return the allocation that some lanes use and its start, unless they use it wrongly."""
        cluster.work += _CHECK_COST
        low, high = int(addresses.min()), int(addresses.max()) + width
        place, origin = cluster.memory.find(low), narrowed(self._origin(strand), mask)
        if isinstance(origin, int) and place and place[0].space is Space.SHARED:
            origin = origin & OFFSET_MASK | place[1] & ~OFFSET_MASK  # A multicast goes to other blocks.
        limits: list[tuple[int, int | None]] = []
        limits += [(origin, self._size)] if self._size and isinstance(origin, int) else []
        limits += [(place[1], place[0].size)] if place and self.site.buffer else []
        for start, size in limits if alignment else ():
            if low < start or (size and high > start + size):
                at = int(addresses.argmin() if low < start else addresses.argmax())
                first = int(addresses[at]) - start
                extent = f"bytes {first} to {first + width - 1}" + (f" of {size}" if size else "")
                self._fault(cluster, strand, mask, at, bugs.OUT_OF_BOUNDS, f"which is {extent}")
                return None
        if place is None or low < place[1] or high > place[1] + (place[0].size or high):
            return None
        if alignment > 1 and int(np.bitwise_or.reduce(addresses)) % alignment:
            at = int((addresses % alignment).argmax())
            offset = count(int(addresses[at]) - place[1], "byte")
            problem = (
                f"{offset} from the start of its memory, but the address must be a multiple of {alignment}"
            )
            self._fault(cluster, strand, mask, at, rules.MISALIGNED_ACCESS, problem)
            return None
        return place

    def _fault(self, cluster: Cluster, strand: Strand, mask: int, at: int, rule: Rule, problem: str) -> None:
        thread = int(strand.warp.threads(mask)[at])
        name = self.name(strand, thread % WARP) or self.site.span.text()
        message = f"{cluster.thread_name(thread)} uses `{name}`, {problem}"
        hazard = Incident(rule, message, self.site)
        if cluster.mbarriers:
            raise Halt(hazard)
        cluster.hazards.setdefault(self.site, hazard)
        cluster.memory.forget(self.allocation)

    def touch(
        self,
        cluster: Cluster,
        strand: Strand,
        event: Event,
        address: Lanes,
        extent: Footprint,
        agent: int | None = None,
    ) -> int | None:
        """Access memory from each active lane, and return the event's stamp if the access is recorded."""
        mask = strand.mask & extent.lanes
        if address is None or not mask:
            if event.is_write and mask and not extent.is_global:
                cluster.memory.forget(self.allocation)
            return None
        addresses = active(address, mask)
        place = self.locate(cluster, strand, mask, addresses, extent.width, extent.alignment)
        if place is None or not place[0].is_tracked:
            return None
        offsets, threads = addresses - place[1], strand.warp.threads(mask)
        return self.record(
            cluster, strand, event, cluster.memory.shadow(*place), offsets, threads, extent.width, agent
        )

    def record(
        self,
        cluster: Cluster,
        strand: Strand,
        event: Event,
        shadow: Shadow,
        offsets: Vector,
        threads: Vector,
        width: int,
        agent: int | None = None,
    ) -> int | None:
        if not self.kernel.checks_memory or int(offsets.max()) + width > min(shadow.size, MOST_TRACKED):
            return None

        def describe(thread: int) -> str:
            is_tensor = shadow.allocation.space is Space.TENSOR
            name = self.name(strand, thread % WARP)
            return "tensor memory" if is_tensor else f"`{name}`" if name else "shared memory"

        def stores_differ(site: Site, first: int, second: int) -> bool:
            launch = self.kernel.launch
            ids = {
                var
                for var in launch.ids
                if _id(cluster, self.kernel, var, first) != _id(cluster, self.kernel, var, second)
            }
            return differs(self.kernel.outline, site.stored, ids)

        access = accesses.WarpAccess(event, shadow, offsets, width, threads, agent, describe, stores_differ)
        return accesses.perform(cluster, access)


def _id(cluster: Cluster, kernel: Kernel, var: Var, thread: int) -> int:
    warp = cluster.warps[thread // WARP]
    return in_lane(kernel.launch.value(var, False, warp.block, warp.number), thread % WARP)


@dataclass(frozen=True)
class Footprint:
    """How much an instruction touches from each address."""

    width: int
    alignment: int
    """0 if the address is not the instruction's own to check."""
    lanes: int = -1
    """The mask of the lanes whose addresses count."""
    is_global: bool = False


def plain_access(target: MemoryOperand, extent: Footprint, is_write: bool) -> Step:
    def step(cluster: Cluster, strand: Strand) -> None:
        event = Event(target.site, strand.warp, is_write, strand.warp.passed)
        target.touch(cluster, strand, event, target.address(strand), extent)

    return step


def content(buffer: Buffer | None) -> object:
    """Return the variable that stands for the integers in a buffer of shared memory."""
    return ("content", buffer)


def remember(cluster: Cluster, mask: int, address: Lanes, width: int, value: Lanes) -> None:
    """Keep the integers that some lanes have just stored, for a later load that decides control flow."""
    if address is None or value is None:
        return
    for where, number in zip(active(address, mask).tolist(), active(value, mask).tolist(), strict=True):
        place = cluster.memory.find(where)
        if place and place[0].space is Space.SHARED and where - place[1] < (place[0].size or MOST_TRACKED):
            shadow = cluster.memory.shadow(*place)
            shadow.values[where - place[1]] = shadow.writer(where - place[1]), width, number


def recall(cluster: Cluster, strand: Strand, address: Known, width: int) -> Lanes:
    def value(where: int) -> int | None:
        place = cluster.memory.find(where)
        return place and cluster.memory.shadow(*place).value(where - place[1], width)

    return looked_up(value, address, strand.mask)


def keep_stored(kernel: Kernel, site: Site, address: Callable[[], Term], width: int, value: Node) -> None:
    def make() -> Step:
        where, number = reader(address()), reader(kernel.expressions.term(value))
        return lambda cluster, strand: remember(cluster, strand.mask, where(strand), width, number(strand))

    # Without a record of the accesses, a value that was overwritten would still be recalled.
    if kernel.checks_memory:
        kernel.outline.definition(content(site.buffer), make)


def loaded(kernel: Kernel, site: Site, address: Callable[[], Term], width: int) -> Callable[[], Term]:
    """Add a step that looks up what a load gives, and return a function for the term of its result."""
    result = object()

    def make() -> Step:
        where, slot = reader(address()), kernel.outline.slot(result)
        for buffer in (site.buffer, None):
            kernel.outline.slot(content(buffer))

        def step(cluster: Cluster, strand: Strand) -> None:
            place = where(strand)
            strand.registers[slot] = None if place is None else recall(cluster, strand, place, width)

        return step

    kernel.outline.definition(result, make)
    return lambda: kernel.expressions.variable(result)
