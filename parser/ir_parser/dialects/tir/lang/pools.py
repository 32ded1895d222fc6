"""The pools that hand out shared memory and tensor memory."""

from __future__ import annotations

import math

from ir_parser.dialects.tir.builder import emit
from ir_parser.dialects.tir.builtins import layouts
from ir_parser.dialects.tir.builtins.buffers import declare, to_shape, without_floats
from ir_parser.dialects.tir.convert import to_dtype
from ir_parser.dialects.tir.handlers import access
from ir_parser.dialects.tir.handlers.operands import buffer_data
from ir_parser.dialects.tir.lang.objects import Emitter, constructor, depend_on, integer, method
from ir_parser.dialects.tir.values import LibraryObject
from ir_parser.ir.expr import Buffer, BufferType, Expr, IntImm, Opaque, Role, TensorLoad, Var
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.stmt import (
    DYNAMIC_SHARED_BYTES,
    AllocBuffer,
    AttrStmt,
    Evaluate,
    ScopeIdDef,
    ScopeIdDefStmt,
)
from ir_parser.ir.types import INT32, INT64, UINT32, DType, PointerType
from ir_parser.script.values import UNKNOWN, Argument, Value

_SHARED, _TENSOR = ["SMEMPool"], ["TMEMPool"]
_COLUMN_BITS = 32


@constructor({"T.SMEMPool": "Hands out buffers from one block of dynamic shared memory."})
def _shared_pool(made: Emitter) -> Value:
    if given := made.call.given("ptr"):
        return made.new("SMEMPool", buf=None, ptr=given.value, offset=0, max_offset=0)
    ty = BufferType(made.span, DType("uint", 8), "shared.dyn", (access.integer(0, made.span),))
    memory = Buffer(made.span, ty, is_borrowed=True)
    emit(made.parser, AllocBuffer(made.span, memory))
    return made.new("SMEMPool", buf=memory, ptr=buffer_data(memory, made.span), offset=0, max_offset=0)


def _size(shape: tuple[Expr, ...] | None) -> int | None:
    extents = layouts.constant_shape(shape)
    return None if extents is None else math.prod(extents)


def _move(made: Emitter, pool: LibraryObject, offset: int | None) -> None:
    most = integer(pool.fields["max_offset"])
    is_known = offset is not None and most is not None
    made.change(
        pool,
        offset=UNKNOWN if offset is None else offset,
        max_offset=max(offset or 0, most or 0) if is_known else UNKNOWN,
    )


