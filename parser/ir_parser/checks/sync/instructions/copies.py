"""Asynchronous copies, and the groups in which they are committed and awaited."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from ir_parser.checks.sync.instructions import loads
from ir_parser.checks.sync.instructions.barriers import BarrierOperand, in_blocks, on_barrier
from ir_parser.checks.sync.instructions.operation import Effect, Invocation
from ir_parser.checks.sync.instructions.touch import Footprint, MemoryOperand, remember
from ir_parser.checks.sync.machine import mbarriers, stories
from ir_parser.checks.sync.machine.barriers import MBarrier
from ir_parser.checks.sync.machine.clocks import Queue
from ir_parser.checks.sync.machine.cluster import Cluster, Halt, Step
from ir_parser.checks.sync.machine.lanes import Lanes, first_lane, in_lane, lanes_of
from ir_parser.checks.sync.machine.memory import RANK_SHIFT, Event
from ir_parser.checks.sync.machine.warps import Group, Passage, Site, Strand
from ir_parser.checks.sync.program.arithmetic import Term, apply, binary, reader
from ir_parser.checks.sync.program.outline import Assignment
from ir_parser.diagnostics.findings import count
from ir_parser.ir.expr import StringImm, Var
from ir_parser.ir.types import parse_dtype

SMALLEST_BULK = 16
"""The unit of a bulk copy. One whose size is not known has at least this many bytes."""
_TENSOR_ALIGNMENT = 128
_GATHERED_ROWS = 4
_MOST_CANCELLED = 2
_FORCED_BITS: dict[int | None, int] = dict(enumerate((8, 16, 32, 32, 64, 64, 16, 32, 64, 16, 32, 32, 32)))
"""The width of each of CUDA's types for a tensor map. Those after them are packed."""


def small_copy(operation: Invocation) -> None:
    """`cp.async`, which copies a few bytes for each thread."""
    kernel, source, destination = operation.kernel, operation.get("src_mem"), operation.get("dst_mem")
    size = operation.get("cp_size")
    width = (size and kernel.expressions.constant(size)) or 4
    if not operation.get("src_size", "ignore_src"):
        extent = Footprint(width, width, is_global=True)
        loads.access(operation, source, operation.site(source), extent, is_write=False)
    site = operation.site(destination)
    loads.note_write(kernel, site, is_global=False)

    def make() -> Step:
        target = MemoryOperand.of_pointer(kernel, site, destination)

        def step(cluster: Cluster, strand: Strand) -> None:
            event = Event(site, strand.warp, True, strand.warp.passed, Queue.COPY)
            strand.warp.uncommitted |= strand.mask
            strand.warp.last_copy = site
            target.touch(cluster, strand, event, target.address(strand), Footprint(width, width))

        return step

    kernel.is_pipelined = True
    kernel.outline.effect(make)


def commit(queue: Queue) -> Effect:
    def effect(operation: Invocation) -> None:
        site = operation.site()

        def step(cluster: Cluster, strand: Strand) -> None:
            strand.warp.groups.setdefault(queue, []).append(Group(strand.mask, cluster.now, site))
            if queue is Queue.COPY:
                strand.warp.uncommitted &= ~strand.mask

        operation.kernel.outline.synchronisation(lambda: step)

    return effect


def wait_for_groups(queue: Queue) -> Effect:
    def effect(operation: Invocation) -> None:
        site = operation.site()

        def make() -> Step:
            counts = operation.required(operation.term("group", default=0), "number of groups")
            return lambda cluster, strand: _await(
                cluster, strand, site, queue, in_lane(counts(strand), first_lane(strand.mask))
            )

        operation.kernel.outline.synchronisation(make)

    return effect


def wait_for_all(operation: Invocation) -> None:
    commit(Queue.COPY)(operation)
    wait_for_groups(Queue.COPY)(operation)


