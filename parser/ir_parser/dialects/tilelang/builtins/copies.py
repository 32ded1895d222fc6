"""Copying, filling and atomically updating tiles."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ir_parser.affine.expressions import to_integer
from ir_parser.affine.polynomial import Polynomial
from ir_parser.diagnostics.findings import Fault, Rule, count
from ir_parser.dialects.tilelang import rules, symbolic
from ir_parser.dialects.tilelang.builder import dialect, is_for_cuda, remark, short_name
from ir_parser.dialects.tilelang.convert import (
    TileOperand,
    definitions,
    emit_operation,
    may_equal,
    number,
    pairings,
    to_operand,
)
from ir_parser.dialects.tilelang.values import FRAGMENT, GLOBAL, LOCAL, SHARED
from ir_parser.dialects.tir import arithmetic
from ir_parser.dialects.tir import convert as tir
from ir_parser.dialects.tir.handlers import access
from ir_parser.ir.expr import Buffer, Expr, TensorLoad, TensorRegion, Var
from ir_parser.ir.expr import Call as CallNode
from ir_parser.ir.types import VOID
from ir_parser.script.parser import BuiltinCall, Category
from ir_parser.script.values import UNKNOWN, Argument, Value

_NEARNESS = {FRAGMENT: 2, LOCAL: 2, "shared.tmem": 1, **dict.fromkeys(SHARED, 1)}
"""A copy's loops run over the side that is nearer to the threads, or else over the source."""
_ROUTES = {
    "async_copy": ([(GLOBAL, "shared")], "from global to shared"),
    "tma_copy": ([(GLOBAL, "shared"), ("shared", GLOBAL)], "between global and shared"),
}


@dialect.builtin(
    Category.SPECIAL,
    {
        "copy": "Copies a tile. A side that is one element stands for the tile that starts there.",
        "async_copy": "Starts copying a tile from global to shared memory.",
        "tma_copy": "Starts copying a tile with the tensor memory accelerator.",
        "copy_cluster": "Copies a tile to, or for, other blocks of the cluster.",
    },
)
def _copy(call: BuiltinCall) -> Value:
    parser = call.parser
    source, target = (to_operand(parser, call[name]) for name in ("src", "dst"))
    if source and target and source.is_corner and target.is_corner and len(call.ordered()) == 2:
        corner = tuple(part.min for part in target.region.region)
        access.store(parser, target.buffer, Argument(corner, target.span), call["src"], call.span)
        return None
    if isinstance(call["src"].value, Expr) and isinstance(call["dst"].value, Expr):
        parser.mark_escaped(call["src"].value, call["dst"].value)
        return None
    operation = emit_operation(call, [source, target])
    if source and target and source.shape is not None and target.shape is not None:
        if not (source.is_corner or target.is_corner) and short_name(call) != "copy_cluster":
            operation.paired = pairings(*(_above_one(side.shape or ()) for side in (source, target)))
        _describe(call, source, target)
        with parser.recovering(call.span.node):
            _check_whole(call, source, target)
            if short_name(call) in _ROUTES and is_for_cuda(parser):
                _check_accelerated(call, source, target)
            if short_name(call) == "copy":
                _check_extents(call, source, target)
    return None


def _above_one(shape: Sequence[Expr]) -> list[Expr]:
    return [extent for extent in shape if number(extent) != 1]


def _describe(call: BuiltinCall, source: TileOperand, target: TileOperand) -> None:
    shapes = [side.shape or () for side in (source, target) if not side.is_corner]
    text = " to ".join(dict.fromkeys(map(symbolic.spell_shape, shapes)))
    route = f", from {source.scope} to {target.scope}" if source.scope and target.scope else ""
    remark(call.parser, call.span, [f"Copies {text}{route}."], all(map(symbolic.is_constant, shapes)))


def _both(source: TileOperand, target: TileOperand) -> str:
    shapes = (symbolic.spell_shape(side.shape or ()) for side in (source, target))
    return f"{source.name} has shape {next(shapes)} but {target.name} has {next(shapes)}"


def _check_whole(call: BuiltinCall, source: TileOperand, target: TileOperand) -> None:
    if source.is_whole and target.is_whole and not may_equal(source.shape or (), target.shape or ()):
        message = f"{_both(source, target)}; `{call.name}` needs two whole buffers to agree"
        raise Fault(rules.TILE_SHAPE, message, call.span, *definitions(source, target))


def _check_accelerated(call: BuiltinCall, source: TileOperand, target: TileOperand) -> None:
    """The hardware moves bytes between global and shared memory, and TileLang has no slower way for these."""
    routes, words = _ROUTES[short_name(call)]
    route = tuple("shared" if side.scope in SHARED else side.scope for side in (source, target))
    first, second = (side.buffer.ty.dtype for side in (source, target))
    has_options = any(call.entry.takes(name) and call.given(name) for name in ("annotations", "cluster_mask"))
    if None not in route and route not in routes and not has_options:
        problem = f"copies {words} memory, but this is from {route[0]} to {route[1]}; use `T.copy`"
    elif first and second and first != second and min(first.bits, second.bits) >= 8:
        problem = f"cannot convert {first} to {second}; give {source.name} and {target.name} one dtype"
    elif (
        route == (GLOBAL, "shared")
        and call.entry.takes("barrier")
        and not (call.given("barrier") or has_options)
    ):
        problem = "needs a `barrier`, on which the threads can wait for the tile"
    else:
        return
    raise Fault(rules.TILE_OPERAND, f"`{call.name}` {problem}", call.span, *definitions(source, target))


