"""Calls of functions: Relax's own, and the runtime's."""

from __future__ import annotations

from dataclasses import replace

from ir_parser.diagnostics.findings import are, count
from ir_parser.dialects.relax import rules
from ir_parser.dialects.relax.builder import graph_of
from ir_parser.dialects.relax.builtins.annotations import to_type, to_vdevice
from ir_parser.dialects.relax.builtins.literals import extern
from ir_parser.dialects.relax.builtins.passing import (
    argument_tuple,
    attributes_of,
    inplace_indices,
    one_or_tuple,
    output_types,
    pass_arguments,
    tensor_types,
)
from ir_parser.dialects.relax.convert import dialect, to_operand
from ir_parser.dialects.relax.relations import specialise
from ir_parser.dialects.tir.convert import reject
from ir_parser.ir.relax import Operand, RelaxCall, RelaxExpr, RelaxOpaque, Tuple
from ir_parser.ir.relax_types import AnyType, FuncType, RelaxType, TensorType, TupleType
from ir_parser.ir.span import Span
from ir_parser.script import rules as core
from ir_parser.script.binder import Arguments, callee_text
from ir_parser.script.describe import noun
from ir_parser.script.parser import BuiltinCall, Category, Parser
from ir_parser.script.values import Argument, Value

_VOID = TupleType()


def call_function(parser: Parser, callee: Argument, arguments: Arguments, span: Span) -> Value:
    function = to_operand(parser, callee)
    args = tuple(to_operand(parser, argument) for argument in arguments.positional)
    ty = function.ty if isinstance(function.ty, FuncType) else FuncType()
    result = ty.ret if ty.params is None else None
    if ty.params is not None and arguments.complete:
        if len(args) != len(ty.params):
            given = f"{len(args)} {are(len(args))} given"
            parser.report(
                rules.TYPE_MISMATCH,
                f"`{callee_text(span)}` takes {count(len(ty.params), 'argument')} but {given}",
                span,
            )
        elif (
            values := pass_arguments(
                parser, callee.value, ty.params, args, [item.span for item in arguments.positional]
            )
        ) is not None:
            result = specialise(ty.ret, values)
    return RelaxCall(span, result, function, args, is_pure=ty.purity)


def _runtime_function(parser: Parser, given: Argument) -> Operand:
    if isinstance(given.value, tuple | list):
        reject(parser, given, "a function or its name")
    return extern(given.value, given.span) if isinstance(given.value, str) else to_operand(parser, given)


@dialect.builtin(
    Category.INTRINSIC, {"R.call_dps_packed": "Calls a function of the runtime that writes into out_ty."}
)
def _call_dps_packed(call: BuiltinCall) -> Value:
    args, outputs = argument_tuple(call.parser, call["args"])[0], output_types(call)
    ty = None if outputs is None else one_or_tuple(tensor_types(outputs))
    operands = _runtime_function(call.parser, call["func"]), args
    return RelaxCall(call.span, ty, "relax.call_dps_packed", operands, {}, (ty,))


def _type_arguments(call: BuiltinCall, parameter: str = "ty_args") -> list[RelaxType | None]:
    given = call.given(parameter)
    items = [] if given is None else given.items() if isinstance(given.value, tuple | list) else [given]
    return [to_type(call.parser, item) for item in items]


def _declared_result(types: list[RelaxType | None]) -> RelaxType | None:
    return one_or_tuple(types) if types else AnyType()


def _rest(call: BuiltinCall) -> tuple[Operand, ...]:
    if call.bound.rest is None:
        return (RelaxOpaque(call.span, None),)
    return tuple(to_operand(call.parser, item) for item in call.bound.rest)


@dialect.builtin(
    Category.INTRINSIC,
    {
        "R.call_packed": "Calls a function of the runtime, which may have side effects.",
        "R.call_pure_packed": "Calls a function of the runtime that has no side effects.",
        "R.call_inplace_packed": "Calls a function of the runtime that overwrites some of its arguments.",
    },
)
def _call_packed(call: BuiltinCall) -> Value:
    name, types, args = call["func"], _type_arguments(call), _rest(call)
    if isinstance(name.value, RelaxExpr) and call.entry.name == "R.call_packed":
        call.parser.report(
            core.ARGUMENT_TYPE, f"expected a function's name, not {noun(call.parser, name.value)}", name.span
        )
    elif not isinstance(name.value, str):
        reject(call.parser, name, "a function's name")
    function = extern(name.value if isinstance(name.value, str) else None, name.span)
    ty = None if call.bound.more_extra else _declared_result(types)
    attrs = attributes_of(call, "inplace_indices")
    if call.entry.name == "R.call_packed":
        return RelaxCall(call.span, ty, function, args, attrs, tuple(types), is_pure=False)
    if call.given("inplace_indices") and call.bound.rest is not None and graph_of(call.parser).checked:
        inplace_indices(call, len(args), None)
    return RelaxCall(
        call.span, ty, call.entry.name.replace("R.", "relax.", 1), (function, *args), attrs, tuple(types)
    )


