"""Works out what is known after a statement: the value that it binds, and when execution goes on."""

from __future__ import annotations

from ir_parser.affine import constraints
from ir_parser.affine.polynomial import Integer, replaced, slope, variable
from ir_parser.checks.effects.reader import IntegerReader
from ir_parser.checks.effects.scope import Loop, Order, Scope
from ir_parser.checks.effects.summary import summarise
from ir_parser.ir.expr import Buffer, Call, Expr, IntImm, Var
from ir_parser.ir.outline import substatements
from ir_parser.ir.stmt import AssertStmt, Bind, BufferStore, Evaluate, For, IfThenElse, Return, SeqStmt, Stmt

Aliased = frozenset[Buffer]
"""The buffers that the function may change by other means than a visible store."""


def bound_by(statement: Stmt, reader: IntegerReader, aliased: Aliased) -> tuple[Var | Buffer, Integer] | None:
    subject: Var | Buffer
    if isinstance(statement, Bind):
        subject = statement.var
    elif isinstance(statement, BufferStore) and _is_tracked(statement.buffer, aliased):
        subject = statement.buffer
    else:
        return None
    known = reader.integer(statement.value)
    return None if known is None else (subject, known)


def _is_tracked(buffer: Buffer, aliased: Aliased) -> bool:
    """Whether a buffer is one thread-local integer or flag, so that its value can be followed."""
    match buffer.ty.shape:
        case (IntImm(value=1),):
            return buffer.ty.storage_scope in ("local", "local.var") and buffer not in aliased
    return False


def after(statement: Stmt, reader: IntegerReader) -> Scope:
    """Return the scope of what follows a statement."""
    match statement:
        case (
            AssertStmt(condition=condition)
            | Evaluate(value=Call(op="tirx.assume", args=(Expr() as condition,)))
        ):
            return reader.scope.assuming(reader.constraint(condition))
    if not summarise(statement).jumps:
        return reader.scope
    passing = _passing(statement, reader)
    if passing is None and isinstance(statement, IfThenElse) and _jumps_on_data(statement, reader):
        return reader.depending_on(statement.condition).behind_data()
    return reader.scope.assuming(passing)


def _jumps_on_data(statement: Stmt, reader: IntegerReader) -> bool:
    """Whether a test that cannot be read decides a jump. Tests that can be read may always jump together."""
    if isinstance(statement, IfThenElse) and reader.constraint(statement.condition) is None:
        return True
    return any(_jumps_on_data(part, reader) for part in substatements(statement) if summarise(part).jumps)


def _passing(statement: Stmt, reader: IntegerReader) -> Integer | None:
    """Return the constraint for continuing after an `if` in which exactly one branch jumps."""
    if not isinstance(statement, IfThenElse):
        return None
    then, otherwise, constraint = (
        statement.then_case,
        statement.else_case,
        reader.constraint(statement.condition),
    )
    if _ends_with_jump(then) and not (otherwise and summarise(otherwise).jumps):
        return None if constraint is None else constraints.negation(constraint)
    return constraint if otherwise and _ends_with_jump(otherwise) and not summarise(then).jumps else None


def _ends_with_jump(statement: Stmt) -> bool:
    last = statement.seq[-1] if isinstance(statement, SeqStmt) else statement
    return isinstance(last, Return | Evaluate) and bool(summarise(last).jumps)


def until_left(statement: For, inner: IntegerReader, aliased: Aliased) -> IntegerReader:
    """Narrow the reader for a loop's body to the iterations that no earlier `break` or `return` prevents."""
    body, loop = statement.body, inner.scope.loop(statement.loop_var)
    if statement.thread_binding or summarise(body).jumps <= {"continue"}:
        return inner
    if not (loop and loop.order is Order.SERIAL and inner.scope.exact):
        return inner.at(inner.scope.behind_data())
    scope, values, may_skip = inner.scope, dict(inner.values), False
    reader = IntegerReader(scope, values)
    for item in body.seq if isinstance(body, SeqStmt) else (body,):
        summary = summarise(item)
        may_skip |= "continue" in summary.jumps
        if not summary.jumps <= {"continue"}:
            passing = None if may_skip else _passing(item, reader)
            for constraint in [None] if passing is None else constraints.conjuncts(passing):
                held = None if constraint is None else _held_so_far(constraint, loop)
                is_data = held is None and _jumps_on_data(item, reader)
                scope = scope.behind_data() if is_data else scope.assuming(held)
        binds = bound_by(item, reader, aliased)
        for buffer in values.keys() & summary.stores:
            del values[buffer]
        if binds:
            values[binds[0]] = binds[1]
    return inner.at(scope)


def _held_so_far(constraint: Integer, loop: Loop) -> Integer | None:
    """Return a constraint which says that `constraint` held in every earlier iteration."""
    if loop.bounds is None:
        return None
    first, now = loop.bounds[0], variable(loop.key)
    if (rise := slope(constraint, loop.key)) is not None:
        least = replaced(constraint, {loop.key: now - loop.step if rise < 0 else first})
        return constraints.any_of([first - now, least])
    # `i == k` fails at one iteration alone.
    match constraints.conjuncts(constraints.negation(constraint)):
        case [gap, opposite] if gap == -opposite and loop.step == 1 and (rise := slope(gap, loop.key)):
            if abs(rise) == 1:
                root = now - gap * rise
                return constraints.any_of([root - now, first - 1 - root])
    return None
