"""Instructions on mbarriers, on the barriers of warps, and fences."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ir_parser.checks.sync.instructions.operation import Invocation
from ir_parser.checks.sync.instructions.touch import MemoryOperand
from ir_parser.checks.sync.machine import mbarriers, warp_barriers
from ir_parser.checks.sync.machine.barriers import MBarrier
from ir_parser.checks.sync.machine.cluster import Cluster, Step, Undecidable, block
from ir_parser.checks.sync.machine.lanes import WARP, Known, active, first_lane, grouped, in_lane
from ir_parser.checks.sync.machine.memory import OFFSET_MASK, RANK_SHIFT, Event, Space
from ir_parser.checks.sync.machine.warps import Strand
from ir_parser.checks.sync.program.arithmetic import Term
from ir_parser.checks.sync.program.flatten import converge
from ir_parser.ir.expr import StringImm
from ir_parser.ir.node import Node

BARRIER_BYTES = 8
_BARRIER_COST = 30


class Blocked(Exception):
    """The strand has come to a barrier that is not initialised, and waits to see who will do that."""


class BarrierOperand:
    """The mbarrier that an operation names."""

    def __init__(self, operation: Invocation, pointer: Node | None, *operands: Node | None) -> None:
        self.site = operation.site(pointer, *operands)
        self.target = MemoryOperand.of_pointer(operation.kernel, self.site, pointer)
        self.address = operation.required(self.target.address, "barrier")

    def name(self, cluster: Cluster, strand: Strand, mask: int, address: int) -> str:
        """Check that the address can hold a barrier, and return what to call it."""
        lane = 1 << first_lane(mask)
        place = self.target.locate(cluster, strand, lane, active(address, lane), BARRIER_BYTES, BARRIER_BYTES)
        if place is None or place[0].space is not Space.SHARED:
            raise Undecidable(self.site.span, f"the barrier in `{self.site.span.text()}` is not known")
        name = self.target.name(strand, first_lane(mask))
        return name if "[" in name else f"{name or 'shared memory'} + {address - place[1]}"

    def find(self, cluster: Cluster, strand: Strand, mask: int, address: int) -> MBarrier:
        cluster.work += _BARRIER_COST
        barrier = cluster.mbarriers.get(address)
        # The barrier next to an array is usually another, so the bounds matter even if one is there.
        if barrier is None or barrier.init.buffer is not self.site.buffer:
            name = self.name(cluster, strand, mask, address)
        if barrier is None:
            block(strand, self.site, [])
            cluster.early_users.setdefault(address, []).append((strand, name))
            raise Blocked
        mbarriers.check_ready(cluster, strand, self.site, address, barrier)
        return barrier

    def each(self, cluster: Cluster, strand: Strand, *values: Known) -> list[tuple[MBarrier, int, list[int]]]:
        """Return each barrier that some lanes name, with their mask and their values of other operands."""
        groups = grouped(strand.mask, self.address(strand), *values)
        return [(self.find(cluster, strand, mask, at), mask, rest) for (at, *rest), mask in groups.items()]


def on_barrier(operation: Invocation, make: Callable[[], Step]) -> None:
    def guarded() -> Step:
        inner = make()

        def step(cluster: Cluster, strand: Strand) -> bool | None:
            try:
                return inner(cluster, strand)
            except Blocked:
                return True

        return step

    operation.kernel.is_pipelined = True
    operation.kernel.outline.synchronisation(guarded)


def in_blocks(cluster: Cluster, address: int, mask: int | None) -> Iterator[int]:
    """Yield an address as it is in each block that a multicast mask names."""
    if mask is None:
        yield address
    else:
        yield from (
            address & OFFSET_MASK | rank << RANK_SHIFT for rank in range(cluster.blocks) if mask >> rank & 1
        )


def initialise(operation: Invocation) -> None:
    def make() -> Step:
        operand = BarrierOperand(operation, operation.get("addr"), operation.get("count"))
        counts = operation.required(operation.term("count"), "count")

        def step(cluster: Cluster, strand: Strand) -> None:
            for (address, count), mask in grouped(
                strand.mask, operand.address(strand), counts(strand)
            ).items():
                name = operand.name(cluster, strand, mask, address)
                stamp = cluster.record(Event(operand.site, strand.warp, True, ()))
                stamp += strand.warp.index * WARP + first_lane(mask)
                allocation, start = cluster.memory.find(address) or (None, 0)
                assert allocation
                shadow = cluster.memory.shadow(allocation, start)
                cells = shadow.cells(np.array([address - start]), BARRIER_BYTES)
                shadow.stamps[0][cells] = stamp
                mbarriers.initialise(cluster, operand.site, address, name, count, stamp)

        return step

    on_barrier(operation, make)


def arrive(operation: Invocation) -> None:
    """`mbarrier.arrive`, `expect_tx`, or both. The result is a token for the phase."""
    arrives, expects, token = operation.has("arrive"), operation.has("expect_tx"), object()

    def make() -> Step:
        operand = BarrierOperand(operation, operation.get("addr"), operation.get("count", "tx_count"))
        amounts = operation.required(operation.term("count", "tx_count", default=1), "count")
        slot = operation.kernel.outline.slot(token)

        def step(cluster: Cluster, strand: Strand) -> bool:
            warp, has_flipped, found = strand.warp, False, operand.each(cluster, strand, amounts(strand))
            strand.registers[slot] = found[0][0].number if len(found) == 1 else None
            for barrier, mask, (amount,) in found:
                lanes = mask.bit_count()
                if expects:
                    mbarriers.expect_bytes(warp, operand.site, barrier, amount * lanes)
                if arrives:
                    warp.signals.append((cluster.now, operand.site))
                    cluster.release(warp, mask, barrier.gathered)
                    arrivals = lanes if expects else lanes * amount
                    has_flipped |= mbarriers.arrive(cluster, warp, operand.site, barrier, arrivals)
            return has_flipped

        return step

    on_barrier(operation, make)
    for output in operation.outputs:
        operation.give(output, partial(operation.kernel.expressions.variable, token))


def wait(operation: Invocation) -> None:
    """A wait for a phase, or, if it has a result, one try of that."""
    result, is_try = object(), bool(operation.outputs)

    def make() -> Step:
        operand = BarrierOperand(operation, operation.get("addr", "bar"), operation.get("phase", "state"))
        parities = operation.required(operation.term("phase", "state"), "phase")
        slot, site = operation.kernel.outline.slot(result), operand.site

        def step(cluster: Cluster, strand: Strand) -> bool:
            has_timed_out, strand.has_timed_out = strand.has_timed_out, False
            if strand in cluster.polling:
                cluster.polling.remove(strand)
            for barrier, _, (parity,) in operand.each(cluster, strand, parities(strand)):
                if mbarriers.try_to_pass(cluster, strand.warp, site, barrier, parity):
                    continue
                if has_timed_out:
                    barrier.waiters[:] = [other for other in barrier.waiters if other is not strand]
                    strand.registers[slot], strand.failed_poll = 0, (site, cluster.progress)
                    return False
                # A second failure, with no change to any barrier since the first, is a wait in a loop.
                if is_try and strand.failed_poll != (site, cluster.progress):
                    cluster.polling.append(strand)
                return block(strand, site, barrier.waiters)
            # Lanes that pass a wait together are taken to be in step, as production's kernels assume.
            cluster.publish(strand.warp, strand.mask, strand.warp.clock)
            strand.registers[slot] = 1
            return False

        return step

    on_barrier(operation, make)
    for at, output in enumerate(operation.outputs):
        operation.give(output, type(None) if at else partial(operation.kernel.expressions.variable, result))


def meet(
    operation: Invocation,
    number: Callable[[], Term] | None,
    count: Callable[[], Term] | None = None,
    arrives: bool = True,
    waits: bool = True,
) -> None:
    """Add an arrival at a barrier of the block, or without a number at the cluster's, and a wait for it."""
    site = operation.site(None, *operation.inputs)

    def make(is_arrival: bool) -> Step:
        numbers = number and operation.required(number(), "barrier")
        counts = count and operation.required(count(), "count")

        def step(cluster: Cluster, strand: Strand) -> bool:
            lane = first_lane(strand.mask)
            cluster.work += _BARRIER_COST
            barrier = warp_barriers.find(
                cluster, strand.warp, site, numbers and in_lane(numbers(strand), lane)
            )
            if is_arrival:
                return warp_barriers.arrive(
                    cluster, strand, site, barrier, counts and in_lane(counts(strand), lane)
                )
            return warp_barriers.wait(strand, site, barrier)

        return step

    operation.kernel.is_pipelined |= count is not None or number is None
    for is_arrival in [True] * arrives + [False] * waits:
        operation.kernel.outline.synchronisation(partial(make, is_arrival))


