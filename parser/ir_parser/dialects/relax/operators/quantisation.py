"""Conversion to and from narrow dtypes, by a scale and a zero point."""

from __future__ import annotations

from ir_parser.dialects.relax.operators import require
from ir_parser.dialects.relax.operators.call import OperatorCall
from ir_parser.dialects.relax.operators.family import Result, family
from ir_parser.dialects.relax.operators.operands import tensor
from ir_parser.dialects.relax.operators.tensor import Tensor

_SUMMARIES = {
    "quantize": "`round(data / scale) + zero_point`, in a narrow dtype.",
    "dequantize": "`(data - zero_point) * scale`, in floating point.",
}
_REAL = ("float16", "float32")
_SMALL = ("int8", "uint8", "int16", "uint16")
_NARROW = (*_SMALL, "float8_e4m3fn", "float8_e5m2")
_ZERO_POINTS = (*_SMALL, "int32", "uint32", "float16")
_FROM_AND_TO = {"quantize": (_REAL, _NARROW), "dequantize": ((*_NARROW, "int32", *_REAL), _REAL)}


@family(_SUMMARIES, *[tensor] * 3)
def _convert(site: OperatorCall, x: Tensor, scale: Tensor, zero_point: Tensor) -> Result:
    sources, targets = _FROM_AND_TO[site.name]
    dtype = site["out_dtype"]
    if dtype and str(dtype) not in targets:
        raise site.fault("out_dtype", f"must be one of {', '.join(targets)}, not {dtype}")
    if not (x.dtype and scale.dtype and zero_point.dtype):
        return x.typed(None)
    require.dtype(x, *sources)
    require.dtype(scale, *_REAL)
    require.dtype(zero_point, *_ZERO_POINTS)
    axis = site.axis("axis", x) if x.ndim else None
    for parameter in (scale, zero_point):
        if not any(isinstance(extent, int) and extent != 1 for extent in parameter.shape or ()):
            continue
        if x.ndim == 0:
            raise require.clash(x, parameter, "a scalar takes a single value")
        if axis is not None:
            require.extent(parameter, 0, x.extents()[axis], f"like axis {axis} of {x.name}")
    return x.typed(dtype)
