"""Layouts in memory: where they put each element, and whether they fit their buffer."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from ir_parser.catalog.model import Entry
from ir_parser.dialects.tir import rules
from ir_parser.dialects.tir.arithmetic import operate
from ir_parser.dialects.tir.builder import dialect
from ir_parser.dialects.tir.values import Foreign
from ir_parser.ir.expr import BufferType, Expr, IntImm, Opaque
from ir_parser.ir.layout import Placement, Swizzle
from ir_parser.ir.span import Span
from ir_parser.ir.types import INT32, DType, parse_dtype
from ir_parser.script.parser import BuiltinCall, Category, Parser
from ir_parser.script.values import UNKNOWN, Argument, Value, leaves

LAYOUT = Foreign("layout", "Layout")
WIDEST_SWIZZLE = 3
_SWIZZLES = ("SWIZZLE_NONE", "SWIZZLE_32B_ATOM", "SWIZZLE_64B_ATOM", "SWIZZLE_128B_ATOM")
_HELPERS = "tvm.backend.cuda.tile_primitive.tma_utils"
_THREAD_AXES = ("tx", "warpid", "laneid", "wgid", "tid_in_wg", "wid_in_wg")
_CHUNK_BITS = 128
_MOST_ENUMERATED = 2**16


def constant_shape(shape: Value) -> tuple[int, ...] | None:
    items = shape if isinstance(shape, tuple | list) else (shape,)
    numbers = [item.value if isinstance(item, IntImm) else item for item in items]
    return tuple(numbers) if all(isinstance(number, int) for number in numbers) else None


def placement_of(layout: Value) -> Placement | None:
    return layout.placement if isinstance(layout, Foreign) else None


def _has_threads(value: Value) -> bool:
    return isinstance(value, Foreign) and value.has_threads


def _shard(parser: Parser, entry: Entry, index: Argument) -> Value:
    """`S[extents : strides]`. With a stride along an axis of threads, only that fact is known."""
    if entry.name != "T.S":
        return NotImplemented
    given = index.value
    if isinstance(given, slice) and any(map(_has_threads, leaves([given.stop]) or ())):
        return Foreign("part of a layout", has_threads=True)
    extents = constant_shape(given.start if isinstance(given, slice) else given)
    if not extents or min(extents) < 1:
        return UNKNOWN
    strides = constant_shape(given.stop) if isinstance(given, slice) else Placement.row_major(extents).strides
    if strides is None or len(strides) != len(extents) or min(strides) < 0:
        return UNKNOWN
    return Foreign("part of a layout", placement=Placement(extents, strides))


dialect.subscripts.append(_shard)
dialect.values |= {f"tvm.tirx.layout.{name}": Foreign("axis", has_threads=True) for name in _THREAD_AXES}


@dialect.builtin(Category.INTRINSIC, {"T.TileLayout": "Maps a tile's elements to memory and to threads."})
def _tile_layout(call: BuiltinCall) -> Value:
    spec = call["spec"].value
    return replace(LAYOUT, placement=placement_of(spec), has_threads=_has_threads(spec))


@dialect.builtin(Category.INTRINSIC, {"T.ComposeLayout": "A tile layout with a swizzle over it."})
def _swizzled_layout(call: BuiltinCall) -> Value:
    bits = constant_shape([call[name].value for name in ("per_element", "swizzle_len", "atom_len")])
    tile = placement_of(call["tile_layout"].value)
    if (
        not (bits and tile)
        or call["swizzle_inner"].value is not True
        or not all(0 <= part < 16 for part in bits)
    ):
        return LAYOUT
    return replace(LAYOUT, placement=replace(tile, swizzle=Swizzle(*bits)))


def _swizzle_mode(length: int) -> Foreign:
    return Foreign("swizzle mode", fields=(("value", length), ("name", _SWIZZLES[length])))


dialect.values |= {f"{_HELPERS}.SwizzleMode.{name}": _swizzle_mode(at) for at, name in enumerate(_SWIZZLES)}


def swizzle_of(mode: Value) -> int | None:
    length = dict(mode.fields).get("value") if isinstance(mode, Foreign) else mode
    return length if isinstance(length, int) and 0 <= length <= WIDEST_SWIZZLE else None


def for_tensor_cores(
    dtype: DType | None, swizzle: int | None, shape: Sequence[int] | None
) -> Placement | None:
    """Return the layout in which a matrix is cut into strips of columns, each as wide as the swizzle."""
    if (
        not (dtype and 0 < dtype.bits <= _CHUNK_BITS and shape and len(shape) > 1 and min(shape) > 0)
        or swizzle is None
    ):
        return None
    *outer, rows, columns = shape
    chunk = _CHUNK_BITS // dtype.bits
    width = chunk << swizzle
    if columns % width:
        return None if swizzle else Placement.row_major(shape)
    extents, strides = (
        (math.prod(outer), rows, columns // width, width),
        (rows * columns, width, rows * width, 1),
    )
    return Placement(
        extents, strides, swizzle=Swizzle(chunk.bit_length() - 1, swizzle, 3) if swizzle else None
    )


@dialect.builtin(
    Category.INTRINSIC,
    {f"{_HELPERS}.mma_shared_layout": "The layout in which the tensor cores read shared memory."},
)
def _tensor_core_layout(call: BuiltinCall) -> Value:
    spelling, shape = call["dtype"].value, constant_shape(call["shape"].value)
    dtype = parse_dtype(spelling) if isinstance(spelling, str) else None
    return replace(LAYOUT, placement=for_tensor_cores(dtype, swizzle_of(call["swizzle_mode"].value), shape))


def place(parser: Parser, ty: BufferType, layout: Argument | None, is_allocated: bool) -> None:
    """Give a buffer its layout's placement, unless that does not fit."""
    placement, shape = layout and placement_of(layout.value), constant_shape(ty.shape)
    if not (layout and placement):
        return
    size, problem = math.prod(shape or ()), None
    if placement.size < size and not placement.swizzle:
        problem = f"this layout has {placement.size:,} elements, but the buffer has {size:,}"
    elif is_allocated and shape and placement.size == size and (pair := _overlap(placement)):
        first, second = (list(_indices(position, shape)) for position in pair)
        problem = f"this layout puts the elements {first} and {second} at the same address"
    if problem:
        parser.report(rules.BAD_LAYOUT, problem, layout.span)
    elif placement.size >= size:
        ty.placement = placement


