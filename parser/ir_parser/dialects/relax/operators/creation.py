"""Operators that make a tensor from a shape, a range or another tensor's type."""

from __future__ import annotations

import math
import struct

from ir_parser.affine.polynomial import Integer, Polynomial, ceildiv, unknown
from ir_parser.diagnostics.findings import Fault
from ir_parser.dialects.relax import rules
from ir_parser.dialects.relax.operators import operands, require, settings
from ir_parser.dialects.relax.operators.call import OperatorCall
from ir_parser.dialects.relax.operators.family import Result, family
from ir_parser.dialects.relax.operators.operands import Scalar, Shape, scalar, tensor
from ir_parser.dialects.relax.operators.settings import optional
from ir_parser.dialects.relax.operators.tensor import Tensor
from ir_parser.ir.expr import IntImm
from ir_parser.ir.types import FLOAT32, INT64

_TRIANGLES = {
    "tril": "Zeroes what lies above a diagonal of the last two axes.",
    "triu": "Zeroes what lies below a diagonal of the last two axes.",
}


@family({"zeros": "A tensor of zeros.", "ones": "A tensor of ones."}, operands.shape)
def _filled(site: OperatorCall, shape: Shape) -> Result:
    return shape.given_to(site.blank()).typed(site["dtype"])


@family(
    {"zeros_like": "Zeros in the shape of a tensor.", "ones_like": "Ones in the shape of a tensor."}, tensor
)
def _filled_like(site: OperatorCall, x: Tensor) -> Result:
    return x.typed(site.dtype("dtype", x.dtype))


@family({"full": "A tensor that has one value everywhere."}, operands.shape, tensor)
def _full(site: OperatorCall, shape: Shape, value: Tensor) -> Result:
    require.known_rank(value)
    require.rank(value, 0)
    return shape.given_to(value).typed(site.dtype("dtype", value.dtype))


@family({"full_like": "One value everywhere, in the shape of a tensor."}, tensor, tensor)
def _full_like(site: OperatorCall, x: Tensor, value: Tensor) -> Result:
    require.known_rank(value)
    require.rank(value, 0)
    return x.typed(site.dtype("dtype", x.dtype))


def _length(length: Scalar) -> Integer:
    if isinstance(length.value, float):
        raise Fault(rules.OPERAND_DTYPE, f"an extent must be an integer, not {length.value}", length.span)
    return length.value


@family({"eye": "A matrix with ones on a diagonal."}, scalar, optional(scalar), scalar)
def _eye(site: OperatorCall, rows: Scalar, columns: Scalar | None, diagonal: Scalar) -> Result:
    if columns is None:
        site.args.insert(1, site.args[0])
    return site.blank().shaped((_length(rows), _length(columns or rows))).typed(site["dtype"])


@family({"eye_like": "Ones on a diagonal, in the shape of a matrix."}, tensor, scalar)
def _eye_like(site: OperatorCall, x: Tensor, diagonal: Scalar) -> Result:
    require.rank(x, 2)
    require.known_shape(x)
    return x.typed(site.dtype("dtype", x.dtype))


@family(_TRIANGLES, tensor, scalar)
def _triangle(site: OperatorCall, x: Tensor, diagonal: Scalar) -> Result:
    require.least_rank(x, 2)
    return x


def _steps(start: Integer | float, end: Integer | float, step: Integer | float) -> Integer:
    if not (isinstance(start, float) or isinstance(end, float) or isinstance(step, float)):
        return ceildiv(end - start, step)
    if isinstance(start, Polynomial) or isinstance(end, Polynomial) or isinstance(step, Polynomial):
        return unknown()
    try:
        # TVM takes the distance in single precision, which can add a step.
        (distance,) = struct.unpack("f", struct.pack("f", end - start))
        steps = {math.ceil(distance / step), math.ceil((end - start) / step)}
    except (ArithmeticError, ValueError, struct.error):
        return unknown()
    return steps.pop() if len(steps) == 1 else unknown()


@family({"arange": "Evenly spaced values, up to but not including `end`."}, scalar, optional(scalar), scalar)
def _arange(site: OperatorCall, start: Scalar, end: Scalar | None, step: Scalar) -> Result:
    if end is None:
        start, end = Scalar(site.span, INT64, 0), start
        site.args.insert(0, IntImm(site.span, INT64, 0))
    if step.value == 0:
        raise site.fault("step", "cannot be zero")
    codes = {part.dtype and part.dtype.code for part in (start, end, step)}
    natural = None if codes & {None, "bool"} else INT64 if codes == {"int"} else FLOAT32
    is_exact = codes == {"int"} or not any(isinstance(part.value, Polynomial) for part in (start, end, step))
    length = _steps(start.value, end.value, step.value) if is_exact else unknown()
    return site.blank().shaped([length]).typed(site.dtype("dtype", natural))


@family({"hamming_window": "A Hamming window of a given length."}, *[scalar] * 4)
def _hamming_window(site: OperatorCall, size: Scalar, *coefficients: Scalar) -> Result:
    dtype = site["dtype"]
    if dtype and dtype.is_integer:
        raise site.fault("dtype", f"must be floating-point, not {dtype}")
    if isinstance(size.value, int) and size.value < 1:
        raise site.fault("window_size", f"must be positive, not {size.value}")
    return site.blank().shaped([_length(size)]).typed(dtype)


@family(
    {"one_hot": "Adds an axis that has `on_value` at each index and `off_value` elsewhere."},
    tensor,
    scalar,
    scalar,
    depth=settings.amount,
)
def _one_hot(site: OperatorCall, indices: Tensor, on: Scalar, off: Scalar) -> Result:
    if on.dtype and off.dtype and on.dtype != off.dtype:
        message = f"`on_value` is {on.dtype} and `off_value` is {off.dtype}: they must have one dtype"
        raise Fault(rules.OPERAND_DTYPE, message, off.span)
    site.positive("depth")
    require.integral(indices)
    result, shape = indices.typed(on.dtype), indices.shape
    if shape is None or (axis := site.axis("axis", indices, added=1)) is None:
        return result.ranked(None if indices.ndim is None else indices.ndim + 1)
    return result.shaped((*shape[:axis], site["depth"], *shape[axis:]))
