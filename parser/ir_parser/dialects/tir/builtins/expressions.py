"""Builtins that are operators, casts and vectors."""

from __future__ import annotations

from functools import reduce

from ir_parser.diagnostics.findings import Fault
from ir_parser.dialects.tir import arithmetic, rules
from ir_parser.dialects.tir.builder import dialect
from ir_parser.dialects.tir.convert import (
    is_understood,
    to_condition,
    to_dtype,
    to_expr,
    to_list,
    to_number,
    to_operand,
    wrong_kind,
)
from ir_parser.dialects.tir.values import Foreign
from ir_parser.ir.expr import (
    Binary,
    Broadcast,
    Buffer,
    Cast,
    Expr,
    FloatImm,
    IntImm,
    LanePick,
    Opaque,
    Ramp,
    Select,
    TensorLoad,
    Var,
)
from ir_parser.ir.expr import Call as CallNode
from ir_parser.ir.types import BOOL, INT32, VOID, DType, PointerType
from ir_parser.script.binder import Arguments
from ir_parser.script.parser import BuiltinCall, Category
from ir_parser.script.python import calls
from ir_parser.script.values import UNKNOWN, Argument, Function, Value, nodes_in

_PROMOTING = {
    "T.min": ("Min", "The smaller of two values."),
    "T.max": ("Max", "The larger of two values."),
    "T.floordiv": ("FloorDiv", "Integer division that rounds down, as `//` does."),
    "T.floormod": ("FloorMod", "The remainder with the divisor's sign, as `%` gives."),
    "T.truncdiv": ("Div", "Integer division that rounds towards zero."),
    "T.truncmod": ("Mod", "The remainder with the dividend's sign."),
    "T.shift_left": ("LShift", "Shifts bits left, as `<<` does."),
    "T.shift_right": ("RShift", "Shifts bits right, as `>>` does."),
    "T.bitwise_and": ("BitwiseAnd", "Bitwise and, as `&` is."),
    "T.bitwise_or": ("BitwiseOr", "Bitwise or, as `|` is."),
    "T.bitwise_xor": ("BitwiseXor", "Bitwise exclusive or, as `^` is."),
}
_NODES = [
    "Add",
    "Sub",
    "Mul",
    "Div",
    "Mod",
    "FloorDiv",
    "FloorMod",
    "Min",
    "Max",
    *sorted(arithmetic.COMPARISONS),
]


def _pair(call: BuiltinCall) -> tuple[Argument, Argument]:
    first, second, *_ = call.ordered()
    return first, second


@dialect.builtin(Category.INTRINSIC, {name: summary for name, (_, summary) in _PROMOTING.items()})
def _promoting(call: BuiltinCall) -> Value:
    op = _PROMOTING[call.entry.name][0]
    a, b = arithmetic.operands(call.parser, op, *_pair(call))
    if op == "Div":
        arithmetic.require_integers(op, a, b, call.span)
    return arithmetic.operate(op, a, b, call.span)


@dialect.builtin(Category.INTRINSIC, {"T.ceildiv": "Integer division that rounds up."})
def _ceildiv(call: BuiltinCall) -> Value:
    a, b = (to_number(call.parser, argument) for argument in _pair(call))
    arithmetic.require_integers("FloorDiv", a, b, call.span)
    total = arithmetic.operate("Add", a, b, call.span)
    one = (
        arithmetic.constant(1, total.dtype.element, call.span)
        if total.dtype
        else Opaque(call.span, None, "1")
    )
    return arithmetic.operate("FloorDiv", arithmetic.operate("Sub", total, one, call.span), b, call.span)


@dialect.builtin(
    Category.INTRINSIC, {f"T.{op}": f"An {op} node, whose operands must have one dtype." for op in _NODES}
)
def _node(call: BuiltinCall) -> Value:
    a, b = (to_number(call.parser, argument) for argument in _pair(call))
    return arithmetic.node(call.entry.name.removeprefix("T."), a, b, call.span)


@dialect.builtin(Category.INTRINSIC, {"T.And": "Logical and.", "T.Or": "Logical or."})
def _logical(call: BuiltinCall) -> Value:
    return arithmetic.logical(call.parser, call.entry.name.removeprefix("T."), *_pair(call), call.span)


@dialect.builtin(Category.INTRINSIC, {"T.pow": "A float raised to a power."})
def _power(call: BuiltinCall) -> Value:
    base, exponent = (to_number(call.parser, argument) for argument in _pair(call))
    base, exponent, dtype = arithmetic.unify(base, exponent, call.span)
    if dtype and not dtype.is_float:
        raise Fault(rules.DTYPE_MISMATCH, f"`{call.name}` needs floats, not {dtype}")
    return CallNode(call.span, dtype, "tirx.pow", (base, exponent))


