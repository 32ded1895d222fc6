"""Tile primitives that none of TVM's implementations for CUDA takes."""

from __future__ import annotations

import ast
import math
from collections.abc import Iterator, Sequence

from ir_parser.checks.compilation import rules
from ir_parser.checks.compilation.refusal import Refusal, is_cuda, may_be_cuda
from ir_parser.diagnostics.findings import Finding, Message, closest, did_you_mean
from ir_parser.ir.expr import Buffer, Expr, FloatImm, IntImm, Opaque, StringImm, TensorRegion, Var
from ir_parser.ir.node import Node
from ir_parser.ir.printer import show_shape
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import TilePrimitiveCall

_ELEMENTWISE = "zero fill reciprocal sqrt exp exp2 log2 silu add sub mul fdiv maximum cast fma".split()  # noqa: SIM905
_REDUCTIONS = ("sum", "max", "min")
VARIANTS = {
    "copy": ("vec_auto", *(f"vec_{bits}b" for bits in (16, 32, 64, 128, 256)), "ldstmatrix", "fallback"),
    "copy_async": ("ldgsts", "dsmem", "smem->tmem", "tma_auto", "tma_explicit", "tmem<->local"),
    **dict.fromkeys(_ELEMENTWISE, ("reg", "smem")),
    "sum": ("local", "shared", "packed_add_sum"),
    **dict.fromkeys(["max", "min"], ("local", "shared", "3input_maxmin")),
    "gemm": ("mma.m16n8k*",),
    "gemm_async": ("tcgen05",),
    "permute_layout": ("warp_xor_swizzle",),
}
"""The values of `dispatch` for each primitive."""
_NOT_FOR_CUDA = "minimum memset select binary_chain binary_reduce unary_reduce reduce_negate".split()  # noqa: SIM905
_ORDERED, _UNORDERED = ("sub", "fdiv"), ("add", "mul", "maximum")
_Tile = Buffer | TensorRegion


def _buffer(tile: _Tile) -> Buffer:
    return tile if isinstance(tile, Buffer) else tile.source


def _shape(tile: _Tile) -> Sequence[Expr] | None:
    return tile.ty.shape if isinstance(tile, Buffer) else [part.extent for part in tile.region]


def _memory(tile: _Tile) -> str | None:
    scope = _buffer(tile).ty.storage_scope
    return scope and scope.partition(".")[0]


def check_tile(call: TilePrimitiveCall) -> Iterator[Refusal]:
    tiles = [arg for arg in call.args if isinstance(arg, _Tile)]
    if call.name in _NOT_FOR_CUDA:
        yield Refusal(
            Finding(rules.TILE, f"`{call.name}` has no implementation for CUDA", call.span), is_cuda
        )
    if call.name not in VARIANTS or not tiles or tiles[0] is not call.args[0]:
        return
    dispatch = dict(zip(call.names, call.args, strict=False)).get("dispatch")
    if isinstance(dispatch, StringImm) and _is_mistaken(dispatch.value, VARIANTS[call.name]):
        known = ", ".join(f'"{name}"' for name in VARIANTS[call.name])
        problem = f'`{call.name}` has no implementation "{dispatch.value[:40]}" for CUDA, only {known}'
        message: Message = problem, did_you_mean(dispatch.value, VARIANTS[call.name])
        yield Refusal(Finding(rules.TILE, message, dispatch.span), may_be_cuda)
    elif {*map(_memory, tiles)} <= {"global", "shared", "local"} and (misfit := _misfit(call, tiles)):
        yield Refusal(Finding(rules.TILE, misfit, call.span), may_be_cuda)


def _is_mistaken(name: str, known: Sequence[str]) -> bool:
    """Whether a variant resembles one of TVM's, or is another primitive's. Others may be the user's."""
    is_alike = closest(name, known) or any(name[:3].lower() == each[:3] for each in known)
    return name not in known and bool(is_alike or any(name in others for others in VARIANTS.values()))


def _misfit(call: TilePrimitiveCall, tiles: Sequence[_Tile]) -> str | None:
    if call.name in _ELEMENTWISE:
        return (
            _wrong_memory(call, tiles)
            or _wrong_group(call, tiles)
            or _wrong_shape(tiles)
            or _wrong_operands(call)
        )
    if call.name in _REDUCTIONS:
        return _wrong_memory(call, tiles[:2]) or _converts(call, tiles) or _wrong_reduction(call, tiles)
    if call.name == "gemm" and (others := {*map(_memory, tiles)} - {"local"}):
        return f"`gemm` needs all its tiles in local memory, but one is in {min(filter(None, others))} memory"
    # The other tile may be an unknown one in tensor memory.
    if call.name == "copy_async" and tiles[:2] == [*call.args[:2]] and "local" in map(_memory, tiles[:2]):
        return "`copy_async` cannot copy between local memory and shared or global memory; use `copy`"
    # A copy that signals a barrier goes through TMA, which moves bytes.
    is_by_elements = call.name == "copy" or (call.name == "copy_async" and _is_to_shared(call, tiles))
    return _converts(call, tiles) if is_by_elements else None


