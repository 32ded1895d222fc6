"""Follows a function's statements, and lists their events. An unchanged statement keeps its trace."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ir_parser.affine import margins
from ir_parser.affine.intervals import interval
from ir_parser.affine.polynomial import Integer, floormod, variable
from ir_parser.checks.effects.events import (
    Access,
    Definition,
    Evaluation,
    Event,
    Operation,
    Wait,
    store_access,
)
from ir_parser.checks.effects.reader import Reader, Values
from ir_parser.checks.effects.scope import REDUCTION, Loop, Order, Scope
from ir_parser.checks.effects.summary import (
    Mentions,
    block_of,
    evaluated,
    is_invariant,
    is_kernel,
    parts,
    summarise,
)
from ir_parser.checks.effects.threads import launched, order_of
from ir_parser.ir.expr import Binary, Buffer, Call, Expr, IntImm, StringImm, Var
from ir_parser.ir.memo import per_statement
from ir_parser.ir.stmt import (
    AllocBuffer,
    AssertStmt,
    AttrStmt,
    Bind,
    BufferStore,
    DeclBuffer,
    Evaluate,
    For,
    IfThenElse,
    IterVar,
    PrimFunc,
    Return,
    SBlock,
    SBlockRealize,
    SeqStmt,
    Stmt,
    Undecided,
    While,
)

DEEPEST = 100
"""A function whose statements nest deeper is not traced."""

_ORDERS = {"parallel": Order.PARALLEL, "vectorized": Order.VECTOR}
Loose = frozenset[Buffer]


@dataclass(eq=False, slots=True)
class Trace:
    reader: Reader
    """For the statement's own expressions."""
    accesses: Sequence[Access]
    """Its own, as are the regions and the operations."""
    regions: Sequence[Access]
    operations: Sequence[Operation]
    parts: Sequence[Trace]
    events: tuple[Event, ...]
    """Its own and those of its parts, in the order of the text."""
    inner: Reader | None = None
    """For the start of its body."""
    binds: tuple[Var | Buffer, Integer] | None = None


def trace_function(function: PrimFunc) -> Trace | None:
    try:
        summary = summarise(function.body)
    except RecursionError:
        return None
    if summary.depth > DEEPEST:
        return None
    buffers = (param for param in function.params if isinstance(param, Buffer))
    extents = [extent for buffer in buffers for extent in buffer.ty.shape or ()]
    sizes = frozenset(Mentions(extents).uses)
    values: Values = {
        var: variable(var)
        for var in (*sizes, *function.params)
        if isinstance(var, Var) and var.dtype and var.dtype.is_integer and not var.dtype.is_vector
    }
    reader = Reader(Scope(sizes, {}), values)
    for extent in extents:
        if isinstance(extent, Binary) and extent.op == "FloorDiv" and isinstance(extent.a, Var):
            # A shape of `n // 8` is for sizes that 8 divides.
            size, divisor = reader.integer(extent.a), reader.integer(extent.b)
            reader = reader.at(reader.scope.assuming(-floormod(size or 0, divisor or 1)))
    reader = launched(summary.ids, reader)
    return trace(function.body, reader, summary.loose | (summary.stores & function.escaped))


def trace(statement: Stmt, reader: Reader, loose: Loose) -> Trace:
    """`loose` holds the buffers that the function may change unseen."""
    summary, values = summarise(statement), reader.values
    used = {subject: values[subject] for subject in summary.uses.intersection(values)}
    return _trace(statement, reader.scope, used, summary.stores & loose)


