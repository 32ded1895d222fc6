"""Operations that add to a tile which nothing has written."""

from __future__ import annotations

from collections.abc import Collection

from ir_parser.diagnostics.findings import PendingFix
from ir_parser.dialects.tilelang import rules
from ir_parser.dialects.tilelang.checks.accesses import StatementAccesses
from ir_parser.dialects.tilelang.values import FRAGMENT, LOCAL, SHARED
from ir_parser.dialects.tir.convert import defined_here
from ir_parser.ir.expr import Binary, Buffer, Expr, TensorLoad, TensorRegion
from ir_parser.ir.stmt import AllocBuffer, BufferStore, For, IfThenElse, TilePrimitiveCall, Undecided, While
from ir_parser.script import edits
from ir_parser.script.binder import callee_text
from ir_parser.script.parser import Parser

ADDING_PRODUCT = "tl.gemm_accumulate"
ADDING_REDUCTION = "tl.reduce_accumulate"
_SCOPES = (FRAGMENT, LOCAL, *SHARED)
_ADVICE = {
    ADDING_PRODUCT: "call `T.clear({name})` first, or pass `clear_accum=True`",
    ADDING_REDUCTION: "fill it first, or drop `clear=False`",
}


def check(parser: Parser, found: list[StatementAccesses], beyond: Collection[Buffer]) -> None:
    allocated: dict[Buffer, StatementAccesses] = {}
    unwritten: set[Buffer] = set()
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
        unwritten -= step.writes


def _combines(value: Expr, target: Buffer) -> bool:
    """Whether a value is of the form `c[i] + x` or `T.max(c[i], x)`."""
    operands = (value.a, value.b) if isinstance(value, Binary) else ()
    return any(isinstance(operand, TensorLoad) and operand.source is target for operand in operands)


def _clear(product: StatementAccesses, allocation: StatementAccesses) -> PendingFix | None:
    """Return a fix that clears the accumulator before the outermost loop that lacks its allocation."""
    call, target = product.statement.span, allocation.statement
    assert isinstance(product.statement, TilePrimitiveCall) and isinstance(target, AllocBuffer)
    namespace = callee_text(call).rpartition(".")[0]
    inner = product.around[len(allocation.around) :]
    anchor = inner[0].span if inner else call
    text = anchor.origin.fragment.line(anchor.node.lineno)
    starts_statement = text.split()[:1] in (["for"], ["while"], ["if"], ["with"]) if inner else True
    if product.statement.op != ADDING_PRODUCT or not (namespace and starts_statement) or anchor.origin.call:
        return None
    statement, start = f"{namespace}.clear({target.buffer.name})", (anchor.node.lineno, 0)
    line = f"{text[: len(text) - len(text.lstrip())]}{statement}\n"
    return PendingFix(f"Add `{statement}`", ((edits.between(anchor.origin, start, start), line),))


def _may_follow_a_write(step: StatementAccesses, target: Buffer, others: list[StatementAccesses]) -> bool:
    """Whether the read may be skipped in a loop's first iterations, while a later statement writes."""
    conditions = [at for at, outer in enumerate(step.around) if isinstance(outer, IfThenElse | Undecided)]
    loops = [
        outer
        for outer in step.around[: max(conditions, default=0)]
        if isinstance(outer, While | Undecided) or (isinstance(outer, For) and not outer.thread_binding)
    ]
    return bool(loops) and any(
        other is not step and target in other.writes and loops[0] in other.around for other in others
    )
