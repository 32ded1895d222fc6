"""The explicit barriers of a kernel whose compiler shares out the work, as TileLang's does.

The threads that reach a tile operation are a team. The compiler picks one of them to start a copy, and adds
barriers of its own within the team. Those are not known, so the only race that is sure is a read of a tile
for whose copy no warp at all has waited.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial

from ir_parser.checks.sync.instructions import barriers
from ir_parser.checks.sync.instructions.barriers import BARRIER_BYTES, BarrierOperand, on_barrier
from ir_parser.checks.sync.instructions.operation import Effect, Invocation, Kernel, unknown
from ir_parser.checks.sync.machine import mbarriers, stories
from ir_parser.checks.sync.machine.barriers import Box, Filling
from ir_parser.checks.sync.machine.cluster import Cluster, Halt, Step
from ir_parser.checks.sync.machine.lanes import first_lane, in_lane
from ir_parser.checks.sync.machine.warps import Site, Strand
from ir_parser.checks.sync.program.arithmetic import reader
from ir_parser.checks.sync.program.expressions import is_private
from ir_parser.checks.sync.program.outline import Assignment, Control
from ir_parser.checks.sync.program.provenance import sources
from ir_parser.ir.expr import Binary, Buffer, Call, Expr, IntImm, TensorLoad, TensorRegion
from ir_parser.ir.node import Node
from ir_parser.ir.stmt import AllocBuffer
from ir_parser.ir.types import INT32

_OWN_BARRIERS = "shared.barrier"
_BARRIER_SCOPES = (_OWN_BARRIERS, "shared.cluster_barrier")
_READ_COST = 12


def holds_barriers(node: Node) -> bool:
    return isinstance(node, Buffer) and node.ty.storage_scope in _BARRIER_SCOPES


def allocate(kernel: Kernel, allocation: AllocBuffer) -> None:
    """The compiler initialises the barriers before any thread starts."""
    buffer, counts, span = allocation.buffer, allocation.annotations.get("arrive_counts"), allocation.span
    kernel.is_pipelined = True
    if buffer.ty.storage_scope != _OWN_BARRIERS:
        kernel.stop(span, "the other blocks of the cluster are not simulated")
    elif buffer in kernel.escaped:
        kernel.stop(span, f"`{buffer.name}` is given to code that cannot be followed")
    elif not isinstance(counts, tuple) or buffer not in kernel.expressions.allocations:
        kernel.stop(span, f"the counts of `{buffer.name}` are not known")
    else:
        site, start = Site(span, buffer), kernel.expressions.allocations[buffer].start

        def step(cluster: Cluster, strand: Strand) -> None:
            for at, count in enumerate(() if start in cluster.mbarriers else counts):
                name = f"{buffer.name}[{at}]"
                mbarriers.initialise(cluster, site, start + at * BARRIER_BYTES, name, count, stamp=0)
                # Production's kernels arrive in every round at barriers for which only some variants wait.
                cluster.mbarriers[start + at * BARRIER_BYTES].may_go_unwatched = True

        kernel.outline.synchronisation(lambda: step)


def _address(node: Node) -> Node:
    """A barrier is given as an element, as a buffer of one, or by its address."""
    is_place = isinstance(node, Buffer | TensorLoad)
    return Call(node.span, None, "tirx.address_of", (node,)) if is_place else node


def _barriers(operation: Invocation) -> list[Node]:
    outline = operation.kernel.outline
    return [
        _address(each) for each in operation.arguments if any(map(holds_barriers, sources(outline, [each])))
    ]


def _let_team_catch_up(kernel: Kernel) -> None:
    """Let the warps that are earlier in the program go first, as the compiler's barriers may make them."""
    loops = [control for control in kernel.outline.around() if control.is_loop][::-1]
    own = kernel.outline.next_number()

    def step(cluster: Cluster, strand: Strand) -> bool:
        warp = strand.warp
        warp.turn = (*(part for loop in loops for part in (loop.number, cluster.visits[loop][warp])), own)
        return True

    kernel.outline.effect(lambda: step)


def count_iteration(kernel: Kernel, loop: Control) -> None:
    def step(cluster: Cluster, strand: Strand) -> None:
        cluster.visits[loop][strand.warp] += 1

    kernel.outline.effect(lambda: step)


def like(effect: Effect, name: str, *parameters: str) -> Effect:
    """Return the effect of the PTX instruction that an operation on a barrier stands for."""

    def restated(operation: Invocation) -> None:
        if len(operation.arguments) != len(parameters) + 1:
            unknown(operation)
            return
        barrier, *rest = operation.arguments
        _let_team_catch_up(operation.kernel)
        arguments = _address(barrier), *rest
        effect(Invocation(operation.kernel, operation.node, name, arguments, ("addr", *parameters)))

    return restated


def _numbered(operation: Invocation, name: str) -> None:
    if len(operation.arguments) != 2 or not isinstance(given := operation.arguments[0], Expr):
        unknown(operation)
        return
    # The number goes to the hardware in a register, of which only the low bits count.
    threads = operation.arguments[1]
    number = Binary(given.span, None, "BitwiseAnd", given, IntImm(given.span, INT32, 15))
    barriers.numbered(Invocation(operation.kernel, operation.node, name, (number, threads), ("a", "b")))


arrive_at_numbered = partial(_numbered, name="bar.arrive")


def synchronise(operation: Invocation) -> None:
    """Without a count, and under a test of the thread's index, it becomes a barrier of the team."""
    kernel = operation.kernel
    tested = sources(
        kernel.outline, (each for control in kernel.outline.around() for each in control.operands)
    )
    if operation.arguments:
        _numbered(operation, "bar.sync")
    elif any(
        kernel.launch.is_thread_id(node) or getattr(node, "op", "").startswith("tl.") for node in tested
    ):
        _let_team_catch_up(operation.kernel)
    else:
        barriers.whole_block(operation)


