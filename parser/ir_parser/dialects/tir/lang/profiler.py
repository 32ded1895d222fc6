"""The profiler's marks, which production kernels have between their waits."""

from __future__ import annotations

from ir_parser.dialects.tir.builder import emit
from ir_parser.dialects.tir.convert import to_operand
from ir_parser.dialects.tir.lang.objects import Emitter, constructor, method
from ir_parser.ir.expr import Call
from ir_parser.ir.stmt import Evaluate
from ir_parser.ir.types import VOID, parse_dtype
from ir_parser.script.values import Value


@constructor({"tvm.backend.cuda.iket.IketProfiler": "Marks points and ranges of time in a kernel."})
def _profiler(made: Emitter) -> Value:
    return made.new("IketProfiler")


@method(
    ["IketProfiler"],
    mark="Marks a point in time.",
    range_start="Starts a range, and gives the token that ends it.",
    range_end="Ends the range of a token.",
    range_push="Starts a nested range.",
    range_pop="Ends the innermost nested range.",
    sentinel_token="A token whose range was never started.",
)
def _mark(made: Emitter) -> Value:
    name = made.call.entry.name.rpartition(".")[2]
    intrinsic = made.call.entry.catalog.find(f"T.cuda.iket.{name}")
    dtype = parse_dtype(intrinsic.result.dtype or "") if intrinsic and intrinsic.result else None
    mark = Call(made.span, dtype, f"tirx.cuda.iket_{name}", tuple(map(to_operand, made.call.ordered())))
    if dtype != VOID:
        return mark
    emit(made.parser, Evaluate(made.span, mark))
    return None