def _overlap(placement: Placement) -> tuple[int, int] | None:
    """Return two positions with one offset. A stride of 0 repeats an element on purpose."""
    digits = sorted(
        (stride, extent)
        for extent, stride in zip(placement.extents, placement.strides, strict=True)
        if extent > 1
    )
    reaches = (sum(stride * (extent - 1) for stride, extent in digits[:at]) for at in range(len(digits)))
    if all(stride > reach for (stride, _), reach in zip(digits, reaches, strict=True)) or not digits[0][0]:
        return None
    owners: dict[int, int] = {}
    for position in range(min(placement.size, _MOST_ENUMERATED)):
        if (owner := owners.setdefault(placement.apply(position), position)) != position:
            return owner, position
    return None


def _indices(position: int, shape: Sequence[int]) -> tuple[int, ...]:
    strides = Placement.row_major(shape).strides
    return tuple(position // stride % extent for stride, extent in zip(strides, shape, strict=True))


def _placement_in(ty: BufferType) -> Placement | None:
    shape = constant_shape(ty.shape)
    if ty.layout not in ("default", None) or ty.strides:
        return ty.placement
    return Placement.row_major(shape if shape and min(shape) > 0 else (0,))


def reshape(old: BufferType, new: BufferType, span: Span) -> None:
    """Place a view that keeps the order of the elements, and may change their dtype."""
    new.placement, new.elem_offset = _placement_in(old), old.elem_offset
    if old.dtype == new.dtype:
        return
    before, after = (dtype.bits * dtype.lanes if dtype else 0 for dtype in (old.dtype, new.dtype))
    if new.placement and before != after:
        new.placement = replace(new.placement, bits=new.placement.bits or before) if before else None
    if old.elem_offset:
        bits = operate("Mul", old.elem_offset, IntImm(span, INT32, before), span)
        new.elem_offset = (
            operate("FloorDiv", bits, IntImm(span, INT32, after), span) if after else Opaque(span, None)
        )


def _digits(ty: BufferType) -> tuple[Placement, list[list[tuple[int, int]]]] | None:
    placement, shape = _placement_in(ty), constant_shape(ty.shape)
    groups = placement and shape and not placement.bits and placement.by_dimension(shape)
    return (placement, groups) if placement and groups else None


def _regrouped(placement: Placement, groups: Sequence[Sequence[tuple[int, int]]]) -> Placement:
    extents, strides = zip((1, 0), *(digit for group in groups for digit in group), strict=True)
    return replace(placement, extents=extents, strides=strides)


def permute(old: BufferType, new: BufferType, order: Sequence[Value]) -> None:
    axes = constant_shape(order)
    if axes and (found := _digits(old)):
        new.placement, new.elem_offset = (
            _regrouped(found[0], [found[1][axis] for axis in axes]),
            old.elem_offset,
        )


def narrow(old: BufferType, new: BufferType, parts: Sequence[tuple[Expr, Expr | None]], span: Span) -> None:
    """Place a view of part of a buffer. A dimension has a start, and an extent if it is kept."""
    if not (found := _digits(old)):
        return
    (placement, groups), offset = found, old.elem_offset or IntImm(span, INT32, 0)
    for axis, (start, extent) in enumerate(parts):
        group, size = groups[axis], extent.value if isinstance(extent, IntImm) else None
        if size == math.prod(digit[0] for digit in group):
            continue
        stride = group[0][1] if group else 0
        # A swizzle repeats only at its period.
        if (
            len(group) > 1
            or (extent and size is None)
            or (placement.swizzle and stride % placement.swizzle.period)
        ):
            return
        groups[axis] = [(size or 1, stride)]
        offset = operate("Add", offset, operate("Mul", start, IntImm(span, INT32, stride), span), span)
    new.placement, new.elem_offset = _regrouped(placement, groups), offset
