"""Calls of functions: Relax's own, kernels through `R.call_tir`, and the runtime's."""

from __future__ import annotations

from dataclasses import replace

from ir_parser.dialects.module.callees import Callee
from ir_parser.dialects.relax import rules
from ir_parser.dialects.relax.annotations import resolve, to_annotation, to_type, to_vdevice
from ir_parser.dialects.relax.builder import graph_of
from ir_parser.dialects.relax.convert import dialect, to_operand
from ir_parser.dialects.relax.literals import extern
from ir_parser.dialects.relax.relations import (
    conflict,
    match_variables,
    not_provably_equal,
    specialise,
    unequal_constants,
)
from ir_parser.dialects.tir.convert import reject
from ir_parser.ir.expr import Expr, Var
from ir_parser.ir.relax import GlobalVar, Operand, RelaxCall, RelaxExpr, RelaxOpaque, ShapeExpr, Tuple
from ir_parser.ir.relax_types import AnyType, FuncType, RelaxType, TensorType, TupleType
from ir_parser.ir.span import Span
from ir_parser.script import rules as core
from ir_parser.script.binder import Arguments, Call, callee_text
from ir_parser.script.describe import noun
from ir_parser.script.findings import Fault, Note, are, count
from ir_parser.script.parser import Parser
from ir_parser.script.registry import Category
from ir_parser.script.values import Argument, Unknown, Value

_VOID = TupleType()


def _parameter(parser: Parser, callee: Value, index: int) -> tuple[str, tuple[Note, ...]]:
    """Return how to speak of a callee's parameter, and its place."""
    binding = (
        parser.unit.lookup(parser.frame, callee.parameter_key(index)) if isinstance(callee, Callee) else None
    )
    if binding and binding.span:
        return f"parameter `{binding.value}`", ((binding.span, f"`{binding.value}` is declared here"),)
    return f"parameter {index}", ()


def _pass(
    parser: Parser,
    callee: Value,
    params: tuple[RelaxType | None, ...],
    args: tuple[Operand, ...],
    spans: list[Span],
) -> dict[Var, Expr] | None:
    """Check arguments against parameters, and return what the callee's variables stand for."""
    values: dict[Var, Expr] = {}
    faults = 0
    for index, (param, arg, span) in enumerate(zip(params, args, spans, strict=False)):
        match_variables(param, arg.ty, values)
        if reason := conflict(param, arg.ty, vague=True):
            name, related = _parameter(parser, callee, index)
            message = f"{name} is {param} but `{span.text()}` is {arg.ty}: {reason}"
            parser.report(rules.TYPE_MISMATCH, message, span, *related)
            faults += 1
    return None if faults else values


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
            values := _pass(
                parser, callee.value, ty.params, args, [item.span for item in arguments.positional]
            )
        ) is not None:
            result = specialise(ty.ret, values)
    return RelaxCall(span, result, function, args, is_pure=ty.purity)


def _attrs(call: Call, *names: str) -> dict[str, object]:
    return {name: call[name].value for name in names if call.given(name)} | {
        name: argument.value for name, argument in call.bound.extra.items()
    }


def _argument_tuple(parser: Parser, given: Argument) -> tuple[Operand, list[Span]]:
    """Return a call's arguments as one tuple, with the place of each. A lone value is wrapped."""
    args = to_operand(parser, given)
    if isinstance(args, Tuple):
        written = given.items() if isinstance(given.value, tuple | list) else None
        return args, [item.span for item in written] if written else [given.span] * len(args.fields)
    if args.ty is None or isinstance(args.ty, TupleType):
        return args, [given.span] * len(args.ty.fields if args.ty else ())
    return Tuple(given.span, TupleType((args.ty,)), (args,)), [given.span]


def _one_or_tuple(types: list[RelaxType | None]) -> RelaxType | None:
    return types[0] if len(types) == 1 else TupleType(tuple(types))


def _output_types(call: Call) -> list[Argument] | None:
    """Return the outputs that the callee writes into, each a tensor type of known shape."""
    given = call["out_ty"]
    if isinstance(given.value, Unknown):
        return None
    outputs = []
    for item in given.items() if isinstance(given.value, list) else [given]:
        if isinstance(item.value, tuple):
            raise Fault(rules.CALL_TIR, "give several output types in a list, not a tuple", item.span)
        annotation = to_annotation(call.parser, item)
        ty = resolve(call.parser, annotation)
        if annotation.exact and not (isinstance(ty, TensorType) and ty.shape is not None):
            message = f"an output must be a tensor with a shape, so that it can be allocated, not {ty}"
            call.parser.report(rules.CALL_TIR, message, item.span)
            ty = None
        outputs.append(Argument(ty, item.span))
    return outputs


def _types(outputs: list[Argument]) -> list[RelaxType | None]:
    return [ty if isinstance(ty, TensorType) else None for ty, _ in outputs]


