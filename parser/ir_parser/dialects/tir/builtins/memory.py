"""Layouts, and the pools and helpers that hand out buffers."""

from __future__ import annotations

from ir_parser.dialects.tir.builder import dialect
from ir_parser.dialects.tir.builtins.buffers import declare, to_shape, without_floats
from ir_parser.dialects.tir.convert import to_dtype, to_number
from ir_parser.dialects.tir.handlers import access
from ir_parser.dialects.tir.values import Foreign
from ir_parser.ir.expr import Buffer, BufferType, Opaque
from ir_parser.ir.types import PointerType
from ir_parser.script.parser import BuiltinCall, Category
from ir_parser.script.values import Value

LAYOUT = Foreign("layout", "Layout")


@dialect.builtin(
    Category.INTRINSIC,
    {
        "T.TileLayout": "Maps a tile's elements to memory and to threads.",
        "T.ComposeLayout": "A tile layout with a swizzle over it.",
    },
)
def _layout(call: BuiltinCall) -> Value:
    return LAYOUT


@dialect.builtin(
    Category.SPECIAL,
    {
        "T.SMEMPool": "Hands out buffers from one block of dynamic shared memory.",
        "T.TMEMPool": "Hands out buffers from tensor memory.",
    },
)
def _pool(call: BuiltinCall) -> Value:
    call.parser.mark_escaped(*[argument.value for argument in call.ordered()])
    name = call.entry.name.rpartition(".")[2]
    return Foreign(name, name)


_POOLED = {
    "SMEMPool": ("alloc", "alloc_tcgen05_mma_AB"),
    "TMEMPool": ("alloc", "alloc_sf", "alloc_tcgen05_mma_A", "alloc_tcgen05_mma_C", "alloc_tcgen05_mma_D"),
}


@dialect.builtin(
    Category.SPECIAL,
    {
        f"{pool}:{method}": "Takes a buffer from the pool."
        for pool, names in _POOLED.items()
        for method in names
    },
)
def _pooled(call: BuiltinCall) -> Value:
    scope = (
        "tmem"
        if call.entry.name.startswith("TMEM")
        else call["scope"].value
        if call.given("scope")
        else "shared.dyn"
    )
    dtype = call["dtype"]
    ty = BufferType(
        call.span,
        to_dtype(call.parser, dtype) if isinstance(dtype.value, str) else None,
        scope if isinstance(scope, str) else None,
        without_floats(call.parser, to_shape(call.parser, call["shape"])),
    )
    return declare(call.parser, Buffer(call.span, ty), Opaque(call.span, PointerType()), call.span)


@dialect.builtin(
    Category.SPECIAL,
    {
        "T.wg_reg_tile": "Allocates a register tile with one row for each thread of a warpgroup.",
        "T.alloc_tcgen05_ldst_frag": "Allocates the registers that a tcgen05 load or store moves.",
        "T.alloc_cast_frag": "Allocates registers laid out like another fragment, in another dtype.",
    },
)
def _fragment(call: BuiltinCall) -> Value:
    parser, source = call.parser, call["src"].value
    shape = source.ty.shape if isinstance(source, Buffer) else None
    if columns := call.given("elem_per_thread"):
        shape = access.integer(128, call.span), to_number(parser, columns, "an extent")
    elif tensor_shape := call.given("tensor_shape"):
        shape = without_floats(parser, to_shape(parser, tensor_shape))
    ty = BufferType(call.span, to_dtype(parser, call["dtype"]), "local", shape)
    return declare(parser, Buffer(call.span, ty), None, call.span)