@dialect.builtin(Category.INTRINSIC, {"T.Not": "Logical not."})
def _not(call: BuiltinCall) -> Value:
    return arithmetic.negation(call.parser, call["a"], call.span)


@dialect.builtin(
    Category.INTRINSIC, {"T.if_then_else": "Picks a value, and evaluates only the one that it picks."}
)
def _if_then_else(call: BuiltinCall) -> Value:
    return arithmetic.if_then_else(call.parser, call["cond"], call["t"], call["f"], call.span)


@dialect.builtin(Category.INTRINSIC, {"T.Select": "Picks a value, and may evaluate both."})
def _select(call: BuiltinCall) -> Value:
    condition = to_condition(call.parser, call["condition"])
    a, b = to_number(call.parser, call["true_value"]), to_number(call.parser, call["false_value"])
    return Select(call.span, arithmetic.node("Select", a, b, call.span).ty, condition, a, b)


@dialect.builtin(
    Category.INTRINSIC,
    dict.fromkeys(["T.cast", "Expr:astype", "Var:astype"], "Converts a value to another dtype."),
)
def _cast(call: BuiltinCall) -> Value:
    source = call["value"] if call.receiver is None else Argument(call.receiver, call.span)
    return arithmetic.cast(to_number(call.parser, source), to_dtype(call.parser, call["dtype"]), call.span)


@dialect.builtin(Category.INTRINSIC, {"T.Cast": "A Cast node, which keeps the number of lanes."})
def _cast_node(call: BuiltinCall) -> Value:
    dtype, value = to_dtype(call.parser, call["dtype"]), to_number(call.parser, call["value"])
    if dtype and value.dtype and not arithmetic.same_lanes(dtype, value.dtype):
        raise Fault(
            rules.LANES, f"{value.dtype} cannot be cast to {dtype}, which has a different number of lanes"
        )
    return Cast(call.span, dtype, value)


@dialect.builtin(
    Category.INTRINSIC,
    dict.fromkeys(["T.IntImm", "T.FloatImm", "tvm.tirx.const"], "A constant of a given dtype."),
)
def _constant(call: BuiltinCall) -> Value:
    value, given = call["value"], call.given("dtype")
    if given is None:
        return to_number(call.parser, value) if isinstance(value.value, int | float) else UNKNOWN
    dtype = to_dtype(call.parser, given) if isinstance(given.value, str) else None
    if dtype and not dtype.is_vector and isinstance(value.value, int | float):
        return arithmetic.constant(value.value, dtype, call.span)
    return Opaque(call.span, dtype)


@dialect.builtin(
    Category.INTRINSIC, {"T.reinterpret": "Reads the same bits as another dtype, or as a pointer."}
)
def _reinterpret(call: BuiltinCall) -> Value:
    target, value = call["dtype"], to_expr(call.parser, call["value"])
    if isinstance(target.value, Expr) and is_understood(target.value):
        raise wrong_kind(call.parser, target, "a dtype first")
    if not isinstance(target.value, str):
        call.parser.mark_escaped(value)
        # Whatever the new type is, a pointer keeps its address.
        is_pointer = isinstance(value.ty, PointerType)
        return CallNode(call.span, None, "tirx.reinterpret", (value,)) if is_pointer else UNKNOWN
    ty = PointerType(VOID, "global") if target.value == "handle" else to_dtype(call.parser, target)
    sizes = [64 if isinstance(side, PointerType) else _bits(side) for side in (value.ty, ty)]
    if None not in sizes and sizes[0] != sizes[1]:
        raise Fault(rules.DTYPE_MISMATCH, f"{value.ty} has {sizes[0]} bits but {ty} has {sizes[1]}")
    return CallNode(call.span, ty, "tirx.reinterpret", (value,))


def _bits(ty: object) -> int | None:
    # Sub-byte and scalable types are compared by their storage, which depends on the target.
    return ty.bits * ty.lanes if isinstance(ty, DType) and ty.bits >= 8 and not ty.scalable else None


