"""What every kind of call shares: its arguments against parameters, and its declared outputs."""

from __future__ import annotations

from ir_parser.diagnostics.findings import Fault, Note, count
from ir_parser.dialects.module.callees import Callee
from ir_parser.dialects.relax import rules
from ir_parser.dialects.relax.builtins.annotations import Annotation, resolve, to_annotation
from ir_parser.dialects.relax.convert import to_operand
from ir_parser.dialects.relax.relations import conflict, match_variables
from ir_parser.ir.expr import Expr, Var
from ir_parser.ir.relax import Operand, RelaxVar, Tuple
from ir_parser.ir.relax_types import RelaxType, TensorType, TupleType
from ir_parser.ir.span import Span
from ir_parser.script import rules as core
from ir_parser.script.parser import BuiltinCall, Parser
from ir_parser.script.values import UNKNOWN, Argument, Unknown, Value


def describe_parameter(parser: Parser, callee: Value, index: int) -> tuple[str, tuple[Note, ...]]:
    """Return the words by which a message names a callee's parameter, and where it is defined."""
    binding = (
        parser.unit.lookup(parser.frame, callee.parameter_key(index)) if isinstance(callee, Callee) else None
    )
    if binding and binding.span:
        return f"parameter `{binding.value}`", ((binding.span, f"`{binding.value}` is declared here"),)
    return f"parameter {index}", ()


def pass_arguments(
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
            name, related = describe_parameter(parser, callee, index)
            message = f"{name} is {param} but `{span.text()}` is {arg.ty}: {reason}"
            parser.report(rules.TYPE_MISMATCH, message, span, *related)
            faults += 1
    return None if faults else values


def attributes_of(call: BuiltinCall, *names: str) -> dict[str, object]:
    return {name: call[name].value for name in names if call.given(name)} | {
        name: argument.value for name, argument in call.bound.extra.items()
    }


def argument_tuple(parser: Parser, given: Argument) -> tuple[Operand, list[Span]]:
    """Return a call's arguments as one tuple, with the span of each. A single value is wrapped."""
    args = to_operand(parser, given)
    if isinstance(args, Tuple):
        written = given.items() if isinstance(given.value, tuple | list) else None
        return args, [item.span for item in written] if written else [given.span] * len(args.fields)
    if isinstance(given.value, RelaxVar) and isinstance(args.ty, TupleType):
        name, size = given.span.text(), len(args.ty.fields)
        items = ", ".join(f"{name}[{at}]" for at in range(min(size, 3))) + (
            "," if size == 1 else ", ..." * (size > 3)
        )
        message = f"the arguments must be written out, and not be a variable that holds a tuple: `({items})`"
        parser.report(core.ARGUMENT_TYPE, message, given.span)
    if args.ty is None or isinstance(args.ty, TupleType):
        return args, [given.span] * len(args.ty.fields if args.ty else ())
    return Tuple(given.span, TupleType((args.ty,)), (args,)), [given.span]


def one_or_tuple(types: list[RelaxType | None]) -> RelaxType | None:
    return types[0] if len(types) == 1 else TupleType(tuple(types))


def _from_type_arguments(call: BuiltinCall) -> Argument:
    """Read `ty_args=[t]`, which is how TVM's main branch spells `out_ty=t`."""
    match call["ty_args"].items() if isinstance(call["ty_args"].value, tuple | list) else ():
        case [Argument(Annotation(base=TupleType(), parts=tuple(parts)), span)]:
            return Argument(list(parts), span)
        case [only] if not isinstance(only.value, tuple | list):
            return only
    return Argument(UNKNOWN, call.span)


def output_types(call: BuiltinCall) -> list[Argument] | None:
    """Return the outputs that the callee writes into, each a tensor type of known shape."""
    given = _from_type_arguments(call) if "ty_args" in call.bound.named else call["out_ty"]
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


def tensor_types(outputs: list[Argument]) -> list[RelaxType | None]:
    return [ty if isinstance(ty, TensorType) else None for ty, _ in outputs]


def inplace_indices(call: BuiltinCall, arguments: int, outputs: int | None) -> list[int] | None:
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
