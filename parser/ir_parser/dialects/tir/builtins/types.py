"""Dtype constructors, pointer types, annotations and bindings."""

from __future__ import annotations

from ir_parser.catalog.model import Entry
from ir_parser.diagnostics.findings import Fault
from ir_parser.dialects.tir import rules
from ir_parser.dialects.tir.arithmetic import cast
from ir_parser.dialects.tir.builder import dialect, emit
from ir_parser.dialects.tir.convert import (
    is_understood,
    is_untyped_pointer,
    to_dtype,
    to_expr,
    to_number,
    to_operand,
    to_string,
)
from ir_parser.dialects.tir.values import ArrayAnnotation, LetAnnotation, Meta, OptionalAnnotation
from ir_parser.ir.expr import Expr, FloatImm, Let, Opaque, Role, Type, Var
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import Bind
from ir_parser.ir.types import VOID, OpaqueType, PointerType, parse_dtype
from ir_parser.script import rules as core
from ir_parser.script.binder import Arguments
from ir_parser.script.describe import noun
from ir_parser.script.parser import Builtin, BuiltinCall, Category, Parser
from ir_parser.script.python import calls
from ir_parser.script.values import UNKNOWN, Argument, Native, Unknown, Value, nodes_in

DECLARED = Role(NameKind.VARIABLE, detail="It has no value until a buffer's shape or a binding gives it one.")
_BINDING = Role(NameKind.BINDING, detail="It cannot be assigned again.")
_TENSOR_MAPS = ("TensorMap", "tensormap", "CUtensorMap", "cuTensorMap")
_TUPLE = OpaqueType("tuple")


def _construct(call: BuiltinCall) -> Value:
    dtype, argument = parse_dtype(call.entry.dtype or ""), call["expr"]
    if argument.value is None:
        return Var(call.span, dtype, role=DECLARED)
    if isinstance(argument.value, str):
        try:
            argument = Argument(float(argument.value), argument.span)
        except ValueError:
            raise Fault(
                core.ARGUMENT_TYPE, 'expected a number, "inf", "-inf" or "nan"', argument.span
            ) from None
    value = to_number(call.parser, argument)
    if isinstance(argument.value, float) and dtype and dtype.code == "float" and dtype.bits == 64:
        value = FloatImm(call.span, dtype.element, argument.value)
    return cast(value, dtype, call.span)


def _constructors(entry: Entry) -> Builtin | None:
    summary = f"Casts a value to {entry.dtype}. With no value, it declares a variable or annotates one."
    return Builtin(Category.INTRINSIC, _construct, summary) if entry.dtype and entry.signature else None


dialect.families.append(_constructors)


@dialect.builtin(
    Category.SPECIAL,
    {
        "T.handle": "Declares a pointer, to the given dtype or to anything.",
        "T.ptr": "Declares a pointer to a dtype.",
        "T.Ptr": "Declares a pointer to a dtype.",
        "T.buffer_var": "Declares a pointer to a dtype.",
    },
)
def _handle(call: BuiltinCall) -> Value:
    dtype = call.given("dtype")
    if dtype and dtype.value in _TENSOR_MAPS:
        return _tensor_map(call)
    if dtype and isinstance(dtype.value, Entry) and dtype.value.dtype and call.entry.name == "T.Ptr":
        dtype = Argument(dtype.value.dtype, dtype.span)
    element = VOID if dtype is None else None if dtype.value == "handle" else to_dtype(call.parser, dtype)
    scope = to_string(call.parser, call["storage_scope"], "a memory scope")
    return Var(call.span, PointerType(element, scope), role=DECLARED)


@dialect.builtin(Category.SPECIAL, {"T.TensorMap": "Declares a pointer to a CUDA tensor map."})
def _tensor_map(call: BuiltinCall) -> Value:
    return Var(call.span, PointerType(), role=DECLARED)


@dialect.builtin(Category.SPECIAL, {"T.var": "Declares a variable.", "T.Var": "Declares a variable."})
def _variable(call: BuiltinCall) -> Value:
    kind = call.given("ty") or call.given("dtype")
    if kind is None or not isinstance(kind.value, str):
        return UNKNOWN
    return Var(
        call.span, PointerType(VOID) if kind.value == "handle" else to_dtype(call.parser, kind), role=DECLARED
    )


@dialect.builtin(
    Category.SPECIAL, {"T.meta_var": "Binds a name to a Python value, with no variable in the IR."}
)
def _meta_var(call: BuiltinCall) -> Value:
    return Meta(call["value"].value)


