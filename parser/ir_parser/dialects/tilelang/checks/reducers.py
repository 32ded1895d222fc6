"""The life of a reducer: it is started, updated, finalized, and only then read."""

from __future__ import annotations

from collections.abc import Iterator
from enum import Enum, auto

from ir_parser.diagnostics.findings import Finding
from ir_parser.dialects.tilelang import rules
from ir_parser.dialects.tilelang.checks.accesses import StatementAccesses, is_built
from ir_parser.dialects.tilelang.checks.fragments import parallel_loops
from ir_parser.dialects.tilelang.checks.kernels import KernelBody
from ir_parser.dialects.tilelang.nodes import TileOperation
from ir_parser.dialects.tilelang.values import REDUCER
from ir_parser.dialects.tir.convert import defined_here
from ir_parser.ir.expr import Buffer, Call
from ir_parser.ir.stmt import AllocBuffer, Evaluate


class _Event(Enum):
    FILL = auto()
    INIT = auto()
    STORE = auto()
    UPDATE = auto()
    FINALIZE = auto()
    READ = auto()


_EVENTS = {
    "tl.fill": _Event.FILL,
    "tl.clear": _Event.FILL,
    "tl.reducer_init": _Event.INIT,
    "tl.reducer_store": _Event.STORE,
    "tl.reducer_update": _Event.UPDATE,
    "tl.finalize_reducer": _Event.FINALIZE,
}


def _event(step: StatementAccesses, reducer: Buffer) -> _Event:
    match step.statement:
        case TileOperation(op=op) | Evaluate(value=Call(op=op)) if reducer in step.writes:
            return _EVENTS.get(op, _Event.READ)
    return _Event.READ


def check(kernel: KernelBody) -> Iterator[Finding]:
    for step in kernel.steps:
        match step.statement:
            case AllocBuffer(buffer=reducer) if reducer.ty.storage_scope == REDUCER:
                uses = [other for other in kernel.steps if reducer in other.reads | other.writes]
                if uses and all(map(is_built, uses)) and reducer not in kernel.program.unfollowed:
                    yield from _follow(reducer, uses)


def _follow(reducer: Buffer, uses: list[StatementAccesses]) -> Iterator[Finding]:
    # The older kind of reducer is filled, assigned to and read like a fragment.
    is_legacy = all(_event(step, reducer) is not _Event.INIT for step in uses)
    is_started = is_finalized = False
    for step in uses:
        event, problem = _event(step, reducer), None
        if not is_legacy and event in (_Event.FILL, _Event.STORE, _Event.READ):
            problem = (
                "takes only `T.reducer_init`, `T.reducer_update` and `T.finalize_reducer`, into a fragment"
            )
        elif event in (_Event.FILL, _Event.INIT):
            problem = "is started twice; allocate another" if is_started and not is_finalized else None
            is_started, is_finalized = True, False
        elif event is _Event.READ:
            problem = (
                None
                if is_finalized
                else "has no value until `T.finalize_reducer` combines the threads' parts"
            )
        elif not is_started or is_finalized:
            problem = (
                "has been finalized already" if is_finalized else "must first be started, by `T.reducer_init`"
            )
        elif event is _Event.UPDATE and not any(parallel_loops(step)):
            problem = "can be updated only inside `T.Parallel`, where each value is added once"
        is_finalized |= event is _Event.FINALIZE
        if problem:
            message = f"the reducer `{reducer.name}` {problem}"
            yield Finding(rules.REDUCER, message, step.statement.span, defined_here(reducer))
            return
    if not is_finalized:
        yield Finding(
            rules.REDUCER, f"the reducer `{reducer.name}` needs a `T.finalize_reducer`", reducer.ty.span
        )