def _await(cluster: Cluster, strand: Strand, site: Site, queue: Queue, pending: int) -> None:
    warp = strand.warp
    # The lanes that have had 0, 1, 2... of their newest groups passed over.
    passed = [strand.mask, *[0] * min(max(pending, 0), len(warp.groups.get(queue, ())))]
    for mask, stamp, _ in reversed(warp.groups.get(queue, ())):
        if done := passed[-1] & mask:
            if queue is Queue.COPY:
                warp.copied[lanes_of(done)] = warp.copied[lanes_of(done)].clip(min=stamp)
            else:
                agent = cluster.agents.queue(warp.index, queue)
                warp.clock[agent] = max(warp.clock[agent], stamp)
        passed = [own & ~mask | before & mask for before, own in zip([0, *passed], passed, strict=False)]
        if not any(passed):
            break
    warp.note_passage(Passage(site, f"this wait leaves the newest {count(pending, 'group')} in flight"))


def arrive_after_copies(operation: Invocation) -> None:
    def make() -> Step:
        operand = BarrierOperand(operation, operation.get("addr"))

        def step(cluster: Cluster, strand: Strand) -> bool:
            for barrier, mask, _ in operand.each(cluster, strand):
                known = cluster.agents.new_clock()
                cluster.release(strand.warp, mask, known)
                known[strand.warp.threads(mask) + cluster.agents.copies] = cluster.now
                strand.warp.uncommitted &= ~mask
                # Without `.noinc` the instruction adds to the count the arrival that it later makes.
                if operation.has("noinc"):
                    lanes = mask.bit_count()
                    cluster.later(
                        partial(mbarriers.arrive, cluster, strand.warp, operand.site, barrier, lanes, known)
                    )
                else:
                    np.maximum(barrier.gathered, known, out=barrier.gathered)
            return True

        return step

    on_barrier(operation, make)


def describe_tensor_map(operation: Invocation) -> None:
    """The host's call that fills a tensor map. The map's variable is given the bytes of one copy.

    They are negated, so that they cannot be mistaken for the address of a map that is kept in memory.
    """
    match operation.arguments:
        case (
            StringImm(value="runtime.cuTensorMapEncodeTiled"),
            Var() as tensor_map,
            spelling,
            given,
            _,
            *rest,
        ):
            expressions = operation.kernel.expressions
            dtype = parse_dtype(spelling.value) if isinstance(spelling, StringImm) else None
            rank = expressions.constant(given) or 0

            def make() -> Term:
                # The sizes, strides, box, steps and four settings. A fifth replaces the elements' type.
                bits, forced = dtype.bits if dtype else 0, rest[4 * rank + 3 :]
                if forced:
                    bits = _FORCED_BITS.get(expressions.constant(forced[0]), 0)
                if bits < 8 or len(rest) < 4 * rank + 3:
                    return None
                size: Term = -bits // 8
                for extent, step in zip(
                    rest[2 * rank - 1 : 3 * rank - 1], rest[3 * rank - 1 :], strict=False
                ):
                    length = expressions.term(extent) if expressions.constant(step) == 1 else None
                    size = binary("Mul", None, size, length)
                return size

            expressions.assign_term(tensor_map, Assignment(operation.span, None), make)


def _size(operation: Invocation) -> Term:
    if not operation.has("tensor"):
        return operation.term("size")
    if operation.has("im2col", "override"):
        return None
    rows = _GATHERED_ROWS if operation.has("tile::gather4", "tile::scatter4") else 1
    return apply(lambda size: -size * rows if np.all(size < 0) else None, operation.term("tmap"))


def _extent(operation: Invocation, size: Lanes, lane: int) -> tuple[Footprint, int | None]:
    known = None if size is None else in_lane(size, lane)
    if known and known % SMALLEST_BULK:
        raise Halt(stories.ragged_copy(operation.site(), known, SMALLEST_BULK))
    alignment = _TENSOR_ALIGNMENT if operation.has("tensor") else SMALLEST_BULK
    return Footprint(known or SMALLEST_BULK, alignment, 1 << lane), known


def land(cluster: Cluster, strand: Strand, site: Site, barrier: MBarrier, size: int | None) -> None:
    """Have the copy that a strand has just issued report to its barrier."""
    known = cluster.agents.new_clock()
    cluster.release(strand.warp, strand.mask, known)
    known[barrier.agent] = cluster.now
    cluster.later(partial(mbarriers.deliver, cluster, strand.warp, site, barrier, size, known))