@per_statement
def _trace(statement: Stmt, scope: Scope, values: Values, loose: Loose) -> Trace:
    if isinstance(statement, SeqStmt):
        return _sequence(statement, scope, dict(values), loose)
    summary = summarise(statement)
    if isinstance(statement, For | While) and summary.stores:
        values = {subject: value for subject, value in values.items() if subject not in summary.stores}
    reader, inner = Reader(scope, values), parts(statement)
    found = Evaluation(evaluated(statement), reader)
    accesses, binds = found.loads, None
    events: list[Event] = [*accesses]
    if isinstance(statement, BufferStore):
        accesses = [store_access(statement, reader, accesses), *accesses]
        events.append(accesses[0])
        if _is_tracked(statement.buffer) and not loose:
            binds = _binding(statement.buffer, statement.value, reader)
    elif isinstance(statement, Bind):
        events.append(Definition(statement.var, reader, statement.value))
        binds = _binding(statement.var, statement.value, reader)
    elif isinstance(statement, AllocBuffer | DeclBuffer):
        events.append(Definition(statement.buffer, reader, getattr(statement, "data", None)))
    if isinstance(statement, While | Undecided) or (summary.may_wait and not inner):
        events.append(Wait(scope, statement.span, _is_barrier(statement)))
    readers = _readers(statement, reader) if inner else ()
    if block := block_of(statement):
        events += [Definition(buffer, readers[-1], movable=True) for buffer in block.alloc_buffers]
        found.regions += Evaluation([match.source for match in block.match_buffers], readers[-1]).regions
    traces = [trace(part, at, loose) for part, at in zip(inner, readers, strict=True)]
    for part in traces:
        events += part.events
    body = readers[-1] if readers else None
    return Trace(reader, accesses, found.regions, found.operations, traces, tuple(events), body, binds)


def _is_tracked(buffer: Buffer) -> bool:
    """Whether a buffer is one integer or flag of a thread's own, whose value can be followed."""
    match buffer.ty.shape:
        case (IntImm(value=1),):
            return buffer.ty.storage_scope in ("local", "local.var")
    return False


def _binding(subject: Var | Buffer, value: Expr, reader: Reader) -> tuple[Var | Buffer, Integer] | None:
    known = reader.integer(value)
    return None if known is None else (subject, known)


def _is_barrier(statement: Stmt) -> bool:
    match statement:
        case Evaluate(value=Call(op="tirx.tvm_storage_sync", args=(StringImm(value=scope), *_))):
            return scope.startswith("shared")
        case Evaluate(value=Call(op="tirx.cuda.cta_sync")):
            return True
    return False


def _sequence(statement: SeqStmt, scope: Scope, values: dict[Var | Buffer, Integer], loose: Loose) -> Trace:
    first = reader = Reader(scope, values)
    traces: list[Trace] = []
    events: list[Event] = []
    for item in statement.seq:
        part, summary = trace(item, reader, loose), summarise(item)
        traces.append(part)
        events += part.events
        if summary.jumps or isinstance(item, AssertStmt | Evaluate):
            reader = reader.at(_after(item, part.reader))
        for buffer in summary.stores.intersection(values):
            del values[buffer]
        if part.binds:
            values[part.binds[0]] = part.binds[1]
    return Trace(first, (), (), (), traces, tuple(events))


def _after(statement: Stmt, reader: Reader) -> Scope:
    """Return the scope of what follows a statement."""
    scope = reader.scope
    match statement:
        case (
            AssertStmt(condition=condition)
            | Evaluate(value=Call(op="tirx.assume", args=(Expr() as condition,)))
        ):
            return scope.assuming(reader.margin(condition))
        case IfThenElse(else_case=None) if _ends_with_jump(statement.then_case):
            margin = reader.margin(statement.condition)
            return scope.assuming(None if margin is None else margins.negation(margin))
    return scope.inexact() if summarise(statement).jumps else scope


def _ends_with_jump(statement: Stmt) -> bool:
    last = statement.seq[-1] if isinstance(statement, SeqStmt) else statement
    return isinstance(last, Return | Evaluate) and bool(summarise(last).jumps)


def _readers(statement: Stmt, reader: Reader) -> Sequence[Reader]:
    """Return the reader for each part of a compound statement."""
    match statement:
        case For():
            return [_inside_loop(statement, reader)]
        case IfThenElse(condition=condition):
            return [reader.where(condition, holds) for holds in (True, False)[: len(parts(statement))]]
        case AttrStmt(node=IterVar() as thread, attr_key="thread_extent" | "virtual_thread"):
            count = reader.integer(statement.value)
            bounds = None if count is None else (0, count - 1)
            loop = Loop(thread.var, thread.var.name, Order.UNSPECIFIED, bounds, statement.span)
            return [_bound(loop, thread.var, thread.thread_tag or "", reader)]
        case AttrStmt():
            return [launched(summarise(statement.body).ids, reader) if is_kernel(statement) else reader]
        case SBlockRealize():
            return _inside_block(statement.block, statement.iter_values, reader.where(statement.predicate))
    return [reader.at(reader.scope.inexact())] * len(parts(statement))


