"""The variables and buffers that a statement touches itself, apart from the statements inside it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ir_parser.ir.expr import (
    Binary,
    Buffer,
    Call,
    Cast,
    FloatImm,
    IntImm,
    Let,
    Opaque,
    TensorLoad,
    TensorRegion,
    Var,
)
from ir_parser.ir.node import Node, children
from ir_parser.ir.purity import has_effects, is_pure
from ir_parser.ir.stmt import (
    AllocBuffer,
    AttrStmt,
    Bind,
    BufferStore,
    DeclBuffer,
    Evaluate,
    For,
    IfThenElse,
    SBlock,
    SBlockRealize,
    ScopeIdDefStmt,
    SeqStmt,
    Stmt,
    Undecided,
    While,
)


def operands(node: Node) -> Iterable[Node]:
    """Return the children of an expression. The common cases are spelt out for speed."""
    if isinstance(node, Binary):
        return node.a, node.b
    if isinstance(node, Cast):
        return (node.value,)
    return node.args if isinstance(node, Call) else children(node)


def evaluated(statement: Stmt) -> Sequence[Node]:
    """Return what a statement evaluates itself, apart from the statements inside it."""
    match statement:
        case BufferStore():
            return statement.value, *statement.indices
        case Bind() | Evaluate() | AttrStmt():
            return (statement.value,)
        case For():
            return [part for part in (statement.min, statement.extent, statement.step) if part]
        case IfThenElse() | While():
            return (statement.condition,)
        case AllocBuffer() | DeclBuffer():
            ty, data = statement.buffer.ty, [statement.data] if isinstance(statement, DeclBuffer) else []
            return [*(ty.shape or ()), *ty.strides, *filter(None, [ty.elem_offset]), *data]
        case SBlockRealize():
            return statement.predicate, *statement.iter_values
        case ScopeIdDefStmt():
            return statement.def_.extents or ()
        case SeqStmt() | Undecided() | SBlock():
            return ()
    return [*children(statement)]


class Referenced:
    """The variables and buffers under some nodes."""

    def __init__(self, roots: Iterable[Node]) -> None:
        self.uses: set[Var | Buffer] = set()
        """The variables that are read, and the buffers that are loaded from or passed on."""
        self.aliased: set[Buffer] = set()
        """The buffers that may be read or written other than by their own loads and stores."""
        self.lent: set[Buffer] = set()
        """The buffers that an impure call or unknown code is given, whole or in part, and may write."""
        self.has_effects = self.has_let = False
        pending, seen = list(roots), set()
        while pending:
            node = pending.pop()
            if isinstance(node, Var):
                self.uses.add(node)
            elif not (isinstance(node, IntImm | FloatImm) or node in seen):
                seen.add(node)
                pending += self._below(node)

    def _below(self, node: Node) -> Iterable[Node]:
        if isinstance(node, TensorLoad):
            self.uses.add(node.source)
            return *node.indices, *(node.source.ty.shape or ())
        if isinstance(node, Buffer):
            self.uses.add(node)
            self.aliased.add(node)
            return node.ty.shape or ()
        below = operands(node)
        self.has_let |= isinstance(node, Let)
        if isinstance(node, Opaque) or (isinstance(node, Call) and not is_pure(node)):
            below = [*below]
            elements = elements_passed(below)
            self.lent.update(elements, (item for item in below if isinstance(item, Buffer)))
            if isinstance(node, Call):
                self.has_effects |= has_effects(node)
                below += elements
        return below


def elements_passed(arguments: Iterable[Node]) -> list[Buffer]:
    """Return the buffers of which an element is passed as it is, or in a list, and so may be written."""
    found: list[Buffer] = []
    for argument in arguments:
        inner = getattr(argument, "operands", [argument])
        found += [item.source for item in inner if isinstance(item, TensorLoad | TensorRegion)]
    return found
