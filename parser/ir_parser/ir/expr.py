"""Expressions and buffers. Any part that cannot be known is None or an `Opaque` node."""

from __future__ import annotations

from dataclasses import dataclass, field

from ir_parser.ir.kinds import NameKind
from ir_parser.ir.layout import Placement
from ir_parser.ir.node import DEFINES, DEFINES_ALL, IGNORED, NOTE, Node
from ir_parser.ir.types import DType, OpaqueType, PointerType

Type = DType | PointerType | OpaqueType
OUTPUT = "->"


@dataclass(eq=False, slots=True)
class Expr(Node):
    ty: Type | None
    """The type, or None for a scalar or vector whose dtype is unknown."""

    @property
    def dtype(self) -> DType | None:
        return self.ty if isinstance(self.ty, DType) else None

    @property
    def is_primitive(self) -> bool:
        return self.ty is None or isinstance(self.ty, DType)


@dataclass(eq=False, slots=True)
class Range(Node):
    min: Expr
    extent: Expr


@dataclass(frozen=True, slots=True)
class Role:
    """What a variable is for, in the user's terms."""

    kind: NameKind
    domain: Range | None = None
    detail: str = ""


@dataclass(eq=False, slots=True)
class Var(Expr):
    """A variable. All its uses share this one node, and its span is the definition."""

    name: str = field(default="", metadata=IGNORED)
    role: Role = field(default=Role(NameKind.VARIABLE), metadata=NOTE)


@dataclass(eq=False, slots=True)
class BufferType(Node):
    dtype: DType | None
    storage_scope: str | None
    shape: tuple[Expr, ...] | None = field(metadata=DEFINES_ALL)
    strides: tuple[Expr, ...] = field(default=(), metadata=DEFINES_ALL)
    elem_offset: Expr | None = field(default=None, metadata=DEFINES_ALL)
    """The offset in elements. None means the default, which is zero."""
    data_alignment: object = 64
    offset_factor: object = 1
    layout: object = "default"
    allocated_addr: object = None
    placement: Placement | None = field(default=None, metadata=NOTE)
    """Where the elements are, if a layout or a view decides that and it is known."""


@dataclass(eq=False, slots=True)
class Buffer(Node):
    """A buffer variable. A mutable scalar is a buffer of one element."""

    ty: BufferType
    name: str = field(default="", metadata=IGNORED)
    kind: NameKind = field(default=NameKind.BUFFER, metadata=NOTE)
    is_borrowed: bool = field(default=False, metadata=NOTE)
    """Whether the buffer was declared over a pointer, so its memory may be larger than its shape."""
    hides: Var | None = field(default=None, metadata=NOTE)
    """The immutable variable that the author tried to assign to, which created this scalar instead."""


@dataclass(eq=False, slots=True)
class Opaque(Expr):
    """An expression whose structure cannot be known, with the parts that it is known to use."""

    label: str = field(default="", metadata=NOTE)
    operands: tuple[Node, ...] = ()


@dataclass(eq=False, slots=True)
class LanePick(Opaque):
    """`T.Shuffle`. Its operands are some vectors, and then the lanes that it takes from them."""

    ir_class = "Opaque"
    vectors: int = field(default=0, metadata=NOTE)


@dataclass(eq=False, slots=True)
class DeferredEquality(Opaque):
    """`==` or `!=` in plain Python. As an operand it is its one operand, but `if` would test identity."""

    ir_class = "Opaque"


@dataclass(eq=False, slots=True)
class IntImm(Expr):
    value: int


@dataclass(eq=False, slots=True)
class FloatImm(Expr):
    value: float


@dataclass(eq=False, slots=True)
class StringImm(Expr):
    value: str


@dataclass(eq=False, slots=True)
class Binary(Expr):
    op: str = field(metadata=NOTE)
    """The name of TVM's node class: `Add`, `FloorDiv`, `LT`, `And`..."""
    a: Expr
    b: Expr


@dataclass(eq=False, slots=True)
class Unary(Expr):
    op: str = field(metadata=NOTE)
    a: Expr


@dataclass(eq=False, slots=True)
class Cast(Expr):
    value: Expr


@dataclass(eq=False, slots=True)
class Select(Expr):
    condition: Expr
    true_value: Expr
    false_value: Expr


@dataclass(eq=False, slots=True)
class Ramp(Expr):
    base: Expr
    stride: Expr
    lanes: Expr


@dataclass(eq=False, slots=True)
class Broadcast(Expr):
    value: Expr
    lanes: Expr


@dataclass(eq=False, slots=True)
class Let(Expr):
    var: Var = field(metadata=DEFINES)
    value: Expr
    body: Expr


@dataclass(eq=False, slots=True)
class Call(Expr):
    op: str
    """An operator, such as `tirx.exp`, or a function of the module."""
    args: tuple[Node, ...]
    names: tuple[str, ...] = field(default=(), metadata=NOTE)
    """The parameter that each argument is for, if that is known. One that is written is named `OUTPUT`."""


@dataclass(eq=False, slots=True)
class TensorLoad(Expr):
    source: Buffer
    indices: tuple[Expr, ...]


@dataclass(eq=False, slots=True)
class TensorRegion(Node):
    source: Buffer
    region: tuple[Range, ...]
    point_indices: int | None = field(default=None, metadata=NOTE)
    """The number of written indices, if the region comes from too few indices and not from a slice."""