def _inside_loop(loop: For, reader: Reader) -> Reader:
    var, body = loop.loop_var, summarise(loop.body)
    first, extent = reader.integer(loop.min), reader.integer(loop.extent)
    step = reader.integer(loop.step) if loop.step else 1
    bounds = None
    if first is not None and extent is not None and step is not None:
        bounds = (first, first + extent - 1) if interval(step, reader.scope.box)[0] > 0 else None
    order = _ORDERS.get(loop.kind, Order.SERIAL)
    leaves = not loop.thread_binding and not body.jumps <= {"continue"}
    # A loop whose extent is a Python value is taken to run. One whose extent is data may be a guard.
    if leaves or not (bounds or all(map(is_invariant, (loop.min, loop.extent)))):
        reader = reader.at(reader.scope.inexact())
    tag = (loop.thread_binding.thread_tag or "") if loop.thread_binding else None
    inner = _bound(Loop(var, var.name, order, bounds, loop.span, body.may_wait), var, tag, reader)
    if bounds and step is not None and step != 1:
        on_step = -floormod(inner.values[var] - bounds[0], step)
        return inner.at(inner.scope._replace(limits=(*inner.scope.limits, on_step)))
    return inner


def _bound(loop: Loop, var: Var, tag: str | None, reader: Reader) -> Reader:
    """Enter a loop, which is bound to a thread if there is a tag."""
    scope = reader.scope
    if tag is not None:
        order, outer = order_of(tag), scope.loop(tag)
        if outer and outer.bounds and outer.bounds == loop.bounds:
            return Reader(scope, {**reader.values, var: variable(tag)})
        shares = order is not Order.UNSPECIFIED and outer is None
        loop = loop._replace(key=tag, order=order) if shares else loop._replace(order=Order.UNSPECIFIED)
    if scope.loop(loop.key):
        return reader.at(scope.inexact())
    return Reader(
        scope.within(loop), {**reader.values, var: variable(loop.key)} if loop.bounds else reader.values
    )


def domain_of(axis: IterVar, reader: Reader) -> tuple[Integer, Integer] | None:
    """Return the first and the last value that an axis is declared to take."""
    first, extent = (
        (reader.integer(axis.dom.min), reader.integer(axis.dom.extent)) if axis.dom else (None, None)
    )
    return None if first is None or extent is None else (first, first + extent - 1)


def _inside_block(block: SBlock, bindings: Sequence[Expr], outer: Reader) -> list[Reader]:
    scope = outer.scope if block.certain else outer.scope.inexact()
    axes: list[tuple[IterVar, Integer]] = []
    for axis, binding in zip(block.iter_vars, bindings, strict=True):
        if (value := outer.integer(binding)) is None:
            continue
        axes.append((axis, value))
        is_remapped = isinstance(binding, Var) and axis.dom is binding.role.domain
        if not is_remapped and (domain := domain_of(axis, outer)):
            # An axis that leaves its domain is one mistake, whatever follows from it.
            (low, high), box = interval(value, scope.box), scope.box
            scope = scope.assuming(value - domain[0]) if low < interval(domain[0], box)[1] else scope
            scope = scope.assuming(domain[1] - value) if high > interval(domain[1], box)[0] else scope
    reductions = [axis for axis in block.iter_vars if axis.iter_type == REDUCTION]
    supplied = [region.source for region in block.reads or () if outer.scope.reduced or not reductions]
    scope = scope._replace(axes=(*scope.axes, *axes), supplied=scope.supplied.union(supplied))
    body = init = Reader(scope, {**outer.values, **{axis.var: value for axis, value in axes}})
    if block.init is None:
        return [body]
    for axis in (axis for axis in reductions if axis.var in summarise(block.init).uses):
        value, domain = body.values.get(axis.var), domain_of(axis, outer)
        init = init.at(
            init.scope.guarded(margins.equal(value, domain[0]) if value is not None and domain else None)
        )
    return [init, body]
