"""The long tail of intrinsics and tile primitives, by what the catalog observed of each."""

from __future__ import annotations

from ir_parser.catalog.model import Entry, ParameterKind, Result
from ir_parser.catalog.releases.changes import OPERATORS
from ir_parser.dialects.tir import migration
from ir_parser.dialects.tir.builder import dialect, emit
from ir_parser.dialects.tir.builtins.copies import COPIES, check_copy
from ir_parser.dialects.tir.convert import (
    is_vector_slice,
    to_dtype,
    to_number,
    to_operand,
    to_type,
    wrong_kind,
)
from ir_parser.ir.expr import OUTPUT, Binary, Buffer, Expr, IntImm, TensorLoad, TensorRegion, Type, Var
from ir_parser.ir.expr import Call as CallNode
from ir_parser.ir.stmt import TilePrimitiveCall
from ir_parser.ir.types import UINT32, VOID, PointerType, parse_dtype
from ir_parser.script.parser import Builtin, BuiltinCall, Category
from ir_parser.script.values import UNKNOWN, Value

_WITHOUT_PAIR_BIT = 0xFEFFFFFF
_SUMMARIES = {
    "T.exp": "e to the power of a value.",
    "T.log": "The natural logarithm.",
    "T.sqrt": "The square root.",
    "T.rsqrt": "The reciprocal of the square root.",
    "T.sigmoid": "The logistic function.",
    "T.abs": "The absolute value.",
    "T.likely": "Marks a condition as usually true.",
    "T.min_value": "The least value of a dtype.",
    "T.max_value": "The greatest value of a dtype.",
    "T.call_extern": "Calls an external C function, whose result has the given dtype.",
    "T.call_packed": "Calls a function of TVM's runtime by name.",
    "T.tvm_storage_sync": "A barrier for the threads that share a memory scope.",
    "T.cuda.cta_sync": "A barrier for all threads of a CTA.",
    "T.cuda.warp_sync": "A barrier for the threads of a warp.",
    "T.cuda.elect_sync": "True for one thread of the warp.",
    "Tx.copy": "Copies one tile to another.",
    "Tx.copy_async": "Starts copying one tile to another.",
    "Tx.gemm": "Multiplies two tiles and accumulates into a third.",
}


def _kind_of(value: Value) -> str | None:
    """Return the catalog's word for a kind of argument."""
    if isinstance(value, Expr):
        if isinstance(value.ty, PointerType):
            return "pointer"
        # Some parameters take a constant but no other expression, and only those were observed.
        if value.dtype and isinstance(value, Var | TensorLoad) and not value.dtype.is_vector:
            if value.dtype.is_float:
                return "float-expression"
            return "int-expression" if value.dtype.is_integer else None
        return None
    kinds: dict[type, str] = {
        Buffer: "buffer",
        TensorRegion: "region",
        str: "str",
        type(None): "none",
        tuple: "sequence",
        list: "sequence",
        int: "number",
        float: "number",
    }
    return kinds.get(type(value))


def _check_arguments(call: BuiltinCall) -> None:
    for parameter in call.entry.signature.parameters if call.entry.signature else ():
        if not parameter.rejects:
            continue
        is_rest = parameter.kind is ParameterKind.VAR_POSITIONAL
        for argument in (
            (call.bound.rest or ()) if is_rest else filter(None, [call.bound.named.get(parameter.name)])
        ):
            if parameter.name == "ty" and isinstance(argument.value, Var) and not argument.value.name:
                continue  # A type such as `T.Ptr(...)` is held as a variable without a name.
            if is_vector_slice(call.parser, argument) and "region" in parameter.rejects:
                to_number(call.parser, argument)
            elif _kind_of(argument.value) in parameter.rejects:
                wanted = _wanted(parameter.rejects) + f" for `{parameter.name}`"
                call.parser.blame(wrong_kind(call.parser, argument, wanted), argument.span.node)
                call.parser.mark_escaped(argument.value)


