"""Scalars that count a loop's iterations: they go up or down, and in a `while` may double or halve."""

from __future__ import annotations

from collections.abc import Hashable

from ir_parser.affine.intervals import interval
from ir_parser.affine.polynomial import Integer, floordiv, power_of_two, replaced, slope, variable, variables
from ir_parser.checks.effects.reader import IntegerReader, Values
from ir_parser.checks.effects.scope import Loop, Order
from ir_parser.checks.effects.summary import summarise
from ir_parser.ir.accesses import Referenced
from ir_parser.ir.expr import Buffer, Var
from ir_parser.ir.stmt import BufferStore, For, SeqStmt, Stmt, While

_MOST_DOUBLINGS = 31


def inside_while(loop: While, reader: IntegerReader, before: Values) -> IntegerReader | None:
    """Return the reader for the body, in which the scalar is a function of the iteration's number."""
    summary = summarise(loop.body)
    changing = [subject for subject in Referenced([loop.condition]).uses if subject not in reader.values]
    if len(changing) != 1 or changing[0] not in before or summary.jumps:
        return None
    scalar = changing[0]
    general = IntegerReader(reader.scope, {**reader.values, scalar: variable(scalar)})
    following, constraint = _following(scalar, loop.body, general), general.constraint(loop.condition)
    key = loop.condition
    value = None if following is None else _closed_form(scalar, before[scalar], following, variable(key))
    last = None if value is None or constraint is None else _last(replaced(constraint, {scalar: value}), key)
    if value is None or last is None:
        return None
    scope = reader.scope.within(Loop(key, "", Order.SERIAL, (0, last), loop.span, summary.may_wait))
    if min(interval(replaced(value, {key: end}), reader.scope.box)[0] for end in (0, last)) < 0:
        # The condition was read as if the scalar were positive.
        return None
    return IntegerReader(
        scope._replace(aliases=(*scope.aliases, (scalar.name, value))), {**reader.values, scalar: value}
    )


def with_counters(loop: For, inner: IntegerReader, before: Values) -> IntegerReader:
    """Add to the reader for the body the scalars that each iteration moves by a constant."""
    summary = summarise(loop.body)
    scalars = summary.stores & before.keys()
    own = inner.scope.loop(loop.loop_var) if scalars else None
    if "continue" in summary.jumps or not (own and own.bounds and own.order is Order.SERIAL):
        return inner
    values = dict(inner.values)
    for scalar in scalars:
        general = IntegerReader(inner.scope, {**inner.values, scalar: variable(scalar)})
        following, dtype = _following(scalar, loop.body, general), scalar.ty.dtype
        step = None if following is None else following - variable(scalar)
        # Any other dtype may wrap around.
        if isinstance(step, int) and dtype and dtype.code == "int" and dtype.bits >= 32:
            values[scalar] = before[scalar] + step * floordiv(variable(own.key) - own.bounds[0], own.step)
    return IntegerReader(inner.scope, values)


def _following(scalar: Var | Buffer, body: Stmt, general: IntegerReader) -> Integer | None:
    """Return a scalar's next value, if the body sets it once in each iteration."""
    statements = body.seq if isinstance(body, SeqStmt) else (body,)
    steps = [statement for statement in statements if scalar in summarise(statement).stores]
    return general.integer(steps[0].value) if len(steps) == 1 and isinstance(steps[0], BufferStore) else None


def _closed_form(scalar: Hashable, first: Integer, following: Integer, count: Integer) -> Integer | None:
    current = variable(scalar)
    if isinstance(step := following - current, int):
        return first + step * count
    if following == current * 2:
        return first * power_of_two(count)
    return floordiv(first, power_of_two(count)) if following == floordiv(current, 2) else None


def _last(constraint: Integer, key: Hashable) -> Integer | None:
    """Return the number of the last iteration before a condition first fails."""
    if (rise := slope(constraint, key)) and rise < 0:
        return floordiv(replaced(constraint, {key: 0}), -rise)
    for count in range(_MOST_DOUBLINGS) if variables(constraint) == {key} else ():
        if isinstance(value := replaced(constraint, {key: count}), int) and value < 0:
            return count - 1
    return None
