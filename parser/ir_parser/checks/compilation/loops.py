"""Loops that cannot be vectorized, unrolled, run in parallel or pipelined."""

from __future__ import annotations

from collections.abc import Iterator

from ir_parser.affine.expressions import to_integer
from ir_parser.affine.intervals import interval
from ir_parser.checks.compilation import rules
from ir_parser.checks.compilation.refusal import Refusal, may_be_llvm
from ir_parser.checks.compilation.vectors import check_width
from ir_parser.checks.effects.events import is_opaque
from ir_parser.checks.effects.scope import Loop, Order, Scope
from ir_parser.checks.effects.summary import summarise
from ir_parser.checks.effects.trace import Trace
from ir_parser.diagnostics.findings import Finding, count
from ir_parser.ir.expr import Binary, Call, Opaque, Select, TensorLoad, Var
from ir_parser.ir.node import walk
from ir_parser.ir.outline import substatements
from ir_parser.ir.printer import show
from ir_parser.ir.stmt import BufferStore, For, SBlockRealize, SeqStmt, Stmt, While


def is_on_gpu(scope: Scope) -> bool:
    return any(loop.order in (Order.THREADS, Order.BLOCKS) for loop in scope.loops)


def repeats(loop: Loop) -> bool:
    """Whether a loop is known not to have exactly one iteration, for which TVM would remove it."""
    return loop.bounds is not None and loop.bounds[0] != loop.bounds[1]


def around(scope: Scope, order: Order) -> Loop | None:
    return next((loop for loop in scope.loops if loop.order is order and repeats(loop)), None)


def check_loop(loop: For, trace: Trace, is_schedulable: bool) -> Iterator[Refusal]:
    if is_schedulable:
        yield from _unknown_step(loop)
        if loop.annotations and (problem := _wrong_pipeline(loop)):
            yield Refusal(Finding(rules.LOOP, problem, loop.span))
    if loop.kind == "serial" or trace.inner is None:
        return
    scope, own = trace.reader.scope, trace.inner.scope.loop(loop.loop_var)
    is_virtual = loop.thread_binding and (loop.thread_binding.thread_tag or "").startswith("vthread")
    if (is_virtual or loop.kind in ("vectorized", "unrolled")) and _varies(loop, trace):
        kind = "bound to virtual threads" if is_virtual else loop.kind
        message = f"a loop is {kind} only if its extent is a constant, and `{show(loop.extent)}` is not"
        yield Refusal(Finding(rules.LOOP, message, loop.span))
    elif own and repeats(own):
        if own.order in (Order.VECTOR, Order.PARALLEL) and (outer := around(scope, own.order)):
            message = f"a {loop.kind} loop cannot be inside another; fuse them, or make one serial"
            nested = Finding(rules.LOOP, message, loop.span, ((outer.span, "the outer one"),))
            if own.order is Order.VECTOR:
                yield Refusal(nested)
            elif not is_on_gpu(scope):
                # Only the CPU's thread pool runs parallel loops. Other targets make them serial.
                yield Refusal(nested, may_be_llvm)
        elif own.order is Order.VECTOR:
            yield from check_width(loop, own, trace)
    yield from _jumps(loop, is_schedulable)


def _varies(loop: For, trace: Trace) -> bool:
    nodes = [*walk([loop.extent])]
    if any(isinstance(node, Call) or is_opaque(node) for node in nodes):
        return False
    if any(isinstance(node, TensorLoad) for node in nodes):
        # A mutable scalar is a load to the compiler, even if its value is plain to see.
        return not isinstance(to_integer(loop.extent), int)
    extent = trace.reader.integer(loop.extent)
    low, high = (0, 0) if extent is None else interval(extent, trace.reader.scope.box)
    return low < high


def _unknown_step(loop: For) -> Iterator[Refusal]:
    """Report a step that is a product of variables. TVM cannot show that one is positive."""
    nodes = [*walk([loop.step])] if loop.step else []
    is_product = all(node.op == "Mul" for node in nodes if isinstance(node, Binary))
    is_plain = not any(isinstance(node, Call | Opaque | Select) for node in nodes)
    if loop.step and is_product and is_plain and any(isinstance(node, Var | TensorLoad) for node in nodes):
        step = show(loop.step)
        message = f"TVM cannot tell that the step `{step}` is positive; write `T.max({step}, 1)`"
        yield Refusal(Finding(rules.LOOP, message, loop.span))


def _wrong_pipeline(loop: For) -> str | None:
    stages, order = (loop.annotations.get(f"software_pipeline_{part}") for part in ("stage", "order"))
    if (stages is None) != (order is None):
        return 'a pipeline needs both "software_pipeline_stage" and "software_pipeline_order"'
    if not (isinstance(stages, list | tuple) and isinstance(order, list | tuple)):
        return None
    if len(stages) != len(order):
        return f"this pipeline has {count(len(stages), 'stage')} but an order for {len(order)} statements"
    places = [place for place in order if isinstance(place, int)]
    if len({*places}) < len(places):
        return "two statements of this pipeline have the same place in its order"
    body = loop.body.block.body if isinstance(loop.body, SBlockRealize) else loop.body
    parts = body.seq if isinstance(body, SeqStmt) else (body,)
    # An inner pipeline counts as three statements.
    is_nested = any(isinstance(node, For) and node.annotations for node in walk([body]))
    if is_nested or not all(isinstance(part, For | SBlockRealize | BufferStore) for part in parts):
        return None
    if len(parts) != len(stages):
        return f"this pipeline has {count(len(stages), 'stage')} for {count(len(parts), 'statement')}"
    return None


def _jumps(loop: For, is_schedulable: bool) -> Iterator[Refusal]:
    # The pipeline for TIRx kernels keeps a jump as it is, which is wrong only between parallel iterations.
    refused = {"break", "continue"} if is_schedulable else set()
    refused |= {"break", "return"} if loop.kind == "parallel" else set()
    for jump in sorted(summarise(loop.body).jumps & refused):
        kind = "bound to a thread" if loop.thread_binding else loop.kind
        message = f"`{jump}` cannot be used in a loop that is {kind}; use an `if`, or make the loop serial"
        yield Refusal(
            Finding(rules.LOOP, message, _first_jump(loop.body, jump).span, ((loop.span, "the loop"),))
        )


def _first_jump(statement: Stmt, jump: str) -> Stmt:
    inner = next((part for part in substatements(statement) if jump in summarise(part).jumps), None)
    return statement if inner is None else _first_jump(inner, jump)


def check_while(loop: While, trace: Trace) -> Iterator[Refusal]:
    if outer := around(trace.reader.scope, Order.VECTOR):
        message = "a `while` cannot be inside a vectorized loop; make that loop serial"
        yield Refusal(Finding(rules.LOOP, message, loop.span, ((outer.span, "the vectorized loop"),)))
