"""The descriptors by which the tensor cores read shared memory."""

from __future__ import annotations

from ir_parser.dialects.tir.lang.objects import Emitter, constructor, method
from ir_parser.ir.expr import Expr
from ir_parser.ir.types import DType
from ir_parser.script.values import Value

_DESCRIPTOR = DType("uint", 64)


@constructor({"SmemDescriptor": "Tells the tensor cores where a matrix is in shared memory."})
def _descriptor(made: Emitter) -> Value:
    return made.new("SmemDescriptor", desc=made.scalar(_DESCRIPTOR))


@method(["SmemDescriptor"], init="Encodes the matrix's address, strides and swizzle.")
def _encode(made: Emitter) -> Value:
    descriptor, pointer = made.number(made.receiver.fields["desc"]), made.call["smem_ptr"].value
    made.run(
        "cuda.tcgen05_encode_matrix_descriptor",
        desc=made.pointer(getattr(descriptor, "source", None)),
        addr=pointer if isinstance(pointer, Expr) else made.pointer(None),
        **{name: made[name] for name in ("ldo", "sdo", "swizzle")},
    )
    return None


@method(["SmemDescriptor"], add_16B_offset="The descriptor, moved on by a number of 16-byte units.")
def _offset(made: Emitter) -> Value:
    return made.op("Add", made.receiver.fields["desc"], made.unsigned(made["offset"], _DESCRIPTOR))


@method(["SmemDescriptor"], make_lo_uniform="Gives every lane the first lane's address.")
def _make_uniform(made: Emitter) -> Value:
    made.parser.gap(made.span, "is followed in outline only")
    return None