def take(made: Emitter, pool: Value, ty: BufferType, align: Value) -> Buffer:
    """Declare a buffer at a shared pool's next free place."""
    data, start, step, size = None, None, integer(align), _size(ty.shape)
    bits = ty.dtype and ty.dtype.bits * ty.dtype.lanes
    pool = pool.fields.get("pool", pool) if isinstance(pool, LibraryObject) else pool  # It may be wrapped.
    if isinstance(pool, LibraryObject) and pool.class_name in _SHARED:
        data, start = pool.fields["ptr"], integer(pool.fields["offset"])
        start = None if start is None or step is None else -(-start // step) * step if step > 0 else start
        _move(made, pool, None if start is None or size is None or not bits else start - (-size * bits // 8))
    is_known = start is not None and bits
    ty.elem_offset = (
        access.integer((start or 0) * 8 // (bits or 1), made.span) if is_known else made.unknown()
    )
    ty.data_alignment = align if step is None or step > 0 else ty.data_alignment
    pointer = data if isinstance(data, Expr) else Opaque(made.span, PointerType())
    return declare(made.parser, Buffer(made.span, ty), pointer, made.span)


def _requested(made: Emitter, scope: Value) -> BufferType:
    parser, dtype = made.parser, made.call["dtype"]
    return BufferType(
        made.span,
        to_dtype(parser, dtype) if isinstance(dtype.value, str) else None,
        scope if isinstance(scope, str) else None,
        without_floats(parser, to_shape(parser, made.call["shape"])),
    )


@method(_SHARED, alloc="Takes a buffer from the pool.")
def _allocate(made: Emitter) -> Value:
    call = made.call
    ty = _requested(made, call["scope"].value)
    ty.layout = UNKNOWN if call.given("strides") else call["layout"].value
    layouts.place(made.parser, ty, call.given("layout"), is_allocated=True)
    return take(made, made.receiver, ty, call["align"].value)


@method(_SHARED, alloc_tcgen05_mma_AB="Takes a buffer from the pool, swizzled for the tensor cores.")
def _allocate_operand(made: Emitter) -> Value:
    ty, mode = _requested(made, "shared.dyn"), made.call["swizzle_mode"].value
    length = (
        {"auto": layouts.WIDEST_SWIZZLE, "none": 0}.get(mode)
        if isinstance(mode, str)
        else layouts.swizzle_of(mode)
    )
    ty.layout, ty.placement = (
        UNKNOWN,
        layouts.for_tensor_cores(ty.dtype, length, layouts.constant_shape(ty.shape)),
    )
    return take(made, made.receiver, ty, made.call["align"].value)


@method([*_SHARED, *_TENSOR], move_base_to="Sets where the next buffer starts. Buffers may then overlap.")
def _move_base(made: Emitter) -> Value:
    _move(made, made.receiver, integer(next(iter(made.call.ordered()), Argument(UNKNOWN, made.span)).value))
    return None


@method(_SHARED, commit="Fixes the size of the pool. It comes after the last allocation.")
def _commit(made: Emitter) -> Value:
    pool, span = made.receiver, made.span
    if pool.fields["buf"] is not None:
        depend_on(made.parser, pool)
        needed, given = integer(pool.fields["max_offset"]), made.call.given("size")
        size = integer(given.value) if given else needed
        if size is not None and needed is not None and size < needed:
            raise made.refuse(f"the pool's buffers need {needed:,} bytes, which is more than {size:,}")
        total = made.unknown(INT64) if size is None else IntImm(span, INT64, size)
        emit(
            made.parser,
            AttrStmt(span, None, DYNAMIC_SHARED_BYTES, total, Evaluate(span, IntImm(span, INT32, 0))),
        )
    return None


@constructor({"T.TMEMPool": "Hands out buffers from tensor memory."})
def _tensor_pool(made: Emitter) -> Value:
    call = made.call
    settings = {
        name: call[name].value for name in ("total_cols", "cta_group", "alloc_warp", "sync_after_alloc")
    }
    if given := call.given("tmem_addr"):
        slot = given.value
    else:
        ty = BufferType(made.span, UINT32, "shared.dyn", (access.integer(1, made.span),))
        slot = take(made, call["pool"].value, ty, 4)
    if isinstance(slot, Buffer):
        slot = TensorLoad(made.span, slot.ty.dtype, slot, (access.integer(0, made.span),))
    freer = (call.given("dealloc_warp") or call["alloc_warp"]).value
    return made.new("TMEMPool", **settings, dealloc_warp=freer, addr=slot, offset=0, max_offset=0)


@method(
    _TENSOR,
    **dict.fromkeys(
        ("alloc", "alloc_sf", "alloc_tcgen05_mma_A", "alloc_tcgen05_mma_C", "alloc_tcgen05_mma_D"),
        "Takes columns of tensor memory from the pool.",
    ),
)
def _allocate_columns(made: Emitter) -> Value:
    call, pool, ty = made.call, made.receiver, _requested(made, "tmem")
    shape, start = layouts.constant_shape(ty.shape), integer(pool.fields["offset"])
    columns = integer(call["cols"].value)
    is_plain = call.entry.name.endswith(".alloc") and not (call.given("cols") or call.given("layout"))
    if is_plain and shape and len(shape) == 2 and ty.dtype:
        columns = shape[1] * ty.dtype.bits // _COLUMN_BITS
    end, total = (
        None if start is None or columns is None else start + columns,
        integer(pool.fields["total_cols"]),
    )
    if end and total is not None and end > total:
        made.parser.blame(made.refuse(f"this ends at column {end}, but the pool has {total}"), made.span.node)
        end = None
    _move(made, pool, end)
    ty.layout, ty.allocated_addr = layouts.LAYOUT, UNKNOWN if start is None else start
    return declare(made.parser, Buffer(made.span, ty), Opaque(made.span, PointerType()), made.span)


def _is_warp(made: Emitter, number: Value) -> Expr:
    warp = Var(made.span, INT32, role=Role(NameKind.SCOPE_ID))
    emit(made.parser, ScopeIdDefStmt(made.span, ScopeIdDef(made.span, (warp,), None, ("cta", "warp"))))
    return made.op("EQ", warp, number)


@method(_TENSOR, commit="Has one warp allocate the pool's columns.")
def _commit_columns(made: Emitter) -> Value:
    pool = made.receiver.fields
    slot = pool["addr"]
    address = (
        made.pointer(slot.source, *slot.indices[:1]) if isinstance(slot, TensorLoad) else made.pointer(None)
    )
    with made.when(_is_warp(made, pool["alloc_warp"])):
        instruction = f"ptx.tcgen05.alloc.cta_group::{pool['cta_group']}.sync.aligned.shared::cta.b32"
        made.run(instruction, dst=address, ncols=made.unsigned(pool["total_cols"]))
        if pool["sync_after_alloc"]:
            made.run("cuda.warp_sync")
    return None


@method(_TENSOR, dealloc="Has one warp free the pool's columns.")
def _free_columns(made: Emitter) -> Value:
    pool = made.receiver.fields
    with made.when(_is_warp(made, pool["dealloc_warp"])):
        made.run(f"ptx.tcgen05.relinquish_alloc_permit.cta_group::{pool['cta_group']}.sync.aligned")
        instruction = f"ptx.tcgen05.dealloc.cta_group::{pool['cta_group']}.sync.aligned.b32"
        made.run(instruction, taddr=made.number(pool["addr"]), ncols=made.unsigned(pool["total_cols"]))
    return None
