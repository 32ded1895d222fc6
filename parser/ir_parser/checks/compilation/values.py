"""Expressions for which the backend has no instruction."""

from __future__ import annotations

from collections.abc import Iterator

from ir_parser.checks.compilation import rules
from ir_parser.checks.compilation.loops import is_on_gpu
from ir_parser.checks.compilation.refusal import Refusal
from ir_parser.checks.effects.trace import Trace
from ir_parser.diagnostics.findings import Finding, did_you_mean
from ir_parser.dialects.tir.values import Foreign
from ir_parser.ir.expr import Call, Expr, StringImm
from ir_parser.script.binder import callee_text

_OF_FLOATS = """
    exp exp2 exp10 erf tanh sigmoid log log2 log10 log1p cosh acos acosh sinh asin asinh atan sqrt rsqrt
    atan2 nextafter hypot copysign ldexp fmod
"""
_NEEDS_FLOAT = {f"tirx.{name}": True for name in _OF_FLOATS.split()}
_NEEDS_FLOAT |= {"tirx.popcount": False, "tirx.clz": False}

_LLVM_CALLS = ("tirx.call_llvm_intrin", "tirx.call_llvm_pure_intrin")
_HOST_CALLS = ("tirx.tvm_call_packed", "tirx.tvm_call_cpacked")
_LLVM_FAMILIES = """
    aarch64 abs acos addressofreturnaddress adjust alloc allow amdgcn annotation arithmetic arm asan asin
    assume atan atan2 bitreverse bpf bswap call callbr canonicalize ceil clear_cache clmul codeview convert
    copysign coro cos cosh ctlz ctpop cttz dbg debugtrap donothing dx eh exp exp10 exp2 expect experimental
    fabs fake floor fma fmuladd fptosi fptoui fptrunc frameaddress frexp fshl fshr gcread gcroot gcwrite get
    hexagon hwasan icall init instrprof invariant is launder ldexp lifetime llrint llround load localaddress
    localescape localrecover log log10 log2 loongarch loop lrint lround masked matrix maximum maximumnum
    maxnum memcpy memmove memset minimum minimumnum minnum mips modf nearbyint nvvm objc objectsize pcmarker
    pow powi ppc prefetch preserve protected pseudoprobe ptr ptrauth ptrmask public r600 read_register
    read_volatile_register readcyclecounter readsteadycounter reloc reset returnaddress rint riscv round
    roundeven s390 sadd scmp sdiv seh set sideeffect sin sincos sincospi sinh smax smin smul sponentry spv
    sqrt ssa sshl ssub stackaddress stackguard stackprotector stackrestore stacksave start stepvector strip
    swift tan tanh test thread threadlocal trap trunc type uadd ubsantrap ucmp udiv umax umin umul ushl usub
    va_copy va_end va_start var ve vector vp vscale wasm write_register x86 xcore xray
"""
LLVM_FAMILIES = frozenset(f"llvm.{name}" for name in _LLVM_FAMILIES.split())
"""How the names of the intrinsics of LLVM 22 start. TVM 0.27 is built with that release."""


def check_values(trace: Trace) -> Iterator[Refusal]:
    for access in trace.accesses:
        layout = access.buffer.ty.layout
        if isinstance(layout, Foreign) and layout.has_threads:
            message = (
                f"`{access.text}` indexes a buffer whose layout spreads it over threads; index its "
                "`.local()` view, or give it a layout in memory"
            )
            related = ((access.buffer.ty.span, "the layout is given here"),)
            yield Refusal(Finding(rules.VALUE, message, access.span, related, access.buffer))
        for index in access.written:
            if isinstance(index, Expr) and index.dtype and index.dtype.is_float:
                message = (
                    f'an index of `{access.text}` is {index.dtype}; cast it, as in `T.Cast("int32", ...)`'
                )
                yield Refusal(Finding(rules.VALUE, message, access.span))
                break
    for call in trace.calls:
        if call.op in _NEEDS_FLOAT:
            yield from _wrong_operand(call)
        elif call.op in _LLVM_CALLS:
            yield from _unknown_intrinsic(call)
        elif call.op in _HOST_CALLS and is_on_gpu(trace.reader.scope):
            message = "a GPU kernel cannot call a packed function; use `T.call_extern` for a device function"
            yield Refusal(Finding(rules.VALUE, message, call.span))


def _wrong_operand(call: Call) -> Iterator[Refusal]:
    needs_float, operand = _NEEDS_FLOAT[call.op], next(iter(call.args), None)
    dtype = operand.dtype if isinstance(operand, Expr) else None
    if dtype and (dtype.is_integer or dtype.code == "bool" if needs_float else dtype.is_float):
        wanted = "a float" if needs_float else "an integer"
        message = f"`{callee_text(call.span)}` compiles only for {wanted}, not {dtype}; cast its operand"
        yield Refusal(Finding(rules.VALUE, message, call.span))


def _unknown_intrinsic(call: Call) -> Iterator[Refusal]:
    match call.args:
        case (StringImm(value=name) as written, *_):
            family = ".".join(name.split(".")[:2])
            if family not in LLVM_FAMILIES:
                message = f'LLVM has no intrinsic "{name[:60]}"', did_you_mean(family, LLVM_FAMILIES)
                yield Refusal(Finding(rules.VALUE, message, written.span))