@dialect.builtin(
    Category.INTRINSIC,
    {
        "R.call_tir": "Calls a kernel of the module, which writes into new tensors of type out_ty.",
        "R.call_tir_with_grad": "Calls a kernel, and names the function that gives its gradient.",
        "R.call_tir_inplace": "Calls a kernel that overwrites some of its arguments with its results.",
        "R.dist.call_tir": "Calls a kernel on distributed tensors.",
        "R.dist.call_tir_local_view": "Calls a kernel on each device's part of distributed tensors.",
    },
)
def _call_tir(call: Call) -> Value:
    parser, callee, is_distributed = call.parser, call.ordered()[0], ".dist." in call.entry.name
    function = to_operand(parser, callee)
    if not isinstance(function, GlobalVar) and function.ty and not is_distributed:
        message = f"expected a kernel such as `cls.kernel`, not {noun(parser, callee.value)}"
        advice = (
            "; use `R.call_dps_packed` for a function of the runtime" if isinstance(callee.value, str) else ""
        )
        parser.report(rules.CALL_TIR, message + advice, callee.span)
    (args, spans), outputs = _argument_tuple(parser, call["args"]), _output_types(call)
    ty = None if outputs is None else _one_or_tuple(_types(outputs))
    if graph_of(parser).checked and isinstance(args, Tuple) and outputs is not None and not is_distributed:
        with parser.recovering(call.span.node):
            _check_kernel(call, callee.value, args, spans, outputs)
    op = (
        "relax.call_tir"
        if call.entry.name == "R.dist.call_tir"
        else call.entry.name.replace("R.", "relax.", 1)
    )
    attrs = _attrs(call, "inplace_indices", "te_grad_name", "te_grad_kwargs")
    return RelaxCall(call.span, ty, op, (function, args), attrs, (ty,))


def _inplace_indices(call: Call, arguments: int, outputs: int | None) -> list[int] | None:
    """Return, for each output, the argument that it overwrites or -1."""
    value, span = call["inplace_indices"]
    given = value if isinstance(value, list) else [value]
    indices = [index for index in given if isinstance(index, int)]
    if len(indices) < len(given):
        return None
    used = [index for index in indices if index != -1]
    if outputs is not None and len(indices) != outputs:
        raise Fault(rules.CALL_TIR, f"give one index for each of the {count(outputs, 'output')}", span)
    if not used or len(set(used)) < len(used) or not all(0 <= index < arguments for index in used):
        message = (
            f"each index must be -1 or a different one of the {count(arguments, 'argument')}, and not all -1"
        )
        raise Fault(rules.CALL_TIR, message, span)
    return indices


def _trailing_scalars(call: Call) -> int | None:
    """Return how many scalars follow the outputs, as `tir_vars` had them before 0.26, if that is known."""
    given = call.given("tir_vars") if call.entry.takes("tir_vars") else None
    if given is None:
        return None if call.bound.more_extra else 0
    if isinstance(given.value, tuple | list):
        return len(given.value)
    return len(given.value.values) if isinstance(given.value, ShapeExpr) else None


def _check_kernel(call: Call, callee: Value, args: Tuple, spans: list[Span], outputs: list[Argument]) -> None:
    parser, inputs = call.parser, len(args.fields)
    overwritten = [-1] * len(outputs)
    if call.given("inplace_indices"):
        indices = _inplace_indices(call, inputs, len(outputs))
        if indices is None:
            return
        overwritten = indices
    params = callee.type.params if isinstance(callee, Callee) else None
    if (
        params is None
        or not isinstance(callee, Callee)
        or any(getattr(arg.ty, "placement", None) is not None for arg in args.fields)
        or (scalars := _trailing_scalars(call)) is None
    ):
        return
    fresh = overwritten.count(-1)
    if inputs + fresh + scalars != len(params):
        given = f"{count(inputs, 'argument')} and {count(fresh, 'output')}"
        given += f", with {scalars} in `tir_vars`" if scalars else ""
        related = _parameter(parser, callee, 0)[1]
        raise Fault(
            rules.CALL_TIR,
            f"`{callee.name}` has {count(len(params), 'parameter')} but is given {given}",
            None,
            *related,
        )
    values = _pass(parser, callee, params, args.fields, spans)
    positions = iter(range(inputs, len(params)))
    for index, ty, (_, span) in (
        zip(overwritten, _types(outputs), outputs, strict=True) if values is not None else ()
    ):
        position = next(positions) if index < 0 else index
        written = specialise(params[position], values or {})
        # The scalars may give values to variables of the output's shape.
        if reason := conflict(written, ty, unequal_constants if scalars else not_provably_equal, vague=True):
            name, related = _parameter(parser, callee, position)
            parser.report(
                rules.CALL_TIR, f"{name} is {written} here but the output is {ty}: {reason}", span, *related
            )
        elif index >= 0 and (reason := conflict(ty, args.fields[index].ty, not_provably_equal)):
            parser.report(rules.CALL_TIR, f"this output overwrites {args.fields[index].ty}: {reason}", span)


