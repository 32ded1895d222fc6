"""`R.call_tir` and its variants, checked against the kernel's signature."""

from __future__ import annotations

from ir_parser.diagnostics.findings import Fault, count
from ir_parser.dialects.module.callees import Callee
from ir_parser.dialects.relax import rules
from ir_parser.dialects.relax.builder import graph_of
from ir_parser.dialects.relax.builtins.passing import (
    argument_tuple,
    attributes_of,
    describe_parameter,
    inplace_indices,
    one_or_tuple,
    output_types,
    pass_arguments,
    tensor_types,
)
from ir_parser.dialects.relax.convert import dialect, to_operand
from ir_parser.dialects.relax.relations import conflict, not_provably_equal, specialise, unequal_constants
from ir_parser.ir.relax import GlobalVar, RelaxCall, ShapeExpr, Tuple
from ir_parser.ir.span import Span
from ir_parser.script.describe import noun
from ir_parser.script.parser import BuiltinCall, Category
from ir_parser.script.values import Argument, Value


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
def _call_tir(call: BuiltinCall) -> Value:
    parser, callee, is_distributed = call.parser, call.ordered()[0], ".dist." in call.entry.name
    function = to_operand(parser, callee)
    if not isinstance(function, GlobalVar) and function.ty and not is_distributed:
        message = f"expected a kernel such as `cls.kernel`, not {noun(parser, callee.value)}"
        advice = (
            "; use `R.call_dps_packed` for a function of the runtime" if isinstance(callee.value, str) else ""
        )
        parser.report(rules.CALL_TIR, message + advice, callee.span)
    (args, spans), outputs = argument_tuple(parser, call["args"]), output_types(call)
    ty = None if outputs is None else one_or_tuple(tensor_types(outputs))
    if graph_of(parser).checked and isinstance(args, Tuple) and outputs is not None and not is_distributed:
        with parser.recovering(call.span.node):
            _check_kernel(call, callee.value, args, spans, outputs)
    op = (
        "relax.call_tir"
        if call.entry.name == "R.dist.call_tir"
        else call.entry.name.replace("R.", "relax.", 1)
    )
    attrs = attributes_of(call, "inplace_indices", "te_grad_name", "te_grad_kwargs")
    return RelaxCall(call.span, ty, op, (function, args), attrs, (ty,))


def _trailing_scalars(call: BuiltinCall) -> int | None:
    """Return how many scalars follow the outputs, as `tir_vars` had them before 0.26, if that is known."""
    given = call.given("tir_vars") if call.entry.takes("tir_vars") else None
    if given is None:
        return None if call.bound.more_extra else 0
    if isinstance(given.value, tuple | list):
        return len(given.value)
    return len(given.value.values) if isinstance(given.value, ShapeExpr) else None


def _check_kernel(
    call: BuiltinCall, callee: Value, args: Tuple, spans: list[Span], outputs: list[Argument]
) -> None:
    parser, inputs = call.parser, len(args.fields)
    overwritten = [-1] * len(outputs)
    if call.given("inplace_indices"):
        indices = inplace_indices(call, inputs, len(outputs))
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
        related = describe_parameter(parser, callee, 0)[1]
        raise Fault(
            rules.CALL_TIR,
            f"`{callee.name}` has {count(len(params), 'parameter')} but is given {given}",
            None,
            *related,
        )
    values = pass_arguments(parser, callee, params, args.fields, spans)
    positions = iter(range(inputs, len(params)))
    for index, ty, (_, span) in (
        zip(overwritten, tensor_types(outputs), outputs, strict=True) if values is not None else ()
    ):
        position = next(positions) if index < 0 else index
        written = specialise(params[position], values or {})
        # The scalars may give values to variables of the output's shape.
        if reason := conflict(written, ty, unequal_constants if scalars else not_provably_equal, vague=True):
            name, related = describe_parameter(parser, callee, position)
            parser.report(
                rules.CALL_TIR, f"{name} is {written} here but the output is {ty}: {reason}", span, *related
            )
        elif index >= 0 and (reason := conflict(ty, args.fields[index].ty, not_provably_equal)):
            parser.report(rules.CALL_TIR, f"this output overwrites {args.fields[index].ty}: {reason}", span)
