"""The tensor cores' asynchronous instructions, and tensor memory.

How far an operand reaches depends on the instruction's descriptor. Its first bytes are surely used, and only
those are followed. That is enough to tell one stage of a pipeline from another.
"""

from __future__ import annotations

from functools import partial

from ir_parser.checks.sync.instructions.barriers import BarrierOperand, in_blocks, on_barrier
from ir_parser.checks.sync.instructions.operation import Effect, Invocation
from ir_parser.checks.sync.instructions.touch import Footprint, MemoryOperand, content, plain_access, remember
from ir_parser.checks.sync.machine import mbarriers
from ir_parser.checks.sync.machine.clocks import Queue
from ir_parser.checks.sync.machine.cluster import Cluster, Step
from ir_parser.checks.sync.machine.lanes import first_lane, in_lane, lanes_of
from ir_parser.checks.sync.machine.memory import RANK_SHIFT, TENSOR_MEMORY, Event
from ir_parser.checks.sync.machine.warps import Site, Strand
from ir_parser.checks.sync.program.arithmetic import apply, reader
from ir_parser.checks.sync.program.expressions import pointee
from ir_parser.ir.expr import TensorLoad

COLUMN_BYTES = 4
COLUMNS = 512
_ADDRESS_FIELD = 2**14 - 1
_UNIT = 16
"""A matrix descriptor counts shared memory in this many bytes."""
_WARPS_PER_GROUP = 4


def encode_descriptor(operation: Invocation) -> None:
    """Write a descriptor through a pointer. Of a matrix descriptor, only the address is kept."""
    destination = operation.get("desc")
    if found := destination and pointee(destination):
        element = TensorLoad(operation.span, found[0].ty.dtype, found[0], tuple(found[1]))  # type: ignore[arg-type]
        field = partial(apply, lambda address: address // _UNIT & _ADDRESS_FIELD)
        operation.give(element, lambda: field(operation.term("addr")), tuple(operation.all("addr")))


def _blocks(operation: Invocation, strand: Strand) -> tuple[int, ...]:
    own = strand.warp.block
    return (own, own ^ 1) if operation.has("cta_group::2") else (own,)


def _operand(operation: Invocation, name: str, queue: Queue, is_write: bool) -> None:
    kernel, is_descriptor = operation.kernel, name.endswith("desc")
    site = operation.site(operation.get(name)) if is_descriptor else operation.site(None, operation.get(name))

    def make() -> Step:
        target, values = MemoryOperand(kernel, site, None, None), reader(operation.term(name))

        def step(cluster: Cluster, strand: Strand) -> None:
            warp = strand.warp
            # The steps along K between two waits use the same stage, so the first stands for all.
            if warp.issued_after.get(site) is warp.passed:
                return
            warp.issued_after[site], lane, given = warp.passed, first_lane(strand.mask), values(strand)
            value = None if given is None else in_lane(given, lane)
            if value is None or not (is_descriptor or 0 <= value < COLUMNS):
                return
            offset = (
                (value & _ADDRESS_FIELD) * _UNIT if is_descriptor else TENSOR_MEMORY + value * COLUMN_BYTES
            )
            event, agent = (
                Event(site, warp, is_write, warp.passed, queue),
                cluster.agents.queue(warp.index, queue),
            )
            for rank in _blocks(operation, strand):
                extent = Footprint(_UNIT if is_descriptor else COLUMN_BYTES, 0, 1 << lane)
                target.touch(cluster, strand, event, offset + (rank << RANK_SHIFT), extent, agent)

        return step

    if site.operands:
        kernel.outline.effect(make)


def multiply(queue: Queue) -> Effect:
    def effect(operation: Invocation) -> None:
        operation.kernel.is_pipelined = True
        for name in ("a_desc", "b_desc", "s_desc", "a_tmem"):
            _operand(operation, name, queue, is_write=False)
        for name in ("d_tmem", "taddr"):
            _operand(operation, name, queue, is_write=True)
        if queue is Queue.WGMMA:
            operation.kernel.outline.converge()
        operation.give_unknown()

    return effect


def move(operation: Invocation) -> None:
    """`tcgen05.ld` and `tcgen05.st`. The first warp of a warpgroup has the first row."""
    kernel, site = operation.kernel, Site(operation.span, operands=tuple(operation.all("taddr")))
    repeats = next(
        (int(word[1:]) for word in operation.modifiers if word[0] == "x" and word[1:].isdigit()), 1
    )
    extent, is_write = Footprint(repeats * COLUMN_BYTES, 0, lanes=1), operation.has("st")

    def make() -> Step:
        target, columns = MemoryOperand(kernel, site, None, None), reader(operation.term("taddr"))

        def step(cluster: Cluster, strand: Strand) -> None:
            warp = strand.warp
            if warp.number % _WARPS_PER_GROUP or (given := columns(strand)) is None:
                return
            if 0 <= (column := in_lane(given, first_lane(strand.mask))) < COLUMNS:
                address = TENSOR_MEMORY + column * COLUMN_BYTES + (warp.block << RANK_SHIFT)
                target.touch(cluster, strand, Event(site, warp, is_write, warp.passed), address, extent)

        return step

    kernel.outline.effect(make)
    kernel.outline.converge()
    operation.give_unknown()


def allocate(operation: Invocation) -> None:
    """Store the address of the columns. The first allocation of a block is taken to start at column 0."""
    kernel, pointer = operation.kernel, operation.get("dst")
    site = operation.site(pointer)
    is_first, kernel.has_tensor_memory = not kernel.has_tensor_memory, True

    def keep() -> Step:
        address = reader(kernel.expressions.term(pointer))
        return lambda cluster, strand: remember(cluster, strand.mask, address(strand), COLUMN_BYTES, 0)

    extent = Footprint(COLUMN_BYTES, COLUMN_BYTES, lanes=1)
    kernel.outline.effect(
        lambda: plain_access(MemoryOperand.of_pointer(kernel, site, pointer), extent, is_write=True)
    )
    kernel.outline.note_write(site.buffer and kernel.root(site.buffer))
    kernel.outline.converge()
    if is_first:
        kernel.outline.definition(content(site.buffer), keep)


def commit(operation: Invocation) -> None:
    """Arrive at a barrier once the warp's earlier tensor core operations are complete."""

    def make() -> Step:
        operand = BarrierOperand(operation, operation.get("mbar"))
        is_multicast = operation.has("multicast")
        masks = operation.required(operation.term("mask", "cta_mask"), "mask") if is_multicast else None

        def step(cluster: Cluster, strand: Strand) -> bool:
            warp, addresses = strand.warp, operand.address(strand)
            barriers = [
                operand.find(cluster, strand, 1 << lane, address)
                for lane in lanes_of(strand.mask).tolist()
                for address in in_blocks(
                    cluster, in_lane(addresses, lane), masks and in_lane(masks(strand), lane)
                )
            ]
            known = cluster.agents.new_clock()
            cluster.release(warp, strand.mask, known)
            known[cluster.agents.queue(warp.index, Queue.TCGEN05)] = cluster.now
            warp.signals.append((cluster.now, operand.site))
            for barrier in dict.fromkeys(barriers):
                arrivals = barriers.count(barrier)
                cluster.later(
                    partial(mbarriers.arrive, cluster, warp, operand.site, barrier, arrivals, known)
                )
            return True

        return step

    on_barrier(operation, make)
