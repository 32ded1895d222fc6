"""Statements, functions and modules. A compound statement's span is its header."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Flag, auto

from ir_parser.ir.expr import Buffer, Expr, Range, StringImm, TensorRegion, Type, Var
from ir_parser.ir.node import DEFINES, DEFINES_ALL, IGNORED, NOTE, Node
from ir_parser.ir.omission import Omission
from ir_parser.ir.span import Span

DEVICE_ENTRY = "tirx.device_entry"


@dataclass(eq=False, slots=True)
class Stmt(Node):
    memo: dict[object, object] | None = field(default=None, init=False, repr=False, metadata=NOTE)
    """What passes have worked out about it. See `memo.py`."""


@dataclass(eq=False, slots=True)
class SeqStmt(Stmt):
    seq: tuple[Stmt, ...]


@dataclass(eq=False, slots=True)
class Evaluate(Stmt):
    value: Expr


@dataclass(eq=False, slots=True)
class Return(Stmt):
    value: Node


@dataclass(eq=False, slots=True)
class Bind(Stmt):
    var: Var = field(metadata=DEFINES)
    value: Expr


@dataclass(eq=False, slots=True)
class AllocBuffer(Stmt):
    buffer: Buffer = field(metadata=DEFINES)
    annotations: Mapping[str, object] = field(default_factory=dict)


@dataclass(eq=False, slots=True)
class DeclBuffer(Stmt):
    buffer: Buffer = field(metadata=DEFINES)
    data: Expr


@dataclass(eq=False, slots=True)
class BufferStore(Stmt):
    buffer: Buffer
    value: Expr
    indices: tuple[Expr, ...]
    given: Expr | None = field(default=None, metadata=NOTE)
    """The value as it was written, if it had to be converted to the buffer's dtype."""


@dataclass(eq=False, slots=True)
class AssertStmt(Stmt):
    condition: Expr
    error_kind: StringImm | None = None
    message_parts: tuple[StringImm, ...] | None = None


@dataclass(eq=False, slots=True)
class IterVar(Node):
    dom: Range | None
    var: Var = field(metadata=DEFINES)
    iter_type: str
    """TVM's name for the kind: `DataPar`, `CommReduce`, `Ordered`, `Opaque` or `ThreadIndex`."""
    thread_tag: str | None = None


@dataclass(eq=False, slots=True)
class AttrStmt(Stmt):
    node: Node | None
    attr_key: str | None
    value: Expr
    body: Stmt


@dataclass(eq=False, slots=True)
class For(Stmt):
    loop_var: Var = field(metadata=DEFINES)
    min: Expr
    extent: Expr
    kind: str
    body: Stmt
    thread_binding: IterVar | None = None
    step: Expr | None = None
    annotations: Mapping[str, object] = field(default_factory=dict)


@dataclass(eq=False, slots=True)
class While(Stmt):
    condition: Expr
    body: Stmt


@dataclass(eq=False, slots=True)
class IfThenElse(Stmt):
    condition: Expr
    then_case: Stmt
    else_case: Stmt | None


@dataclass(eq=False, slots=True)
class Undecided(Stmt):
    """Code under a condition or context that cannot be known. Its definitions may outlive it."""

    body: Stmt


@dataclass(eq=False, slots=True)
class MatchBufferRegion(Node):
    buffer: Buffer = field(metadata=DEFINES)
    source: TensorRegion


@dataclass(eq=False, slots=True)
class SBlock(Stmt):
    """A schedulable block. Regions that the author left for TVM to infer are None."""

    iter_vars: tuple[IterVar, ...]
    reads: tuple[TensorRegion, ...] | None
    writes: tuple[TensorRegion, ...] | None
    name_hint: str | None = field(metadata=IGNORED)
    alloc_buffers: tuple[Buffer, ...] = field(metadata=DEFINES)
    match_buffers: tuple[MatchBufferRegion, ...]
    init: Stmt | None
    body: Stmt
    annotations: Mapping[str, object] = field(default_factory=dict)
    declared: Mapping[str, Span] = field(default_factory=dict, metadata=NOTE)
    """Where its `T.reads`, `T.writes`, `T.where` and `T.init` are."""
    certain: bool = field(default=True, metadata=NOTE)
    """False if one of those, or an axis, depends on what cannot be known."""


@dataclass(eq=False, slots=True)
class SBlockRealize(Stmt):
    iter_values: tuple[Expr, ...]
    predicate: Expr
    block: SBlock


@dataclass(eq=False, slots=True)
class ScopeIdDef(Node):
    def_ids: tuple[Var, ...] = field(metadata=DEFINES)
    extents: tuple[Expr, ...] | None
    scope: tuple[str, str]
    """The enclosing unit and the unit that is numbered, such as `("cta", "thread")`."""


@dataclass(eq=False, slots=True)
class ScopeIdDefStmt(Stmt):
    def_: ScopeIdDef


@dataclass(eq=False, slots=True)
class TilePrimitiveCall(Stmt):
    op: str
    args: tuple[Node, ...]


class Hazard(Flag):
    """A kind of bug that a function's compiler leaves to its author, and that is therefore looked for."""

    GLOBAL_BOUNDS = auto()
    CONSTANT_BOUNDS = auto()
    """Of global buffers, in each dimension whose index and extent are constants."""
    LOCAL_BOUNDS = auto()
    """Of buffers in any other scope."""
    BLOCKS = auto()
    LOOP_RACES = auto()
    """Between the iterations of a parallel or vectorized loop."""
    THREAD_RACES = auto()
    BARRIERS = auto()
    LAUNCH = auto()
    """Thread counts, thread tags and memory scopes."""
    UNWRITTEN = auto()
    """Reads of what was never written, and outputs that are partly written."""
    VALUES = auto()
    CONVERSIONS = auto()
    """Stores that narrow their value."""
    UNUSED = auto()


@dataclass(eq=False, slots=True, weakref_slot=True)
class PrimFunc(Node):
    params: tuple[Var | Buffer, ...] = field(metadata=DEFINES_ALL)
    ret_type: Type | None
    body: Stmt
    attrs: Mapping[str, object]
    name: str = field(metadata=NOTE)
    s_tir: bool | None = field(metadata=NOTE)
    check_well_formed: bool = field(metadata=NOTE)
    unaccounted: frozenset[Var | Buffer] | None = field(metadata=NOTE)
    """Variables that code beyond the analysis may have defined. None if it may have defined any."""
    omissions: tuple[Omission, ...] = field(default=(), metadata=NOTE)
    escaped: frozenset[Var | Buffer] = field(default=frozenset(), metadata=NOTE)
    """What was seen to be handed to code beyond the analysis."""
    hazards: Hazard = field(default=~Hazard(0), metadata=NOTE)
    sized_by_use: frozenset[Buffer] = field(default=frozenset(), metadata=NOTE)
    """Buffers that the compiler sizes by their uses, whatever shape they are declared with."""


@dataclass(eq=False, slots=True)
class IRModule(Node):
    functions: Mapping[str, Node]
    omissions: tuple[Omission, ...] = field(default=(), metadata=NOTE)
