"""The kernel's one pool of shared memory, and the swizzled tiles that it hands out."""

from __future__ import annotations

from ir_parser.diagnostics.findings import Fault
from ir_parser.dialects.tir.builtins import layouts
from ir_parser.dialects.tir.builtins.buffers import to_shape, without_floats
from ir_parser.dialects.tir.convert import reject, to_dtype
from ir_parser.dialects.tir.handlers.operands import buffer_data
from ir_parser.dialects.tir.lang.objects import Emitter, depend_on
from ir_parser.dialects.tir.lang.pools import take
from ir_parser.dialects.tir.values import LibraryObject
from ir_parser.dialects.tirx_lite import rules
from ir_parser.dialects.tirx_lite.builder import KernelScope, call_tirx, is_certain, kernel_of
from ir_parser.dialects.tirx_lite.builtins.objects import DESCRIPTOR, emitting
from ir_parser.dialects.tirx_lite.handlers.conditions import is_run_time
from ir_parser.dialects.tirx_lite.values import TracedObject
from ir_parser.ir.expr import Buffer, BufferType, Call, Expr, Opaque
from ir_parser.ir.span import Span
from ir_parser.ir.types import PointerType
from ir_parser.script import rules as core
from ir_parser.script.binder import Arguments
from ir_parser.script.parser import Parser
from ir_parser.script.python import calls
from ir_parser.script.values import UNKNOWN, Argument, BuiltinMethod, Value
from ir_parser.targets.model import Target

_TILE_ALIGNMENT = 1024
_ATOM_ROWS = 8
_CHUNK_BYTES = 16


@emitting({"smem_pool": "The kernel's one pool of shared memory."})
def _pool(made: Emitter) -> Value:
    parser, kernel, base = made.parser, kernel_of(made.parser), made.call.given("base")
    if kernel and kernel.pool and is_certain(parser):
        first = kernel.pool.span, "the first pool"
        parser.report(rules.KERNEL_CONTRACT, "a kernel has only one pool; use the first", made.span, first)
        return kernel.pool
    data = [buffer_data(base.value, made.span) if isinstance(base.value, Buffer) else UNKNOWN] if base else []
    inner = call_tirx(parser, "T.SMEMPool", made.span, *data)
    pool = TracedObject(made.span, "SmemPool", {"pool": inner, "_is_committed": False})
    if kernel and is_certain(parser):
        kernel.pool = pool
    return pool


@emitting(
    {"SmemPool:alloc": "Takes a buffer from the pool. With `swizzle`, it is a tile for the tensor cores."}
)
def _allocate(made: Emitter) -> Value:
    parser, call = made.parser, made.call
    given, mode, align = call["shape"], call["swizzle"].value, call["align"].value
    if isinstance(given.value, int | Expr):
        reject(parser, given, "a shape such as `(128,)`")
    for extent in given.items() if isinstance(given.value, tuple | list) else ():
        if is_run_time(extent.value):
            raise Fault(
                core.ARGUMENT_TYPE, "an extent in shared memory must be known while tracing", extent.span
            )
    shape = without_floats(parser, to_shape(parser, given))
    ty = BufferType(made.span, to_dtype(parser, call["dtype"]), "shared.dyn", shape)
    swizzle = 0 if mode is None else layouts.swizzle_of(mode)
    if swizzle == 0:
        return take(made, made.receiver, ty, align)
    ty.layout, ty.placement = (
        UNKNOWN,
        layouts.for_tensor_cores(ty.dtype, swizzle, layouts.constant_shape(shape)),
    )
    buffer = take(made, made.receiver, ty, UNKNOWN if swizzle is None else align or _TILE_ALIGNMENT)
    if swizzle is None or not isinstance(given.value, tuple | list):
        parser.mark_escaped(buffer)
        return UNKNOWN
    _check_tile(given, ty, _CHUNK_BYTES << swizzle)
    return buffer if len(given.value) > 3 else _tile(made, buffer, tuple(given.value), mode)


def _check_tile(shape: Argument, ty: BufferType, atom_bytes: int) -> None:
    problem = None
    match shape.value:
        case [] | [_]:
            problem = "needs at least 2 dimensions"
        case [*_, int(rows), int()] if rows % _ATOM_ROWS:
            problem = f"needs a multiple of {_ATOM_ROWS} rows, not {rows}"
        case [*_, int(), int(columns)] if ty.dtype and (bits := columns * ty.dtype.bits) % (8 * atom_bytes):
            problem = f"needs rows of a multiple of {atom_bytes} bytes, not {bits / 8:g}"
    if problem:
        raise Fault(core.ARGUMENT_TYPE, f"a tile with this swizzle {problem}", shape.span)


