"""Which buffers each statement of finished IR touches."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ir_parser.dialects.tilelang.values import memory_of
from ir_parser.ir.accesses import Referenced, evaluated
from ir_parser.ir.expr import Buffer, TensorRegion, Var
from ir_parser.ir.memo import per_statement
from ir_parser.ir.outline import substatements
from ir_parser.ir.stmt import BufferStore, SeqStmt, Stmt, TilePrimitiveCall, Undecided


class StatementAccesses(NamedTuple):
    """A simple statement, or the header of a compound one."""

    statement: Stmt
    around: tuple[Stmt, ...]
    """The compound statements that hold this one, outermost first."""
    reads: frozenset[Buffer]
    writes: frozenset[Buffer]
    """The buffers that it writes, and those that it passes to an intrinsic which may write them."""
    variables: frozenset[Var]


def is_built(step: StatementAccesses) -> bool:
    """Whether a statement is surely part of the kernel, and under no Python condition that is not known."""
    return not any(isinstance(outer, Undecided) for outer in step.around)


def steps(roots: Sequence[Stmt]) -> Iterator[StatementAccesses]:
    """Yield the accesses of each statement under `roots`, in the order of the text."""
    pending: list[tuple[Stmt, tuple[Stmt, ...]]] = [(root, ()) for root in reversed(roots)]
    while pending:
        statement, around = pending.pop()
        if not isinstance(statement, SeqStmt):
            yield StatementAccesses(statement, around, *_touched(statement))
            around = (*around, statement)
        pending += [(part, around) for part in reversed(substatements(statement))]


@per_statement
def _touched(statement: Stmt) -> tuple[frozenset[Buffer], frozenset[Buffer], frozenset[Var]]:
    roots, written = evaluated(statement), []
    match statement:
        case BufferStore():
            written = [statement.buffer]
        case TilePrimitiveCall(args=(*others, TensorRegion() as target)):
            roots, written = [*others, *target.region], [target.source]
    found = Referenced(roots)
    reads = (item for item in found.uses if isinstance(item, Buffer))
    variables = frozenset(item for item in found.uses if isinstance(item, Var))
    return frozenset(map(memory_of, reads)), frozenset(map(memory_of, (*written, *found.lent))), variables