@dialect.builtin(Category.INTRINSIC, {"T.address_of": "The address of a buffer, an element or a variable."})
def _address_of(call: BuiltinCall) -> Value:
    target = value, _ = call["obj"]
    buffer = value.source if isinstance(value, TensorLoad) else value
    if isinstance(buffer, Buffer):
        return CallNode(
            call.span, PointerType(None, buffer.ty.storage_scope), "tirx.address_of", nodes_in(value)
        )
    if not isinstance(value, Var) and is_understood(value) and not isinstance(value, Opaque):
        raise wrong_kind(call.parser, target, "a buffer, an element or a variable")
    call.parser.mark_escaped(value)
    return CallNode(call.span, None, "tirx.address_of", (value,)) if isinstance(value, Var) else UNKNOWN


@dialect.builtin(Category.INTRINSIC, {"tvm.tirx.any": "Logical or.", "tvm.tirx.all": "Logical and."})
def _any_or_all(call: BuiltinCall) -> Value:
    if not call.bound.rest or not all(isinstance(item.value, Expr | bool) for item in call.bound.rest):
        call.parser.mark_escaped(*[argument.value for argument in call.ordered()])
        return UNKNOWN
    op, operands = "Or" if call.entry.name.endswith("any") else "And", call.bound.rest
    return reduce(
        lambda a, b: Binary(call.span, BOOL, op, a, b), (to_number(call.parser, item) for item in operands)
    )


@dialect.builtin(
    Category.INTRINSIC, {"T.vscale": "How many times 128 bits the machine's scalable vectors have."}
)
def _vscale(call: BuiltinCall) -> Value:
    return CallNode(call.span, INT32, "tirx.vscale", ())


def _vector_of(call: BuiltinCall, element: Expr) -> tuple[DType | None, Expr]:
    """Return the dtype of a vector of `element`, and its lanes."""
    lanes, dtype = to_number(call.parser, call["lanes"]), element.dtype
    if dtype and dtype.is_vector:
        raise Fault(rules.LANES, f"a vector cannot be made of {dtype} vectors")
    match lanes:
        case IntImm(value=number) if number <= 1:
            raise Fault(rules.LANES, f"a vector needs at least 2 lanes, not {number}", call["lanes"].span)
        case IntImm(value=number):
            return dtype and DType(dtype.code, dtype.bits, number), lanes
        case (
            Binary(op="Mul", a=CallNode(op="tirx.vscale"), b=IntImm(value=number))
            | Binary(op="Mul", a=IntImm(value=number), b=CallNode(op="tirx.vscale"))
        ):
            return dtype and DType(dtype.code, dtype.bits, number, scalable=True), lanes
        case Var(ty=DType()) | TensorLoad(ty=DType()) | FloatImm():
            message = "the lanes must be a constant, or a constant times `T.vscale()`"
            raise Fault(rules.LANES, message, call["lanes"].span)
    return None, lanes


@dialect.builtin(Category.INTRINSIC, {"T.Ramp": "The vector base, base + stride, base + 2 * stride..."})
def _ramp(call: BuiltinCall) -> Value:
    base, stride = to_number(call.parser, call["base"]), to_number(call.parser, call["stride"])
    dtype, lanes = _vector_of(call, base)
    return Ramp(call.span, dtype, base, stride, lanes)


@dialect.builtin(Category.INTRINSIC, {"T.Broadcast": "A vector with one value in every lane."})
def _broadcast(call: BuiltinCall) -> Value:
    value = to_number(call.parser, call["value"])
    dtype, lanes = _vector_of(call, value)
    return Broadcast(call.span, dtype, value, lanes)


@dialect.builtin(Category.INTRINSIC, {"T.Shuffle": "A vector of lanes picked from other vectors."})
def _shuffle(call: BuiltinCall) -> Value:
    vectors = [
        to_number(call.parser, item)
        for item in to_list(call.parser, call["vectors"], "a list of vectors") or ()
    ]
    indices = to_list(call.parser, call["indices"], "a list of lanes")
    first = vectors[0].dtype if vectors else None
    dtype = DType(first.code, first.bits, len(indices)) if first and indices else None
    return LanePick(call.span, dtype, "", (*vectors, *map(to_operand, indices or ())), len(vectors))


@dialect.builtin(
    Category.INTRINSIC, {"T.comm_reducer": "A commutative reduction, from a lambda and its identity."}
)
def _reducer(call: BuiltinCall) -> Value:
    combiner, identity = (
        call["combiner"],
        to_list(call.parser, call["identity"], "a list of identity elements"),
    )
    if isinstance(combiner.value, Function) and identity:
        elements = [to_number(call.parser, item) for item in identity]
        variables = [Argument(Var(item.span, item.ty), item.span) for item in elements * 2]
        calls.call(call.parser, combiner.value, Arguments(variables), combiner.span)
    return Foreign("reducer")
