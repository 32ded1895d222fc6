"""Misuses of a tile that a `T.Pipelined` loop fills ahead of time, in one copy for each stage."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ir_parser.affine.linear import constant_difference
from ir_parser.diagnostics.findings import Finding
from ir_parser.diagnostics.model import Severity
from ir_parser.dialects.tilelang import rules
from ir_parser.dialects.tilelang.checks.accesses import StatementAccesses
from ir_parser.dialects.tilelang.checks.kernels import KernelBody, is_unconditional
from ir_parser.dialects.tilelang.checks.memory import SCHEDULED, STAGES
from ir_parser.dialects.tilelang.convert import number
from ir_parser.dialects.tilelang.nodes import TileOperation
from ir_parser.dialects.tilelang.tensor_cores import HOPPER
from ir_parser.dialects.tilelang.values import GLOBAL, SHARED
from ir_parser.ir.expr import Expr, TensorRegion
from ir_parser.ir.stmt import BufferStore, For

_REFUSED = replace(rules.PIPELINED_TILE, severity=Severity.ERROR)


def _prefetch(step: StatementAccesses) -> TensorRegion | None:
    """Return the shared tile that a statement fills from global memory."""
    match step.statement:
        case TileOperation(op="tl.copy", args=(*_, TensorRegion() as source, TensorRegion() as target)):
            is_load = source.source.ty.storage_scope == GLOBAL and target.source.ty.storage_scope in SHARED
            return target if is_load else None
    return None


def _stages(loop: object) -> int:
    stages = (
        loop.annotations.get(STAGES) if isinstance(loop, For) and SCHEDULED not in loop.annotations else None
    )
    return (number(stages) or 0) if isinstance(stages, Expr) else 0


def _is_whole(region: TensorRegion) -> bool:
    pairs = zip(region.region, region.source.ty.shape or (), strict=False)
    return all(constant_difference(part.extent, extent) == 0 for part, extent in pairs)


def check(kernel: KernelBody, capabilities: Sequence[int]) -> Iterator[Finding]:
    seen = set()
    for at, step in enumerate(kernel.steps):
        target = _prefetch(step)
        if not (target and _stages(step.around[-1]) and _is_whole(target) and is_unconditional(step)):
            continue
        tile, loop = target.source, step.around[-1]
        if (tile, loop) in seen or tile in kernel.program.unfollowed:
            continue
        seen.add((tile, loop))
        later = [other for other in kernel.steps[at + 1 :] if tile in other.reads | other.writes]
        inside = [other for other in later if loop in other.around]
        notes = (step.statement.span, "filled here"), (loop.span, "the pipelined loop")
        # Hopper gives the copies to warps of their own, and then takes these.
        is_refused = max(capabilities) < HOPPER
        for position, other in enumerate(inside):
            is_fill = isinstance(other.statement, TileOperation) and tile in other.writes
            is_update = isinstance(other.statement, BufferStore) and other.statement.buffer is tile
            if is_unconditional(other) and (is_fill or (is_update and is_refused)):
                problem = "filled again while an earlier stage reads it" if position else "written twice"
                message = (
                    f"`{tile.name}` is {problem}, which a pipelined loop cannot do before sm_90; "
                    "use a second tile, or `num_stages=0`"
                )
                if min(capabilities) < HOPPER:
                    yield Finding(
                        _REFUSED if is_refused else rules.PIPELINED_TILE, message, other.statement.span, notes
                    )
                break
        after = later[len(inside) :][:1]
        if (
            after
            and _stages(loop) > 1
            and tile not in after[0].writes
            and any(tile in o.reads for o in inside)
        ):
            message = (
                f"the loop keeps {_stages(loop)} copies of "
                f"`{tile.name}`, and after it this does not read the "
                "last one; copy the tile inside the loop, or use `num_stages=0`"
            )
            yield Finding(rules.PIPELINED_TILE, message, after[0].statement.span, notes)