def numbered(operation: Invocation) -> None:
    count = partial(operation.term, "b") if operation.get("b") else None
    meet(operation, partial(operation.term, "a"), count, waits=not operation.has("arrive"))
    operation.give_unknown()


def whole_block(operation: Invocation) -> None:
    meet(operation, lambda: 0)


def warpgroup(operation: Invocation) -> None:
    meet(operation, partial(operation.term, "bar_no"), lambda: 4 * WARP)


def whole_cluster(operation: Invocation) -> None:
    meet(operation, None, arrives=not operation.has("wait"), waits=not operation.has("arrive"))


def whole_warp(operation: Invocation) -> None:
    operation.kernel.outline.effect(lambda: converge)
    operation.kernel.outline.converge()


def storage_sync(operation: Invocation) -> None:
    scope = operation.get("storage_scope")
    (whole_warp if isinstance(scope, StringImm) and scope.value == "warp" else whole_block)(operation)


def proxy_fence(operation: Invocation) -> None:
    def step(cluster: Cluster, strand: Strand) -> None:
        clock, agents = strand.warp.clock, cluster.agents
        fenced = clock[agents.fenced : agents.fenced + agents.threads]
        np.maximum(fenced, clock[: agents.threads], out=fenced)
        fenced[strand.warp.threads(strand.mask)] = cluster.now

    operation.kernel.outline.synchronisation(lambda: step)
