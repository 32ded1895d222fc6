"""Builtins that TileLang takes from TIR, and that follow TIR's rules."""

from __future__ import annotations

from ir_parser.diagnostics.findings import Fault
from ir_parser.dialects.tilelang.builder import dialect, short_name
from ir_parser.dialects.tilelang.convert import to_dtype
from ir_parser.dialects.tir import arithmetic
from ir_parser.dialects.tir import rules as tir_rules
from ir_parser.dialects.tir.convert import to_expr, to_number
from ir_parser.dialects.tir.dialect import dialect as tir
from ir_parser.ir.expr import Call as CallNode
from ir_parser.ir.expr import Expr, Select
from ir_parser.ir.types import FLOAT32, VOID, parse_dtype
from ir_parser.script.binder import Arguments
from ir_parser.script.parser import BuiltinCall, Category
from ir_parser.script.python import calls
from ir_parser.script.values import UNKNOWN, Value

_FROM_TIR = """
    min max ceildiv floordiv floormod truncdiv truncmod if_then_else And Or Not Ramp Broadcast Shuffle
    meta_var
""".split()  # noqa: SIM905
_BY_CATALOG = {
    "exp2": "2 to the power of a value.",
    "log2": "The logarithm to base 2.",
    "log": "The natural logarithm.",
    "sqrt": "The square root.",
    "rsqrt": "The reciprocal of the square root.",
    "abs": "The absolute value.",
    "call_extern": "Calls an external C function, whose result has the given dtype.",
}


# This comes first, since `T.cdiv` is another name of `T.ceildiv`, whose rule must win.
@dialect.builtin(
    Category.INTRINSIC,
    {
        "cdiv": "Integer division that rounds up.",
        "next_power_of_2": "The least power of 2 that is no smaller.",
    },
)
def _on_python_numbers(call: BuiltinCall) -> Value:
    match short_name(call), [argument.value for argument in call.ordered()]:
        case "cdiv", [int(a), int(b)] if b:
            return (a + b - 1) // b
        case "next_power_of_2", [int(a)]:
            return 1 << (a - 1).bit_length()
    return UNKNOWN


@dialect.builtin(Category.INTRINSIC, {name: tir.builtins[f"T.{name}"].summary for name in _FROM_TIR})
def _as_in_tir(call: BuiltinCall) -> Value:
    entry = call.parser.language.catalog.find(f"T.{short_name(call)}")
    return calls.call(call.parser, entry, Arguments(call.ordered()), call.span)


@dialect.builtin(Category.INTRINSIC, _BY_CATALOG)
def _as_catalogued(call: BuiltinCall) -> Value:
    builtin = next(filter(None, (family(call.entry) for family in tir.families)), None)
    return builtin.rule(call) if builtin else UNKNOWN


@dialect.builtin(Category.INTRINSIC, {"infinity": "Positive infinity, in a float dtype."})
def _infinity(call: BuiltinCall) -> Value:
    given = call["dtype"]
    dtype = parse_dtype(given.value) if isinstance(given.value, str) else None
    if dtype and dtype.is_integer:
        message = f"{dtype} has no infinity; use `T.max_value`, or a float dtype"
        raise Fault(tir_rules.DTYPE_MISMATCH, message, given.span)
    return _as_catalogued(call)


@dialect.builtin(Category.INTRINSIC, dict.fromkeys(["cast", "Cast"], "Converts a value to another dtype."))
def _cast(call: BuiltinCall) -> Value:
    value, dtype = call["value"], to_dtype(call.parser, call["dtype"])
    if isinstance(value.value, Expr) and not value.value.is_primitive:
        return CallNode(call.span, dtype, "tirx.reinterpret", (value.value,))
    return arithmetic.cast(to_number(call.parser, value), dtype, call.span)


@dialect.builtin(Category.INTRINSIC, {"reinterpret": "Reads the same bits as another dtype."})
def _reinterpret(call: BuiltinCall) -> Value:
    # The older order, with the dtype first, still works.
    value, dtype = sorted((call["value"], call["dtype"]), key=lambda item: isinstance(item.value, str))
    if not isinstance(dtype.value, str) or dtype.value == "handle":
        call.parser.mark_escaped(value.value, dtype.value)
        return UNKNOWN
    return CallNode(
        call.span, to_dtype(call.parser, dtype), "tirx.reinterpret", (to_expr(call.parser, value),)
    )


@dialect.builtin(Category.INTRINSIC, {"Select": tir.builtins["T.Select"].summary})
def _select(call: BuiltinCall) -> Value:
    condition, first, second = (to_number(call.parser, argument) for argument in call.ordered()[:3])
    return Select(call.span, first.ty if first.ty == second.ty else None, condition, first, second)


@dialect.builtin(Category.INTRINSIC, {"exp": "e to the power of a value."})
def _exp(call: BuiltinCall) -> Value:
    value = to_number(call.parser, call["x"])
    dtype = FLOAT32 if value.dtype and value.dtype.is_integer else value.dtype
    return CallNode(call.span, dtype, "tirx.exp", (value,))


@dialect.builtin(Category.INTRINSIC, {"clamp": "Limits a value to a range."})
def _clamp(call: BuiltinCall) -> Value:
    value, least, most = (to_number(call.parser, argument) for argument in call.ordered())
    return arithmetic.operate("Min", arithmetic.operate("Max", value, least, call.span), most, call.span)


@dialect.builtin(Category.SPECIAL, {"loop_break": "Leaves the innermost loop, as `break` does."})
def _break(call: BuiltinCall) -> Value:
    return CallNode(call.span, VOID, "tirx.break_loop", ())