@dialect.builtin(
    Category.SPECIAL, {"T.Optional": "Marks a parameter that a T.jit function may be built without."}
)
def _optional(call: BuiltinCall) -> Value:
    return OptionalAnnotation(call["annotation"])


def _subscript(parser: Parser, entry: Entry, index: Argument) -> Value:
    if entry.dtype:
        return ArrayAnnotation(parse_dtype(entry.dtype), index)
    if entry.name == "T.let":
        return LetAnnotation(index)
    if entry.name not in ("T.Buffer", "T.Ptr"):
        return NotImplemented
    parser.report(core.DEPRECATED, f"`{entry.name}[...]` is deprecated; use round brackets", index.span)
    given = index.items() if isinstance(index.value, tuple) else [index]
    if entry.name == "T.Buffer" and len(given) > 1 and not isinstance(given[1].value, str):
        if isinstance(given[1].value, Unknown):
            return UNKNOWN
        given = [index]
    with parser.muting():
        return calls.call(parser, entry, Arguments(given), index.span)


dialect.subscripts.append(_subscript)


def instantiate(parser: Parser, annotation: Argument) -> Value:
    """Return the variable that an annotation such as `T.int32` or `T.handle("int8")` stands for."""
    value, span = annotation
    if isinstance(value, Entry) and value.callable:
        with parser.recovering(span.node):
            return calls.call(parser, value, Arguments(), span)
        return UNKNOWN
    return value


def annotated_type(parser: Parser, annotation: Argument) -> Type | None:
    variable = instantiate(parser, annotation)
    if isinstance(variable, Var):
        return variable.ty
    if is_understood(variable) or isinstance(variable, Native):
        message = (
            f"expected a type such as `T.int32`, but `{annotation.span.text()}` is {noun(parser, variable)}"
        )
        raise Fault(rules.ANNOTATION, message, annotation.span)
    return None


def let_value(parser: Parser, source: Argument) -> Expr:
    if isinstance(source.value, tuple | list):
        return Opaque(source.span, _TUPLE, "", nodes_in(source.value))
    operand = to_operand(source)
    if not isinstance(operand, Expr):
        return Opaque(source.span, None, "", (operand,))
    return to_expr(parser, source)


def bind_value(parser: Parser, value: Expr, ty: Type | None, span: Span, var: Var | None = None) -> Var:
    """Emit an immutable binding of `value` to a variable of type `ty`."""
    if _differ(ty, value.ty) and not (
        is_untyped_pointer(parser, ty) and is_untyped_pointer(parser, value.ty)
    ):
        message = f"the binding is declared {ty} but its value is {value.ty}; TVM does not convert here"
        parser.report(rules.DTYPE_MISMATCH, message, value.span if not isinstance(value, Var) else span)
    if var is None or not var.name:
        var = var or Var(span, ty)
        parser.replay.will_mutate(var)
        var.role = _BINDING
    emit(parser, Bind(span, var, value))
    return var


def _differ(declared: Type | None, found: Type | None) -> bool:
    if declared is None or found is None or isinstance(declared, OpaqueType) or isinstance(found, OpaqueType):
        return False
    if isinstance(declared, PointerType) and isinstance(found, PointerType):
        elements = declared.element_type, found.element_type
        return None not in elements and elements[0] != elements[1]
    return declared != found


@dialect.builtin(Category.SPECIAL, {"T.bind": "Binds a value to a variable that cannot be assigned again."})
def _bind(call: BuiltinCall) -> Value:
    value = let_value(call.parser, call["value"])
    if given := call.given("var"):
        if not isinstance(given.value, Var):
            return UNKNOWN
        return bind_value(call.parser, value, given.value.ty, call.span, given.value)
    declared = call.given("type_annotation")
    return bind_value(
        call.parser, value, annotated_type(call.parser, declared) if declared else value.ty, call.span
    )


@dialect.builtin(Category.INTRINSIC, {"T.Let": "An expression in which one variable has a value."})
def _let(call: BuiltinCall) -> Value:
    body, where = to_number(call.parser, call["expr"]), call["where"]
    if not isinstance(where.value, dict):
        call.parser.mark_escaped(body)
        return Opaque(call.span, body.ty)
    if len(where.value) != 1 or not isinstance(var := next(iter(where.value)), Var):
        raise Fault(core.ARGUMENT_TYPE, "`where` must give a value to exactly one variable", where.span)
    value = to_expr(call.parser, Argument(where.value[var], where.span))
    if _differ(var.ty, value.ty):
        raise Fault(rules.DTYPE_MISMATCH, f"the variable is {var.ty} but its value is {value.ty}", where.span)
    return Let(call.span, body.ty, var, value, body)
