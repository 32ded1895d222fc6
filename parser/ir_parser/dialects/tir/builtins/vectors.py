"""`vload` and `vstore`: loads and stores of as many lanes as a dtype has."""

from __future__ import annotations

from ir_parser.diagnostics.findings import Fault
from ir_parser.dialects.tir import rules
from ir_parser.dialects.tir.builder import dialect
from ir_parser.dialects.tir.convert import to_dtype, to_number, to_operand
from ir_parser.dialects.tir.handlers import access
from ir_parser.ir.expr import Buffer, Expr, IntImm, Ramp
from ir_parser.ir.types import DType
from ir_parser.script.parser import BuiltinCall, Category
from ir_parser.script.values import UNKNOWN, Argument, Value


def _index(call: BuiltinCall, buffer: Buffer, dtype: DType | None) -> Argument | None:
    """Return `begin` with its last index widened to the lanes of a dtype, unless a mask may hide some."""
    begin, own = call["begin"], buffer.ty.dtype
    items = begin.items() if isinstance(begin.value, tuple | list) else [begin]
    shape = buffer.ty.shape or ()
    if not (dtype and own and 0 < len(items) == len(shape)) or call.given("predicate") or dtype.scalable:
        return None
    if dtype.element != own.element or dtype.lanes % own.lanes:
        raise Fault(rules.DTYPE_MISMATCH, f"`{call.name}` cannot move {dtype} in a buffer of {own}")
    indices: list[Expr] = [to_number(call.parser, item, "an index") for item in items]
    base, lanes, span = indices[-1], dtype.lanes // own.lanes, items[-1].span
    # A tensor intrinsic takes several rows at once, which are one run once the buffer is flattened.
    if base.dtype is None or (len(shape) > 1 and isinstance(shape[-1], IntImm) and lanes > shape[-1].value):
        return None
    if lanes > 1 and not base.dtype.is_vector:
        ty = DType(base.dtype.code, base.dtype.bits, lanes)
        indices[-1] = Ramp(span, ty, base, access.integer(1, span, base), access.integer(lanes, span))
    return Argument(tuple(indices), begin.span)


def _unfollowed(call: BuiltinCall) -> Value:
    call.parser.mark_escaped(call.receiver, *map(to_operand, call.ordered()))
    return UNKNOWN


@dialect.builtin(Category.INTRINSIC, {"Var:vload": "Loads a vector that starts at an element."})
def _load(call: BuiltinCall) -> Value:
    buffer, given = call.receiver, call.given("dtype")
    if isinstance(buffer, Buffer):
        dtype = to_dtype(call.parser, given) if given else buffer.ty.dtype
        if index := _index(call, buffer, dtype):
            return access.subscript(call.parser, access.whole(buffer, call.span), index, call.span)
    return _unfollowed(call)


@dialect.builtin(Category.SPECIAL, {"Var:vstore": "Stores a vector that starts at an element."})
def _store(call: BuiltinCall) -> Value:
    buffer, source = call.receiver, call["value"]
    dtype = source.value.dtype if isinstance(source.value, Expr) else None
    if isinstance(buffer, Buffer) and (index := _index(call, buffer, dtype)):
        access.store(call.parser, buffer, index, source, call.span)
        return None
    return _unfollowed(call)
