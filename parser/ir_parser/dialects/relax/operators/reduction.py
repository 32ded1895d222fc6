"""Reductions, scans, sorting and searching."""

from __future__ import annotations

from ir_parser.affine.polynomial import is_known, product, unknown
from ir_parser.dialects.relax.operators import require
from ir_parser.dialects.relax.operators.call import OperatorCall
from ir_parser.dialects.relax.operators.family import Result, family
from ir_parser.dialects.relax.operators.operands import Scalar, scalar, tensor
from ir_parser.dialects.relax.operators.settings import dtype, flag, integer, integers, optional
from ir_parser.dialects.relax.operators.tensor import Tensor, replaced
from ir_parser.ir.relax import Constant
from ir_parser.ir.types import INT32, INT64
from ir_parser.script.values import Argument

_STATISTICS = {
    "max": "largest element",
    "mean": "mean",
    "min": "smallest element",
    "prod": "product",
    "std": "standard deviation",
    "sum": "sum",
    "variance": "variance",
}
_POSITIONS = {
    "argmax": "The index of the largest element along an axis, or in the flattened tensor.",
    "argmin": "The index of the smallest element along an axis, or in the flattened tensor.",
}
_SCANS = {
    "cumsum": "The running sum along an axis, or over the flattened tensor.",
    "cumprod": "The running product along an axis, or over the flattened tensor.",
}


def _reduced(site: OperatorCall, x: Tensor, axes: list[int] | None) -> Tensor:
    keeps = site["keepdims"]
    if keeps is None:
        return x.ranked(None)
    if site.omitted("axis"):
        return x.ranked(None) if keeps and x.ndim is None else x.shaped([1] * (x.ndim or 0) * keeps)
    if axes is None:
        return x.ranked(x.ndim if keeps else None)
    shape = [
        1 if axis in axes else extent for axis, extent in enumerate(x.extents()) if keeps or axis not in axes
    ]
    return x.derived(shape) if shape else x.shaped(())


@family(
    {name: f"The {what} along some axes, or along all." for name, what in _STATISTICS.items()},
    tensor,
    axis=optional(integers),
)
def _statistic(site: OperatorCall, x: Tensor) -> Result:
    return _reduced(site, x, site.axes("axis", x))


@family(
    {"median": "The median along some axes. Along one axis it comes with its index."},
    tensor,
    axis=optional(integers),
)
def _median(site: OperatorCall, x: Tensor) -> Result:
    axes = site.axes("axis", x)
    result = _reduced(site, x, axes)
    if x.shape is None:
        # Whether TVM gives a pair then depends on whether it knows the shape itself.
        return result if site.omitted("axis") and result.shape is not None else None
    if axes is None:
        return result if site.omitted("axis") else None
    return result if len(axes) > 1 else (result, result.typed(INT64))


@family(_POSITIONS, tensor, axis=optional(integer))
def _position(site: OperatorCall, x: Tensor) -> Result:
    axis = site.axis("axis", x)
    return _reduced(site, x, None if axis is None else [axis]).typed(INT64)


@family(_SCANS, tensor, axis=optional(integer), exclusive=optional(flag))
def _scan(site: OperatorCall, x: Tensor) -> Result:
    result = x.typed(site.dtype("dtype", x.dtype))
    if site["axis"] is not None:
        return result
    if site.omitted("axis") and x.shape is not None:
        return result.shaped([product(x.shape)])
    return result.ranked(None)


@family({"sort": "Sorts along an axis."}, tensor)
def _sort(site: OperatorCall, x: Tensor) -> Result:
    return x


@family({"argsort": "The indices that would sort a tensor along an axis."}, tensor, dtype=optional(dtype))
def _argsort(site: OperatorCall, x: Tensor) -> Result:
    return x.typed(site.dtype("dtype", x.dtype))


def _count(site: OperatorCall, argument: Argument) -> int | None:
    return None if isinstance(argument.value, Constant) else integer(site, argument)


@family(
    {"topk": "The `k` largest or smallest elements along an axis, their indices, or both."},
    tensor,
    k=_count,
    dtype=optional(dtype),
)
def _topk(site: OperatorCall, x: Tensor) -> Result:
    wanted = site.choice("ret_type", "both", "values", "indices")
    values, k = x.blurred(), site["k"]
    if x.shape is not None and (axis := site.axis("axis", x)) is not None:
        extent = x.shape[axis]
        if k is None or not is_known(extent):
            extent = unknown()
        elif k > 0:
            extent = min(k, extent) if isinstance(extent, int) else k
        values = x.shaped(replaced(x.shape, axis, extent))
    indices = values.typed(site.dtype("dtype", x.dtype))
    results: dict[str | None, Result] = {"both": (values, indices), "values": values, "indices": indices}
    return results.get(wanted)


@family({"bucketize": "The index of the bucket into which each element falls."}, tensor, tensor)
def _bucketize(site: OperatorCall, x: Tensor, boundaries: Tensor) -> Result:
    require.rank(boundaries, 1)
    return x.typed({True: INT32, False: INT64}.get(site["out_int32"]))


@family({"nonzero": "The indices of the elements that are not zero."}, tensor)
def _nonzero(site: OperatorCall, x: Tensor) -> Result:
    return x.ranked(2).typed(INT64)


@family(
    {"unique": "The distinct elements, and on request their indices and counts."},
    tensor,
    *[scalar] * 4,
    optional(scalar),
)
def _unique(
    site: OperatorCall,
    x: Tensor,
    _: Scalar,
    first: Scalar,
    inverse: Scalar,
    counts: Scalar,
    axis: Scalar | None,
) -> Result:
    if axis:
        site.check_axes("axis", [axis.value], x)
    wanted = [extra.value for extra in (first, inverse, counts)]
    if not all(isinstance(value, int) for value in wanted):
        return None
    vector = x.shaped([1]) if x.ndim == 0 else x.ranked(1)
    values = x.blurred() if axis and x.ndim != 0 else vector
    extras = [vector.typed(INT64) for value in wanted if value]
    return (values, *extras) if extras else values


@family(
    {"multinomial_from_uniform": "Samples a category from rows of probabilities, by given uniform numbers."},
    *[tensor] * 3,
)
def _multinomial(site: OperatorCall, probabilities: Tensor, samples: Tensor, rows: Tensor) -> Result:
    require.floating(probabilities)
    require.floating(samples)
    require.integral(rows, unsigned=False)
    result, parts = probabilities.typed(site["dtype"]), (probabilities, samples, rows)
    if any(part.ndim is None for part in parts):
        return result.ranked(None)
    for part in parts:
        require.rank(part, 2)
    if any(part.shape is None for part in parts):
        return result.ranked(2)
    require.extent(samples, 1, 1)
    require.same_extents(samples, rows)
    return result.shaped((samples.extents()[0], 1))