def copy_to_barrier(
    operation: Invocation,
    extent_of: Callable[[], Callable[[Strand, int], tuple[Footprint, int | None]]],
    stored: Callable[[Cluster], int] | None = None,
) -> None:
    """Add a copy into shared memory whose bytes an mbarrier counts."""
    kernel, destination = operation.kernel, operation.get("dst_mem", "addr")
    site = operation.site(destination)
    loads.note_write(kernel, site, is_global=False)

    def make() -> Step:
        target, operand = (
            MemoryOperand.of_pointer(kernel, site, destination),
            BarrierOperand(operation, operation.get("mbar")),
        )
        everywhere = -1 if operation.has("multicast::cluster::all") else None
        is_multicast = operation.has("multicast")
        masks = (
            operation.required(operation.term("cta_mask", default=everywhere), "mask")
            if is_multicast
            else None
        )
        extents = extent_of()
        maps = operation.all("tmap")

        def step(cluster: Cluster, strand: Strand) -> bool:
            addresses, signals, copies = target.address(strand), operand.address(strand), []
            for lane in lanes_of(strand.mask).tolist():
                signal, mask = in_lane(signals, lane), masks and in_lane(masks(strand), lane)
                for there in in_blocks(cluster, signal, mask):
                    address = None if addresses is None else in_lane(addresses, lane)
                    if mask is not None and address is not None:
                        (address,) = in_blocks(cluster, address, 1 << (there >> RANK_SHIFT))
                    if operation.has("cta_group::2"):
                        # Of the receiver's pair of blocks, the one on the same side as the barrier is told.
                        there = there & ~(1 << RANK_SHIFT) | signal & 1 << RANK_SHIFT
                    copies.append((lane, address, operand.find(cluster, strand, 1 << lane, there)))
            value = stored and stored(cluster)
            for lane, address, barrier in copies:
                extent, size = extents(strand, lane)
                event = Event(site, strand.warp, True, strand.warp.passed, barrier=barrier.name)
                target.touch(cluster, strand, event, address, extent, barrier.agent)
                remember(cluster, 1 << lane, address, extent.width, value)
                if size is None:
                    cluster.memory.forget(target.allocation)
                    cluster.unsized[site] = maps
                land(cluster, strand, operand.site, barrier, size)
            return True

        return step

    on_barrier(operation, make)


def bulk_load(operation: Invocation) -> None:
    def extent_of() -> Callable[[Strand, int], tuple[Footprint, int | None]]:
        sizes = reader(_size(operation))
        return lambda strand, lane: _extent(operation, sizes(strand), lane)

    size, source = operation.get("size"), operation.get("src_mem")
    width = size and operation.kernel.expressions.constant(size)
    if width and width > 0 and operation.has("global") and not operation.has("ignore_oob"):
        extent = Footprint(width, SMALLEST_BULK, is_global=True)
        loads.access(operation, source, operation.site(source), extent, is_write=False)
    copy_to_barrier(operation, extent_of)


def remote_store(operation: Invocation) -> None:
    width = loads.width_of(operation)
    copy_to_barrier(operation, lambda: lambda strand, lane: (Footprint(width, width, 1 << lane), width))


def try_cancel(operation: Invocation) -> None:
    """Ask for another cluster's work. The answer is 0, or one more than that cluster's first block."""
    launch = operation.kernel.launch

    def answer(cluster: Cluster) -> int:
        cluster.cancelled += 1
        is_granted = (
            cluster.cancelled < min(launch.clusters or 0, _MOST_CANCELLED + 1) and not cluster.is_last
        )
        return cluster.cancelled * cluster.blocks + 1 if is_granted else 0

    response = SMALLEST_BULK
    copy_to_barrier(
        operation, lambda: lambda strand, lane: (Footprint(response, response, 1 << lane), response), answer
    )


def bulk_store(operation: Invocation) -> None:
    kernel, source = operation.kernel, operation.get("src_mem")
    site = operation.site(source)

    def make() -> Step:
        target, sizes = MemoryOperand.of_pointer(kernel, site, source), reader(_size(operation))

        def step(cluster: Cluster, strand: Strand) -> None:
            event = Event(site, strand.warp, False, strand.warp.passed, Queue.BULK)
            agent = cluster.agents.queue(strand.warp.index, Queue.BULK)
            for lane in lanes_of(strand.mask).tolist():
                extent = _extent(operation, sizes(strand), lane)[0]
                target.touch(cluster, strand, event, target.address(strand), extent, agent)

        return step

    kernel.is_pipelined = True
    kernel.outline.effect(make)
