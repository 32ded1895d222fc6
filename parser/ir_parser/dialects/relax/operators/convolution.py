"""Convolution and pooling, which slide a window over one, two or three spatial axes."""

from __future__ import annotations

from functools import partial

from ir_parser.affine.polynomial import Integer, ceildiv, differ, floordiv, maximum, minimum, unknown
from ir_parser.dialects.relax.operators import layout, require
from ir_parser.dialects.relax.operators.call import OperatorCall
from ir_parser.dialects.relax.operators.family import Result, family
from ir_parser.dialects.relax.operators.layout import SPATIAL, Layout
from ir_parser.dialects.relax.operators.operands import tensor
from ir_parser.dialects.relax.operators.settings import amount, optional, per_axis, per_side
from ir_parser.dialects.relax.operators.tensor import Extents, Tensor


def _layouts(site: OperatorCall, setting: str, letters: str) -> tuple[Layout | None, Layout | None]:
    given = layout.read(site, setting, letters)
    return given, given if site.omitted("out_layout") else layout.read(site, "out_layout", letters)


def _slide(
    site: OperatorCall, x: Tensor, sizes: Extents, window: Extents, ceil: bool | None = False
) -> list[Integer]:
    """Return the number of positions of the window along each axis."""
    if x.shape is not None and 0 in site["strides"]:
        raise site.fault("strides", "cannot be zero")
    result: list[Integer] = []
    for axis, (size, width, stride) in enumerate(zip(sizes, window, site["strides"], strict=True)):
        before, after = site["padding"][axis :: len(sizes)]
        room = size + before + after - site["dilation"][axis] * (width - 1) - 1
        if ceil is None:
            result.append(unknown())
        else:
            result.append(_rounded_up(room, size + before, stride) if ceil else floordiv(room, stride) + 1)
    return result


def _rounded_up(room: Integer, filled: Integer, stride: Integer) -> Integer:
    """Count the windows with a last, partial one, unless that would start in the trailing padding."""
    positions = ceildiv(room, stride) + 1
    return maximum(positions - 1, minimum(positions, ceildiv(filled, stride)))


def _spread(site: OperatorCall, sizes: Extents, window: Extents) -> list[Integer]:
    """Return the sizes that a transposed convolution gives."""
    result = []
    for axis, (size, width, stride) in enumerate(zip(sizes, window, site["strides"], strict=True)):
        before, after = site["padding"][axis :: len(sizes)]
        extra = site["output_padding"][axis]
        reach = site["dilation"][axis] * (width - 1)
        result.append((size - 1) * stride - before - after + reach + extra + 1)
    return result


def _convolve(rank: int, site: OperatorCall, x: Tensor, weight: Tensor) -> Result:
    is_transposed = site.name.endswith("transpose")
    letters, kernel_letters = "NC" + SPATIAL[rank], "OI" + SPATIAL[rank]
    site.positive("groups")
    data_layout, out_layout = _layouts(site, "data_layout", letters)
    kernel_layout = layout.read(site, "kernel_layout", kernel_letters)
    data = layout.unpack(x, data_layout, letters, weight)
    kernel = layout.unpack(weight, kernel_layout, kernel_letters, x)
    dtype = require.arithmetic_dtype(x, weight) if site.omitted("out_dtype") else site["out_dtype"]
    result = x.typed(dtype).on(require.same_device(x, weight))
    if x.shape is None or weight.shape is None:
        return result.ranked(out_layout and len(out_layout.axes))
    groups, (outputs, inputs) = site["groups"], kernel[:2]
    taken = inputs if is_transposed else inputs * groups
    if differ(data[1], taken):
        split = "" if is_transposed or groups == 1 else f" ({x.show(inputs)} in each of {groups} groups)"
        problem = f"the data has {x.show(data[1])} channels but the kernel takes {x.show(taken)}{split}"
        raise require.clash(x, weight, problem)
    if is_transposed:
        require.divisible(weight, inputs, groups, "input channels", "groups")
        for extra, stride in zip(site["output_padding"], site["strides"], strict=True):
            if isinstance(extra, int) and isinstance(stride, int) and extra >= stride:
                raise site.fault("output_padding", f"must be less than the stride {stride}, not {extra}")
        outputs, sizes = outputs * groups, _spread(site, data[2:], kernel[2:])
    else:
        require.divisible(weight, outputs, groups, "output channels", "groups")
        sizes = _slide(site, x, data[2:], kernel[2:])
    return layout.pack(result, out_layout, letters, (data[0], outputs, *sizes))


def _pool(rank: int, site: OperatorCall, x: Tensor) -> Result:
    letters = "NC" + SPATIAL[rank]
    data_layout, out_layout = _layouts(site, "layout", letters)
    data = layout.unpack(x, data_layout, letters)
    sizes = _slide(site, x, data[2:], site["pool_size"], site["ceil_mode"])
    return layout.pack(x, out_layout, letters, (*data[:2], *sizes))


def _adaptive_pool(rank: int, site: OperatorCall, x: Tensor) -> Result:
    letters = "NC" + SPATIAL[rank]
    data_layout, out_layout = _layouts(site, "layout", letters)
    data = layout.unpack(x, data_layout, letters)
    return layout.pack(x, out_layout, letters, (*data[:2], *(site["output_size"] or data[2:])))


def _register(rank: int) -> None:
    each = per_axis(rank)
    window = {"strides": each, "padding": per_side(rank), "dilation": each}
    convolution = {f"nn.conv{rank}d": f"A {rank}-D convolution."}
    transposed = {
        f"nn.conv{rank}d_transpose": f"A transposed {rank}-D convolution, which enlarges its input."
    }
    pools = {
        f"nn.max_pool{rank}d": f"The largest element of each {rank}-D window.",
        f"nn.avg_pool{rank}d": f"The mean of each {rank}-D window.",
    }
    adaptive = {f"nn.adaptive_avg_pool{rank}d": f"The means of {rank}-D windows sized to give `output_size`."}
    convolve = partial(_convolve, rank)
    family(convolution, tensor, tensor, groups=amount, **window)(convolve)
    family(transposed, tensor, tensor, groups=amount, output_padding=each, **window)(convolve)
    family(pools, tensor, pool_size=each, **window)(partial(_pool, rank))
    family(adaptive, tensor, output_size=optional(each))(partial(_adaptive_pool, rank))


for _rank in SPATIAL:
    _register(_rank)
