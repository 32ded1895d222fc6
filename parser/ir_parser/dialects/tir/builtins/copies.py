"""What `Tx.copy` and `Tx.copy_async` ask of their two regions."""

from __future__ import annotations

import math

from ir_parser.affine.linear import constant_difference, surely_varies
from ir_parser.dialects.tir import rules
from ir_parser.dialects.tir.handlers import access
from ir_parser.ir.expr import Buffer, Expr, IntImm, TensorRegion
from ir_parser.ir.printer import show_shape
from ir_parser.script.parser import BuiltinCall
from ir_parser.script.values import Argument

COPIES = ("copy", "copy_async")
_BY_BYTES = ("tma_auto", "tma_explicit")
_GATHERED_ROWS = 4


def check_copy(call: BuiltinCall) -> None:
    target, source, dispatch = _region(call["dst"]), _region(call["src"]), call["dispatch"].value
    if not (target and source and isinstance(dispatch, str | None)) or call.bound.more_extra:
        return
    problem = _unequal_size(call, target, source) if dispatch in _BY_BYTES else _unequal_shape(target, source)
    if problem:
        note = call["dst"].span, "the destination"
        call.parser.report(rules.COPY_SHAPE, problem, call["src"].span, note)


def _region(given: Argument) -> TensorRegion | None:
    value, span = given
    if isinstance(value, Buffer) and value.ty.shape is not None:
        return access.whole(value, span)
    return value if isinstance(value, TensorRegion) else None


def _extents(region: TensorRegion) -> list[Expr]:
    """Return a region's extents without those that are 1, which a copy ignores."""
    extents = (part.extent for part in region.region)
    return [extent for extent in extents if not (isinstance(extent, IntImm) and extent.value == 1)]


def _unequal_shape(target: TensorRegion, source: TensorRegion) -> str | None:
    into, out_of = _extents(target), _extents(source)
    constants = [[isinstance(extent, IntImm) for extent in side] for side in (into, out_of)]
    if all(map(all, constants)) and len(into) != len(out_of):
        differ = True
    else:
        # An extent that is no constant to us may be a one to TVM, and then the others pair up differently.
        pairs = zip(into, out_of, strict=True) if constants[0] == constants[1] else ()
        differ = any(constant_difference(a, b) not in (0, None) or surely_varies(a, b) for a, b in pairs)
    if not differ:
        return None
    shapes = [show_shape([part.extent for part in side.region]) for side in (source, target)]
    return f"this copies {shapes[0]} into {shapes[1]}; the shapes must be equal, apart from extents of 1"


def _unequal_size(call: BuiltinCall, target: TensorRegion, source: TensorRegion) -> str | None:
    into, out_of = _bits(target), _bits(source)
    rows = call.bound.extra["gather4"].value if "gather4" in call.bound.extra else None
    if into is None or out_of is None or not isinstance(rows, tuple | list | None):
        return None
    out_of *= 1 if rows is None else _GATHERED_ROWS
    if into == out_of:
        return None
    return f"this copies {out_of:,} bits into {into:,}; TMA needs the same size on both sides"


def _bits(region: TensorRegion) -> int | None:
    dtype, extents = region.source.ty.dtype, _extents(region)
    sizes = [extent.value for extent in extents if isinstance(extent, IntImm)]
    return dtype.bits * math.prod(sizes) if dtype and len(sizes) == len(extents) else None
