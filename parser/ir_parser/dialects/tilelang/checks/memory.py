"""How much shared memory a kernel needs, and how many registers a tile does."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from ir_parser.dialects.tilelang import symbolic
from ir_parser.dialects.tilelang.checks.accesses import StatementAccesses, is_built, steps
from ir_parser.dialects.tilelang.convert import number
from ir_parser.dialects.tilelang.values import GLOBAL, SHARED, Tile
from ir_parser.ir.expr import Buffer, Expr
from ir_parser.ir.printer import show
from ir_parser.ir.stmt import AllocBuffer, For, Stmt, Undecided

STAGES = "num_stages"
"""The annotation of a pipelined loop."""
SCHEDULED = "order"
"""The annotation of a pipelined loop whose author gives the order of its statements."""


def size_of(buffer: Buffer) -> int | None:
    dtype, shape = buffer.ty.dtype, buffer.ty.shape
    if dtype is None or shape is None or not symbolic.is_constant(shape):
        return None
    return -(-math.prod(number(extent) or 0 for extent in shape) * dtype.bits * dtype.lanes // 8)


def registers_of(tile: Tile) -> int | None:
    """Return the fewest registers of 4 bytes that each thread needs for a tile."""
    size = size_of(tile)
    return -(-size // (4 * tile.holders)) if size and tile.holders else None


class Allocation(NamedTuple):
    buffer: Tile
    stages: Expr | None
    """The number of copies of the buffer that a pipeline keeps."""
    lifetime: range
    """The kernel's top-level statements from the buffer's first use to its last."""
    is_certain: bool

    @property
    def size(self) -> int | None:
        one, copies = size_of(self.buffer), number(self.stages) if self.stages else 1
        return None if one is None or copies is None else one * max(copies, 1)

    @property
    def least(self) -> int:
        """The least memory that the buffer takes, whatever the Unknown values are."""
        return (self.size or size_of(self.buffer) or 0) if self.is_certain else 0

    def __str__(self) -> str:
        buffer, one = self.buffer, size_of(self.buffer)
        shape = buffer.spelt_shape if buffer.ty.shape is None else symbolic.spell_shape(buffer.ty.shape)
        size = f"{one:,}" if one is not None else f"{shape} of {buffer.ty.dtype or buffer.spelt_dtype}"
        stages = f" x {show(self.stages)} stages" if self.stages and number(self.stages) not in (0, 1) else ""
        return f"{buffer.name or '?'} {size}{stages}"


def _top_level(step: StatementAccesses) -> Stmt:
    """Return the outermost statement around a step that surely still exists when memory is planned."""
    lasting = (
        outer
        for outer in step.around
        if not (isinstance(outer, Undecided) or (isinstance(outer, For) and number(outer.extent) == 1))
    )
    return next(lasting, step.statement)


def allocations(body: Sequence[Stmt]) -> list[Allocation]:
    """Return the shared buffers that a kernel's statements use."""
    groups = groupby(steps(body), key=_top_level)
    found = [(position, step) for position, (_, group) in enumerate(groups) for step in group]
    uses: dict[Buffer, list[tuple[int, StatementAccesses]]] = {}
    for position, step in found:
        for buffer in step.reads | step.writes:
            uses.setdefault(buffer, []).append((position, step))
    return [
        _allocation(buffer, uses[buffer])
        for _, step in found
        if isinstance(step.statement, AllocBuffer)
        and isinstance(buffer := step.statement.buffer, Tile)
        and buffer.ty.storage_scope in SHARED
        and buffer in uses
    ]


def _allocation(buffer: Tile, uses: list[tuple[int, StatementAccesses]]) -> Allocation:
    sure = [(at, step) for at, step in uses if is_built(step)]
    counted = sure or uses
    stages = next(_pipelines(buffer, [step for _, step in counted]), None)
    return Allocation(buffer, stages, range(counted[0][0], counted[-1][0] + 1), bool(sure))


def _pipelines(buffer: Buffer, uses: list[StatementAccesses]) -> Iterator[Expr]:
    """Yield the stages of each pipeline that fills the buffer from global memory, and then reads it."""
    for at, step in enumerate(uses):
        if buffer in step.writes - step.reads and any(read.ty.storage_scope == GLOBAL for read in step.reads):
            loops = [outer for outer in step.around if isinstance(outer, For) and STAGES in outer.annotations]
            for loop in loops[-1:]:
                stages = loop.annotations[STAGES]
                if isinstance(stages, Expr) and any(
                    buffer in later.reads and loop in later.around for later in uses[at:]
                ):
                    yield stages


def peak(found: Sequence[Allocation]) -> list[Allocation]:
    """Return the buffers in use at the peak. TileLang reuses the memory of one that is no longer used."""
    moments = ([item for item in found if other.lifetime.start in item.lifetime] for other in found)
    return max(moments, key=lambda live: sum(item.least for item in live), default=[])


def summary(found: Sequence[Allocation]) -> Iterator[str]:
    if not found:
        yield "Shared memory: none"
        return
    sizes = [item.size for item in found if item.is_certain and item.size is not None]
    parts = ", ".join(map(str, found))
    if len(sizes) < len(found):
        yield f"Shared memory: {parts}"
        return
    most = sum(item.least for item in peak(found))
    reuse = f", of {sum(sizes):,} that are not all in use at once" if most < sum(sizes) else ""
    yield f"Shared memory: {most:,} bytes{reuse} ({parts})"
