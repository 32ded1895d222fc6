"""Reductions and scans along one dimension of a tile."""

from __future__ import annotations

from ir_parser.diagnostics.findings import Fault, count
from ir_parser.dialects.tilelang import rules, symbolic
from ir_parser.dialects.tilelang.builder import dialect, is_for_cuda, remark, short_name
from ir_parser.dialects.tilelang.checks.accumulators import ADDING_REDUCTION
from ir_parser.dialects.tilelang.convert import (
    TileOperand,
    definitions,
    emit_operation,
    flag,
    may_equal,
    pairings,
    to_operand,
)
from ir_parser.dialects.tilelang.nodes import TileOperation
from ir_parser.dialects.tilelang.values import FRAGMENT, GLOBAL, LOCAL, SHARED
from ir_parser.dialects.tir import convert as tir
from ir_parser.dialects.tir.builder import emit
from ir_parser.dialects.tir.handlers import access
from ir_parser.ir.expr import Call
from ir_parser.ir.stmt import Evaluate
from ir_parser.ir.types import VOID
from ir_parser.script.parser import BuiltinCall, Category
from ir_parser.script.values import Value

_REDUCTIONS = {
    "reduce": "result of `reduce_type`",
    "reduce_sum": "sum",
    "reduce_max": "maximum",
    "reduce_min": "minimum",
    "reduce_abssum": "sum of absolute values",
    "reduce_absmax": "largest absolute value",
    "reduce_bitand": "bitwise and",
    "reduce_bitor": "bitwise or",
    "reduce_bitxor": "bitwise exclusive or",
}


@dialect.builtin(
    Category.SPECIAL,
    {
        name: f"Writes the {noun} along one dimension of a tile to `out`."
        for name, noun in _REDUCTIONS.items()
    },
)
def _reduce(call: BuiltinCall) -> Value:
    source, target = (to_operand(call.parser, call[name]) for name in ("buffer", "out"))
    operation = emit_operation(
        call, [source, target], ADDING_REDUCTION if flag(call["clear"]) is False else ""
    )
    if source and target:
        with call.parser.recovering(call.span.node):
            _check_shapes(call, operation, source, target)
            _check_operands(call, source, target)
            _check_slices(call, operation.axis, source, target)
    return None


def _axis(call: BuiltinCall, operand: TileOperand) -> int | None:
    axis, shape = call["dim"].value, operand.shape
    if shape is None or not isinstance(axis, int) or operand.is_corner:
        return None
    if not -len(shape) <= axis < len(shape):
        message = f"{operand.name} has {count(len(shape), 'dimension')}, so there is no dimension {axis}"
        raise Fault(rules.TILE_SHAPE, message, call["dim"].span, *definitions(operand))
    return axis % len(shape)


def _check_shapes(
    call: BuiltinCall, operation: TileOperation, source: TileOperand, target: TileOperand
) -> None:
    axis, shape = _axis(call, source), source.shape
    if axis is None or shape is None or target.shape is None:
        return
    dropped = (*shape[:axis], *shape[axis + 1 :])
    kept = (*shape[:axis], access.integer(1, call.span), *shape[axis + 1 :])
    operation.axis = axis
    operation.paired = pairings(dropped, target.shape) or pairings(kept, target.shape)
    given, result = symbolic.spell_shape(shape), symbolic.spell_shape(dropped or kept)
    wanted = symbolic.spell_shape(target.shape)
    note = f"Reduces dimension {axis} of {given}, which leaves {result}, into {wanted}."
    remark(call.parser, call.span, [note], symbolic.is_constant([*shape, *target.shape]))
    if not (may_equal(dropped, target.shape) or may_equal(kept, target.shape)):
        message = (
            f"reducing dimension {axis} of {source.name}, whose shape is {given}, leaves {result}, "
            f"but {target.name} has shape {wanted}"
        )
        raise Fault(rules.TILE_SHAPE, message, call.span, *definitions(source, target))


def _check_slices(call: BuiltinCall, axis: int | None, source: TileOperand, target: TileOperand) -> None:
    """From one fragment to another, TileLang reduces the whole buffers."""
    for operand in (source, target) if source.scope == target.scope == FRAGMENT and axis is not None else ():
        if operand.is_part:
            message = (
                f"`{call.name}` ignores the slice in {operand.name}, and "
                f"takes all of `{operand.buffer.name}`; "
                "copy the slice to a fragment of its own"
            )
            raise Fault(rules.IGNORED_SLICE, message, operand.span, *definitions(operand))


def _check_operands(call: BuiltinCall, source: TileOperand, target: TileOperand) -> None:
    scopes = {source.scope, target.scope}
    if GLOBAL in scopes or (LOCAL in scopes and scopes & {FRAGMENT, *SHARED}):
        operand = source if source.scope in (GLOBAL, LOCAL) and target.scope != GLOBAL else target
        message = (
            f"{operand.name} is in {operand.scope} memory; `{call.name}` needs a fragment or a shared tile"
        )
        raise Fault(rules.TILE_OPERAND, message, operand.span, *definitions(operand))
    for operand in (source, target) if "bit" in short_name(call) else ():
        if (dtype := operand.buffer.ty.dtype) and dtype.is_float:
            message = f"{operand.name} is {dtype}, but `{call.name}` needs integers"
            raise Fault(rules.TILE_OPERAND, message, operand.span, *definitions(operand))


@dialect.builtin(
    Category.SPECIAL,
    {
        "cumsum": "Writes the running sums along one dimension of a tile.",
        "cummax": "Writes the running maxima along one dimension of a tile.",
    },
)
def _scan(call: BuiltinCall) -> Value:
    source, given = to_operand(call.parser, call["src"]), call.given("dst")
    target = to_operand(call.parser, given) if given else source
    emit_operation(call, [source, target])
    if source and source.scope in (GLOBAL, LOCAL) and is_for_cuda(call.parser):
        message = (
            f"{source.name} is in {source.scope} memory; `{call.name}` needs a fragment or a shared tile"
        )
        raise Fault(rules.TILE_OPERAND, message, source.span, *definitions(source))
    if source and source.is_whole and len(source.shape or ()) > 2 and is_for_cuda(call.parser):
        message = f"{source.name} has {len(source.shape or ())} dimensions, but `{call.name}` takes 1 or 2"
        raise Fault(rules.TILE_SHAPE, message, source.span, *definitions(source))
    if source and _axis(call, source) is not None and target and not target.is_corner:
        first, second = source.shape, target.shape
        if first and second and not may_equal(first, second):
            message = (
                f"{source.name} has shape {symbolic.spell_shape(first)} but {target.name} has "
                f"{symbolic.spell_shape(second)}; `{call.name}` needs them to agree"
            )
            raise Fault(rules.TILE_SHAPE, message, call.span, *definitions(source, target))
    return None


@dialect.builtin(
    Category.SPECIAL,
    {
        "reducer_init": "Starts a reducer, at the identity of its operation.",
        "reducer_update": "Adds a value to this thread's part of an element of a reducer.",
        "finalize_reducer": "Combines the threads' parts of a reducer.",
    },
)
def _reducer_step(call: BuiltinCall) -> Value:
    operands = tuple(map(tir.to_operand, call.ordered()))
    emit(call.parser, Evaluate(call.span, Call(call.span, VOID, f"tl.{short_name(call)}", operands)))
    return None
