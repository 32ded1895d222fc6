"""Readers of the arguments that are expressions. Each adds its operand to the call, even a faulty one."""

from __future__ import annotations

from typing import NamedTuple

from ir_parser.affine.expressions import to_expr, to_extent
from ir_parser.affine.polynomial import Integer, unknown
from ir_parser.diagnostics.findings import Fault
from ir_parser.dialects.relax import rules
from ir_parser.dialects.relax.convert import FLOAT64
from ir_parser.dialects.relax.operators.call import OperatorCall
from ir_parser.dialects.relax.operators.settings import refuse
from ir_parser.dialects.relax.operators.tensor import HIGHEST_RANK, Extents, Tensor
from ir_parser.dialects.tir.convert import STRING, literal
from ir_parser.ir.expr import Expr, FloatImm, IntImm, Opaque, StringImm
from ir_parser.ir.relax import Operand, RelaxExpr, RelaxOpaque, ShapeExpr, Tuple
from ir_parser.ir.relax_types import RelaxType, ShapeType, TensorType, TupleType
from ir_parser.ir.span import Span
from ir_parser.ir.types import BOOL, INT64, DType
from ir_parser.script.values import Argument, Unknown, nodes_in


class Scalar(NamedTuple):
    span: Span
    dtype: DType | None
    value: Integer | float


class Shape(NamedTuple):
    span: Span
    values: Extents | None = None
    ndim: int | None = None
    is_literal: bool = False
    """Whether the shape is written out. Most operators do not see the extents behind a variable."""

    def given_to(self, tensor: Tensor) -> Tensor:
        if self.is_literal and self.values is not None:
            return tensor.shaped(self.values)
        return tensor.ranked(self.ndim)

    def as_tensor(self) -> Tensor:
        return Tensor(self.span, self.values, None, self.ndim)


def _node(argument: Argument) -> Operand:
    """Convert a value as the FFI does, which makes a Python number 32 bits wide."""
    value, span = argument
    if isinstance(value, RelaxExpr | Expr):
        return value
    if isinstance(value, str):
        return StringImm(span, STRING, value)
    return literal(argument) or RelaxOpaque(span, None, nodes_in(value))


def _wide_node(argument: Argument) -> Operand:
    """Convert a value as `R.prim_value` does."""
    value, span = argument
    if isinstance(value, int):
        return IntImm(span, BOOL if isinstance(value, bool) else INT64, int(value))
    return FloatImm(span, FLOAT64, value) if isinstance(value, float) else _node(argument)


def add(site: OperatorCall, argument: Argument) -> Operand:
    site.args.append(node := _node(argument))
    return node


def add_tuple(site: OperatorCall, argument: Argument) -> tuple[Operand, ...]:
    fields = tuple(map(_wide_node, argument.items()))
    site.args.append(Tuple(argument.span, TupleType(tuple(field.ty for field in fields)), fields))
    return fields


def refuse_kind(site: OperatorCall, argument: Argument, wanted: str) -> None:
    refuse(site, argument, wanted, rules.OPERAND_KIND)


def _view(site: OperatorCall, ty: RelaxType | None, argument: Argument, wanted: str = "a tensor") -> Tensor:
    if isinstance(ty, TensorType):
        site.is_distributed |= ty.placement is not None
        return Tensor.of(ty, argument.span)
    is_number = isinstance(argument.value, int | float)
    refuse_kind(site, argument, f"{wanted}, such as `R.const` makes" if is_number else wanted)
    return Tensor(argument.span)


def expression(site: OperatorCall, argument: Argument) -> RelaxType | None:
    node = add(site, argument)
    if isinstance(node, RelaxOpaque) and node is not argument.value:
        refuse_kind(site, argument, "a Relax expression")
    return node.ty


def tensor(site: OperatorCall, argument: Argument) -> Tensor:
    return _view(site, add(site, argument).ty, argument)


