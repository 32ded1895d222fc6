"""Statements that read a tile, or add to one, which nothing has written."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from ir_parser.diagnostics.findings import PendingFix
from ir_parser.dialects.tilelang import rules
from ir_parser.dialects.tilelang.checks.accesses import StatementAccesses
from ir_parser.dialects.tilelang.values import FRAGMENT, LOCAL, SHARED, is_device_value, is_uniform
from ir_parser.dialects.tir.convert import defined_here
from ir_parser.ir.accesses import operands
from ir_parser.ir.expr import Binary, Buffer, Call, Cast, Expr, TensorLoad, TensorRegion, Var
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.outline import substatements
from ir_parser.ir.purity import is_pure
from ir_parser.ir.stmt import (
    AllocBuffer,
    Bind,
    BufferStore,
    For,
    IfThenElse,
    Stmt,
    TilePrimitiveCall,
    Undecided,
    While,
)
from ir_parser.script import edits
from ir_parser.script.binder import callee_text
from ir_parser.script.parser import Parser

ADDING_PRODUCT = "tl.gemm_accumulate"
ADDING_TENSOR_PRODUCT = "tl.tcgen05_gemm_accumulate"
_ADDING_PRODUCTS = (ADDING_PRODUCT, ADDING_TENSOR_PRODUCT)
ADDING_REDUCTION = "tl.reduce_accumulate"
_SCOPES = (FRAGMENT, LOCAL, *SHARED)
_ADVICE = {
    **dict.fromkeys(_ADDING_PRODUCTS, "call `T.clear({name})` first, or pass `clear_accum=True`"),
    ADDING_REDUCTION: "fill it first, or drop `clear=False`",
}


def check(parser: Parser, found: list[StatementAccesses], beyond: Collection[Buffer]) -> None:
    allocated: dict[Buffer, StatementAccesses] = {}
    unwritten: set[Buffer] = set()
    written = {tile for step in found for tile in step.writes}
    for step in found:
        match step.statement:
            case AllocBuffer(buffer=buffer) if buffer.ty.storage_scope in _SCOPES and buffer not in beyond:
                allocated[buffer] = step
                unwritten.add(buffer)
            case TilePrimitiveCall(op=op, args=(*_, TensorRegion(source=target))) if op in _ADVICE:
                if target in unwritten and not _may_follow_a_write(step, target, found):
                    span = step.statement.span
                    message = (
                        f"`{callee_text(span)}` adds to `{target.name}`, which nothing has written; "
                        + _ADVICE[op].format(name=target.name)
                    )
                    notes, fix = defined_here(target), _clear(step, allocated[target])
                    parser.report(rules.UNCLEARED_ACCUMULATOR, message, span, *notes, fix=fix)
            case BufferStore(buffer=target, value=value) if target in unwritten and _combines(value, target):
                if not _may_follow_a_write(step, target, found):
                    message = f"this updates `{target.name}`, which nothing has written; fill it first"
                    span = step.statement.span
                    parser.report(rules.UNCLEARED_ACCUMULATOR, message, span, *defined_here(target))
        for tile in sorted(unwritten & step.reads - step.writes, key=lambda tile: tile.name):
            if _surely_reads(step, tile, tile not in written) and not _may_follow_a_write(step, tile, found):
                message = f"this reads `{tile.name}`, which nothing has written; fill it first"
                parser.report(
                    rules.UNFILLED_TILE, message, step.statement.span, *defined_here(tile), subject=tile
                )
        unwritten -= step.writes


def check_outputs(
    parser: Parser, params: Sequence[Var | Buffer], found: list[StatementAccesses], beyond: Collection[Buffer]
) -> None:
    for output in params:
        is_output = isinstance(output, Buffer) and output.kind is NameKind.OUTPUT and output not in beyond
        if is_output and found[1:] and not any(output in step.writes for step in found):
            message = f"the kernel never writes its output `{output.name}`"
            parser.report(rules.UNFILLED_TILE, message, output.span)


def _surely_reads(step: StatementAccesses, tile: Buffer, is_never_written: bool) -> bool:
    match step.statement:
        case TilePrimitiveCall(args=(*sources, _)):
            return any(isinstance(item, TensorRegion) and item.source is tile for item in sources)
        case BufferStore(value=Call(op="tirx.if_then_else", args=(condition, *arms))) if is_never_written:
            return is_device_value(condition) and any(
                isinstance(arm, Expr) and _combines(arm, tile) for arm in arms
            )
        case BufferStore(value=value) | Bind(value=value):
            return _combines(value, tile)
    return False


def _combines(value: Expr, target: Buffer) -> bool:
    """Whether a value is computed from an element of the target, under no condition."""
    pending, seen = [value], set()
    while pending:
        seen.add(node := pending.pop())
        if isinstance(node, TensorLoad) and node.source is target:
            return True
        is_call = (
            isinstance(node, Call) and is_pure(node) and len(node.args) == 1 and "address" not in node.op
        )
        if isinstance(node, Binary | Cast) or is_call:
            pending += [part for part in operands(node) if isinstance(part, Expr) and part not in seen]
    return False


def _clear(product: StatementAccesses, allocation: StatementAccesses) -> PendingFix | None:
    """Return a fix that clears the accumulator before the outermost loop that lacks its allocation."""
    call, target = product.statement.span, allocation.statement
    assert isinstance(product.statement, TilePrimitiveCall) and isinstance(target, AllocBuffer)
    namespace = callee_text(call).rpartition(".")[0]
    inner = product.around[len(allocation.around) :]
    anchor = inner[0].span if inner else call
    text = anchor.origin.fragment.line(anchor.node.lineno)
    starts_statement = text.split()[:1] in (["for"], ["while"], ["if"], ["with"]) if inner else True
    if (
        product.statement.op not in _ADDING_PRODUCTS
        or not (namespace and starts_statement)
        or anchor.origin.call
    ):
        return None
    statement, start = f"{namespace}.clear({target.buffer.name})", (anchor.node.lineno, 0)
    line = f"{text[: len(text) - len(text.lstrip())]}{statement}\n"
    return PendingFix(f"Add `{statement}`", ((edits.between(anchor.origin, start, start), line),))


def _may_pick_warps(statement: Stmt) -> bool:
    return isinstance(statement, Undecided) or (
        isinstance(statement, IfThenElse) and not is_uniform(statement.condition)
    )


def _arm(step: StatementAccesses, branch: Stmt) -> Stmt | None:
    """Return the part of a branch that holds a statement, if one does."""
    if branch not in step.around:
        return None
    inner = (*step.around, step.statement)[step.around.index(branch) + 1]
    arms = substatements(branch)
    return next((arm for arm in arms if arm is inner or inner in substatements(arm)), inner)


def _may_follow_a_write(step: StatementAccesses, target: Buffer, others: list[StatementAccesses]) -> bool:
    """Whether a later statement may write first: in other warps, or in an iteration that skips the read."""
    writers = [other for other in others if target in other.writes and other is not step]
    for branch in filter(_may_pick_warps, step.around):
        if any(_arm(other, branch) is not _arm(step, branch) for other in writers):
            return True
    conditions = [at for at, outer in enumerate(step.around) if isinstance(outer, IfThenElse | Undecided)]
    loops = [
        outer
        for outer in step.around[: max(conditions, default=0)]
        if isinstance(outer, While | Undecided) or (isinstance(outer, For) and not outer.thread_binding)
    ]
    return bool(loops) and any(
        other is not step and target in other.writes and loops[0] in other.around for other in others
    )
