"""Operators that read or write the elements at the indices that a tensor holds."""

from __future__ import annotations

from ir_parser.affine.polynomial import is_known
from ir_parser.diagnostics.findings import are, count
from ir_parser.dialects.relax.operators import operands, require
from ir_parser.dialects.relax.operators.call import OperatorCall
from ir_parser.dialects.relax.operators.family import Result, family
from ir_parser.dialects.relax.operators.operands import Scalar, tensor, tensors
from ir_parser.dialects.relax.operators.settings import integer, optional
from ir_parser.dialects.relax.operators.tensor import Tensor, replaced
from ir_parser.ir.relax import RelaxExpr
from ir_parser.ir.relax_types import TensorType
from ir_parser.script.values import Argument


@family(
    {"take": "The slices at some indices along an axis."},
    tensor,
    operands.tensor_or_scalar,
    axis=optional(integer),
)
def _take(site: OperatorCall, x: Tensor, indices: Tensor | Scalar) -> Result:
    if isinstance(indices, Scalar):
        indices = Tensor(indices.span, (), indices.dtype, 0)
    require.integral(indices)
    if site.omitted("axis"):
        require.known_rank(x)
        require.rank(x, 1, "unless `axis` is given")
    if x.ndim is None or indices.ndim is None:
        return x.ranked(None)
    axis = 0 if site.omitted("axis") else site.axis("axis", x)
    if axis is None:
        return x.ranked(x.ndim + indices.ndim - 1 if x.ndim else None)
    return x.derived(replaced(x.extents(), axis, *indices.extents()), indices)


@family(
    {"gather_elements": "One element for each index, which replaces its position along an axis."},
    tensor,
    tensor,
)
def _gather_elements(site: OperatorCall, x: Tensor, indices: Tensor) -> Result:
    require.integral(indices, unsigned=False)
    if x.ndim is None or indices.ndim is None:
        return x.ranked(None)
    site.axis("axis", x)
    require.same_rank(x, indices)
    return indices.typed(x.dtype).on(x.vdevice)


def _too_many_coordinates(x: Tensor, indices: Tensor, coordinates: int, axes: int) -> None:
    if coordinates > axes:
        problem = f"each index has {count(coordinates, 'coordinate')}, for only {count(axes, 'axis', 'axes')}"
        raise require.clash(x, indices, problem)


@family({"gather_nd": "The slices whose coordinates lie along the last axis of `indices`."}, tensor, tensor)
def _gather_nd(site: OperatorCall, x: Tensor, indices: Tensor) -> Result:
    batch = site["batch_dims"]
    if batch is not None and batch < 0:
        raise site.fault("batch_dims", "cannot be negative")
    require.dtype(indices, "int64")
    if x.ndim is None or indices.ndim is None or batch is None:
        return x.ranked(None)
    require.least_rank(x, batch)
    require.least_rank(indices, batch + 1)
    *positions, coordinates = indices.extents()
    if not isinstance(coordinates, int) or coordinates < 0:
        return x.ranked(None)
    if x.shape is not None:
        _too_many_coordinates(x, indices, coordinates, x.ndim - batch)
    elif coordinates > x.ndim - batch:
        return x.ranked(None)
    return x.derived((*positions, *x.extents()[batch + coordinates :]))


@family(
    {"index_tensor": "Indexes the leading axes with tensors, as NumPy's `x[i, j]` does."}, tensor, tensors
)
def _index_tensor(site: OperatorCall, x: Tensor, indices: list[Tensor] | None) -> Result:
    if indices is None:
        return x.ranked(None)
    for index in indices:
        require.integral(index, unsigned=False)
    if x.ndim is not None and len(indices) > x.ndim:
        raise require.shape_fault(_index_count(x, len(indices)), indices[x.ndim])
    if any(index.shape is None for index in indices):
        return x.ranked(None)
    positions = indices[0]
    for index in indices[1:]:
        positions = require.broadcast_tensors(positions, index)
    if positions.shape is None or x.ndim is None:
        return x.ranked(None)
    return x.derived((*positions.shape, *x.extents()[len(indices) :]))


def _index_count(x: Tensor, given: int) -> str:
    return f"{x}, but {count(given, 'index tensor')} {are(given)} given"


def _one_or_more(site: OperatorCall, argument: Argument) -> list[Tensor] | None:
    value = argument.value
    if isinstance(value, RelaxExpr) and isinstance(value.ty, TensorType):
        return [tensor(site, argument)]
    return operands.any_tensors(site, argument)


@family(
    {"index_put": "A copy with `values` at the indices given for each axis."}, tensor, _one_or_more, tensor
)
def _index_put(site: OperatorCall, x: Tensor, indices: list[Tensor] | None, values: Tensor) -> Result:
    if x.ndim is None:
        return x
    for index in indices or ():
        require.least_rank(index, 1)
        require.integral(index)
    if indices is not None and len(indices) != x.ndim:
        raise require.shape_fault(_index_count(x, len(indices)), Tensor(site.call["indices"].span))
    require.same_dtype(x, values)
    return x


@family({"scatter_elements": "A copy with each update at its index along an axis."}, *[tensor] * 3)
def _scatter_elements(site: OperatorCall, x: Tensor, indices: Tensor, updates: Tensor) -> Result:
    if x.ndim is None:
        return x
    if indices.ndim is not None and updates.ndim is not None:
        require.same_rank(x, indices, updates)
    require.same_dtype(x, updates)
    require.integral(indices)
    require.same_extents(indices, updates)
    return x


@family(
    {"scatter_nd": "A copy with slices replaced, at coordinates along the last axis of `indices`."},
    *[tensor] * 3,
)
def _scatter_nd(site: OperatorCall, x: Tensor, indices: Tensor, updates: Tensor) -> Result:
    require.identical_dtype(x, updates)
    require.integral(indices)
    if x.shape is None or indices.shape is None or updates.shape is None:
        return x
    require.least_rank(indices, 1)
    *positions, coordinates = indices.shape
    if isinstance(coordinates, int):
        _too_many_coordinates(x, indices, coordinates, len(x.shape))
        require.shape(updates, (*positions, *x.shape[coordinates:]), "a slice for each index")
    elif is_known(coordinates):
        raise require.shape_fault(f"{indices}, but its last extent must be a constant", indices)
    return x
