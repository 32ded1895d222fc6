"""Reductions across threads, which TVM compiles in only a few forms."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from ir_parser.affine.polynomial import variables
from ir_parser.checks.compilation import rules
from ir_parser.checks.compilation.loops import repeats
from ir_parser.checks.compilation.refusal import Refusal
from ir_parser.checks.effects.events import is_opaque
from ir_parser.checks.effects.scope import Loop, Order, Scope
from ir_parser.checks.effects.trace import Trace
from ir_parser.diagnostics.findings import Finding
from ir_parser.ir.expr import Binary, Expr, FloatImm, IntImm, TensorLoad, Var
from ir_parser.ir.node import walk
from ir_parser.ir.printer import show
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import BufferStore, SBlockRealize

_STARTS = {"Add": "0", "Mul": "1", "Min": "T.max_value(...)", "Max": "T.min_value(...)"}
"""The ways to combine two results that TVM knows, each with the only start that it accepts."""
_NEARLY_LARGEST = {"float16": 65_000.0, "bfloat16": 3.38e38, "float32": 3.4e38, "float64": 1.79e308}


def check_reduction(realize: SBlockRealize, trace: Trace) -> Iterator[Refusal]:
    block = realize.block
    if not (block.init and block.certain and trace.inner):
        return
    scope = trace.inner.scope
    steps = variables(*(value for axis, value in scope.axes if axis in block.iter_vars)) & scope.reduced
    loops = [loop for loop in scope.loops if loop.key in steps]
    bound = {loop.order: loop for loop in loops if repeats(loop)}
    if other := bound.get(Order.BLOCKS) or bound.get(Order.UNSPECIFIED):
        message = "a reduction axis can be bound to `threadIdx`, but not to `blockIdx` or `vthread`"
        yield Refusal(Finding(rules.LOOP, message, other.span, ((realize.span, "the reduction"),)))
    elif threads := bound.get(Order.THREADS):
        related = (threads.span, "bound to a thread here")
        if found := _wrong_loops(realize, loops, scope) or _wrong_form(realize):
            message, span = found
            yield Refusal(Finding(rules.LOOP, message, span, (related,) * (span != threads.span)))


def _wrong_loops(realize: SBlockRealize, loops: Sequence[Loop], scope: Scope) -> tuple[str, Span] | None:
    for loop in loops:
        if loop.order is Order.THREADS and loop.bounds and variables(loop.bounds[1] - loop.bounds[0]):
            return "a reduction across threads needs a constant number of threads", loop.span
    spatial = variables(*(value for axis, value in scope.axes if axis in realize.block.iter_vars))
    for loop in scope.loops[scope.loops.index(loops[0]) :]:
        if loop.key in spatial - scope.reduced:
            message = (
                "the loops of a reduction across threads must be the innermost ones, but this spatial loop "
                "is inside them; reorder the loops"
            )
            return message, loop.span
    return None


def _wrong_form(realize: SBlockRealize) -> tuple[str, Span] | None:
    start, store = realize.block.init, realize.block.body
    if not isinstance(store, BufferStore):
        return None
    match store.value:
        case Binary(op=op, a=TensorLoad(source=source)) if op in _STARTS and source is store.buffer:
            if isinstance(start, BufferStore) and _is_other_start(op, start.value):
                message = (
                    f"this reduction across threads compiles only if it starts from `{_STARTS[op]}`, "
                    f"and not from `{show(start.value)}`"
                )
                return message, start.span
        case value if not any(map(is_opaque, walk([value]))):
            text = store.span.text()
            message = (
                f"a reduction across threads must have the form `{text} = {text} + x`, with `+`, `*`, "
                "`T.min` or `T.max`, and the old value first"
            )
            return message, store.span
    return None


def _is_other_start(op: str, start: Expr) -> bool:
    if not isinstance(start, IntImm | FloatImm) or start.dtype is None:
        return isinstance(start, Var | TensorLoad)
    if op in ("Add", "Mul"):
        return start.value != int(_STARTS[op])
    if start.dtype.is_integer:
        return start.value != start.dtype.limits()[op == "Min"]
    magnitude = start.value if op == "Min" else -start.value
    return not _NEARLY_LARGEST.get(str(start.dtype), 0) <= magnitude < math.inf