def _wanted(rejects: frozenset[str]) -> str:
    nouns = {
        "float-expression": "a float",
        "int-expression": "an integer",
        "buffer": "a buffer",
        "region": "a region",
        "pointer": "a pointer",
        "str": "a string",
    }
    if not rejects & {"float-expression", "int-expression"}:
        return "a number"
    return " or ".join([noun for kind, noun in nouns.items() if kind not in rejects][:2]) or "something else"


def _result_type(call: BuiltinCall, result: Result) -> Type | None:
    argument = call[result.parameter or ""]
    match result.kind:
        case "fixed":
            return parse_dtype(result.dtype or "")
        case "pointer":
            return PointerType()
        case "like":
            operand = to_operand(argument)
            return operand.dtype if isinstance(operand, Expr) else None
        case "named" if isinstance(argument.value, str) or migration.written(call.parser).dtype_objects:
            return None if argument.value is None else to_type(call.parser, argument)
    return None


def operator_name(entry: Entry) -> str:
    """Return the name of a call's operator as TVM 0.27 has it, which is what the checks go by."""
    name = (entry.result and entry.result.op) or entry.name
    return OPERATORS.get(name) or name.replace("prim.", "tirx.", 1)


def call_catalogued(call: BuiltinCall) -> Value:
    profile = call.parser.language.catalog.profile
    if profile.exact:
        _check_arguments(call)
    if profile.matching_copies and call.entry.name.rpartition(".")[2] in COPIES:
        check_copy(call)
    result = call.entry.result
    # The dtype that a call names becomes its type, and is not among its arguments.
    dtype = call.given(result.parameter or "") if result and result.kind == "named" else None
    ty = call.given("ty") if profile.translated else None
    given = [item for item in call.ordered() if item is not dtype and item is not ty]
    named = {id(item): name for name, item in (call.bound.named | call.bound.extra).items()}
    operands, names = tuple(map(to_operand, given)), tuple(named.get(id(item), "") for item in given)
    for argument in (call.bound.rest or ()) if result and result.kind != "statement" else ():
        if is_vector_slice(call.parser, argument):
            to_number(call.parser, argument)
    if result is None:
        call.parser.mark_escaped(*operands)
        return UNKNOWN
    if result.kind == "statement":
        emit(call.parser, TilePrimitiveCall(call.span, result.op or call.entry.name, operands, names))
        return None
    result_type = to_type(call.parser, ty) if ty else _result_type(call, result)
    return CallNode(call.span, result_type, operator_name(call.entry), operands, names)


def _family(entry: Entry) -> Builtin | None:
    if entry.result is None:
        return None
    category = Category.SPECIAL if entry.result.kind == "statement" else Category.INTRINSIC
    return Builtin(category, call_catalogued, _SUMMARIES.get(entry.name, ""))


dialect.families.append(lambda entry: None if entry.dtype else _family(entry))


@dialect.builtin(Category.INTRINSIC, {"T.cuda.ldg": "Loads through the cache for data that is only read."})
def _cached_load(call: BuiltinCall) -> Value:
    address, targets = to_operand(call["addr"]), call.given("dst")
    if targets is None:
        dtype = to_dtype(call.parser, call["dtype"]) if isinstance(call["dtype"].value, str) else None
        return CallNode(call.span, dtype, "tirx.cuda.ldg", (address,), ("addr",))
    outputs = [*map(to_operand, targets.items() if isinstance(targets.value, tuple | list) else [targets])]
    return CallNode(call.span, VOID, "tirx.cuda.ldg", (*outputs, address), (*[OUTPUT] * len(outputs), "addr"))


@dialect.builtin(
    Category.INTRINSIC, {"T.cuda.sm100_2sm_leader_smem_addr": "An address in the first block of this pair."}
)
def _leader_address(call: BuiltinCall) -> Value:
    window = CallNode(call.span, UINT32, "tirx.cuda.cvta_generic_to_shared", (to_operand(call["ptr"]),))
    return Binary(call.span, UINT32, "BitwiseAnd", window, IntImm(call.span, UINT32, _WITHOUT_PAIR_BIT))
