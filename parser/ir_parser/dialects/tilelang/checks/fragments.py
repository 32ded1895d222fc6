"""What follows from the way that TileLang lays a fragment out by the operations and loops that use it."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from ir_parser.dialects.tilelang import rules
from ir_parser.dialects.tilelang.checks.accesses import StatementAccesses
from ir_parser.dialects.tilelang.convert import number
from ir_parser.dialects.tilelang.values import FRAGMENT
from ir_parser.dialects.tir.convert import defined_here
from ir_parser.ir.expr import Buffer, Expr, TensorLoad
from ir_parser.ir.memo import per_statement
from ir_parser.ir.node import children, walk
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import BufferStore, For, Stmt, TilePrimitiveCall
from ir_parser.script.parser import Parser

_ELEMENTWISE = ("tl.copy", "tl.fill", "tl.clear")
"""The tile operations that accept any layout. Any other may impose one, as an annotation does."""


def takes_any_layout(op: str) -> bool:
    return op in (*_ELEMENTWISE, "tl.cumsum", "tl.cummax") or op.startswith("tl.reduce_")


class Element(NamedTuple):
    buffer: Buffer
    indices: Sequence[Expr]
    span: Span


class FragmentUses(NamedTuple):
    """The uses of a fragment whose layout is left to TileLang."""

    operations: list[str]
    elements: list[tuple[Element, StatementAccesses]]


def uses(steps: Sequence[StatementAccesses], others: Collection[Buffer]) -> dict[Buffer, FragmentUses]:
    found: dict[Buffer, FragmentUses] = {}
    for step in steps:
        for buffer in step.reads | step.writes:
            if buffer.ty.storage_scope != FRAGMENT or buffer in others:
                continue
            operations, used = found.setdefault(buffer, FragmentUses([], []))
            if isinstance(step.statement, TilePrimitiveCall):
                operations.append(step.statement.op)
            elif own := [(item, step) for item in elements(step.statement) if item.buffer is buffer]:
                used += own
            else:
                operations.append("an intrinsic")
    return found


@per_statement
def elements(statement: Stmt) -> list[Element]:
    nodes = walk(part for part in children(statement) if not isinstance(part, Stmt))
    found = [Element(node.source, node.indices, node.span) for node in nodes if isinstance(node, TensorLoad)]
    if isinstance(statement, BufferStore):
        found.append(Element(statement.buffer, statement.indices, statement.span))
    return found


def parallel_loops(step: StatementAccesses) -> Iterator[For]:
    return (outer for outer in step.around if isinstance(outer, For) and outer.kind == "parallel")


def leads_with_constant(element: Element) -> bool:
    """Whether the first index that is not 0 is a constant, as in `f[5, j]`. No layout allows that."""
    return bool(next((index for index in map(number, element.indices) if index != 0), None))


def check_constant_indices(parser: Parser, fragments: dict[Buffer, FragmentUses]) -> None:
    for buffer, (operations, used) in fragments.items():
        is_free = set(operations).issubset(_ELEMENTWISE)
        for element, step in used:
            index = next(filter(None, map(number, element.indices)), None)
            if (
                index
                and (is_free or leads_with_constant(element))
                and (loop := next(parallel_loops(step), None))
            ):
                message = (
                    f"under `T.Parallel` a fragment takes no constant index but 0, and `{buffer.name}` is "
                    f"given {index}; use `T.alloc_shared`, or a fragment for each part"
                )
                notes = (loop.span, "the parallel loop"), *defined_here(buffer)
                parser.report(rules.INSIDE_PARALLEL, message, element.span, *notes, subject=buffer)


def sized_by_use(fragments: dict[Buffer, FragmentUses]) -> frozenset[Buffer]:
    """Return the fragments that only parallel loops of one shape use. TileLang gives them that shape."""
    found = set()
    for buffer, (operations, used) in fragments.items():
        shapes = set() if operations else {swept(element, step) for element, step in used}
        if len(shapes) == 1 and None not in shapes.pop():
            found.add(buffer)
    return frozenset(found)


def swept(element: Element, step: StatementAccesses) -> tuple[int | None, ...]:
    """Return, for each index, the extent of the parallel loop whose variable it is."""
    extents: dict[Expr, int | None] = {loop.loop_var: number(loop.extent) for loop in parallel_loops(step)}
    return tuple(map(extents.get, element.indices))
