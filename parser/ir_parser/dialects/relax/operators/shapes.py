"""Operators between tensors and their shapes."""

from __future__ import annotations

from ir_parser.dialects.relax.operators import operands, require
from ir_parser.dialects.relax.operators.call import OperatorCall
from ir_parser.dialects.relax.operators.family import Result, family
from ir_parser.dialects.relax.operators.operands import Shape, tensor
from ir_parser.dialects.relax.operators.tensor import Tensor
from ir_parser.ir.relax_types import ShapeType
from ir_parser.ir.types import INT64


@family({"shape_of": "The shape of a tensor, as a value."}, tensor)
def _shape_of(site: OperatorCall, x: Tensor) -> Result:
    return ShapeType(x.to_type(site.span, None).shape, x.ndim)


@family({"size": "The number of elements, as a scalar tensor."}, tensor)
def _size(site: OperatorCall, x: Tensor) -> Result:
    return site.blank().shaped(()).typed(INT64)


@family({"tensor_to_shape": "The shape whose extents a vector holds."}, tensor)
def _to_shape(site: OperatorCall, x: Tensor) -> Result:
    require.known_rank(x)
    require.rank(x, 1)
    (length,) = x.extents(1)
    return ShapeType(None, length if isinstance(length, int) and length >= 0 else None)


@family({"shape_to_tensor": "The extents of a shape, as a vector."}, operands.shape_value)
def _to_tensor(site: OperatorCall, shape: Shape) -> Result:
    vector = site.blank().typed(INT64)
    return vector.ranked(1) if shape.ndim is None else vector.shaped([shape.ndim])
