"""Follows a function's statements, and lists their events. An unchanged statement keeps its trace."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ir_parser.affine.polynomial import Integer, floormod, variable
from ir_parser.checks.effects.entry import readers_within
from ir_parser.checks.effects.events import (
    Access,
    Definition,
    Evaluation,
    Event,
    Operation,
    Wait,
    store_access,
)
from ir_parser.checks.effects.flow import Aliased, after, bound_by
from ir_parser.checks.effects.reader import IntegerReader, Values
from ir_parser.checks.effects.scope import Scope
from ir_parser.checks.effects.summary import summarise
from ir_parser.checks.effects.threads import launched
from ir_parser.ir.accesses import Referenced, evaluated
from ir_parser.ir.expr import Binary, Buffer, Call, StringImm, Var
from ir_parser.ir.memo import per_statement
from ir_parser.ir.outline import block_of, substatements
from ir_parser.ir.stmt import (
    AllocBuffer,
    AssertStmt,
    Bind,
    BufferStore,
    DeclBuffer,
    Evaluate,
    For,
    PrimFunc,
    SeqStmt,
    Stmt,
    Undecided,
    While,
)

DEEPEST = 100
"""A function whose statements nest deeper is not traced."""


@dataclass(eq=False, slots=True)
class Trace:
    reader: IntegerReader
    """The reader for the statement's own expressions."""
    accesses: Sequence[Access]
    """The accesses of the statement itself, without those of the statements inside it."""
    regions: Sequence[Access]
    operations: Sequence[Operation]
    parts: Sequence[Trace]
    events: tuple[Event, ...]
    """The events of the statement and of those inside it, in the order of the text."""
    inner: IntegerReader | None = None
    """The reader for the start of the statement's body."""
    binds: tuple[Var | Buffer, Integer] | None = None
    calls: Sequence[Call] = ()


def trace_function(function: PrimFunc) -> Trace | None:
    try:
        summary = summarise(function.body)
    except RecursionError:
        return None
    if summary.depth > DEEPEST:
        return None
    buffers = (param for param in function.params if isinstance(param, Buffer))
    extents = [extent for buffer in buffers for extent in buffer.ty.shape or ()]
    sizes = frozenset(Referenced(extents).uses)
    values: Values = {
        var: variable(var)
        for var in (*sizes, *function.params)
        if isinstance(var, Var) and var.dtype and var.dtype.is_integer and not var.dtype.is_vector
    }
    reader = IntegerReader(Scope(sizes, {}), values)
    for extent in extents:
        if isinstance(extent, Binary) and extent.op == "FloorDiv" and isinstance(extent.a, Var):
            # A shape of `n // 8` is for sizes that 8 divides.
            size, divisor = reader.integer(extent.a), reader.integer(extent.b)
            reader = reader.at(reader.scope.assuming(-floormod(size or 0, divisor or 1)))
    reader = launched(summary.ids, reader)
    return trace(function.body, reader, summary.aliased | (summary.stores & function.escaped))


def trace(statement: Stmt, reader: IntegerReader, aliased: Aliased) -> Trace:
    summary, values = summarise(statement), reader.values
    used = {subject: values[subject] for subject in values.keys() & summary.uses}
    return _trace(statement, reader.scope, used, summary.stores & aliased)


@per_statement
def _trace(statement: Stmt, scope: Scope, values: Values, aliased: Aliased) -> Trace:
    if isinstance(statement, SeqStmt):
        return _sequence(statement, scope, dict(values), aliased)
    summary, reader, inner = summarise(statement), IntegerReader(scope, values), substatements(statement)
    if isinstance(statement, For | While) and not summary.stores.isdisjoint(values):
        reader = IntegerReader(
            scope, {key: value for key, value in values.items() if key not in summary.stores}
        )
    found = Evaluation(evaluated(statement), reader, statement.span)
    accesses, binds = found.loads, bound_by(statement, reader, aliased)
    events: list[Event] = [*accesses]
    if isinstance(statement, BufferStore):
        accesses = [store_access(statement, reader, accesses), *accesses]
        events.append(accesses[0])
    elif isinstance(statement, Bind):
        events.append(Definition(statement.var, reader, statement.value))
    elif isinstance(statement, AllocBuffer | DeclBuffer):
        events.append(Definition(statement.buffer, reader, getattr(statement, "data", None)))
    readers = readers_within(statement, reader, values, aliased) if inner else ()
    # A loop that does not count may spin until another thread lets it go.
    is_opaque = isinstance(statement, While | Undecided) and not readers[0].scope.exact
    if is_opaque or (summary.may_wait and not inner):
        events.append(Wait(scope, statement.span, _barrier_unit(statement)))
    if block := block_of(statement):
        events += [Definition(buffer, readers[-1], movable=True) for buffer in block.alloc_buffers]
        for match in block.match_buffers:
            found.regions += Evaluation([match.source], readers[-1], match.span).regions
    traces = [trace(part, at, aliased) for part, at in zip(inner, readers, strict=True)]
    for part in traces:
        events += part.events
    body = readers[-1] if readers else None
    return Trace(
        reader, accesses, found.regions, found.operations, traces, tuple(events), body, binds, found.calls
    )


def _barrier_unit(statement: Stmt) -> Literal["block", "warp"] | None:
    match statement:
        case Evaluate(value=Call(op="tirx.tvm_storage_sync", args=(StringImm(value=scope), *_))):
            return "block" if scope.startswith("shared") else "warp" if scope == "warp" else None
        case Evaluate(value=Call(op="tirx.cuda.cta_sync")):
            return "block"
        case Evaluate(value=Call(op="tirx.cuda.warp_sync")):
            return "warp"
    return None


def _sequence(
    statement: SeqStmt, scope: Scope, values: dict[Var | Buffer, Integer], aliased: Aliased
) -> Trace:
    first = reader = IntegerReader(scope, values)
    traces: list[Trace] = []
    events: list[Event] = []
    for item in statement.seq:
        part, summary = trace(item, reader, aliased), summarise(item)
        traces.append(part)
        events += part.events
        if summary.jumps or isinstance(item, AssertStmt | Evaluate):
            reader = reader.at(after(item, part.reader))
        for buffer in values.keys() & summary.stores:
            del values[buffer]
        if part.binds:
            values[part.binds[0]] = part.binds[1]
    return Trace(first, (), (), (), traces, tuple(events))
