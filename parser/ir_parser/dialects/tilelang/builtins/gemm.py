"""Matrix products."""

from __future__ import annotations

import ast
from typing import NamedTuple

from ir_parser.diagnostics.findings import Fault, PendingFix
from ir_parser.dialects.tilelang import rules, symbolic
from ir_parser.dialects.tilelang.builder import CUDA, dialect, is_for_cuda, remark
from ir_parser.dialects.tilelang.builtins.gemm_limits import check_product, check_scopes
from ir_parser.dialects.tilelang.checks.accumulators import ADDING_PRODUCT, ADDING_TENSOR_PRODUCT
from ir_parser.dialects.tilelang.convert import (
    TileOperand,
    definitions,
    emit_operation,
    flag,
    number,
    pairings,
    to_operand,
)
from ir_parser.dialects.tilelang.nodes import Pairing
from ir_parser.dialects.tilelang.values import dtype_of, is_device_value
from ir_parser.dialects.tir.handlers import access
from ir_parser.ir.expr import Expr
from ir_parser.script import edits
from ir_parser.script import rules as core
from ir_parser.script.parser import BuiltinCall, Category
from ir_parser.script.values import Unknown, Value


class _Dimension(NamedTuple):
    """One of M, N and K, with its extent in each of the two operands that share it."""

    name: str
    first: TileOperand
    extent: Expr
    second: TileOperand
    other: Expr
    keyword: str
    """The flag of the call that would change which extent is used."""


@dialect.builtin(
    Category.SPECIAL,
    {
        "gemm": "Adds the product of two tiles to a third.",
        "wgmma_gemm": "Starts adding the product of two tiles to a third, on Hopper's tensor cores.",
        "tcgen05_gemm": "Starts adding the product of two tiles to one in Blackwell's tensor memory.",
    },
)
def _gemm(call: BuiltinCall) -> Value:
    a, b, c = (to_operand(call.parser, call[name]) for name in "ABC")
    adding = ADDING_TENSOR_PRODUCT if call.entry.name.endswith("tcgen05_gemm") else ADDING_PRODUCT
    operation = emit_operation(call, [a, b, c], adding if flag(call["clear_accum"]) is False else "")
    if (policy := call.given("policy")) and isinstance(policy.value, str):
        message = "`policy` takes a constant such as `T.GemmWarpPolicy.FullRow`, and not a string"
        call.parser.report(core.ARGUMENT_TYPE, message, policy.span)
    if a and b and c:
        with call.parser.recovering(call.span.node):
            dimensions = _dimensions(call, a, b, c)
            _describe(call, dimensions, a, b, c)
            operation.paired = pairings(
                [item.extent for item in dimensions], [item.other for item in dimensions]
            )
            operation.paired += _dtype_pairings(a, b, c)
            is_cuda = call.entry.name in (f"{CUDA}.gemm", f"{CUDA}.wgmma_gemm") and is_for_cuda(call.parser)
            if all(_agrees(call, dimension) for dimension in dimensions) and is_cuda:
                extents = {item.name: number(item.extent) for item in dimensions}
                operation.product = check_product(call, extents, a, b, c)
    return None


@dialect.builtin(
    Category.SPECIAL, {"gemm_sp": "Adds the product of a 2:4 sparse tile and a dense one to a third."}
)
def _sparse_gemm(call: BuiltinCall) -> Value:
    a, mask, b, c = (to_operand(call.parser, call[name]) for name in ("A_sparse", "E", "B", "C"))
    emit_operation(call, [mask, a, b, c], ADDING_PRODUCT if flag(call["clear_accum"]) is False else "")
    if a and b and c:
        with call.parser.recovering(call.span.node):
            for item in _dimensions(call, a, b, c):
                # A holds only half of its elements along K.
                half = number(item.extent) if item.name == "K" else None
                _agrees(call, item._replace(extent=access.integer(2 * half, call.span)) if half else item)
            if is_for_cuda(call.parser):
                check_scopes(a, b, c)
    return None