def tensor_or_scalar(site: OperatorCall, argument: Argument) -> Tensor | Scalar:
    node = add(site, argument)
    if isinstance(node.ty, DType):
        return Scalar(argument.span, node.ty, 0)
    return _view(site, node.ty, argument, "a tensor or a scalar")


def any_tensors(site: OperatorCall, argument: Argument) -> list[Tensor] | None:
    if isinstance(argument.value, tuple | list):
        fields = zip(add_tuple(site, argument), argument.items(), strict=True)
        found = [_view(site, field.ty, item) for field, item in fields]
    elif isinstance(ty := add(site, argument).ty, TupleType):
        span = argument.span
        if any(field is not None and not isinstance(field, TensorType) for field in ty.fields):
            refuse_kind(site, argument, "a tuple of tensors")
        found = [_view(site, field, Argument(RelaxOpaque(span, field), span)) for field in ty.fields]
    else:
        refuse_kind(site, argument, "a tuple of tensors")
        return None
    return found


def tensors(site: OperatorCall, argument: Argument) -> list[Tensor] | None:
    """Read a tuple of at least one tensor."""
    found = any_tensors(site, argument)
    if found == []:
        raise Fault(rules.OPERAND_KIND, "expected at least one tensor, but the tuple is empty", argument.span)
    return found


def as_scalar(site: OperatorCall, node: Operand, argument: Argument) -> Scalar:
    if not isinstance(node.ty, DType):
        refuse_kind(site, argument, "a number or a symbolic scalar")
        return Scalar(argument.span, None, unknown())
    if isinstance(node, FloatImm):
        return Scalar(argument.span, node.ty, node.value)
    if isinstance(node, Expr) and not node.ty.is_float:
        return Scalar(argument.span, node.ty, to_extent(node))
    return Scalar(argument.span, node.ty, unknown())


def scalar(site: OperatorCall, argument: Argument) -> Scalar:
    site.args.append(node := _wide_node(argument))
    return as_scalar(site, node, argument)


def extent(site: OperatorCall, argument: Argument) -> Integer:
    value, span = argument
    if isinstance(value, int):
        return int(value)
    if isinstance(value, IntImm):
        return value.value
    if isinstance(value, Expr | RelaxExpr) and isinstance(value.ty, DType):
        if value.ty != INT64:
            message = f"an extent must be int64, but `{span.text()}` is {value.ty}"
            raise Fault(rules.OPERAND_DTYPE, message, span)
    else:
        refuse_kind(site, argument, "an integer or a symbolic dimension")
    if isinstance(value, Expr):
        return to_extent(value)
    label = value.label if isinstance(value, Unknown) else ""
    return to_extent(Opaque(span, INT64, label or span.text()))


def shape_node(values: Extents, span: Span) -> ShapeExpr:
    extents = tuple([to_expr(value, span) for value in values])
    return ShapeExpr(span, ShapeType(extents), extents)


def shape_value(site: OperatorCall, argument: Argument) -> Shape:
    """Read an expression whose type is a shape."""
    node = add(site, argument)
    if not isinstance(node.ty, ShapeType):
        is_list = isinstance(argument.value, tuple | list)
        refuse_kind(site, argument, "a shape made by `R.shape`" if is_list else "a shape")
        return Shape(argument.span)
    if node.ty.ndim is None or not 0 <= node.ty.ndim <= HIGHEST_RANK:
        return Shape(argument.span)
    values = None if node.ty.values is None else tuple(map(to_extent, node.ty.values))
    return Shape(argument.span, values, node.ty.ndim, isinstance(node, ShapeExpr))


def shape(site: OperatorCall, argument: Argument) -> Shape:
    """Read a shape, which may be written as a tuple."""
    if not isinstance(argument.value, tuple | list):
        return shape_value(site, argument)
    try:
        values = tuple([extent(site, item) for item in argument.items()])
    except Fault:
        add(site, argument)
        raise
    site.args.append(shape_node(values, argument.span))
    return Shape(argument.span, values, len(values), is_literal=True)
