"""Constants, shapes, tuples and the other values that are written out."""

from __future__ import annotations

from ir_parser.diagnostics.findings import Fault, count, did_you_mean
from ir_parser.dialects.relax.builtins.annotations import to_extent, to_type
from ir_parser.dialects.relax.convert import dialect, to_operand, tuple_of
from ir_parser.dialects.tir import rules as tir_rules
from ir_parser.dialects.tir.convert import STRING, literal, reject, to_dtype, to_list, to_string
from ir_parser.ir.expr import Expr, IntImm, StringImm
from ir_parser.ir.relax import Constant, ExternFunc, Operand, RelaxOpaque, ShapeExpr, Tuple, TupleGetItem
from ir_parser.ir.relax_types import AnyType, FuncType, ShapeType, TensorType, TupleType
from ir_parser.ir.span import Span
from ir_parser.ir.types import BOOL, COMMON_DTYPES, FLOAT32, INT32, INT64, DType, parse_dtype
from ir_parser.script import rules as core
from ir_parser.script.parser import BuiltinCall, Category, Parser
from ir_parser.script.values import Argument, Value, is_plain, leaves


def constant(source: Argument, dtype: DType | None) -> Constant:
    """Return a tensor made of a number or of nested lists. The default dtype depends on the numbers."""
    value, span = source
    if not (isinstance(value, int | float | list) and is_plain(value)):
        return Constant(span, TensorType(None, dtype))
    shape, level = [], value
    while isinstance(level, list | tuple):
        shape.append(IntImm(span, INT64, len(level)))
        level = level[0] if level else 0.0
    kinds = {type(number) for number in leaves([value]) or [0.0]}
    usual = FLOAT32 if float in kinds else INT32 if int in kinds else BOOL
    return Constant(span, TensorType(tuple(shape), dtype or usual), value)


def _numpy_dtype(parser: Parser, argument: Argument) -> DType | None:
    """Read a dtype as `R.const` does, through numpy: "float" is float64 and "f4" is float32."""
    spelling = to_string(parser, argument, 'a dtype such as "float32"')
    if spelling is None or spelling in COMMON_DTYPES:
        return parse_dtype(spelling or "")
    import numpy  # Slow to load, and rarely needed.

    try:
        return parse_dtype(numpy.dtype(spelling).name)
    except (TypeError, ValueError, SyntaxError, Warning):
        if parse_dtype(spelling) is None:
            hint = did_you_mean(spelling, COMMON_DTYPES)
            parser.report(tir_rules.UNKNOWN_DTYPE, (f"`{spelling[:60]}` is not a dtype", hint), argument.span)
        return None


@dialect.builtin(
    Category.INTRINSIC, {"R.const": "A constant tensor, from a number, nested lists or an array."}
)
def _const(call: BuiltinCall) -> Value:
    value, given = call["value"], call.given("dtype")
    if isinstance(value.value, str | tuple | None | Expr):
        reject(call.parser, value, "a number, a list or an array")
        return Constant(call.span, None)
    dtype = _numpy_dtype(call.parser, given) if given else None
    result = constant(Argument(value.value, call.span), dtype)
    if given and dtype is None and isinstance(result.ty, TensorType):
        result.ty = TensorType(result.ty.shape)
    return result


@dialect.builtin(Category.INTRINSIC, {"R.dist.const": "A constant that is spread over a mesh of devices."})
def _distributed_const(call: BuiltinCall) -> Value:
    return Constant(call.span, to_type(call.parser, call["ty"]))


@dialect.builtin(Category.INTRINSIC, {"R.shape": "A shape value, from its extents."})
def _shape(call: BuiltinCall) -> Value:
    given = to_list(call.parser, call["value"], "a list of extents")
    if given is None:
        return RelaxOpaque(call.span, ShapeType())
    values = tuple(to_extent(call.parser, item) for item in given)
    return ShapeExpr(call.span, ShapeType(values), values)


@dialect.builtin(Category.INTRINSIC, {"R.tuple": "A tuple of values."})
def _tuple(call: BuiltinCall) -> Value:
    if call.bound.rest is None:
        return RelaxOpaque(call.span, None)
    fields = tuple(literal(item) or to_operand(call.parser, item) for item in call.bound.rest)
    return tuple_of(call.parser, fields, call.span)


@dialect.builtin(Category.INTRINSIC, {"R.prim_value": "A primitive value. A Python number has 64 bits."})
def _primitive(call: BuiltinCall) -> Value:
    value = to_operand(call.parser, call["value"])
    if value.ty and not isinstance(value.ty, DType):
        raise Fault(core.ARGUMENT_TYPE, f"expected a number, but this is {value.ty}", call["value"].span)
    return value


@dialect.builtin(Category.INTRINSIC, {"R.str": "A string value."})
def _string(call: BuiltinCall) -> Value:
    text = to_string(call.parser, call["value"], "a string")
    return RelaxOpaque(call.span, STRING) if text is None else StringImm(call.span, STRING, text)


@dialect.builtin(Category.INTRINSIC, {"R.dtype": "A dtype as a value."})
def _dtype(call: BuiltinCall) -> Value:
    given = call["value"]
    dtype = None if given.value == "handle" else to_dtype(call.parser, given)
    return Constant(call.span, AnyType(), dtype and str(dtype))


def extern(name: str | None, span: Span) -> ExternFunc:
    return ExternFunc(span, FuncType(None, AnyType(), purity=False), name)


@dialect.builtin(Category.INTRINSIC, {"R.ExternFunc": "A function of the runtime, by its registered name."})
def _extern(call: BuiltinCall) -> Value:
    function = extern(to_string(call.parser, call["global_symbol"], "the function's name"), call.span)
    return ExternFunc(call.span, None, function.global_symbol) if call.given("ty") else function


def field_of(owner: Operand, index: Argument, span: Span) -> Operand:
    """Return one field of a value whose type is a tuple, or is unknown."""
    position = index.value.value if isinstance(index.value, IntImm) else index.value
    if isinstance(position, tuple | slice | float | str):
        raise Fault(core.INVALID_OPERATION, "a tuple takes one whole number as its index", index.span)
    if not isinstance(position, int):
        return RelaxOpaque(span, None, (owner,))
    if not isinstance(owner.ty, TupleType):
        return TupleGetItem(span, None, owner, position)
    size = len(owner.ty.fields)
    if isinstance(owner, Tuple) and -size <= position < size:
        return owner.fields[position]
    if not 0 <= position < size:
        message = f"this tuple has {count(size, 'field')}, numbered from 0, so there is no field {position}"
        raise Fault(core.INVALID_OPERATION, message, index.span)
    return TupleGetItem(span, owner.ty.fields[position], owner, position)


@dialect.builtin(Category.INTRINSIC, {"R.TupleGetItem": "One field of a tuple."})
def _get_item(call: BuiltinCall) -> Value:
    return field_of(to_operand(call.parser, call["tuple_value"]), call["index"], call.span)
