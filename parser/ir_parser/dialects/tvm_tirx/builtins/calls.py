"""Calls, casts and selections, which now take their type as `ty` and no longer promote their operands."""

from __future__ import annotations

import ast

from ir_parser.catalog.model import Entry
from ir_parser.catalog.releases.changes import DTYPE_FIRST
from ir_parser.diagnostics.findings import Fault
from ir_parser.dialects.migration.dtypes import type_last
from ir_parser.dialects.migration.rules import CHANGED_MEANING
from ir_parser.dialects.tir.builtins.catalogued import call_catalogued, operator_name
from ir_parser.dialects.tir.convert import UNTYPED, to_integer, to_list, to_operand, to_type
from ir_parser.dialects.tir.dialect import dialect as tir
from ir_parser.dialects.tir.handlers.conditions import combine
from ir_parser.dialects.tir.migration import renamed_callee
from ir_parser.dialects.tir.values import ModuleFunction
from ir_parser.dialects.tvm_tirx.builder import delegate, dialect, is_exact
from ir_parser.dialects.tvm_tirx.handlers.expressions import select
from ir_parser.ir.expr import Call, Expr, FloatImm, IntImm
from ir_parser.ir.types import parse_dtype, promote
from ir_parser.script import edits
from ir_parser.script import rules as core
from ir_parser.script.parser import Builtin, BuiltinCall, Category
from ir_parser.script.values import UNKNOWN, Argument, Value

dialect.builtins["T.pow"] = Builtin(Category.INTRINSIC, call_catalogued, "A float raised to a power.")

_SUMMARIES = {
    "T.call_extern": "Calls an external C function, whose result has the type `ty`.",
    "T.reinterpret": "Reads the same bits as the type `ty`.",
    "T.min_value": "The least value of the dtype `ty`.",
    "T.max_value": "The greatest value of the dtype `ty`.",
}


def _is_dtype(value: Value) -> bool:
    if isinstance(value, Entry):
        return value.dtype is not None
    return isinstance(value, str) and (value in ("", "handle") or parse_dtype(value) is not None)


@dialect.builtin(Category.INTRINSIC, {name: _SUMMARIES.get(name, "") for name in DTYPE_FIRST})
def _typed_call(call: BuiltinCall) -> Value:
    parser, given = call.parser, call.given("ty") or call.given("dtype")
    settings = [call.bound.named.get(name) for name in ("ty", "dtype", "attrs", "ty_args", "loc")]
    operands = [item for item in call.ordered() if not any(item is setting for setting in settings)]
    if given is None and not is_exact(parser):
        given = operands.pop(0) if operands else Argument(UNKNOWN, call.span)
    elif given is None and len(operands) > 1 and _is_dtype(operands[0].value):
        _check_old_order(call, operands[0])
    ty = to_type(parser, given) if given else UNTYPED
    return Call(call.span, ty, operator_name(call.entry), tuple(map(to_operand, operands)))


def _check_old_order(call: BuiltinCall, dtype: Argument) -> None:
    """Warn of a dtype in first place. Only a statement needs this, since using the result is an error."""
    origin, node = call.span
    parent = edits.parent(origin, node)
    if isinstance(parent, ast.Expr) or getattr(getattr(parent, "func", None), "attr", "") == "evaluate":
        message = f"`{call.name}` now takes its type as `ty=`, so {dtype.span.text()} is taken for an operand"
        call.parser.report(CHANGED_MEANING, message, dtype.span, fix=type_last(call.span))


@dialect.builtin(Category.INTRINSIC, {"T.Call": "A call of a function of the module, or of an operator."})
def _call(call: BuiltinCall) -> Value:
    callee, given = call["op"].value, call.given("ty")
    operands = tuple(map(to_operand, to_list(call.parser, call["args"], "a list of arguments") or ()))
    ty = to_type(call.parser, given) if given else None
    if isinstance(callee, ModuleFunction):
        return Call(call.span, ty or callee.result, callee.name, operands)
    if isinstance(callee, str):
        return Call(call.span, ty, callee.replace("prim.", "tirx.", 1), operands)
    call.parser.mark_escaped(call["args"].value)
    return UNKNOWN


