"""Turning arguments into shapes, dtypes and the operands of tile operations."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ir_parser.diagnostics.findings import Note
from ir_parser.dialects.tilelang import symbolic
from ir_parser.dialects.tilelang.builder import forbid_in_parallel, require_kernel, short_name
from ir_parser.dialects.tilelang.nodes import Pairing, TileOperation
from ir_parser.dialects.tilelang.values import Tile, is_device_value
from ir_parser.dialects.tir import convert as tir
from ir_parser.dialects.tir.builder import emit
from ir_parser.dialects.tir.handlers import access
from ir_parser.ir.expr import (
    Binary,
    Buffer,
    BufferType,
    Expr,
    IntImm,
    Opaque,
    Range,
    TensorLoad,
    TensorRegion,
    Var,
)
from ir_parser.ir.span import Span
from ir_parser.ir.types import DType
from ir_parser.script.parser import BuiltinCall, Parser
from ir_parser.script.values import Argument, Unknown


def number(expr: Expr) -> int | None:
    return expr.value if isinstance(expr, IntImm) else None


def may_equal(first: Sequence[Expr], second: Sequence[Expr]) -> bool:
    """Whether TileLang may find two shapes equal. It compares their form, so `n` never equals 64."""
    return len(first) == len(second) and not any(map(_differ, first, second))


def _differ(a: Expr, b: Expr) -> bool:
    if isinstance(a, IntImm) and isinstance(b, IntImm):
        return a.value != b.value
    return {type(a), type(b)} == {IntImm, Var}


def pairings(first: Sequence[Expr], second: Sequence[Expr]) -> tuple[Pairing, ...]:
    """Return the pairs of extents that are not known, and that the author spells differently."""
    pairs = zip(first, second, strict=True) if len(first) == len(second) else ()
    labels = (
        (symbolic.spell(a), symbolic.spell(b))
        for a, b in pairs
        if not any(isinstance(side, IntImm) or is_device_value(side) for side in (a, b))
    )
    return tuple(Pairing(a, b) for a, b in labels if a != b)


def flag(argument: Argument) -> bool | None:
    """Return the truth of a Python value, or None if it cannot be known."""
    return bool(argument.value) if isinstance(argument.value, int | None) else None


def spelling(argument: Argument) -> str:
    return (argument.value.label if isinstance(argument.value, Unknown) else "") or argument.span.text(80)


def to_dtype(parser: Parser, argument: Argument) -> DType | None:
    return (
        tir.to_dtype(parser, argument)
        if isinstance(argument.value, str | int | tuple | list | None)
        else None
    )


def to_shape(parser: Parser, shape: Argument) -> tuple[Expr, ...] | None:
    if isinstance(shape.value, int | Expr):
        return (tir.to_number(parser, shape),)
    extents = tir.to_list(parser, shape, "a shape such as (128, 64)")
    return None if extents is None else tuple(tir.to_integer(parser, item, "an extent") for item in extents)


def to_tile(call: BuiltinCall, shape: Argument, dtype: Argument, scope: str | None) -> Tile:
    ty = BufferType(call.span, to_dtype(call.parser, dtype), scope, to_shape(call.parser, shape))
    return Tile(call.span, ty, spelt_shape=spelling(shape), spelt_dtype=spelling(dtype))


class TileOperand(NamedTuple):
    """A buffer, a slice of one, or the element at which a tile starts."""

    span: Span
    region: TensorRegion
    is_whole: bool = False
    is_corner: bool = False

    @property
    def buffer(self) -> Buffer:
        return self.region.source

    @property
    def scope(self) -> str | None:
        return self.buffer.ty.storage_scope

    @property
    def shape(self) -> tuple[Expr, ...] | None:
        return None if self.buffer.ty.shape is None else tuple(part.extent for part in self.region.region)

    @property
    def is_part(self) -> bool:
        """Whether this is a slice that surely leaves out some of a buffer of constant shape."""
        extents = zip(self.shape or (), map(number, self.buffer.ty.shape or ()), strict=False)
        return not self.is_corner and any(
            whole and (number(part) not in (whole, None) or _is_variable(part)) for part, whole in extents
        )

    @property
    def name(self) -> str:
        return f"`{self.span.text()}`"


def _is_variable(extent: Expr) -> bool:
    """Whether an extent is a variable of the kernel, as that of the slice `0:n` is."""
    return isinstance(extent, Var) or (
        isinstance(extent, Binary) and isinstance(extent.a, Var) and number(extent.b) == 0
    )


def to_operand(parser: Parser, argument: Argument) -> TileOperand | None:
    value, span = argument
    if isinstance(value, Buffer):
        return TileOperand(span, access.whole(value, span), is_whole=True)
    if isinstance(value, TensorRegion):
        return TileOperand(span, value)
    if isinstance(value, TensorLoad):
        ranges = (Range(span, index, _extent_at(index)) for index in value.indices)
        return TileOperand(span, TensorRegion(span, value.source, tuple(ranges)), is_corner=True)
    # A name that is bound to an element stands for it.
    if isinstance(value, Expr):
        parser.mark_escaped(value)
    else:
        tir.reject(parser, argument, "a buffer or a slice of one")
    return None


def _extent_at(index: Expr) -> Expr:
    return (
        Opaque(index.span, None) if index.dtype and index.dtype.is_vector else access.integer(1, index.span)
    )


def definitions(*operands: TileOperand) -> list[Note]:
    return [note for operand in operands for note in tir.defined_here(operand.buffer)]


def emit_operation(call: BuiltinCall, operands: Sequence[TileOperand | None], op: str = "") -> TileOperation:
    """Emit a tile operation on its operands, of which the last is the one that it writes."""
    parser = call.parser
    problem = f"`{call.name}` works on whole tiles, so it cannot stand inside `T.Parallel`; use `T.serial`"
    forbid_in_parallel(parser, call.span, problem)
    require_kernel(parser, f"`{call.name}`", call.span)
    spans = {operand.span for operand in operands if operand}
    others = [tir.to_operand(argument) for argument in call.ordered() if argument.span not in spans]
    regions = [operand.region if operand else Opaque(call.span, None) for operand in operands]
    operation = TileOperation(call.span, op or f"tl.{short_name(call)}", (*others, *regions))
    emit(parser, operation)
    return operation
