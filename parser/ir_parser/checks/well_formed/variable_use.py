"""The variables that a statement needs and defines, which tell the verifier where it need not look."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from ir_parser.ir.accesses import Referenced
from ir_parser.ir.expr import Buffer, Var
from ir_parser.ir.memo import per_statement
from ir_parser.ir.node import Node, children, walk
from ir_parser.ir.stmt import (
    AllocBuffer,
    AttrStmt,
    Bind,
    DeclBuffer,
    For,
    IfThenElse,
    IterVar,
    SBlock,
    SBlockRealize,
    ScopeIdDefStmt,
    SeqStmt,
    Stmt,
    Undecided,
    While,
)

Variable = Var | Buffer


@dataclass(slots=True)
class Usage:
    free: set[Variable] = field(default_factory=set)
    """Used where the statement itself has not defined them."""
    live: set[Variable] = field(default_factory=set)
    """Defined for the statements that follow."""
    defined: set[Variable] = field(default_factory=set)
    leaked: set[Variable] = field(default_factory=set)
    """Defined where it cannot be known for how long."""
    bound: set[Variable] = field(default_factory=set)
    """Given a value by `Bind`."""
    fenced: set[Variable] = field(default_factory=set)
    """Used inside a block with axes, and not defined there."""
    is_suspect: bool = False
    """Whether it may hold a mistake whatever surrounds it."""

    def use(self, roots: Iterable[Node | None]) -> None:
        found = Referenced(filter(None, roots))
        self.free |= found.uses - self.live - self.leaked
        self.is_suspect |= found.has_let

    def define(self, *variables: Variable) -> None:
        self.live.update(variables)
        self.defined.update(variables)

    def add(self, statement: Stmt | None, *own: Variable, is_scope: bool = True) -> None:
        """Take in a statement under this one, for which `own` are defined."""
        if statement is None:
            return
        inner = usage_of(statement)
        self.defined.update(own)
        self.is_suspect |= inner.is_suspect or not inner.bound.isdisjoint(self.defined)
        if free := inner.free - self.live:
            self.free |= free.difference(own) - self.leaked
        if inner.defined:
            self.defined |= inner.defined
            self.leaked |= inner.leaked
            self.bound |= inner.bound
            if not is_scope:
                self.live |= inner.live
        self.fenced |= inner.fenced


@per_statement
def usage_of(statement: Stmt) -> Usage:
    usage = Usage()
    match statement:
        case SeqStmt(seq=seq):
            for item in seq:
                usage.add(item, is_scope=False)
        case Bind(var=var, value=value):
            usage.use([value])
            usage.define(var)
            usage.bound.add(var)
        case AllocBuffer(buffer=buffer) | DeclBuffer(buffer=buffer):
            usage.use([buffer.ty, *list(children(statement))[1:]])
            usage.define(buffer)
        case ScopeIdDefStmt(def_=definition):
            usage.use(definition.extents or ())
            usage.define(*definition.def_ids)
        case For(loop_var=var, body=body):
            usage.use([statement.min, statement.extent])
            usage.add(body, var)
            usage.is_suspect |= var in usage.fenced
        case AttrStmt(node=IterVar(var=var)):
            usage.use([statement.value])
            usage.add(statement.body, var)
        case AttrStmt():
            usage.use([statement.node, statement.value])
            usage.add(statement.body)
        case While():
            usage.use([statement.condition])
            usage.add(statement.body)
        case IfThenElse():
            usage.use([statement.condition])
            usage.add(statement.then_case)
            usage.add(statement.else_case)
        case Undecided():
            usage.add(statement.body, is_scope=False)
            usage.leaked |= usage.defined
        case SBlockRealize():
            usage.use([*statement.iter_values, statement.predicate])
            usage.add(statement.block)
        case SBlock():
            _add_block(usage, statement)
        case _:
            usage.use(children(statement))
    return usage


def _add_block(usage: Usage, block: SBlock) -> None:
    for axis in block.iter_vars:
        usage.use([axis.dom])
        usage.define(axis.var)
    for buffer in block.alloc_buffers:
        usage.use([buffer.ty])
        usage.define(buffer)
    for match in block.match_buffers:
        usage.use([match.source])
        usage.define(*variables_in([match.buffer]))
    usage.use([*(block.reads or ()), *(block.writes or ())])
    usage.add(block.init)
    usage.add(block.body)
    if block.iter_vars:
        usage.fenced |= usage.free
        # A matched buffer's extent may be a variable of a loop outside.
        usage.is_suspect |= bool(block.match_buffers)
    usage.live.clear()


def variables_in(nodes: Iterable[Node]) -> list[Variable]:
    return [node for node in walk(nodes) if isinstance(node, Variable)]
