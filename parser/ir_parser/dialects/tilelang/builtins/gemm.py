"""Matrix products."""

from __future__ import annotations

import ast
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from ir_parser.diagnostics.findings import Fault, PendingFix, count
from ir_parser.diagnostics.model import Severity
from ir_parser.dialects.tilelang import rules, symbolic
from ir_parser.dialects.tilelang.builder import CUDA, LaunchScope, dialect, is_for_cuda, remark
from ir_parser.dialects.tilelang.builtins.launch import count_of
from ir_parser.dialects.tilelang.checks.accumulators import ADDING_PRODUCT
from ir_parser.dialects.tilelang.convert import (
    TileOperand,
    definitions,
    emit_operation,
    flag,
    number,
    to_operand,
)
from ir_parser.dialects.tilelang.values import FRAGMENT, LOCAL, SHARED, is_device_value
from ir_parser.dialects.tir.builder import Branch, builder_of
from ir_parser.dialects.tir.builtins.control import IfScope, WhileScope
from ir_parser.ir.expr import Call as CallNode
from ir_parser.ir.expr import Expr, Opaque, TensorLoad, Var
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.node import walk
from ir_parser.script import edits
from ir_parser.script.parser import BuiltinCall, Category
from ir_parser.script.values import Value

_WARP = 32
_ROWS, _COLUMNS, _DEPTH_BITS = 16, 8, 256
"""The size of the tiles that one instruction of a warp multiplies."""
_ACCUMULATORS = {
    "float16": ("float32", "float16"),
    "bfloat16": ("float32",),
    "float32": ("float32",),
    "float64": ("float64",),
    "int8": ("int32",),
    "uint8": ("int32",),
}
"""The dtypes in which the tensor cores can add up the products of each dtype."""
_UNIFORM = (NameKind.LOOP_VARIABLE, NameKind.BLOCK_INDEX, NameKind.PARAMETER, NameKind.DYNAMIC_EXTENT)
"""The kinds of variable that are the same in every thread of a block."""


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
    emit_operation(call, [a, b, c], ADDING_PRODUCT if flag(call["clear_accum"]) is False else "")
    if a and b and c:
        with call.parser.recovering(call.span.node):
            dimensions = _dimensions(call, a, b, c)
            _describe(call, dimensions, a, b, c)
            is_cuda = call.entry.name in (f"{CUDA}.gemm", f"{CUDA}.wgmma_gemm") and is_for_cuda(call.parser)
            if all(_agrees(call, dimension) for dimension in dimensions) and is_cuda:
                _check_operands(call, a, b, c)
                if c.scope == FRAGMENT:
                    _check_multiples(call, {item.name: number(item.extent) for item in dimensions}, a, c)
    return None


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


def _check_operands(call: BuiltinCall, a: TileOperand, b: TileOperand, c: TileOperand) -> None:
    if c.scope in (*SHARED, LOCAL, "global"):
        message = f"the accumulator {c.name} is in {c.scope} memory; allocate it with `T.alloc_fragment`"
        raise Fault(rules.TILE_OPERAND, message, c.span, *definitions(c))
    for operand in (operand for operand in (a, b) if operand.scope in (LOCAL, "global")):
        message = f"{operand.name} is in {operand.scope} memory; copy it to a shared tile or a fragment first"
        raise Fault(rules.TILE_OPERAND, message, operand.span, *definitions(operand))
    first, second = a.buffer.ty.dtype, b.buffer.ty.dtype
    # The floats of 8 bits and fewer may be mixed.
    if first and second and first != second and max(first.bits, second.bits) > 8:
        message = f"{a.name} is {first} but {b.name} is {second}; `{call.name}` needs one dtype"
        raise Fault(rules.TILE_OPERAND, message, call.span, *definitions(a, b))
    wanted, given = _ACCUMULATORS.get(str(first)), c.buffer.ty.dtype
    if wanted and given and str(given) not in wanted and c.scope == FRAGMENT:
        message = f"the accumulator {c.name} is {given}, but a product of {first} needs {' or '.join(wanted)}"
        # For Hopper it is lowered, to an instruction that does not exist.
        rule = replace(rules.TILE_OPERAND, severity=Severity.WARNING)
        call.parser.report(rule, message, call.span, *definitions(c))


def _check_multiples(
    call: BuiltinCall, extents: dict[str, int | None], a: TileOperand, c: TileOperand
) -> None:
    dtype = a.buffer.ty.dtype
    depth = _DEPTH_BITS // dtype.bits if dtype and dtype.bits >= 8 and not dtype.is_vector else 1
    for name, unit, operand in (("M", _ROWS, c), ("N", _COLUMNS, c), ("K", depth, a)):
        if (extent := extents.get(name)) and extent % unit:
            kind = f" for {dtype}" if name == "K" else ""
            message = f"{name} is {extent} in {operand.name}, and must be a multiple of {unit}{kind}"
            raise Fault(rules.TILE_MULTIPLE, message, call.span, *definitions(operand))
    kernel = builder_of(call.parser).nearest(LaunchScope)
    threads = count_of(kernel.threads) if kernel and not any(_thread_filters(call)) else None
    rows, columns = extents.get("M"), extents.get("N")
    if kernel and threads and rows and columns and not _can_split(rows, columns, threads // _WARP):
        message = (
            f"{count(threads // _WARP, 'warp')} cannot share the {rows} x {columns} result {c.name}: "
            f"each needs a multiple of {_ROWS} x {_COLUMNS}; change `threads` or the tile"
        )
        raise Fault(
            rules.TILE_MULTIPLE, message, call.span, (kernel.span, f"{threads} threads"), *definitions(c)
        )


def _can_split(rows: int, columns: int, warps: int) -> bool:
    # The most rows of warps that fit leave the fewest columns to fit.
    return warps > 0 and (columns // _COLUMNS) % (warps // math.gcd(rows // _ROWS, warps)) == 0


def _thread_filters(call: BuiltinCall) -> Iterator[bool]:
    """Yield, for each enclosing scope, whether it may leave out some of the block's threads."""
    for scope in builder_of(call.parser).stack:
        parts = walk([scope.condition]) if isinstance(scope, IfScope | WhileScope) else ()
        yield isinstance(scope, Branch) or any(
            isinstance(part, CallNode | TensorLoad | Opaque)
            or (isinstance(part, Var) and part.role.kind not in _UNIFORM)
            for part in parts
        )