def _runtime_function(parser: Parser, given: Argument) -> Operand:
    if isinstance(given.value, tuple | list):
        reject(parser, given, "a function or its name")
    return extern(given.value, given.span) if isinstance(given.value, str) else to_operand(parser, given)


@dialect.builtin(
    Category.INTRINSIC, {"R.call_dps_packed": "Calls a function of the runtime that writes into out_ty."}
)
def _call_dps_packed(call: Call) -> Value:
    args, outputs = _argument_tuple(call.parser, call["args"])[0], _output_types(call)
    ty = None if outputs is None else _one_or_tuple(_types(outputs))
    operands = _runtime_function(call.parser, call["func"]), args
    return RelaxCall(call.span, ty, "relax.call_dps_packed", operands, {}, (ty,))


def _type_arguments(call: Call, parameter: str = "ty_args") -> list[RelaxType | None]:
    given = call.given(parameter)
    items = [] if given is None else given.items() if isinstance(given.value, tuple | list) else [given]
    return [to_type(call.parser, item) for item in items]


def _declared_result(types: list[RelaxType | None]) -> RelaxType | None:
    return _one_or_tuple(types) if types else AnyType()


def _rest(call: Call) -> tuple[Operand, ...]:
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
def _call_packed(call: Call) -> Value:
    name, types, args = call["func"], _type_arguments(call), _rest(call)
    if isinstance(name.value, RelaxExpr) and call.entry.name == "R.call_packed":
        call.parser.report(
            core.ARGUMENT_TYPE, f"expected a function's name, not {noun(call.parser, name.value)}", name.span
        )
    elif not isinstance(name.value, str):
        reject(call.parser, name, "a function's name")
    function = extern(name.value if isinstance(name.value, str) else None, name.span)
    ty, attrs = None if call.bound.more_extra else _declared_result(types), _attrs(call, "inplace_indices")
    if call.entry.name == "R.call_packed":
        return RelaxCall(call.span, ty, function, args, attrs, tuple(types), is_pure=False)
    if call.given("inplace_indices") and call.bound.rest is not None and graph_of(call.parser).checked:
        _inplace_indices(call, len(args), None)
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
def _call_indirectly(call: Call) -> Value:
    name, types = call.entry.name.removeprefix("R."), _type_arguments(call) if call.given("ty_args") else []
    operands = (
        _runtime_function(call.parser, call.ordered()[0]),
        _argument_tuple(call.parser, call["args"])[0],
    )
    ty = _VOID if name == "call_builtin_with_ctx" and not types else _declared_result(types)
    is_pure = name in ("invoke_pure_closure", "make_closure")
    return RelaxCall(call.span, ty, f"relax.{name}", operands, {}, tuple(types), is_pure)


@dialect.builtin(Category.INTRINSIC, {"R.call_py_func": "Calls an @I.pyfunc of the module by its name."})
def _call_python(call: Call) -> Value:
    types, name = _type_arguments(call, "out_ty"), to_operand(call.parser, call["py_func_name"])
    ty, args = _one_or_tuple(types), _rest(call)
    operands = name, Tuple(call.span, TupleType(tuple(arg.ty for arg in args)), args)
    return RelaxCall(call.span, ty, "relax.call_py_func", operands, {}, (ty,))


@dialect.builtin(
    Category.INTRINSIC, {"R.emit_te": "Calls a kernel that is generated from a tensor expression."}
)
def _emit_te(call: Call) -> Value:
    args = tuple(item.value for item in call.bound.rest or () if isinstance(item.value, RelaxExpr))
    return RelaxCall(call.span, None, RelaxOpaque(call.span, None), args)


@dialect.builtin(Category.INTRINSIC, {"R.print": "Prints values when the graph runs."})
def _print(call: Call) -> Value:
    operands = to_operand(call.parser, call["format"]), *_rest(call)
    return RelaxCall(call.span, _VOID, "relax.print", operands, is_pure=False)


@dialect.builtin(
    Category.INTRINSIC, {"R.assert_op": "Stops the graph with a message unless a condition holds."}
)
def _assert(call: Call) -> Value:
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
def _null(call: Call) -> Value:
    return RelaxCall(call.span, AnyType(), "relax.null_value", ())


@dialect.builtin(
    Category.INTRINSIC,
    {
        "R.to_vdevice": "Copies a tensor to a virtual device.",
        "R.hint_on_device": "Says where a tensor should live.",
    },
)
def _move(call: Call) -> Value:
    data, device = to_operand(call.parser, call["data"]), call["dst_vdevice"].value
    ty = data.ty if isinstance(data.ty, TensorType) else None
    if ty and call.entry.name == "R.to_vdevice":
        ty = replace(ty, vdevice=to_vdevice(device))
    attrs = _attrs(call, "dst_vdevice", "memory_scope")
    return RelaxCall(call.span, ty, call.entry.name.replace("R.", "relax.", 1), (data,), attrs)
