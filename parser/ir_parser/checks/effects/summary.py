"""What a statement reads and changes, wherever it stands."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ir_parser.ir.accesses import Referenced, elements_passed, evaluated
from ir_parser.ir.expr import (
    Buffer,
    Call,
    Expr,
    Var,
)
from ir_parser.ir.memo import per_statement
from ir_parser.ir.node import Node
from ir_parser.ir.outline import block_of, substatements
from ir_parser.ir.purity import JUMPS
from ir_parser.ir.stmt import (
    DEVICE_ENTRY,
    AttrStmt,
    BufferStore,
    DeclBuffer,
    Evaluate,
    For,
    Return,
    SBlock,
    ScopeIdDef,
    ScopeIdDefStmt,
    Stmt,
    TilePrimitiveCall,
    Undecided,
    While,
)

_NOTHING: frozenset[Buffer] = frozenset()


class Summary(NamedTuple):
    uses: frozenset[Var | Buffer]
    """The variables that it reads, and the buffers that it loads from or hands on."""
    stores: frozenset[Buffer]
    aliased: frozenset[Buffer]
    """Buffers that may be read or written other than by their own loads and stores."""
    jumps: frozenset[str]
    """The ways in which it may end early: `break`, `continue` or `return`."""
    may_wait: bool
    """Whether it may wait for other threads."""
    ids: tuple[ScopeIdDef, ...]
    """Its scope ids, other than those of a whole kernel within it."""
    depth: int


def _declarations(block: SBlock) -> list[Node]:
    regions = (*(block.reads or ()), *(block.writes or ()))
    return [
        *(axis.dom for axis in block.iter_vars if axis.dom),
        *(part for region in regions for part in region.region),
        *(extent for buffer in block.alloc_buffers for extent in buffer.ty.shape or ()),
        *block.match_buffers,
    ]


def _own(statement: Stmt) -> Summary:
    roots, stores, jumps = [*evaluated(statement)], _NOTHING, []
    if isinstance(statement, BufferStore):
        roots += statement.buffer.ty.shape or ()
        stores = frozenset([statement.buffer])
    elif block := block_of(statement):
        roots += _declarations(block)
    elif isinstance(statement, TilePrimitiveCall | Evaluate):
        is_call = isinstance(statement, TilePrimitiveCall)
        roots += elements_passed(roots if is_call else _arguments(roots[0]))
    found = Referenced(roots)
    may_wait = found.has_effects or isinstance(statement, While | Undecided | TilePrimitiveCall)
    if isinstance(statement, DeclBuffer):
        found.aliased.add(statement.buffer)
    elif isinstance(statement, Return):
        jumps.append("return")
    elif isinstance(statement, Evaluate) and isinstance(statement.value, Call):
        jumps += filter(None, [JUMPS.get(statement.value.op)])
        may_wait |= not jumps
    ids = (statement.def_,) if isinstance(statement, ScopeIdDefStmt) else ()
    aliased = frozenset(found.aliased) if found.aliased else _NOTHING
    return Summary(frozenset(found.uses), stores, aliased, frozenset(jumps), may_wait, ids, 1)


def _arguments(value: Node) -> Sequence[Node]:
    return value.args if isinstance(value, Call) else ()


def is_kernel(statement: Stmt) -> bool:
    return isinstance(statement, AttrStmt) and statement.attr_key == DEVICE_ENTRY


@per_statement
def summarise(statement: Stmt) -> Summary:
    own, inner = _own(statement), [summarise(part) for part in substatements(statement)]
    if not inner:
        return own
    uses, stores, aliased, jumps, may_wait, ids, depths = zip(*inner, strict=True)
    caught = ("break", "continue") if isinstance(statement, For | While) else ()
    return Summary(
        own.uses.union(*uses),
        own.stores.union(*stores),
        own.aliased.union(*aliased),
        own.jumps.union(*jumps).difference(caught),
        own.may_wait or any(may_wait),
        () if is_kernel(statement) else tuple(definition for some in ids for definition in some),
        max(depths) + 1,
    )


def is_invariant(expr: Expr) -> bool:
    """Whether an expression is made of constants and of Python values, known or not."""
    return not Referenced([expr]).uses