def _box(kernel: Kernel, place: TensorRegion | TensorLoad) -> Callable[[Strand], Box | None]:
    """Return a function that gives some elements of a region, as the first lane has it, if any are known."""
    term = kernel.expressions.term
    if isinstance(place, TensorLoad):
        parts = [(reader(term(index)), reader(1)) for index in place.indices]
    else:
        parts = [(reader(term(part.min)), reader(term(part.extent))) for part in place.region]

    def box(strand: Strand) -> Box | None:
        lane, ranges = first_lane(strand.mask), []
        for first, extent in ((first(strand), extent(strand)) for first, extent in parts):
            if first is None:
                return None
            start = in_lane(first, lane)
            ranges.append(range(start, start + (1 if extent is None else in_lane(extent, lane))))
        return tuple(ranges)

    return box


def _overlap(first: Box, second: Box) -> bool:
    return all(max(a.start, b.start) < min(a.stop, b.stop) for a, b in zip(first, second, strict=False))


def read(kernel: Kernel, place: TensorRegion | TensorLoad, site: Site) -> None:
    if not (place.source.ty.storage_scope or "").startswith("shared") or holds_barriers(place.source):
        return

    def make() -> Step:
        boxes = _box(kernel, place)

        def step(cluster: Cluster, strand: Strand) -> None:
            cluster.work += _READ_COST
            for filled, filling in cluster.fillings.get(place.source, {}).items():
                if not filling.is_awaited and (box := boxes(strand)) and _overlap(box, filled):
                    raise Halt(stories.unfilled(strand.warp, site, filling))

        return step

    _let_team_catch_up(kernel)
    kernel.outline.effect(make)


def _use_tiles(operation: Invocation) -> None:
    """The last argument of a tile operation is the region that it writes."""
    *given, target = operation.arguments
    for region in (each for each in given if isinstance(each, TensorRegion)):
        starts = tuple(part.min for part in region.region)
        read(operation.kernel, region, Site(operation.span, region.source, starts))
    if isinstance(target, TensorRegion) and is_private(target.source):
        operation.kernel.expressions.assign_term(
            target.source, Assignment(operation.span, None), lambda: None
        )


def compute(operation: Invocation) -> None:
    (unknown if _barriers(operation) else _use_tiles)(operation)


def other(operation: Invocation) -> None:
    """An intrinsic with no row of its own. It cannot touch a barrier that it is not given."""
    if _barriers(operation):
        unknown(operation)


def _is_first_of_team(cluster: Cluster, strand: Strand, site: Site) -> bool:
    """Count a warp's visit, and return whether no other warp has come as often."""
    visits = cluster.visits[site]
    most = max(visits.values(), default=0)
    visits[strand.warp] += 1
    return visits[strand.warp] > most


def _bytes(kernel: Kernel, regions: Sequence[TensorRegion]) -> int:
    """Return the size of a copy, or 0 if it is not known. One side may be only the corner of its tile."""
    counts = [
        math.prod(kernel.expressions.constant(part.extent) or 0 for part in each.region) for each in regions
    ]
    dtype = regions[0].source.ty.dtype
    return max(counts) * dtype.bits // 8 if dtype and all(counts) else 0


def copy(operation: Invocation) -> None:
    """One thread announces the bytes and starts the copy. The arrival is left to the author."""
    kernel, given = operation.kernel, _barriers(operation)
    source, target = operation.arguments[-2:]
    if not given:
        _use_tiles(operation)
        return
    if not (isinstance(source, TensorRegion) and isinstance(target, TensorRegion)):
        unknown(operation)
        return

    def make() -> Step:
        operand, boxes = BarrierOperand(operation, given[0]), _box(kernel, target)
        size, site = _bytes(kernel, (source, target)), operand.site

        def step(cluster: Cluster, strand: Strand) -> bool:
            (barrier, _, _), *_ = operand.each(cluster, strand)
            if _is_first_of_team(cluster, strand, site):
                if box := boxes(strand):
                    filling = Filling(site, strand.warp, barrier, barrier.number)
                    cluster.fillings.setdefault(target.source, {})[box] = filling
                barrier.phase.expected_bytes += size
                mbarriers.deliver(cluster, strand.warp, site, barrier, size, None)
            return True

        return step

    _let_team_catch_up(operation.kernel)
    on_barrier(operation, make)


def _arrive_when_done(operation: Invocation, is_once_for_team: bool) -> None:
    def make() -> Step:
        operand = BarrierOperand(operation, _barriers(operation)[0])

        def step(cluster: Cluster, strand: Strand) -> bool:
            (barrier, _, _), *_ = operand.each(cluster, strand)
            if not is_once_for_team or _is_first_of_team(cluster, strand, operand.site):
                mbarriers.arrive(cluster, strand.warp, operand.site, barrier, 1)
            return True

        return step

    _let_team_catch_up(operation.kernel)
    on_barrier(operation, make)


def multiply(operation: Invocation) -> None:
    """One thread starts a product in tensor memory, which arrives at its barrier when it is done."""
    _use_tiles(operation)
    if _barriers(operation):
        _arrive_when_done(operation, is_once_for_team=True)


def commit(operation: Invocation) -> None:
    """One lane of each warp has the tensor cores arrive."""
    if _barriers(operation):
        _arrive_when_done(operation, is_once_for_team=False)
    else:
        unknown(operation)