@dialect.builtin(Category.INTRINSIC, {"T.Cast": tir.builtins["T.Cast"].summary})
def _cast_node(call: BuiltinCall) -> Value:
    dtype, value = call["ty"], call["value"]
    is_swapped = _is_dtype(value.value) or isinstance(dtype.value, Expr | int | float)
    if is_swapped and not is_exact(call.parser):
        dtype, value = value, dtype
    return delegate(call, "T.Cast", {"dtype": dtype, "value": value})


@dialect.builtin(Category.INTRINSIC, {"T.cast": tir.builtins["T.cast"].summary})
def _cast(call: BuiltinCall) -> Value:
    dtype = call.given("dtype") or call.given("ty")
    if dtype is None:
        raise Fault(core.ARGUMENTS, f"`{call.name}` is missing its `dtype` argument")
    return delegate(call, "T.cast", {"dtype": dtype})


@dialect.builtin(Category.INTRINSIC, {"T.Ramp": tir.builtins["T.Ramp"].summary})
def _ramp(call: BuiltinCall) -> Value:
    parts = {name: call[name] for name in ("base", "stride") if is_exact(call.parser)}
    for name, part in parts.items():
        parts[name] = part._replace(value=to_integer(call.parser, part, f"the {name} of a ramp"))
    return delegate(call, "T.Ramp", parts)


@dialect.builtin(
    Category.INTRINSIC, dict.fromkeys(["T.IntImm", "T.FloatImm"], tir.builtins["T.IntImm"].summary)
)
def _constant(call: BuiltinCall) -> Value:
    ty = call["ty"]
    return delegate(call, "T.IntImm", {"dtype": ty._replace(value=getattr(ty.value, "dtype", ty.value))})


@dialect.builtin(
    Category.INTRINSIC,
    {"T.if_then_else": "Picks a value, and evaluates only that one. The result has the first value's type."},
)
def _if_then_else(call: BuiltinCall) -> Value:
    condition, then, otherwise = (
        to_operand(call[name]) for name in ("condition", "true_value", "false_value")
    )
    first, second = (getattr(side, "dtype", None) for side in (then, otherwise))
    if first == second:
        return Call(call.span, first, "tirx.if_then_else", (condition, then, otherwise))
    if not is_exact(call.parser):
        with call.parser.muting(), call.parser.recovering(call.span.node):
            return select(call.parser, call["condition"], call["true_value"], call["false_value"], call.span)
    elif first and second and promote(first, second) != first and not _fits(otherwise, first.is_float):
        message = (
            f"`{call.name}` no longer promotes, so the {second} `{otherwise.span.text()}` is converted to "
            f"{first}, the type of the first value; `select` promotes"
        )
        call.parser.report(CHANGED_MEANING, message, call.span, fix=renamed_callee(call, "select"))
    return Call(call.span, first, "tirx.if_then_else", (condition, then, otherwise))


def _fits(value: Value, is_float: bool) -> bool:
    """Whether a value is a constant that a conversion to a float or an integer leaves much as it is."""
    return isinstance(value, IntImm) or (
        isinstance(value, FloatImm) and (is_float or value.value.is_integer())
    )


@dialect.builtin(Category.INTRINSIC, {"T.select": "Picks a value, as `a if condition else b` does."})
def _select(call: BuiltinCall) -> Value:
    return select(call.parser, call["condition"], call["true_value"], call["false_value"], call.span)


@dialect.builtin(
    Category.INTRINSIC,
    {"T.logical_and": "Logical and, as `and` is.", "T.logical_or": "Logical or, as `or` is."},
)
def _logical(call: BuiltinCall) -> Value:
    result, *rest = call.bound.rest or [Argument(UNKNOWN, call.span)]
    op = ast.And if call.entry.name == "T.logical_and" else ast.Or
    for operand in rest:
        result = Argument(combine(call.parser, op, result, operand, call.span), call.span)
    return result.value
