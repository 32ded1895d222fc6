"""A visitor of statements, blocks and bindings that stays out of expressions, and so costs little."""

from __future__ import annotations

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
    Undecided,
    While,
)
from ir_parser.ir.visit import Visitor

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


class OutlineVisitor(Visitor):
    def fields(self, node: Node) -> tuple[str, ...]:
        if isinstance(node, VarBinding) and isinstance(node.value, If | RelaxFunction):
            return ("value",)
        return _NESTED.get(type(node), ())
