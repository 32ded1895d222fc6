"""What a statement reads and changes, wherever it stands."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ir_parser.ir.expr import (
    Binary,
    Buffer,
    Call,
    Cast,
    Expr,
    FloatImm,
    IntImm,
    TensorLoad,
    TensorRegion,
    Var,
)
from ir_parser.ir.memo import per_statement
from ir_parser.ir.node import Node, children
from ir_parser.ir.stmt import (
    DEVICE_ENTRY,
    AllocBuffer,
    AttrStmt,
    Bind,
    BufferStore,
    DeclBuffer,
    Evaluate,
    For,
    IfThenElse,
    Return,
    SBlock,
    SBlockRealize,
    ScopeIdDef,
    ScopeIdDefStmt,
    SeqStmt,
    Stmt,
    TilePrimitiveCall,
    Undecided,
    While,
)
from ir_parser.ir.types import VOID, DType

_JUMPS = {"tirx.break_loop": "break", "tirx.continue_loop": "continue", "tirx.thread_return": "return"}
_NOTHING: frozenset[Buffer] = frozenset()


class Summary(NamedTuple):
    uses: frozenset[Var | Buffer]
    """The variables that it reads, and the buffers that it loads from or hands on."""
    stores: frozenset[Buffer]
    loose: frozenset[Buffer]
    """Buffers that may be read or written other than by their own loads and stores."""
    jumps: frozenset[str]
    """The ways in which it may end early: `break`, `continue` or `return`."""
    may_wait: bool
    """Whether it may wait for other threads."""
    ids: tuple[ScopeIdDef, ...]
    """Its scope ids, other than those of a whole kernel within it."""
    depth: int


def is_pure(call: Call) -> bool:
    """Whether a call only computes a number from its operands. A target's intrinsic may write to them."""
    is_number = call.ty is None or (isinstance(call.ty, DType) and call.ty != VOID)
    return is_number and call.op.count(".") == 1 and ".tvm_" not in call.op and ".call_" not in call.op


def operands(node: Node) -> Iterable[Node]:
    """Return the children of an expression. The common cases are spelt out for speed."""
    if isinstance(node, Binary):
        return node.a, node.b
    if isinstance(node, Cast):
        return (node.value,)
    return node.args if isinstance(node, Call) else children(node)


def block_of(statement: Stmt) -> SBlock | None:
    if isinstance(statement, SBlockRealize):
        return statement.block
    return statement if isinstance(statement, SBlock) else None


def parts(statement: Stmt) -> Sequence[Stmt]:
    """Return the statements directly inside one. A block and its realisation count as one statement."""
    if isinstance(statement, SeqStmt):
        return statement.seq
    if isinstance(statement, For | While | AttrStmt | Undecided):
        return (statement.body,)
    if isinstance(statement, IfThenElse):
        return [arm for arm in (statement.then_case, statement.else_case) if arm]
    block = block_of(statement)
    return [part for part in (block.init, block.body) if part] if block else ()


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


def _declarations(block: SBlock) -> list[Node]:
    regions = (*(block.reads or ()), *(block.writes or ()))
    return [
        *(axis.dom for axis in block.iter_vars if axis.dom),
        *(part for region in regions for part in region.region),
        *(extent for buffer in block.alloc_buffers for extent in buffer.ty.shape or ()),
        *block.match_buffers,
    ]


class Referenced:
    """The variables and buffers under some nodes."""

    def __init__(self, roots: Iterable[Node]) -> None:
        self.uses: set[Var | Buffer] = set()
        self.loose: set[Buffer] = set()
        self.has_effects = False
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
            self.loose.add(node)
            return node.ty.shape or ()
        if isinstance(node, Call) and not is_pure(node):
            self.has_effects |= node.op not in ("tirx.address_of", "tirx.buffer_data", *_JUMPS)
            return [*node.args, *_elements(node.args)]
        return operands(node)


def _elements(arguments: Iterable[Node]) -> list[Buffer]:
    """Return the buffers of which an element is passed as it is, or in a list, and so may be written."""
    found: list[Buffer] = []
    for argument in arguments:
        inner = getattr(argument, "operands", [argument])
        found += [item.source for item in inner if isinstance(item, TensorLoad | TensorRegion)]
    return found


def _own(statement: Stmt) -> Summary:
    roots, stores, jumps = [*evaluated(statement)], _NOTHING, []
    if isinstance(statement, BufferStore):
        roots += statement.buffer.ty.shape or ()
        stores = frozenset([statement.buffer])
    elif block := block_of(statement):
        roots += _declarations(block)
    elif isinstance(statement, TilePrimitiveCall | Evaluate):
        is_call = isinstance(statement, TilePrimitiveCall)
        roots += _elements(roots if is_call else _arguments(roots[0]))
    found = Referenced(roots)
    may_wait = found.has_effects or isinstance(statement, While | Undecided | TilePrimitiveCall)
    if isinstance(statement, DeclBuffer):
        found.loose.add(statement.buffer)
    elif isinstance(statement, Return):
        jumps.append("return")
    elif isinstance(statement, Evaluate) and isinstance(statement.value, Call):
        jumps += filter(None, [_JUMPS.get(statement.value.op)])
        may_wait |= not jumps
    ids = (statement.def_,) if isinstance(statement, ScopeIdDefStmt) else ()
    loose = frozenset(found.loose) if found.loose else _NOTHING
    return Summary(frozenset(found.uses), stores, loose, frozenset(jumps), may_wait, ids, 1)


def _arguments(value: Node) -> Sequence[Node]:
    return value.args if isinstance(value, Call) else ()


def is_kernel(statement: Stmt) -> bool:
    return isinstance(statement, AttrStmt) and statement.attr_key == DEVICE_ENTRY


@per_statement
def summarise(statement: Stmt) -> Summary:
    own, inner = _own(statement), [summarise(part) for part in parts(statement)]
    if not inner:
        return own
    uses, stores, loose, jumps, may_wait, ids, depths = zip(*inner, strict=True)
    caught = ("break", "continue") if isinstance(statement, For | While) else ()
    return Summary(
        own.uses.union(*uses),
        own.stores.union(*stores),
        own.loose.union(*loose),
        own.jumps.union(*jumps).difference(caught),
        own.may_wait or any(may_wait),
        () if is_kernel(statement) else tuple(definition for some in ids for definition in some),
        max(depths) + 1,
    )


def is_invariant(expr: Expr) -> bool:
    """Whether an expression is made of constants and of Python values, known or not."""
    return not Referenced([expr]).uses
