"""Works out what is known on entry to the body of a loop, a branch, a launch or a block."""

from __future__ import annotations

from collections.abc import Sequence

from ir_parser.affine import constraints
from ir_parser.affine.intervals import interval
from ir_parser.affine.polynomial import Integer, variable
from ir_parser.checks.effects.flow import Aliased, until_left
from ir_parser.checks.effects.induction import inside_while, with_counters
from ir_parser.checks.effects.reader import IntegerReader, Values
from ir_parser.checks.effects.scope import REDUCTION, Loop, Order
from ir_parser.checks.effects.summary import is_invariant, is_kernel, summarise
from ir_parser.checks.effects.threads import launched, order_of
from ir_parser.ir.expr import Expr, Var
from ir_parser.ir.outline import substatements
from ir_parser.ir.stmt import AttrStmt, For, IfThenElse, IterVar, SBlock, SBlockRealize, Stmt, While

_ORDERS = {"parallel": Order.PARALLEL, "vectorized": Order.VECTOR}


def readers_within(
    statement: Stmt, reader: IntegerReader, before: Values, aliased: Aliased
) -> Sequence[IntegerReader]:
    """Return a reader for each part of a statement. `before` holds the scalars' values on entry."""
    match statement:
        case While():
            return [inside_while(statement, reader, before) or _inside_uncounted(statement, reader)]
        case For():
            return [
                until_left(
                    statement, with_counters(statement, _inside_loop(statement, reader), before), aliased
                )
            ]
        case IfThenElse(condition=condition):
            return [
                reader.where(condition, holds) for holds in (True, False)[: len(substatements(statement))]
            ]
        case AttrStmt(node=IterVar() as thread, attr_key="thread_extent" | "virtual_thread"):
            count = reader.integer(statement.value)
            bounds = None if count is None else (0, count - 1)
            loop = Loop(thread.var, thread.var.name, Order.UNSPECIFIED, bounds, statement.span)
            return [_bound(loop, thread.var, thread.thread_tag or "", reader)]
        case AttrStmt():
            return [launched(summarise(statement.body).ids, reader) if is_kernel(statement) else reader]
        case SBlockRealize():
            return _inside_block(statement.block, statement.iter_values, reader.where(statement.predicate))
    return [reader.at(reader.scope.inexact())] * len(substatements(statement))


def _inside_uncounted(loop: While, reader: IntegerReader) -> IntegerReader:
    """Enter a `while` whose iterations cannot be counted. Its first one runs if its condition holds."""
    scope = reader.where(loop.condition).scope
    return reader.at(scope.behind_data() if summarise(loop.body).jumps or scope.exact else scope)


def _inside_loop(loop: For, reader: IntegerReader) -> IntegerReader:
    var, body = loop.loop_var, summarise(loop.body)
    first, extent = reader.integer(loop.min), reader.integer(loop.extent)
    step = reader.integer(loop.step) if loop.step else 1
    bounds = None
    if first is not None and extent is not None and step is not None:
        bounds = (first, first + extent - 1) if interval(step, reader.scope.box)[0] > 0 else None
    order = _ORDERS.get(loop.kind, Order.SERIAL)
    # A loop whose extent is a Python value is taken to run. One whose extent is data may be a guard.
    if not (bounds or all(map(is_invariant, (loop.min, loop.extent)))):
        reader = reader.at(reader.depending_on(loop.min, loop.extent))
    tag = (loop.thread_binding.thread_tag or "") if loop.thread_binding else None
    return _bound(Loop(var, var.name, order, bounds, loop.span, body.may_wait, step or 1), var, tag, reader)


def _bound(loop: Loop, var: Var, tag: str | None, reader: IntegerReader) -> IntegerReader:
    """Enter a loop, which is bound to a thread if there is a tag."""
    scope = reader.scope
    if tag is not None:
        order, outer = order_of(tag), scope.loop(tag)
        if outer and outer.bounds and outer.bounds == loop.bounds:
            return IntegerReader(scope, {**reader.values, var: variable(tag)})
        shares = order is not Order.UNSPECIFIED and outer is None
        loop = loop._replace(key=tag, order=order) if shares else loop._replace(order=Order.UNSPECIFIED)
    if scope.loop(loop.key):
        return reader.at(scope.inexact())
    return IntegerReader(
        scope.within(loop), {**reader.values, var: variable(loop.key)} if loop.bounds else reader.values
    )


def domain_of(axis: IterVar, reader: IntegerReader) -> tuple[Integer, Integer] | None:
    """Return the first and the last value that an axis is declared to take."""
    first, extent = (
        (reader.integer(axis.dom.min), reader.integer(axis.dom.extent)) if axis.dom else (None, None)
    )
    return None if first is None or extent is None else (first, first + extent - 1)


def _inside_block(block: SBlock, bindings: Sequence[Expr], outer: IntegerReader) -> list[IntegerReader]:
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
    body = init = IntegerReader(scope, {**outer.values, **{axis.var: value for axis, value in axes}})
    if block.init is None:
        return [body]
    for axis in (axis for axis in reductions if axis.var in summarise(block.init).uses):
        value, domain = body.values.get(axis.var), domain_of(axis, outer)
        init = init.at(
            init.scope.guarded(constraints.equal(value, domain[0]) if value is not None and domain else None)
        )
    return [init, body]
