"""Operators that combine tensors element by element, and those that stretch or collapse one."""

from __future__ import annotations

from ir_parser.affine.polynomial import differ
from ir_parser.dialects.relax.operators import operands, require
from ir_parser.dialects.relax.operators.call import OperatorCall
from ir_parser.dialects.relax.operators.family import Result, family
from ir_parser.dialects.relax.operators.operands import Scalar, Shape, tensor, tensor_or_scalar
from ir_parser.dialects.relax.operators.tensor import Tensor
from ir_parser.ir.types import BOOL

_ARITHMETIC = {
    "add": "The sum",
    "subtract": "The difference",
    "multiply": "The product",
    "divide": "The quotient",
    "floor_divide": "The quotient rounded down",
    "mod": "The remainder with the dividend's sign",
    "floor_mod": "The remainder with the divisor's sign",
    "power": "`x1` to the power of `x2`",
    "atan2": "The angle whose tangent is `x1 / x2`",
    "log_add_exp": "`log(exp(x1) + exp(x2))`",
    "minimum": "The smaller operand",
    "maximum": "The larger operand",
    "logical_and": "Logical and",
    "logical_or": "Logical or",
    "logical_xor": "Logical exclusive or",
    "bitwise_and": "Bitwise and",
    "bitwise_or": "Bitwise or",
    "bitwise_xor": "Bitwise exclusive or",
    "left_shift": "`x1 << x2`",
    "right_shift": "`x1 >> x2`",
}
_COMPARISONS = {
    "equal": "`x1 == x2`",
    "not_equal": "`x1 != x2`",
    "less": "`x1 < x2`",
    "less_equal": "`x1 <= x2`",
    "greater": "`x1 > x2`",
    "greater_equal": "`x1 >= x2`",
}
BINARY = {
    name: f"{what}, element by element, with broadcasting."
    for name, what in (_ARITHMETIC | _COMPARISONS).items()
}


def _as_tensor(operand: Tensor | Scalar) -> Tensor:
    """Return an operand as a tensor. TVM gives a scalar one dimension here, and not zero."""
    return operand if isinstance(operand, Tensor) else Tensor(operand.span, (1,), operand.dtype, 1)


@family(BINARY, tensor_or_scalar, tensor_or_scalar)
def _binary(site: OperatorCall, left: Tensor | Scalar, right: Tensor | Scalar) -> Result:
    a, b = _as_tensor(left), _as_tensor(right)
    dtype = BOOL if site.name in _COMPARISONS else require.arithmetic_dtype(a, b)
    if isinstance(left, Scalar) and isinstance(right, Scalar):
        return dtype
    result = require.broadcast_tensors(a, b).typed(dtype).on(require.same_device(a, b))
    may_be_scalar = all(
        arg.ty is None or isinstance(x, Scalar) for arg, x in zip(site.args, (left, right), strict=True)
    )
    return None if may_be_scalar else result


@family({"where": "Takes from `x1` where the condition holds, and else from `x2`."}, tensor, tensor, tensor)
def _where(site: OperatorCall, condition: Tensor, a: Tensor, b: Tensor) -> Result:
    if condition.dtype and condition.dtype.code != "bool":
        require.dtype(condition, "bool")
    dtype = require.arithmetic_dtype(a, b)
    values = require.broadcast_tensors(a.blurred() if condition.shape is None else a, b)
    # A clash is between the condition and one of the two, which is the one to name.
    for operand in (a, b) if values.shape is not None else ():
        if operand.shape == values.shape:
            values.span = operand.span
    result = require.broadcast_tensors(values, condition)
    return result.typed(dtype).on(require.shared_device((condition, a, b)))


@family({"ewise_fma": "`x1 * x2 + x3`, for three tensors of one shape."}, tensor, tensor, tensor)
def _fused_multiply_add(site: OperatorCall, a: Tensor, b: Tensor, c: Tensor) -> Result:
    ndim = require.same_rank(a, b, c)
    dtype = require.same_dtype(a, b, c) if a.dtype and b.dtype and c.dtype else None
    result = a.ranked(ndim)
    if a.shape is not None and b.shape is not None and c.shape is not None:
        require.same_extents(a, b)
        require.same_extents(b, c)
        result = a
    return result.typed(dtype).on(require.shared_device((a, b, c)))


@family({"broadcast_to": "Repeats a tensor to fill a shape."}, tensor, operands.shape)
def _broadcast_to(site: OperatorCall, x: Tensor, shape: Shape) -> Result:
    target = shape.as_tensor()
    if x.ndim is not None and shape.ndim is not None and shape.ndim < x.ndim:
        raise require.shape_fault(f"{x}, and cannot be broadcast to rank {shape.ndim}", target)
    for old, new in zip(reversed(x.shape or ()), reversed(shape.values or ()), strict=False):
        if old != 1 and differ(old, new):
            problem = f"the extent {x.show(old)} is neither 1 nor {x.show(new)}"
            message = f"{x}, and cannot be broadcast to {target.show_shape()}: {problem}"
            raise require.shape_fault(message, target)
    return shape.given_to(x)


def _check_collapse(x: Tensor, target: Tensor) -> None:
    for old, new in zip(reversed(x.shape or ()), reversed(target.shape or ()), strict=False):
        if new != 1 and differ(old, new):
            problem = f"the extent {x.show(new)} is neither 1 nor {x.show(old)}"
            message = f"{x}, and cannot be collapsed to {target.show_shape()}: {problem}"
            raise require.shape_fault(message, target)


@family({"collapse_sum_like": "Sums a tensor down to the shape of another."}, tensor, tensor)
def _collapse_like(site: OperatorCall, x: Tensor, target: Tensor) -> Result:
    _check_collapse(x, target)
    return target.typed(x.dtype)


@family({"collapse_sum_to": "Sums a tensor down to a shape, undoing a broadcast."}, tensor, operands.shape)
def _collapse_to(site: OperatorCall, x: Tensor, shape: Shape) -> Result:
    _check_collapse(x, shape.as_tensor())
    return shape.given_to(x)
