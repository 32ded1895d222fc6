"""Which buffers each statement of finished IR touches."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ir_parser.dialects.tilelang.values import memory_of
from ir_parser.ir.expr import Buffer, Call, Opaque, TensorLoad, TensorRegion
from ir_parser.ir.memo import per_statement
from ir_parser.ir.node import Node, children
from ir_parser.ir.stmt import AllocBuffer, BufferStore, SeqStmt, Stmt, TilePrimitiveCall


class StatementAccesses(NamedTuple):
    """A simple statement, or the header of a compound one."""

    statement: Stmt
    around: tuple[Stmt, ...]
    """The compound statements that hold it, outermost first."""
    reads: frozenset[Buffer]
    writes: frozenset[Buffer]
    """Those that it may write too, by handing them to an intrinsic."""


def steps(roots: Sequence[Stmt]) -> Iterator[StatementAccesses]:
    """Yield the steps in the order in which they are written."""
    pending: list[tuple[Stmt, tuple[Stmt, ...]]] = [(root, ()) for root in reversed(roots)]
    while pending:
        statement, around = pending.pop()
        if not isinstance(statement, SeqStmt):
            yield StatementAccesses(statement, around, *_touched(statement))
            around = (*around, statement)
        pending += [(part, around) for part in reversed([*children(statement)]) if isinstance(part, Stmt)]


@per_statement
def _touched(statement: Stmt) -> tuple[frozenset[Buffer], frozenset[Buffer]]:
    parts = [part for part in children(statement) if not isinstance(part, Stmt)]
    reads: set[Buffer] = set()
    writes: set[Buffer] = set()
    if isinstance(statement, AllocBuffer):
        parts = []
    elif isinstance(statement, BufferStore):
        writes.add(memory_of(statement.buffer))
        parts = parts[1:]
    elif isinstance(statement, TilePrimitiveCall) and parts:
        target = parts[-1]
        if isinstance(target, TensorRegion):
            writes.add(memory_of(target.source))
            parts = [*parts[:-1], *target.region]
    pending, seen = [(part, False) for part in parts], set()
    while pending:
        node, is_handed = pending.pop()
        if isinstance(node, Buffer):
            reads.add(memory_of(node))
            writes.update([memory_of(node)] if is_handed else [])
        elif (node, is_handed) not in seen:
            seen.add((node, is_handed))
            hands = _hands_over(node) or (is_handed and isinstance(node, TensorLoad | TensorRegion))
            pending += [(child, hands) for child in children(node)]
    return frozenset(reads), frozenset(writes)


def _hands_over(node: Node) -> bool:
    """Whether the node may take its operands by reference. An intrinsic that gives a number does not."""
    if isinstance(node, Call):
        return "extern" in node.op or not (
            node.op == "tirx.if_then_else" or (node.dtype and node.dtype.is_float)
        )
    return isinstance(node, Opaque)