def _check_corner(call: BuiltinCall, corner: TileOperand, tile: TileOperand) -> None:
    rank, wanted = len(corner.shape or ()), len(tile.shape or ())
    if wanted > rank and not tile.is_corner:
        message = (
            f"{tile.name} has {count(wanted, 'dimension')} but {corner.name} is an element of a buffer with "
            f"{rank}; give the slice to copy"
        )
        raise Fault(rules.TILE_SHAPE, message, call.span, *definitions(corner, tile))


def _check_extents(call: BuiltinCall, source: TileOperand, target: TileOperand) -> None:
    if source.is_corner or target.is_corner:
        _check_corner(call, *sorted((source, target), key=lambda side: not side.is_corner))
    elif growing := _growing(source, target) or _growing(target, source):
        raise Fault(rules.NARROW_COPY, growing, call.span, *definitions(source, target))
    elif verdict := _compare(source, target):
        rule, consequence = verdict
        raise Fault(rule, f"{_both(source, target)}; {consequence}", call.span, *definitions(source, target))


def _growing(side: TileOperand, tile: TileOperand) -> str | None:
    """Describe a slice such as `k * 32 : (k + 1) * 64`, whose two ends move at different rates."""
    for part in side.region.region if tile.is_whole and symbolic.is_constant(tile.shape) else ():
        start, length = to_integer(part.min), to_integer(part.extent)
        if isinstance(start, Polynomial) and isinstance(length, Polynomial):
            for term, rate in length.terms.items():
                index = term.atoms[0].head if len(term.atoms) == 1 else None
                if isinstance(index, Var) and start.terms.get(term, 0) not in (0, -rate):
                    return f"the length of {side.name} changes with `{index.name}`, unlike {tile.name}"
    return None


def _compare(source: TileOperand, target: TileOperand) -> tuple[Rule, str] | None:
    """Compare the extents that are not 1, which TileLang pairs in order."""
    if not all(side.scope and symbolic.is_constant(side.shape) for side in (source, target)):
        return None
    first, second = (
        [size for size in map(number, side.shape or ()) if size and size != 1] for side in (source, target)
    )
    if len(first) != len(second):
        # A whole buffer's extents of 1 are stretched to the other side's, and TMA can copy any run of bytes.
        fewer = source if len(first) < len(second) else target
        is_stretched = fewer.is_whole and len(fewer.shape or ()) > min(len(first), len(second))
        is_flat = math.prod(first) == math.prod(second)
        return (
            None
            if is_stretched or is_flat
            else (rules.TILE_SHAPE, "they differ in their number of extents above 1")
        )
    over_source = _NEARNESS.get(source.scope or "", 0) >= _NEARNESS.get(target.scope or "", 0)
    if any(a > b for a, b in zip(first, second, strict=True)):
        if over_source:
            return rules.NARROW_COPY, "the copy takes the source's shape, and writes past the destination"
        return rules.TILE_SHAPE, "the source does not fit"
    if first != second and not over_source:
        return rules.NARROW_COPY, "the copy takes the destination's shape, and reads past the source"
    return None


@dialect.builtin(Category.SPECIAL, {"fill": "Sets every element of a tile.", "clear": "Sets a tile to zero."})
def _fill(call: BuiltinCall) -> Value:
    target = to_operand(call.parser, call["buffer"])
    emit_operation(call, [target])
    if short_name(call) == "fill":
        value = tir.to_number(call.parser, call["value"], "a value to fill with")
        if target and target.buffer.ty.dtype and value.dtype and not value.dtype.is_vector:
            arithmetic.cast(value, target.buffer.ty.dtype, call["value"].span)
    return None


@dialect.builtin(
    Category.SPECIAL,
    {
        "transpose": "Copies a tile, swapping its last two dimensions.",
        **dict.fromkeys(["im2col", "c2d_im2col"], "Gathers a convolution's windows into the rows of a tile."),
    },
)
def _rearrange(call: BuiltinCall) -> Value:
    emit_operation(call, [to_operand(call.parser, side) for side in call.ordered()[:2]])
    return None


@dialect.builtin(
    Category.INTRINSIC,
    {
        "atomic_add": "Adds to an element or a tile, atomically.",
        "atomic_max": "Raises an element or a tile to a value, atomically.",
        "atomic_min": "Lowers an element or a tile to a value, atomically.",
    },
)
def _atomic(call: BuiltinCall) -> Value:
    parser, element, value = call.parser, call["dst"].value, call["value"].value
    if any(isinstance(side, Buffer | TensorRegion) for side in (element, value)):
        is_tile = isinstance(value, Buffer | TensorRegion)
        source, target = (
            to_operand(parser, call["value"]) if is_tile else None,
            to_operand(parser, call["dst"]),
        )
        emit_operation(call, [source, target])
        if source and target and source.shape is not None and target.shape is not None:
            _check_whole(call, source, target)
        return None
    parser.mark_escaped(element)
    if isinstance(element, int | float):
        tir.reject(parser, call["dst"], "an element or a tile to update")
    if not isinstance(element, TensorLoad):
        return UNKNOWN
    operands = element, tir.to_number(parser, call["value"])
    result = VOID if call["return_prev"].value is False else element.ty
    return CallNode(call.span, result, f"tl.{short_name(call)}", operands)
