"""Expressions for which no backend has an instruction."""

from __future__ import annotations

from collections.abc import Iterator

from ir_parser.checks.compilation import rules
from ir_parser.checks.compilation.refusal import Refusal
from ir_parser.checks.effects.trace import Trace
from ir_parser.diagnostics.findings import Finding
from ir_parser.ir.expr import Expr
from ir_parser.script.binder import callee_text

_OF_FLOATS = """
    exp exp2 exp10 erf tanh sigmoid log log2 log10 log1p cosh acos acosh sinh asin asinh atan sqrt rsqrt
    atan2 nextafter hypot copysign ldexp
"""
_NEEDS_FLOAT = {f"tirx.{name}": True for name in _OF_FLOATS.split()}
_NEEDS_FLOAT |= {"tirx.popcount": False, "tirx.clz": False}


def check_values(trace: Trace) -> Iterator[Refusal]:
    for access in trace.accesses:
        for index in access.written:
            if isinstance(index, Expr) and index.dtype and index.dtype.is_float:
                message = (
                    f'an index of `{access.text}` is {index.dtype}; cast it, as in `T.Cast("int32", ...)`'
                )
                yield Refusal(Finding(rules.VALUE, message, access.span))
                break
    for call in trace.calls:
        needs_float = _NEEDS_FLOAT.get(call.op)
        operand = call.args[0] if call.args and needs_float is not None else None
        dtype = operand.dtype if isinstance(operand, Expr) else None
        if dtype and (dtype.is_integer if needs_float else dtype.is_float):
            wanted = "a float" if needs_float else "an integer"
            message = f"`{callee_text(call.span)}` compiles only for {wanted}, not {dtype}; cast its operand"
            yield Refusal(Finding(rules.VALUE, message, call.span))
