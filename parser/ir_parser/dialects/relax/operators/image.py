"""Resampling images."""

from __future__ import annotations

from functools import partial

from ir_parser.diagnostics.findings import Fault, count
from ir_parser.dialects.relax import rules
from ir_parser.dialects.relax.operators import layout, operands, require
from ir_parser.dialects.relax.operators.call import OperatorCall
from ir_parser.dialects.relax.operators.family import Result, family
from ir_parser.dialects.relax.operators.layout import SPATIAL
from ir_parser.dialects.relax.operators.operands import Shape, tensor
from ir_parser.dialects.relax.operators.settings import Reader
from ir_parser.dialects.relax.operators.tensor import Tensor
from ir_parser.ir.expr import Expr
from ir_parser.script.values import Argument


def _size(rank: int, *, repeats_lists: bool = True) -> Reader:
    """Read the extents of an image, or a single extent that is used for every axis."""

    def read(site: OperatorCall, argument: Argument) -> Shape:
        value, span = argument
        if isinstance(value, int) or (isinstance(value, Expr) and value.dtype):
            value = [value] * rank
        elif repeats_lists and isinstance(value, tuple | list) and len(value) == 1:
            value = [*value] * rank
        return operands.shape(site, Argument(value, span))

    return read


def _check_size(size: Shape, *ranks: int) -> None:
    if size.ndim is not None and size.ndim not in ranks:
        found = f"`{size.span.text()}` has {count(size.ndim, 'extent')}"
        raise Fault(rules.OPERAND_SHAPE, f"{found}, but must have {' or '.join(map(str, ranks))}", size.span)


def _resize(rank: int, site: OperatorCall, x: Tensor, size: Shape) -> Result:
    _check_size(size, rank)
    letters = "NC" + SPATIAL[rank]
    arrangement = layout.read(site, "layout", letters)
    target = size.given_to(x)
    data = layout.unpack(x, arrangement, letters, target)
    result = x.typed(site.dtype("out_dtype", x.dtype))
    return layout.pack(result, arrangement, letters, (*data[:2], *target.extents(rank)), target)


for _rank in (2, 3):
    _summaries = {f"image.resize{_rank}d": f"Resamples {_rank}-D images to a new size."}
    family(_summaries, tensor, _size(_rank))(partial(_resize, _rank))


@family({"image.grid_sample": "Samples images at the coordinates in a grid."}, tensor, tensor)
def _grid_sample(site: OperatorCall, x: Tensor, grid: Tensor) -> Result:
    letters = "NCDHW" if site["layout"] == "NCDHW" else "NCHW"
    arrangement = layout.read(site, "layout", letters)
    data = layout.unpack(x, arrangement, letters, grid)
    if arrangement is None or x.shape is None or grid.shape is None:
        return x.ranked(arrangement and len(arrangement.axes))
    require.least_rank(grid, len(letters))
    return layout.pack(x, arrangement, letters, (*data[:2], *grid.shape[2 : len(letters)]))


@family(
    {"image.affine_grid": "The grid of coordinates that a batch of affine matrices gives."},
    tensor,
    _size(2, repeats_lists=False),
)
def _affine_grid(site: OperatorCall, matrices: Tensor, size: Shape) -> Result:
    _check_size(size, 2, 3)
    require.rank(matrices, 3)
    if size.ndim is None:
        return matrices.ranked(None)
    batch, target = matrices.extents(3)[0], size.given_to(matrices)
    for axis in (1, 2):
        require.constant_extent(matrices, axis, size.ndim + axis - 1, f"for {size.ndim}-D images")
    return matrices.derived((batch, size.ndim, *target.extents()), target)
