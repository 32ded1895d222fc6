"""Loops that cannot be vectorized, unrolled, run in parallel or reduced across threads."""

from __future__ import annotations

from collections.abc import Iterator

from ir_parser.affine.expressions import to_integer
from ir_parser.affine.intervals import interval
from ir_parser.affine.polynomial import variables
from ir_parser.checks.compilation import rules
from ir_parser.checks.compilation.refusal import Refusal, is_cuda, may_be_llvm
from ir_parser.checks.effects.events import Access, is_opaque
from ir_parser.checks.effects.scope import Loop, Order, Scope
from ir_parser.checks.effects.summary import summarise
from ir_parser.checks.effects.trace import Trace
from ir_parser.diagnostics.findings import Finding
from ir_parser.ir.expr import Binary, Call, TensorLoad
from ir_parser.ir.node import walk
from ir_parser.ir.outline import substatements
from ir_parser.ir.printer import show
from ir_parser.ir.stmt import BufferStore, For, SBlockRealize, Stmt, While
from ir_parser.ir.types import DType

_REDUCERS = ("Add", "Mul", "Min", "Max", "And", "Or", "BitwiseAnd", "BitwiseOr")
_PAIRS, _UP_TO_FOUR = (2, 4, 6, 8), (2, 3, 4)
_CUDA_LANES = {
    **dict.fromkeys(["float16", "bfloat16"], _PAIRS),
    **dict.fromkeys(["float32", "int32", "uint32", "int16", "uint16"], (*_UP_TO_FOUR, 6, 8)),
    **dict.fromkeys(["float64", "int64", "uint64"], _UP_TO_FOUR),
    **dict.fromkeys(["int8", "uint8"], (*_UP_TO_FOUR, 8, 16)),
}
"""The widths of CUDA's vector types."""


def is_on_gpu(scope: Scope) -> bool:
    return any(loop.order in (Order.THREADS, Order.BLOCKS) for loop in scope.loops)


def _repeats(loop: Loop) -> bool:
    """Whether a loop is known not to have exactly one iteration, for which TVM would remove it."""
    return loop.bounds is not None and loop.bounds[0] != loop.bounds[1]


def _around(scope: Scope, order: Order) -> Loop | None:
    return next((loop for loop in scope.loops if loop.order is order and _repeats(loop)), None)


def check_loop(loop: For, trace: Trace, is_schedulable: bool) -> Iterator[Refusal]:
    if loop.kind == "serial" or trace.inner is None:
        return
    scope, own = trace.reader.scope, trace.inner.scope.loop(loop.loop_var)
    if loop.kind in ("vectorized", "unrolled") and _varies(loop, trace):
        message = f"a loop is {loop.kind} only if its extent is a constant, and `{show(loop.extent)}` is not"
        yield Refusal(Finding(rules.LOOP, message, loop.span))
    elif own and _repeats(own):
        if own.order in (Order.VECTOR, Order.PARALLEL) and (outer := _around(scope, own.order)):
            message = f"a {loop.kind} loop cannot be inside another; fuse them, or make one serial"
            nested = Finding(rules.LOOP, message, loop.span, ((outer.span, "the outer one"),))
            if own.order is Order.VECTOR:
                yield Refusal(nested)
            elif not is_on_gpu(scope):
                # Only the CPU's thread pool runs parallel loops. Other targets make them serial.
                yield Refusal(nested, may_be_llvm)
        elif own.order is Order.VECTOR:
            yield from _too_wide(loop, own, trace)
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


def _too_wide(loop: For, own: Loop, trace: Trace) -> Iterator[Refusal]:
    """Report a vector that CUDA has no type for. Under a condition or with a call, TVM keeps scalars."""
    lanes = trace.reader.integer(loop.extent)
    if not (isinstance(lanes, int) and own.step == 1 and trace.inner):
        return
    inner = trace.inner.scope
    for store in (event for event in trace.events if isinstance(event, Access) and event.value):
        dtype, scope = store.buffer.ty.dtype, store.scope
        allowed = _CUDA_LANES.get(str(dtype), (lanes,))
        is_plain = scope.exact and scope.guards == inner.guards and not store.is_scalar
        if lanes in allowed or not is_plain or own.key not in variables(*store.element or ()):
            continue
        if not any(isinstance(node, Call) for node in walk(filter(None, [store.value]))):
            yield Refusal(Finding(rules.LOOP, _no_such_vector(dtype, lanes, allowed), loop.span), is_cuda)
            return


def _no_such_vector(dtype: DType | None, lanes: int, allowed: tuple[int, ...]) -> str:
    widths = f"{', '.join(map(str, allowed[:-1]))} or {allowed[-1]}"
    return f"CUDA has no vector of {lanes} {dtype}; split this loop, and vectorize {widths} of them"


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
    if outer := _around(trace.reader.scope, Order.VECTOR):
        message = "a `while` cannot be inside a vectorized loop; make that loop serial"
        yield Refusal(Finding(rules.LOOP, message, loop.span, ((outer.span, "the vectorized loop"),)))


def check_reduction(realize: SBlockRealize, trace: Trace) -> Iterator[Refusal]:
    """Check a reduction across threads, which TVM compiles only if it knows the way to combine results."""
    block, store = realize.block, realize.block.body
    if not (block.init and block.certain and trace.inner):
        return
    scope = trace.inner.scope
    steps = variables(*(value for axis, value in scope.axes if axis in block.iter_vars)) & scope.reduced
    bound = {loop.order: loop for loop in scope.loops if loop.key in steps and _repeats(loop)}
    if blocks := bound.get(Order.BLOCKS):
        message = "a reduction axis can be bound to `threadIdx`, but not to `blockIdx`"
        yield Refusal(Finding(rules.LOOP, message, blocks.span, ((realize.span, "the reduction"),)))
    elif (threads := bound.get(Order.THREADS)) and isinstance(store, BufferStore) and not _combines(store):
        text = store.span.text()
        message = (
            f"a reduction across threads must have the form `{text} = {text} + x`, with `+`, `*`, `T.min` "
            "or `T.max`, and the old value first"
        )
        yield Refusal(Finding(rules.LOOP, message, store.span, ((threads.span, "bound to a thread here"),)))


def _combines(store: BufferStore) -> bool:
    match store.value:
        case Binary(op=op, a=TensorLoad(source=source)) if op in _REDUCERS and source is store.buffer:
            return True
    return any(map(is_opaque, walk([store.value])))
