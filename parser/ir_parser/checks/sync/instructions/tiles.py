"""Tile operations, in which a team of threads works on whole regions of buffers."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ir_parser.checks.sync.instructions import copies, loads
from ir_parser.checks.sync.instructions.barriers import BarrierOperand, on_barrier
from ir_parser.checks.sync.instructions.operation import Invocation, Kernel
from ir_parser.checks.sync.instructions.touch import MemoryOperand
from ir_parser.checks.sync.machine.clocks import Queue
from ir_parser.checks.sync.machine.cluster import Cluster, Step
from ir_parser.checks.sync.machine.lanes import WARP, Vector, active
from ir_parser.checks.sync.machine.memory import Event
from ir_parser.checks.sync.machine.warps import Site, Strand
from ir_parser.checks.sync.program.arithmetic import reader
from ir_parser.checks.sync.program.expressions import is_private, offsets_in
from ir_parser.checks.sync.program.outline import Assignment
from ir_parser.ir.expr import Buffer, StringImm, TensorLoad, TensorRegion
from ir_parser.ir.node import Node

_TEAMS = {"warp": WARP, "wg": 4 * WARP, "cta": None, "cluster": None}
"""The threads in each scope. None is the whole block."""
_WRITTEN = ("dst", "output", "binary_output", "reduce_output", "unary_output", "D")
_MOST_ELEMENTS = 2**16
_VECTOR_BYTES = 16
_ELEMENTS_PER_COST = 16


class _Region(NamedTuple):
    """A region's elements, by their row-major positions in the buffer."""

    buffer: Buffer
    first: Callable[[Strand], object]
    positions: Vector
    """Counted from the first."""
    width: int


def _buffer(node: Node | None) -> Buffer | None:
    return (
        node.source
        if isinstance(node, TensorRegion | TensorLoad)
        else node
        if isinstance(node, Buffer)
        else None
    )


