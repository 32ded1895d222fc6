"""Operators on strided slices."""

from __future__ import annotations

from ir_parser.affine.polynomial import Integer, ceildiv, maximum, minimum, terms_of, unknown
from ir_parser.diagnostics.findings import Fault, count
from ir_parser.dialects.relax import rules
from ir_parser.dialects.relax.operators import operands, require
from ir_parser.dialects.relax.operators.call import OperatorCall
from ir_parser.dialects.relax.operators.family import Result, family
from ir_parser.dialects.relax.operators.operands import Scalar, scalar, tensor
from ir_parser.dialects.relax.operators.settings import optional
from ir_parser.dialects.relax.operators.tensor import Extents, Tensor
from ir_parser.ir.relax import Tuple
from ir_parser.ir.relax_types import AnyType, TupleType
from ir_parser.ir.types import INT64
from ir_parser.script.values import Argument


def _bounds(site: OperatorCall, argument: Argument) -> Extents | None:
    """Read a tuple of int64 values. TVM knows the values only if the tuple is written in the call."""
    if isinstance(argument.value, tuple | list):
        fields, items = operands.add_tuple(site, argument), argument.items()
    elif isinstance(node := operands.add(site, argument), Tuple):
        fields, items = node.fields, [Argument(field, argument.span) for field in node.fields]
    else:
        if not isinstance(node.ty, TupleType | AnyType):
            operands.refuse_kind(site, argument, "a list of integers")
        return None
    values = []
    for field, item in zip(fields, items, strict=True):
        bound = operands.as_scalar(site, field, item)
        if bound.dtype not in (None, INT64):
            message = f"a slice is given in int64, but `{item.span.text()}` is {bound.dtype}"
            raise Fault(rules.OPERAND_DTYPE, message, item.span)
        values.append(unknown() if isinstance(bound.value, float) else bound.value)
    return tuple(values)


def _is_natural(value: Integer) -> bool:
    """Whether a value is not negative, given that its variables are extents."""
    return all(
        factor >= 0 and all(atom.is_known and not atom.operands for atom in monomial.atoms)
        for monomial, factor in terms_of(value).items()
    )


def _clamp(index: Integer, extent: Integer, stride: int) -> Integer:
    """Count an index from the start, and bring it within the extent."""
    least, greatest = (-1, extent - 1) if stride < 0 else (0, extent)
    if isinstance(index, int) and index < 0:
        return maximum(index + extent, least)
    if index == extent:
        return greatest
    if index == 0 and stride > 0:
        return 0
    return minimum(index, greatest) if _is_natural(index) else unknown()


def _length(extent: Integer, begin: Integer, end: Integer, stride: Integer, inbound: bool | None) -> Integer:
    if inbound:
        return ceildiv(end - begin, stride)
    if inbound is None or not isinstance(stride, int):
        return unknown()
    begin, end = _clamp(begin, extent, stride), _clamp(end, extent, stride)
    return ceildiv(end - begin, stride) if stride > 0 else ceildiv(begin - end, -stride)


@family(
    {"strided_slice": "A slice along some axes, each from `begin` up to `end` in steps."},
    tensor,
    *[_bounds] * 3,
    optional(_bounds),
)
def _strided_slice(
    site: OperatorCall,
    x: Tensor,
    axes: Extents | None,
    begin: Extents | None,
    end: Extents | None,
    strides: Extents | None,
) -> Result:
    if axes is None:
        return x.blurred()
    if site.omitted("strides"):
        strides = (1,) * len(axes)
    for name, values in {"begin": begin, "end": end, "strides": strides}.items():
        if values is not None and len(values) != len(axes):
            raise site.fault(name, f"has {count(len(values), 'value')}, but `axes` has {len(axes)}")
    if x.shape is None or begin is None or end is None or strides is None:
        return x.blurred()
    if (sliced := site.check_axes("axes", axes, x)) is None:
        return x.blurred()
    if 0 in strides:
        raise site.fault("strides", "cannot be zero")
    shape = list(x.shape)
    for axis, first, last, stride in zip(sliced, begin, end, strides, strict=True):
        shape[axis] = _length(shape[axis], first, last, stride, site["assume_inbound"])
    return x.shaped(shape)


@family({"dynamic_strided_slice": "A slice whose bounds and steps are held in tensors."}, *[tensor] * 4)
def _dynamic_slice(site: OperatorCall, x: Tensor, *bounds: Tensor) -> Result:
    if x.ndim is not None:
        for bound in bounds:
            require.known_shape(bound)
            require.shape(bound, (x.ndim,), f"a value for each axis of {x.name}")
            require.dtype(bound, "int64")
    return x.blurred()


@family({"slice_scatter": "A copy with a strided slice replaced by `src`."}, tensor, tensor, *[scalar] * 3)
def _slice_scatter(site: OperatorCall, x: Tensor, source: Tensor, *bounds: Scalar) -> Result:
    if x.ndim is None:
        return x
    axis = site.axis("axis", x)
    require.same_rank(x, source)
    require.same_dtype(x, source)
    for bound in bounds:
        require.integral(Tensor(bound.span, dtype=bound.dtype))
    start, end, step = (unknown() if isinstance(bound.value, float) else bound.value for bound in bounds)
    if isinstance(step, int) and step < 1:
        raise site.fault("step", f"must be positive, not {step}")
    if isinstance(distance := end - start, int) and distance < 0:
        raise site.fault("end", f"is {x.show(end)}, which lies before the start {x.show(start)}")
    if x.shape is not None and axis is not None:
        require.same_extents(x, source, but=axis)
        require.extent(source, axis, ceildiv(distance, step), "the length of the slice")
    return x