def _dtype_pairings(*operands: TileOperand) -> tuple[Pairing, ...]:
    """Pair the operands' dtypes if just one has the accumulator's. That is usually a cast left out."""
    dtypes = [dtype_of(operand.buffer) for operand in operands]
    a, b, c = (dtype.label if isinstance(dtype, Unknown) else f'"{dtype}"' for dtype in dtypes)
    is_open = any(isinstance(dtype, Unknown) for dtype in dtypes[:2])
    return (Pairing(b if a == c else a, c, "dtypes"),) if is_open and a != b and c in (a, b) else ()


def _unfit(call: BuiltinCall, operand: TileOperand, need: str) -> Fault:
    message = (
        f"{operand.name} has shape {symbolic.spell_shape(operand.shape or ())}, but `{call.name}` {need}"
    )
    return Fault(rules.TILE_SHAPE, message, operand.span, *definitions(operand))


def _matrix(call: BuiltinCall, operand: TileOperand, is_transposed: bool | None) -> tuple[Expr, Expr] | None:
    shape = operand.shape
    if shape is None:
        return None
    if len(shape) < 2 or any(number(extent) not in (1, None) for extent in shape[:-2]):
        raise _unfit(call, operand, "takes a matrix")
    if any(map(is_device_value, shape[-2:])) and operand.is_whole:
        raise _unfit(call, operand, "needs constant extents")
    if is_transposed is None or operand.is_corner:
        return None
    return (shape[-1], shape[-2]) if is_transposed else (shape[-2], shape[-1])


def _dimensions(call: BuiltinCall, a: TileOperand, b: TileOperand, c: TileOperand) -> list[_Dimension]:
    left, right = _matrix(call, a, flag(call["transpose_A"])), _matrix(call, b, flag(call["transpose_B"]))
    result = _matrix(call, c, False)
    # A pair of blocks holds half of B each.
    is_paired = call.given("annotations") or (
        call.entry.takes("use_2cta") and flag(call["use_2cta"]) is not False
    )
    found = []
    if left and result:
        found.append(_Dimension("M", c, result[0], a, left[0], "transpose_A"))
    if left and right:
        found.append(_Dimension("K", a, left[1], b, right[0], "transpose_B"))
    if right and result and not is_paired:
        found.append(_Dimension("N", c, result[1], b, right[1], "transpose_B"))
    return found


def _describe(call: BuiltinCall, dimensions: list[_Dimension], *operands: TileOperand) -> None:
    shapes = [symbolic.spell_shape(operand.shape) if operand.shape else "?" for operand in operands]
    marks = [" transposed" if flag(call[f"transpose_{name}"]) else "" for name in "AB"]
    notes = [f"Multiplies {shapes[0]}{marks[0]} by {shapes[1]}{marks[1]} into {shapes[2]}."]
    for item in dimensions:
        if symbolic.spell(item.extent) != symbolic.spell(item.other):
            notes.append(f"{_disagreement(item)}; they must be equal.".replace("`", ""))
    remark(call.parser, call.span, notes, all(symbolic.is_constant(operand.shape) for operand in operands))


def _disagreement(item: _Dimension) -> str:
    extent, other = symbolic.spell(item.extent), symbolic.spell(item.other)
    return f"{item.name} is {extent} in {item.first.name} but {other} in {item.second.name}"


def _agrees(call: BuiltinCall, item: _Dimension) -> bool:
    """Report a dimension that surely differs between its operands."""
    extent, other = number(item.extent), number(item.other)
    if extent is None or other is None or extent == other:
        return True
    shape = item.second.shape or ()
    message, fix = f"{_disagreement(item)}, whose shape is {symbolic.spell_shape(shape)}", None
    if extent in map(number, shape[-2:]):
        wanted = not flag(call[item.keyword])
        message += f"; should `{item.keyword}` be {wanted}?"
        fix = _set_flag(call, item.keyword, wanted)
    notes = definitions(item.first, item.second)
    call.parser.report(rules.TILE_SHAPE, message, call.span, *notes, fix=fix)
    return False


def _set_flag(call: BuiltinCall, keyword: str, value: bool) -> PendingFix | None:
    given, (origin, node) = call.given(keyword), call.span
    if (
        origin.call
        or not isinstance(node, ast.Call)
        or (given and not isinstance(given.span.node, ast.Constant))
    ):
        return None
    edit = (given.span, str(value)) if given else edits.add_keyword(origin, node, f"{keyword}={value}")
    return PendingFix(f"Pass `{keyword}={value}`", (edit,))