def _region(kernel: Kernel, node: Node | None) -> _Region | None:
    buffer, expressions = _buffer(node), kernel.expressions
    if buffer is None or not buffer.ty.shape or not buffer.ty.dtype or buffer.ty.dtype.bits < 8:
        return None
    shape = [expressions.constant(extent) for extent in buffer.ty.shape]
    starts, extents = [], shape
    if isinstance(node, TensorRegion):
        starts, extents = (
            [part.min for part in node.region],
            [expressions.constant(part.extent) for part in node.region],
        )
    elif isinstance(node, TensorLoad):
        starts, extents = [*node.indices], [1] * len(shape)
    positions = np.zeros(1, dtype=np.int64)
    for axis, (size, extent) in enumerate(zip(shape, extents, strict=False)):
        if not extent or not 0 < extent * len(positions) <= _MOST_ELEMENTS or (axis and size is None):
            return None
        positions = (positions[:, None] * (size or 0) + np.arange(extent)).ravel()
    first = reader(expressions.position(buffer, [*map(expressions.term, starts)]))
    return _Region(buffer, first, positions, buffer.ty.dtype.bits * buffer.ty.dtype.lanes // 8)


def _team(operation: Invocation, cluster: Cluster) -> int:
    return _TEAMS.get(operation.modifiers[-2], 1) or cluster.threads


def _toucher(
    operation: Invocation, node: Node, site: Site
) -> Callable[[Cluster, Strand, Event, int | None], None]:
    kernel = operation.kernel
    region, target = _region(kernel, node), MemoryOperand(kernel, site, None, None)
    origins = reader(region and kernel.expressions.origin(region.buffer))

    def touch(cluster: Cluster, strand: Strand, event: Event, agent: int | None) -> None:
        origin, first = origins(strand), region and region.first(strand)
        shares = None if region is None or first is None else _shares(strand, event, region, first)
        offsets = shares and region and offsets_in(region.buffer)(shares[0])
        if region is None or shares is None or offsets is None or not isinstance(origin, int):
            if event.is_write:
                cluster.memory.forget(target.allocation)
            return
        cluster.work += len(offsets) // _ELEMENTS_PER_COST
        place = cluster.memory.find(origin + int(offsets.min())) if len(offsets) else None
        if place and place[0].is_tracked and origin + int(offsets.min()) >= place[1]:
            shadow = cluster.memory.shadow(*place)
            target.record(
                cluster, strand, event, shadow, offsets + (origin - place[1]), shares[1], region.width, agent
            )

    return touch


def _shares(strand: Strand, event: Event, region: _Region, first: object) -> tuple[Vector, Vector] | None:
    """Return the positions that a strand's threads take, and the thread for each."""
    warp, positions = strand.warp, region.positions
    starts = active(first, strand.mask)  # type: ignore[arg-type]
    if not event.team:
        if len(starts) * len(positions) > _MOST_ELEMENTS:
            return None
        return (starts[:, None] + positions).ravel(), np.repeat(warp.threads(strand.mask), len(positions))
    # The threads take turns at runs of elements, which is how a copy is vectorised.
    run = max(1, min(_VECTOR_BYTES // region.width, len(positions) // event.team))
    members = np.arange(len(positions)) // run % event.team
    own = members // WARP == warp.number % -(-event.team // WARP)
    return positions[own] + starts[0], members[own] % WARP + warp.index * WARP


def _use(operation: Invocation, node: Node, is_write: bool, queue: Queue | None = None) -> None:
    kernel, buffer = operation.kernel, _buffer(node)
    if buffer is None or buffer.ty.storage_scope == "tmem":
        return
    sources = tuple(argument for argument in operation.arguments if argument is not node)
    is_shared_out = operation.modifiers[-2] in _TEAMS
    if is_private(buffer):
        if is_write:
            assignment = Assignment(operation.span, None if is_shared_out else sources)
            kernel.expressions.assign_term(buffer, assignment, lambda: None)
        return
    site = Site(operation.span, buffer, stored=sources if is_write and not is_shared_out else ())
    if is_write:
        loads.note_write(kernel, site, is_global=buffer.ty.storage_scope == "global")
    # Registers follow their own layout, and a reduction its own plan.
    buffers = filter(None, map(_buffer, operation.arguments))
    is_mapped = not is_shared_out or (operation.has("copy") and not any(map(is_private, buffers)))
    is_whole = queue in (Queue.BULK, Queue.TCGEN05)

    def make() -> Step:
        touch = _toucher(operation, node, site)

        def step(cluster: Cluster, strand: Strand) -> None:
            warp, team = strand.warp, _team(operation, cluster) if is_shared_out and not is_whole else 0
            agent = cluster.agents.queue(warp.index, queue) if queue is not None and is_whole else None
            touch(
                cluster, strand, Event(site, warp, is_write, warp.passed, queue, "", team, is_mapped), agent
            )

        return step

    kernel.has_accesses = True
    kernel.outline.effect(make)


def compute(operation: Invocation) -> None:
    """Any operation that is complete when it returns."""
    operands = [*zip(operation.arguments, operation.names, strict=False)]
    for is_write in (False, True):
        for node, name in operands:
            if (name in _WRITTEN) == is_write:
                _use(operation, node, is_write)


def reduce(operation: Invocation) -> None:
    """An operation in which the threads of a team exchange values, with barriers of the compiler's choice."""
    if operation.modifiers[-2] in ("wg", "cta", "cluster"):
        shared = [buffer for buffer in map(_buffer, operation.arguments) if buffer and not is_private(buffer)]
        if shared:
            operation.kernel.stop(
                operation.span, f"the barriers within `{operation.span.text()}` are not known"
            )
    operation.kernel.outline.converge()
    compute(operation)
    operation.kernel.outline.converge()


def multiply(operation: Invocation) -> None:
    operation.kernel.is_pipelined = True
    for node in operation.all("A", "B"):
        _use(operation, node, is_write=False, queue=Queue.TCGEN05)


def copy_async(operation: Invocation) -> None:
    kernel, destination, source = operation.kernel, operation.get("dst"), operation.get("src")
    scopes = [
        ((buffer and buffer.ty.storage_scope) or "").partition(".")[0]
        for buffer in map(_buffer, (destination, source))
    ]
    dispatch = operation.get("dispatch")
    kind = dispatch.value if isinstance(dispatch, StringImm) else "" if dispatch is None else None
    kernel.is_pipelined = True
    is_plain = set(operation.names) <= {
        "dst",
        "src",
        "dispatch",
        "mbar",
        "cache_hint",
        "prefetch_tensormap",
        "oob",
    }
    if destination and source and "tmem" in scopes:
        _use(operation, source, is_write=False, queue=Queue.TCGEN05)
        _use(operation, destination, is_write=True)
    elif destination and is_plain and scopes == ["shared", "global"] and operation.get("mbar"):
        _tensor_load(operation, destination)
    elif destination and is_plain and scopes == ["shared", "global"] and kind in ("", "ldgsts"):
        _use(operation, destination, is_write=True, queue=Queue.COPY)
    elif source and scopes == ["global", "shared"]:
        _use(operation, source, is_write=False, queue=Queue.BULK)
    else:
        kernel.stop(operation.span, f"what `{operation.span.text()}` signals is not known")


def _tensor_load(operation: Invocation, destination: Node) -> None:
    kernel, site = operation.kernel, Site(operation.span, _buffer(destination))
    loads.note_write(kernel, site, is_global=False)

    def make() -> Step:
        operand, touch = (
            BarrierOperand(operation, operation.get("mbar")),
            _toucher(operation, destination, site),
        )
        region = _region(kernel, destination)
        size = region and len(region.positions) * region.width

        def step(cluster: Cluster, strand: Strand) -> bool:
            for barrier, mask, _ in operand.each(cluster, strand):
                event = Event(site, strand.warp, True, strand.warp.passed, barrier=barrier.name)
                touch(cluster, strand, event, barrier.agent)
                copies.land(cluster, strand, operand.site, barrier, size and size * mask.bit_count())
            return True

        return step

    on_barrier(operation, make)
