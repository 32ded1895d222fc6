"""Barriers that TVM would have to add to a schedulable function under a condition, which it cannot."""

from __future__ import annotations

from collections.abc import Iterator

from ir_parser.affine.intervals import interval
from ir_parser.affine.polynomial import replaced, variables
from ir_parser.checks.compilation import rules
from ir_parser.checks.compilation.loops import repeats
from ir_parser.checks.compilation.refusal import Refusal
from ir_parser.checks.effects.events import Access, Wait
from ir_parser.checks.effects.scope import Order
from ir_parser.checks.effects.trace import Trace
from ir_parser.diagnostics.findings import Finding
from ir_parser.ir.expr import Buffer, Call, Opaque
from ir_parser.ir.node import walk
from ir_parser.ir.outline import substatements
from ir_parser.ir.stmt import IfThenElse, SeqStmt, Stmt, Undecided, While


def check_condition(statement: IfThenElse | While, trace: Trace) -> Iterator[Refusal]:
    for part, inner in zip(substatements(statement), trace.parts, strict=True):
        if (pair := _exchange(part, inner)) and _stays(statement, trace):
            store, load = pair
            message = (
                f"`{load.text}` needs a barrier after `{store.text}`, and TVM cannot add one under a "
                "condition; give the store and this read a condition each"
            )
            related = (store.span, "written here"), (statement.span, "the condition")
            yield Refusal(Finding(rules.BARRIER, message, load.span, related, load))


def _stays(statement: IfThenElse | While, trace: Trace) -> bool:
    """Whether the condition survives simplification. A call may be `T.tvm_thread_invariant`."""
    if any(isinstance(node, Call | Opaque) for node in walk([statement.condition])):
        return False
    constraint = trace.reader.constraint(statement.condition)
    if isinstance(statement, While) or constraint is None:
        return True
    scope = trace.reader.scope
    low, high = interval(constraint, scope.box)
    is_open = low < 0 <= high or not variables(constraint) <= scope.box.keys()
    return is_open and constraint not in scope.conditions


def _exchange(statement: Stmt, trace: Trace) -> tuple[Access, Access] | None:
    """Return a store to shared memory, and a load of another element in a later statement."""
    stores: dict[Buffer, Access] = {}
    for part, inner in zip(substatements(statement), trace.parts, strict=True):
        # An inner condition is judged by itself.
        if not isinstance(part, IfThenElse | While | Undecided) and (pair := _exchange(part, inner)):
            return pair
        written: dict[Buffer, Access] = {}
        for event in inner.events if isinstance(statement, SeqStmt) else ():
            if isinstance(event, Wait):
                stores, written = {}, {}
            elif isinstance(event, Access) and event.buffer.ty.storage_scope in ("shared", "shared.dyn"):
                if event.value:
                    written[event.buffer] = event
                elif (store := stores.get(event.buffer)) and _differ(store, event):
                    return store, event
        stores |= written
    return None


def _differ(store: Access, load: Access) -> bool:
    loops = (*store.scope.loops, *load.scope.loops)
    if not any(loop.order is Order.THREADS and repeats(loop) for loop in loops):
        return False
    # Only threads matter here, so every other loop stands at its start.
    others = {loop.key: 0 for loop in loops if not (loop.order is Order.THREADS and repeats(loop))}
    pairs = zip(store.indices, load.indices, strict=False)
    return any(
        one is not None and other is not None and replaced(one - other, others) != 0 for one, other in pairs
    )
