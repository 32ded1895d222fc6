"""Statements, functions and modules. A compound statement's span is its header."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Flag, auto

from ir_parser.ir.expr import Buffer, Expr, Range, StringImm, TensorRegion, Type, Var
from ir_parser.ir.node import DEFINES, DEFINES_ALL, IGNORED, NOTE, Node
from ir_parser.ir.omission import Omission
from ir_parser.ir.paths.object_path import PathNaming
from ir_parser.ir.span import Span

DEVICE_ENTRY = "tirx.device_entry"
DYNAMIC_SHARED_BYTES = "tirx.dyn_smem_bytes"


@dataclass(eq=False, slots=True)
class Stmt(Node):
    memo: dict[object, object] | None = field(default=None, init=False, repr=False, metadata=NOTE)
    """The results that `per_statement` caches on this statement."""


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
    """As TVM names it: "serial", "parallel", "vectorized", "unrolled" or "thread_binding"."""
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
    """Code under a condition or context that is Unknown. Its definitions may be visible after it."""

    body: Stmt
    condition: Expr | None = field(default=None, metadata=NOTE)
    """Which threads run it, if that much is known."""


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
    """The spans of the block's `T.reads`, `T.writes`, `T.where` and `T.init`."""
    certain: bool = field(default=True, metadata=NOTE)
    """Whether the block's axes, regions, predicate and initialiser are all known."""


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
    names: tuple[str, ...] = field(default=(), metadata=NOTE)
    """The parameter or option that each argument is for."""

    @property
    def name(self) -> str:
        """The operation without its namespace, which says only which threads run it."""
        return self.op.rpartition(".")[2]


class Hazard(Flag):
    """A kind of bug that the function's compiler does not prevent, so the checks look for it."""

    GLOBAL_BOUNDS = auto()
    CONSTANT_BOUNDS = auto()
    """An index outside a global buffer, where both the index and the extent are constants."""
    LOCAL_BOUNDS = auto()
    """An index outside a buffer that is not in global memory."""
    BLOCKS = auto()
    LOOP_RACES = auto()
    """A race between the iterations of a parallel or vectorized loop."""
    THREAD_RACES = auto()
    BARRIERS = auto()
    LAUNCH = auto()
    """A wrong thread count, thread tag or memory scope."""
    UNWRITTEN = auto()
    """A read of memory that was never written, or an output that is only partly written."""
    VALUES = auto()
    CONVERSIONS = auto()
    """A store that loses part of its value."""
    UNUSED = auto()
    COMPILATION = auto()
    """Code that TVM's own pipelines refuse, such as an unrolled loop whose extent varies."""
    POOL_SIZE = auto()
    """More dynamic shared memory than a block may have."""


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
    """The variables that code which we cannot follow may define. None means any variable."""
    omissions: tuple[Omission, ...] = field(default=(), metadata=NOTE)
    escaped: frozenset[Var | Buffer] = field(default=frozenset(), metadata=NOTE)
    """The variables and buffers that were passed to code which we cannot follow."""
    hazards: Hazard = field(default=~Hazard(0), metadata=NOTE)
    sized_by_use: frozenset[Buffer] = field(default=frozenset(), metadata=NOTE)
    """Buffers that the compiler sizes by their uses, whatever shape they are declared with."""
    is_verified: bool = field(default=True, metadata=NOTE)
    """This is False if the parser accepts the function although it is ill-formed, without being asked to."""
    path_naming: PathNaming | None = field(default=None, metadata=NOTE)


@dataclass(eq=False, slots=True)
class IRModule(Node):
    functions: Mapping[str, Node]
    omissions: tuple[Omission, ...] = field(default=(), metadata=NOTE)
