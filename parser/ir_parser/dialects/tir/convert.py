"""Turning arguments into IR. What does not fit is reported, and becomes Unknown."""

from __future__ import annotations

from ir_parser.catalog.model import Entry
from ir_parser.diagnostics.findings import Fault, Note, are, count, did_you_mean
from ir_parser.dialects.tir import migration, rules
from ir_parser.dialects.tir.values import Meta
from ir_parser.ir.expr import Buffer, Expr, FloatImm, IntImm, Opaque, StringImm, TensorRegion, Type, Var
from ir_parser.ir.span import Span
from ir_parser.ir.types import (
    BOOL,
    COMMON_DTYPES,
    FLOAT32,
    INT32,
    INT64,
    VOID,
    DType,
    OpaqueType,
    PointerType,
    parse_dtype,
)
from ir_parser.script import rules as core
from ir_parser.script.describe import noun
from ir_parser.script.parser import Parser
from ir_parser.script.registry import BuiltinScope
from ir_parser.script.values import SCALARS, Argument, Unknown, Value, is_function, nodes_in

STRING = OpaqueType("string")
UNTYPED = OpaqueType("untyped")
"""The type of a call that was given none, which can stand only as a statement."""
_HOST = (*SCALARS, tuple, list, dict, set, range, slice, type(...))


def is_understood(value: Value) -> bool:
    """Whether enough is known of a value to say that it is of the wrong kind."""
    if isinstance(value, Expr):
        return value.ty is not None
    if isinstance(value, Entry):
        return value.callable
    return isinstance(value, (*_HOST, Buffer, TensorRegion, BuiltinScope)) or is_function(value)


def defined_here(buffer: Buffer) -> tuple[Note, ...]:
    return ((buffer.span, f"`{buffer.name}` is defined here"),) if buffer.name else ()


def index_count(owner: str, buffer: Buffer, given: int) -> str:
    rank = len(buffer.ty.shape or ())
    return (
        f"`{owner}` has {count(rank, 'dimension')} but {count(given, 'index', 'indices')} {are(given)} given"
    )


def wrong_kind(parser: Parser, argument: Argument, wanted: str) -> Fault:
    value, span = argument
    if isinstance(value, TensorRegion) and value.point_indices is not None:
        message = index_count(value.source.name or span.text(), value.source, value.point_indices)
        return Fault(rules.INDEX_COUNT, message, span, *defined_here(value.source))
    found = noun(parser, value)
    subject = f"expected {wanted}, but `{span.text()}` is {found}"
    if isinstance(value, SCALARS) and span.text().strip("\"'") == str(value):
        subject = f"expected {wanted}, not {found}"
    if isinstance(value, Expr) and value.ty == UNTYPED:
        subject = f"expected {wanted}, but `{span.text()}` has no type; give the call one with `ty=`"
    if isinstance(value, TensorRegion):
        subject += "; index every dimension, with `T.Ramp` for a vector"
    return Fault(core.ARGUMENT_TYPE, subject, span)


def reject(parser: Parser, argument: Argument, wanted: str) -> None:
    """Report an argument as being of the wrong kind, if it is known well enough."""
    parser.mark_escaped(argument.value)
    if is_understood(argument.value):
        parser.blame(wrong_kind(parser, argument, wanted), argument.span.node)


def opaque(argument: Argument) -> Opaque:
    value, span = argument
    label = value.label if isinstance(value, Unknown) else ""
    return Opaque(span, None, label or span.text())


def literal(argument: Argument) -> Expr | None:
    """Return a Python number as TVM reads it."""
    value, span = argument
    if isinstance(value, bool):
        return IntImm(span, BOOL, int(value))
    if isinstance(value, int):
        return IntImm(span, INT32 if -(2**31) <= value < 2**31 else INT64 if value < 2**63 else None, value)
    return FloatImm(span, FLOAT32, value) if isinstance(value, float) else None


def is_vector_slice(parser: Parser, argument: Argument) -> bool:
    """Whether this is a slice that stands for a load, as it did before 0.27."""
    value = argument.value
    is_slice = isinstance(value, TensorRegion) and value.point_indices is None
    return is_slice and migration.written(parser).vector_slices


def is_untyped_pointer(parser: Parser, ty: Type | None) -> bool:
    """Whether this is a pointer, in a release in which a pointer is just a value of dtype "handle"."""
    return isinstance(ty, PointerType) and not migration.written(parser).typed_pointers


def _vector_load(region: TensorRegion, span: Span) -> Expr:
    dtype, last = region.source.ty.dtype, region.region[-1].extent if region.region else None
    lanes = last.value if isinstance(last, IntImm) and last.value > 0 else None
    vector = DType(dtype.code, dtype.bits, dtype.lanes * lanes) if dtype and lanes else None
    return Opaque(span, vector, "", (region,))


