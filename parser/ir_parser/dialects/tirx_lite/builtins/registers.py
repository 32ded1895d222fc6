"""Registers and other plain buffers, and the builtins that write to them."""

from __future__ import annotations

from ir_parser.diagnostics.findings import Fault
from ir_parser.dialects.tir.builder import emit
from ir_parser.dialects.tir.convert import is_understood, to_dtype, to_expr, to_number, wrong_kind
from ir_parser.dialects.tir.handlers import access
from ir_parser.dialects.tir.lang.objects import Emitter
from ir_parser.dialects.tirx_lite import contract, rules
from ir_parser.dialects.tirx_lite.builder import call_tirx, dialect
from ir_parser.ir.expr import Buffer, Opaque, TensorLoad
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import Evaluate
from ir_parser.ir.types import FLOAT32
from ir_parser.script import rules as core
from ir_parser.script.parser import BuiltinCall, Category, Parser
from ir_parser.script.values import UNKNOWN, Argument, Value

_FULL_MASK = 2**32 - 1


@dialect.builtin(
    Category.SPECIAL,
    {
        "alloc_buffer": "Allocates a buffer in a memory scope.",
        "decl_buffer": "Declares a buffer over existing memory.",
        "alloc_local": "Allocates an array of registers.",
    },
)
def _buffer(call: BuiltinCall) -> Value:
    name = call.entry.name.rpartition(".")[2]
    if call["scope"].value == "tmem":
        message = "TIRx-lite has no buffers in tensor memory; use `txl.cuda.get_tmem_addr`"
        raise Fault(core.ARGUMENT_TYPE, message, call["scope"].span)
    given = {**call.bound.named, "scope": "local"} if name == "alloc_local" else call.bound.named
    return call_tirx(call.parser, f"T.{name.replace('local', 'buffer')}", call.span, **given)


@dialect.builtin(
    Category.SPECIAL, {"local_scalar": "Allocates a register. Write to it with txl.assign or an instruction."}
)
def _scalar(call: BuiltinCall) -> Value:
    scalar = access.allocate_scalar(call.parser, to_dtype(call.parser, call["dtype"]), "local", call.span)
    if value := call.given("init"):
        _store(call.parser, scalar, value, call.span)
    return scalar


def _store(parser: Parser, element: TensorLoad, value: Argument, span: Span) -> None:
    with parser.recovering(value.span.node):
        access.store(parser, element.source, Argument(element.indices, span), value, span)


@dialect.builtin(Category.SPECIAL, {"assign": "Stores a value in a register, at this point of the kernel."})
def _assign(call: BuiltinCall) -> Value:
    parser, (target, span), value = call.parser, call["dst"], call["value"]
    if isinstance(target, TensorLoad):
        if contract.memory_space(target.source):
            raise Fault(rules.DIRECT_ACCESS, contract.access_message(target.source, is_store=True), span)
        _store(parser, target, value, call.span)
    elif isinstance(target, Buffer):
        raise Fault(core.ARGUMENT_TYPE, f"`{span.text()}` is a whole buffer; give one element of it", span)
    elif is_understood(target) and not isinstance(target, Opaque):
        raise wrong_kind(parser, call["dst"], "a register, from `txl.local_scalar` or `txl.alloc_local`")
    else:
        parser.mark_escaped(target, to_number(parser, value, "a value to store"))
        parser.gap(call.span, may_act=True)
    return None


@dialect.builtin(Category.SPECIAL, {"uniform": "Copies one lane's value to a register of every lane."})
def _uniform(call: BuiltinCall) -> Value:
    made, value = Emitter(call), call["x"]
    if isinstance(value.value, int | float):
        raise wrong_kind(call.parser, value, "a value of the kernel")
    source = made.number(value)
    copy = access.allocate_scalar(call.parser, source.dtype, "local", call.span)
    mask = made.unsigned(_FULL_MASK)
    made.store(
        copy,
        call_tirx(call.parser, "T.cuda._shfl_sync", call.span, mask, source, call["lane"], call["width"]),
    )
    return copy


@dialect.builtin(Category.SPECIAL, {"keep_alive": "Uses a value, so that its parameter is not removed."})
def _keep_alive(call: BuiltinCall) -> Value:
    emit(call.parser, Evaluate(call.span, to_expr(call.parser, call["value"])))
    return None


@dialect.builtin(Category.SPECIAL, {"stack_alloca": "Allocates memory on the host's stack."})
def _stack(call: BuiltinCall) -> Value:
    memory = call_tirx(call.parser, "T.tvm_stack_alloca", call.span, call["kind"], call["size"])
    return call_tirx(call.parser, "T.bind", call.span, memory)


@dialect.builtin(
    Category.SPECIAL,
    {
        "call_packed": "Calls a function of TVM's runtime by name, on the host.",
        "cu_tensor_map_encode_tiled": "Fills a tensor map, on the host.",
    },
)
def _on_host(call: BuiltinCall) -> Value:
    call.parser.mark_escaped(*[argument.value for argument in call.ordered()])
    return None


@dialect.builtin(
    Category.SPECIAL, {"idioms.sigmoid_tanh_approx_f32": "The logistic function, by `tanh.approx`."}
)
def _sigmoid(call: BuiltinCall) -> Value:
    made = Emitter(call)
    result = made.scalar(FLOAT32)
    source = made.number(call.given("value") or call.given("tanh_input") or UNKNOWN)
    made.store(result, Opaque(call.span, FLOAT32, "", (source,)))
    return result


@dialect.builtin(
    Category.SPECIAL,
    {"idioms.cast_f16x2_to_f32x2": "Widens two packed halves into `dst[2i]` and `dst[2i+1]`."},
)
def _widen(call: BuiltinCall) -> Value:
    made, target = Emitter(call), call["dst"].value
    if not (isinstance(target, Buffer) and len(target.ty.shape or ()) == 1):
        return _summarised(call)
    for half in (0, 1):
        index = made.op("Add", made.op("Mul", call["i"], 2), half)
        element = TensorLoad(call.span, target.ty.dtype, target, (index,))
        made.store(element, Opaque(call.span, FLOAT32, "", (made["word"],)))
    return None


@dialect.builtin(
    Category.SPECIAL,
    {
        "idioms.mma_chain": "Issues one `tcgen05.mma` for each step along K of two tiles.",
        "idioms.warp_scan_add": "Replaces each lane's values with their running sums over the warp.",
    },
)
def _summarised(call: BuiltinCall) -> Value:
    call.parser.mark_escaped(*[argument.value for argument in call.ordered()])
    call.parser.gap(call.span, "is not followed", may_act=True)
    return None
