"""The nodes of Relax. A primitive value is one of TIR's expressions."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from ir_parser.ir.expr import Expr
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.node import DEFINES_ALL, IGNORED, NOTE, Node
from ir_parser.ir.omission import Omission
from ir_parser.ir.relax_types import RelaxType, Shape


@dataclass(eq=False, slots=True)
class RelaxExpr(Node):
    ty: RelaxType | None = field(metadata=IGNORED)
    """The type. It is derived from the other fields, except in a variable or a constant."""


Operand = RelaxExpr | Expr


@dataclass(eq=False, slots=True)
class RelaxVar(RelaxExpr):
    ty: RelaxType | None = field()
    name: str = field(default="", metadata=IGNORED)
    is_dataflow: bool = field(default=False, metadata=NOTE)
    kind: NameKind = field(default=NameKind.VARIABLE, metadata=NOTE)


@dataclass(eq=False, slots=True)
class RelaxOpaque(RelaxExpr):
    """An expression whose structure cannot be known."""

    operands: tuple[Node, ...] = ()


@dataclass(eq=False, slots=True)
class Constant(RelaxExpr):
    ty: RelaxType | None = field()
    value: object = None
    """The constant's numbers as Python values, if they are known."""


@dataclass(eq=False, slots=True)
class ShapeExpr(RelaxExpr):
    values: Shape


@dataclass(eq=False, slots=True)
class GlobalVar(RelaxExpr):
    name_hint: str


@dataclass(eq=False, slots=True)
class ExternFunc(RelaxExpr):
    global_symbol: str | None


@dataclass(eq=False, slots=True)
class Tuple(RelaxExpr):
    fields: tuple[Operand, ...]


@dataclass(eq=False, slots=True)
class TupleGetItem(RelaxExpr):
    tuple_value: Operand
    index: int


@dataclass(eq=False, slots=True)
class RelaxCall(RelaxExpr):
    op: str | Operand
    """An operator by TVM's name, such as `relax.nn.relu`, or the function that is called."""
    args: tuple[Operand, ...]
    attrs: Mapping[str, object] = field(default_factory=dict)
    """The arguments that are not expressions, by parameter, defaults included."""
    ty_args: tuple[RelaxType | None, ...] = ()
    is_pure: bool | None = field(default=True, metadata=NOTE)


@dataclass(eq=False, slots=True)
class VarBinding(Node):
    var: RelaxVar | Expr = field(metadata=DEFINES_ALL)
    value: Operand
    memo: dict[object, object] | None = field(default=None, init=False, repr=False, metadata=NOTE)
    """The results that `per_statement` caches on this binding."""


@dataclass(eq=False, slots=True)
class MatchCast(VarBinding):
    ty: RelaxType | None = field(default=None, metadata=DEFINES_ALL)


@dataclass(eq=False, slots=True)
class BindingBlock(Node):
    bindings: tuple[VarBinding, ...]


@dataclass(eq=False, slots=True)
class DataflowBlock(BindingBlock):
    pass


@dataclass(eq=False, slots=True)
class SeqExpr(RelaxExpr):
    blocks: tuple[BindingBlock, ...]
    body: Operand


@dataclass(eq=False, slots=True)
class If(RelaxExpr):
    cond: Operand
    true_branch: SeqExpr
    false_branch: SeqExpr


@dataclass(eq=False, slots=True, weakref_slot=True)
class RelaxFunction(RelaxExpr):
    params: tuple[RelaxVar | Expr, ...] = field(metadata=DEFINES_ALL)
    body: SeqExpr
    ret_ty: RelaxType | None
    is_pure: bool | None
    attrs: Mapping[str, object]
    name: str = field(metadata=NOTE)
    declared_ty: RelaxType | None = field(default=None, metadata=NOTE)
    """The annotation of the result, which `ret_ty` may refine."""
    omissions: tuple[Omission, ...] = field(default=(), metadata=NOTE)
