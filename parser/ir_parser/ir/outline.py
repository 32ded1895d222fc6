"""The nesting of statements, blocks and bindings, without their expressions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import cast

from ir_parser.ir.node import Node
from ir_parser.ir.relax import BindingBlock, DataflowBlock, If, RelaxFunction, SeqExpr, VarBinding
from ir_parser.ir.stmt import (
    AttrStmt,
    For,
    IfThenElse,
    PrimFunc,
    SBlock,
    SBlockRealize,
    SeqStmt,
    Stmt,
    Undecided,
    While,
)

_NESTED: dict[type, tuple[str, ...]] = {
    **dict.fromkeys([PrimFunc, RelaxFunction, For, While, AttrStmt, Undecided], ("body",)),
    SeqStmt: ("seq",),
    IfThenElse: ("then_case", "else_case"),
    SBlockRealize: ("block",),
    SBlock: ("init", "body"),
    SeqExpr: ("blocks",),
    **dict.fromkeys([BindingBlock, DataflowBlock], ("bindings",)),
    If: ("true_branch", "false_branch"),
}
"""The fields that hold statements, blocks or bindings."""


def nested_fields(node: Node) -> tuple[str, ...]:
    if isinstance(node, VarBinding) and isinstance(node.value, If | RelaxFunction):
        return ("value",)
    return _NESTED.get(type(node), ())


def nested(node: Node) -> Iterator[Node]:
    """Yield the statements, blocks or bindings that are directly under a node."""
    for name in nested_fields(node):
        value = getattr(node, name)
        yield from value if isinstance(value, tuple) else filter(None, [value])


def block_of(statement: Stmt) -> SBlock | None:
    if isinstance(statement, SBlockRealize):
        return statement.block
    return statement if isinstance(statement, SBlock) else None


def substatements(statement: Stmt) -> Sequence[Stmt]:
    """Return the statements directly inside one. A block and its realisation count as one statement."""
    if isinstance(statement, SeqStmt):
        return statement.seq
    if type(statement) not in _NESTED:
        return ()
    return cast("list[Stmt]", [*nested(block_of(statement) or statement)])