@dialect.builtin(
    Category.INTRINSIC,
    {
        "R.call_builtin_with_ctx": "Calls a builtin of the virtual machine, which also gets the machine.",
        "R.invoke_closure": "Calls a closure, which may have side effects.",
        "R.invoke_pure_closure": "Calls a closure that has no side effects.",
        "R.make_closure": "Packs a function with the values that it captures.",
    },
)
def _call_indirectly(call: BuiltinCall) -> Value:
    name, types = call.entry.name.removeprefix("R."), _type_arguments(call) if call.given("ty_args") else []
    operands = (
        _runtime_function(call.parser, call.ordered()[0]),
        argument_tuple(call.parser, call["args"])[0],
    )
    ty = _VOID if name == "call_builtin_with_ctx" and not types else _declared_result(types)
    is_pure = name in ("invoke_pure_closure", "make_closure")
    return RelaxCall(call.span, ty, f"relax.{name}", operands, {}, tuple(types), is_pure)


@dialect.builtin(Category.INTRINSIC, {"R.call_py_func": "Calls an @I.pyfunc of the module by its name."})
def _call_python(call: BuiltinCall) -> Value:
    parameter = "ty_args" if "ty_args" in call.bound.named else "out_ty"
    types, name = _type_arguments(call, parameter), to_operand(call.parser, call["py_func_name"])
    ty, args = one_or_tuple(types), _rest(call)
    operands = name, Tuple(call.span, TupleType(tuple(arg.ty for arg in args)), args)
    return RelaxCall(call.span, ty, "relax.call_py_func", operands, {}, (ty,))


@dialect.builtin(
    Category.INTRINSIC, {"R.emit_te": "Calls a kernel that is generated from a tensor expression."}
)
def _emit_te(call: BuiltinCall) -> Value:
    args = tuple(item.value for item in call.bound.rest or () if isinstance(item.value, RelaxExpr))
    return RelaxCall(call.span, None, RelaxOpaque(call.span, None), args)


@dialect.builtin(Category.INTRINSIC, {"R.print": "Prints values when the graph runs."})
def _print(call: BuiltinCall) -> Value:
    operands = to_operand(call.parser, call["format"]), *_rest(call)
    return RelaxCall(call.span, _VOID, "relax.print", operands, is_pure=False)


@dialect.builtin(
    Category.INTRINSIC, {"R.assert_op": "Stops the graph with a message unless a condition holds."}
)
def _assert(call: BuiltinCall) -> Value:
    parser, extra = call.parser, call.given("format_args")
    condition = to_operand(parser, call["condition"])
    if isinstance(condition.ty, TensorType) and (
        condition.ty.ndim or str(condition.ty.dtype or "bool") != "bool"
    ):
        parser.report(
            rules.OPERAND_DTYPE,
            f"the condition must be a bool scalar, not {condition.ty}",
            call["condition"].span,
        )
    items = [] if extra is None else extra.items() if isinstance(extra.value, list | tuple) else [extra]
    operands = condition, to_operand(parser, call["format"]), *(to_operand(parser, item) for item in items)
    return RelaxCall(call.span, _VOID, "relax.assert_op", operands, is_pure=False)


@dialect.builtin(Category.INTRINSIC, {"R.null_value": "The null object."})
def _null(call: BuiltinCall) -> Value:
    return RelaxCall(call.span, AnyType(), "relax.null_value", ())


@dialect.builtin(
    Category.INTRINSIC,
    {
        "R.to_vdevice": "Copies a tensor to a virtual device.",
        "R.hint_on_device": "Says where a tensor should live.",
    },
)
def _move(call: BuiltinCall) -> Value:
    data, device = to_operand(call.parser, call["data"]), call["dst_vdevice"].value
    ty = data.ty if isinstance(data.ty, TensorType) else None
    if ty and call.entry.name == "R.to_vdevice":
        ty = replace(ty, vdevice=to_vdevice(device))
    attrs = attributes_of(call, "dst_vdevice", "memory_scope")
    return RelaxCall(call.span, ty, call.entry.name.replace("R.", "relax.", 1), (data,), attrs)