def to_number(parser: Parser, argument: Argument, wanted: str = "a number") -> Expr:
    """Return a scalar or vector expression."""
    value = argument.value
    if isinstance(value, Expr) and value.is_primitive:
        return value
    if found := literal(argument):
        return found
    if isinstance(value, TensorRegion) and is_vector_slice(parser, argument):
        migration.report_vector_slice(parser, value, argument.span)
        return _vector_load(value, argument.span)
    if isinstance(value, Expr) and is_untyped_pointer(parser, value.ty):
        return Opaque(argument.span, None, "", (value,))
    reject(parser, argument, wanted)
    return opaque(argument)


def to_expr(parser: Parser, argument: Argument) -> Expr:
    """Return any expression, a pointer or a string included."""
    value, span = argument
    if isinstance(value, str):
        return StringImm(span, STRING, value)
    return value if isinstance(value, Expr) else to_number(parser, argument, "an expression")


def to_operand(argument: Argument) -> Expr | Buffer | TensorRegion:
    """Return the IR of an argument to an intrinsic, without checking it."""
    value, span = argument
    if isinstance(value, Expr | Buffer | TensorRegion):
        return value
    if isinstance(value, str):
        return StringImm(span, STRING, value)
    inner = value.value if isinstance(value, Meta) else value
    return literal(argument) or Opaque(span, None, "", nodes_in(inner))


def to_integer(parser: Parser, argument: Argument, wanted: str) -> Expr:
    expr = to_number(parser, argument, wanted)
    if expr.dtype and (expr.dtype.is_vector or not expr.dtype.is_integer):
        message = f"{wanted} must be an integer, but `{argument.span.text()}` is {expr.dtype}"
        parser.report(rules.DTYPE_MISMATCH, message, argument.span)
        return opaque(argument)
    return expr


def to_condition(parser: Parser, argument: Argument) -> Expr:
    expr = to_number(parser, argument, "a condition")
    if expr.dtype and expr.dtype.code != "bool":
        message = (
            f"a condition must be bool, but `{argument.span.text()}` is {expr.dtype}; compare it with `!= 0`"
        )
        parser.report(rules.DTYPE_MISMATCH, message, argument.span)
        return opaque(argument)
    return expr


def to_string(parser: Parser, argument: Argument, wanted: str) -> str | None:
    if isinstance(argument.value, str):
        return argument.value
    reject(parser, argument, wanted)
    return None


def to_dtype(parser: Parser, argument: Argument) -> DType | None:
    value, span = argument
    if isinstance(value, Entry) and value.dtype:
        if not migration.written(parser).dtype_objects:
            parser.report(core.ARGUMENT_TYPE, f'write the dtype as a string here: "{value.dtype}"', span)
        return parse_dtype(value.dtype)
    spelling = to_string(parser, argument, 'a dtype such as "float32"')
    if spelling is None or spelling.startswith("custom["):
        return None
    if spelling == "handle" and not migration.written(parser).typed_pointers:
        return None
    dtype = parse_dtype(spelling) or parse_dtype(migration.newest_dtype(parser, spelling, span))
    if dtype is None and spelling:
        if spelling == "handle":
            parser.report(rules.UNKNOWN_DTYPE, "`handle` is a pointer type, which cannot stand here", span)
        else:
            hint = did_you_mean(spelling, COMMON_DTYPES)
            parser.report(rules.UNKNOWN_DTYPE, (f"`{spelling[:60]}` is not a dtype", hint), span)
    return dtype


def to_type(parser: Parser, argument: Argument) -> Type | None:
    """Return the type that is given to a call, which may also be a pointer or nothing."""
    value = argument.value
    if isinstance(value, Var):
        return value.ty
    name = value.name.removeprefix("T.") if isinstance(value, Entry) and not value.dtype else value
    if name == "handle":
        return PointerType()
    if name in ("", "void"):
        return VOID
    return to_dtype(parser, argument) if isinstance(value, str) or getattr(value, "dtype", None) else None


def to_list(parser: Parser, argument: Argument, wanted: str) -> list[Argument] | None:
    if isinstance(argument.value, tuple | list):
        return argument.items()
    reject(parser, argument, wanted)
    return None


def to_mapping(parser: Parser, argument: Argument) -> dict[str, Value] | None:
    if isinstance(argument.value, dict):
        return {key: value for key, value in argument.value.items() if isinstance(key, str)}
    reject(parser, argument, "a dictionary")
    return None