def _is_to_shared(call: TilePrimitiveCall, tiles: Sequence[_Tile]) -> bool:
    """Whether an asynchronous copy is a plain one from global to shared memory."""
    return [*map(_memory, tiles)] == ["shared", "global"] and {*call.names} <= {"dst", "src"}


def _converts(call: TilePrimitiveCall, tiles: Sequence[_Tile]) -> str | None:
    match [_buffer(tile).ty.dtype for tile in tiles[:2]]:
        case [target, source] if target and source and target != source:
            return f"`{call.name}` cannot convert {source} to {target}; use `cast` for that"
    return None


def _wrong_memory(call: TilePrimitiveCall, tiles: Sequence[_Tile]) -> str | None:
    memories = sorted({_memory(tile) or "" for tile in tiles})
    if memories in (["local"], ["shared"]):
        return None
    return (
        f"`{call.name}` needs all its tiles in local memory, or all in shared memory, but they are in "
        f"{' and '.join(memories)} memory; copy them first"
    )


def _group(call: TilePrimitiveCall) -> str | None:
    """Return the unit whose threads run a primitive together, as "cta" for `Tx.cta.fill`."""
    unit = call.op.split(".")[-2:][0]
    return unit if unit in ("warp", "wg", "warpgroup", "cta") else None


def _wrong_group(call: TilePrimitiveCall, tiles: Sequence[_Tile]) -> str | None:
    is_private = all(_memory(tile) == "local" and _buffer(tile).ty.layout == "default" for tile in tiles)
    if _group(call) and is_private and not any(isinstance(arg, Opaque) for arg in call.args):
        return (
            f"each thread has its own copy of these tiles, so a whole {_group(call)} cannot share the work; "
            f"use `Tx.{call.name}`, or a layout with an axis of threads"
        )
    return None


def _size(tile: Node) -> int | None:
    shape = _shape(tile) if isinstance(tile, _Tile) else None
    extents = [extent.value for extent in shape or () if isinstance(extent, IntImm)]
    return math.prod(extents) if shape is not None and len(extents) == len(shape) else None


def _is_literal(argument: Span, call: TilePrimitiveCall) -> bool:
    """Whether an argument is written as a bare number. The IR of `1` and of `T.int32(1)` is the same."""
    return isinstance(argument.node, ast.Constant) and argument.node in getattr(call.span.node, "args", ())


def _wrong_operands(call: TilePrimitiveCall) -> str | None:
    match call.name, call.args[1:3]:
        case "fill", [IntImm(value=number, span=span)] if _is_literal(span, call):
            return f"`fill` takes a float or a typed constant, such as `T.int32({number})`, but not an `int`"
        case name, [IntImm() | FloatImm(), IntImm() | FloatImm()] if name in (*_ORDERED, *_UNORDERED):
            return f"`{name}` needs a tile as one of its operands; use `fill` for a constant"
        case name, [first, Buffer() | TensorRegion() as second] if name in _ORDERED:
            is_scalar = isinstance(first, IntImm | FloatImm | Var)
            if is_scalar or 0 < (_size(first) or 0) < (_size(second) or 0):
                return f"`{name}` can broadcast only its second operand, and not its first"
    return None


def _wrong_reduction(call: TilePrimitiveCall, tiles: Sequence[_Tile]) -> str | None:
    is_refused = _group(call) == "cta" and _memory(tiles[0]) == "local"
    return f"a whole cta cannot reduce local memory; use `Tx.{call.name}`" if is_refused else None


def _wrong_shape(tiles: Sequence[_Tile]) -> str | None:
    target = _shape(tiles[0])
    if size := next((extent for extent in target or () if isinstance(extent, Var)), None):
        return f"a tile's shape must be constant, and `{size.name}` is not"
    for source in map(_shape, tiles[1:]):
        if target is None or source is None:
            continue
        pairs = zip(reversed(source), reversed(target), strict=False)
        clashes = (
            isinstance(a, IntImm) and isinstance(b, IntImm) and a.value not in (1, b.value) for a, b in pairs
        )
        if len(source) > len(target) or any(clashes):
            return f"the operand {show_shape(source)} does not broadcast to the result {show_shape(target)}"
    return None
