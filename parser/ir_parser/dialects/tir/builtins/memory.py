"""The helpers that allocate tiles of registers."""

from __future__ import annotations

from ir_parser.dialects.tir.builder import dialect
from ir_parser.dialects.tir.builtins.buffers import declare, to_shape, without_floats
from ir_parser.dialects.tir.convert import to_dtype, to_number
from ir_parser.dialects.tir.handlers import access
from ir_parser.ir.expr import Buffer, BufferType
from ir_parser.script.parser import BuiltinCall, Category
from ir_parser.script.values import Value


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