def _tile(made: Emitter, buffer: Buffer, shape: tuple[Value, ...], mode: Value) -> TracedObject:
    dtype = buffer.ty.dtype
    fields: dict[str, Value] = {
        "buf": buffer,
        "shape": shape,
        "rows": shape[-2],
        "cols": shape[-1],
        "swizzle": mode,
    }
    fields |= {"dtype": str(dtype), "bits": dtype.bits} if dtype else {}
    if len(shape) == 3:
        return TracedObject(made.span, "KTile", {**fields, "stages": shape[0]})
    return TracedObject(made.span, "KTileView", {**fields, "stage": None})


@emitting({"SmemPool:commit": "Fixes the size of the pool. The kernel does that itself when it ends."})
def _commit(made: Emitter) -> Value:
    depend_on(made.parser, made.receiver)
    _commit_once(made.parser, made.receiver.fields, made.call.ordered(), made.span)
    made.change(made.receiver, _is_committed=True)
    return None


def finish_pool(parser: Parser, kernel: KernelScope, arch: Value) -> None:
    """Fix the size of the kernel's pool, and report one that is too large for the architecture."""
    if kernel.pool is None:
        return
    with parser.recovering(kernel.pool.span.node):
        _commit_once(parser, kernel.pool.fields, [], kernel.pool.span)
    inner = kernel.pool.fields["pool"]
    size = inner.fields["max_offset"] if isinstance(inner, LibraryObject) else None
    limit = Target.parse("cuda").with_arch(arch).shared_memory if isinstance(arch, str) else None
    if isinstance(size, int) and limit and size > limit:
        message = f"the pool has {size:,} bytes, but a block on {arch} may use only {limit:,}"
        parser.report(rules.POOL_LIMIT, message, kernel.pool.span)


def _commit_once(parser: Parser, pool: dict[str, Value], size: list[Argument], span: Span) -> None:
    if pool["_is_committed"] is False:
        method = BuiltinMethod(pool["pool"], parser.language.catalog.fields("SMEMPool")["commit"])
        calls.call(parser, method, Arguments(size), span)


def _address(made: Emitter, row: Value, column: Value) -> Expr:
    view = made.receiver.fields
    buffer = view["buf"]
    assert isinstance(buffer, Buffer)
    indices = map(made.number, (row, column) if view["stage"] is None else (view["stage"], row, column))
    return Call(made.span, PointerType(buffer.ty.dtype, "shared.dyn"), "tirx.address_of", (buffer, *indices))


@emitting(
    {
        "KTileView:ptr_to": "The address of one element of the tile.",
        "KTileView:m8n8": "The address of one row of an 8 by 8 matrix.",
    }
)
def _element(made: Emitter) -> Value:
    return _address(made, made.call["row"], made.call["col"])


@emitting(
    {"KTileView:m8n8x4": "The address that a lane gives to `ldmatrix` or `stmatrix` for four matrices."}
)
def _matrix_row(made: Emitter) -> Value:
    call, op = made.call, made.op
    column = op("Add", call["col"], op("Mul", op("RShift", call["lane"], 4), 8))
    return _address(made, op("Add", call["row"], op("BitwiseAnd", call["lane"], 15)), column)


@emitting(
    {
        "KTileView:mma_desc": "Encodes the descriptor by which the tensor cores read the tile.",
        "KTileView:encode": "Encodes the tile's descriptor, and also gives the offset of each step along K.",
    }
)
def _descriptor(made: Emitter) -> Value:
    major = made.call["major"]
    if isinstance(major.value, str) and major.value not in ("k", "mn"):
        raise Fault(core.ARGUMENT_TYPE, '`major` must be "k" or "mn"', major.span)
    value = made.scalar(DESCRIPTOR)
    made.store(value, Opaque(made.span, DESCRIPTOR, "", (_address(made, 0, 0),)))
    descriptor = TracedObject(made.span, "KDesc", {"value": value, "major": major.value})
    return (descriptor, UNKNOWN) if made.call.entry.takes("k0") else descriptor


@emitting({"smem_desc_add_16B_offset": "A descriptor, moved on by a number of 16-byte units."})
def _offset(made: Emitter) -> Value:
    moved = made.scalar(DESCRIPTOR)
    made.store(moved, made.op("Add", made["desc_val"], made.unsigned(made["offset"], DESCRIPTOR)))
    return moved
