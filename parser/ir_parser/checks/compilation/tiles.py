"""Tile primitives that none of TVM's implementations for CUDA takes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ir_parser.checks.compilation import rules
from ir_parser.checks.compilation.refusal import Refusal, may_be_cuda
from ir_parser.diagnostics.findings import Finding, Message, closest, did_you_mean
from ir_parser.ir.expr import Buffer, Expr, IntImm, StringImm, TensorRegion
from ir_parser.ir.printer import show_shape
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
        return _wrong_memory(call, tiles) or _wrong_shape(tiles)
    if call.name in _REDUCTIONS:
        return _wrong_memory(call, tiles[:2]) or _converts(call, tiles)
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


def _wrong_shape(tiles: Sequence[_Tile]) -> str | None:
    target = _shape(tiles[0])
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
