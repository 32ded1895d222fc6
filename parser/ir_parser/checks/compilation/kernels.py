"""Finds what the compiler refuses in a kernel. An unchanged statement keeps its result."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field

from ir_parser.checks.compilation import (
    allocations,
    barriers,
    bindings,
    launches,
    loops,
    reductions,
    rules,
    tiles,
    values,
)
from ir_parser.checks.compilation.refusal import Refusal, TargetQuery
from ir_parser.checks.effects.history import History
from ir_parser.checks.effects.summary import is_kernel, summarise
from ir_parser.checks.effects.trace import Trace, trace_function
from ir_parser.diagnostics.findings import Finding, PendingFix
from ir_parser.dialects.tir.requirements import line_before
from ir_parser.ir.expr import Buffer, IntImm
from ir_parser.ir.memo import per_statement
from ir_parser.ir.outline import substatements
from ir_parser.ir.paths.to_source import statements_around
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import (
    DYNAMIC_SHARED_BYTES,
    AllocBuffer,
    AttrStmt,
    For,
    IfThenElse,
    PrimFunc,
    Return,
    SBlockRealize,
    Stmt,
    TilePrimitiveCall,
    Undecided,
    While,
)


@dataclass
class _Found:
    refusals: list[Refusal] = field(default_factory=list)
    doubtful: list[Buffer] = field(default_factory=list)
    """The allocations that cannot be judged without their uses."""
    shared: list[Buffer] = field(default_factory=list)
    """The static and dynamic shared memory of the TIRx kernel around the statement."""
    commits: list[AttrStmt] = field(default_factory=list)
    """The statements that give the size of that kernel's dynamic shared memory."""


def check_kernel(function: PrimFunc, target: TargetQuery) -> Iterator[Finding]:
    if (trace := trace_function(function)) is None:
        return
    is_complete = not any(omission.is_mistake or omission.is_unknown_code for omission in function.omissions)
    found = _in_statement(function.body, trace, bool(function.s_tir), is_complete, False)
    refusals = [*found.refusals]
    if found.doubtful and launches.first_launch(function.body):
        history = History(function, trace)
        refusals += [
            each for buffer in found.doubtful for each in allocations.check_compacted(buffer, history)
        ]
    yield from (each.finding for each in refusals if each.hazard in function.hazards and each.holds(target))
    if is_complete:
        yield from bindings.check_sizes(function)
    if is_complete and (ids := summarise(function.body).ids):
        message = "a scope id is known only in a kernel; call `T.device_entry()` before it"
        yield Finding(rules.LAUNCH, message, ids[0].span, fix=_enter_device(ids[0].span))


@per_statement
def _in_statement(
    statement: Stmt, trace: Trace, is_schedulable: bool, is_complete: bool, in_kernel: bool
) -> _Found:
    found = _Found([*values.check_values(trace)])
    match statement:
        case Undecided():
            return found
        case For():
            found.refusals += loops.check_loop(statement, trace, is_schedulable)
            found.refusals += launches.check_binding(statement, trace)
        case While() | IfThenElse():
            found.refusals += loops.check_while(statement, trace) if isinstance(statement, While) else ()
            found.refusals += barriers.check_condition(statement, trace) if is_schedulable else ()
        case Return():
            found.refusals += launches.check_return(statement, trace)
        case SBlockRealize():
            found.refusals += reductions.check_reduction(statement, trace)
            found.refusals += bindings.check_matches(statement.block, trace)
            found.doubtful += filter(allocations.is_doubtful, statement.block.alloc_buffers)
        case TilePrimitiveCall() if loops.is_on_gpu(trace.reader.scope):
            found.refusals += tiles.check_tile(statement)
        case AllocBuffer(buffer=buffer) if not in_kernel:
            found.doubtful += [buffer] * allocations.is_doubtful(buffer)
        case AllocBuffer(buffer=buffer):
            found.shared += [buffer] * (buffer.ty.storage_scope in ("shared", "shared.dyn"))
            if allocations.is_doubtful(buffer):
                found.refusals += allocations.check_fixed(buffer, trace.reader)
        case AttrStmt():
            found.commits += [statement] * (statement.attr_key == DYNAMIC_SHARED_BYTES)
            found.refusals += launches.check_binding(statement, trace)
    for part, inner in zip(substatements(statement), trace.parts, strict=True):
        below = _in_statement(part, inner, is_schedulable, is_complete, in_kernel or is_kernel(statement))
        found.refusals += below.refusals
        found.doubtful += below.doubtful
        found.shared += below.shared
        found.commits += below.commits
    if isinstance(statement, AttrStmt) and is_kernel(statement):
        return _Found([*found.refusals, *_whole_kernel(statement, found, is_complete)], found.doubtful)
    return found


def _whole_kernel(kernel: AttrStmt, found: _Found, is_complete: bool) -> Iterator[Refusal]:
    summary = summarise(kernel.body)
    used = [buffer for buffer in found.shared if buffer in summary.uses]
    static = [buffer for buffer in used if buffer.ty.storage_scope == "shared"]
    yield from allocations.check_shared([(buffer, allocations.declared_bytes(buffer)) for buffer in static])
    dynamic = [buffer for buffer in found.shared if buffer.ty.storage_scope == "shared.dyn"]
    yield from allocations.check_dynamic_shared(dynamic, found.commits)
    if not is_complete:
        return
    for buffer in () if found.commits else used:
        match buffer.ty.storage_scope, buffer.ty.shape:
            case "shared.dyn", (IntImm(value=0),):
                message = "this pool never gets its size; call its `commit()` after the last allocation"
                yield Refusal(Finding(rules.ALLOCATION, message, buffer.span))
    yield from launches.check_ids(summary.ids)


def _enter_device(first_id: Span) -> PendingFix | None:
    origin, node = first_id
    match node, statements_around(origin.fragment, node):
        case ast.Call(func=ast.Attribute(value=ast.Name(id=namespace))), [_, statement] if not origin.call:
            line = f"{namespace}.device_entry()"
            return line_before(origin, statement, line, f"Add `{line}`")
    return None
