"""Operators that make one tensor of several, or several of one."""

from __future__ import annotations

from itertools import pairwise

from ir_parser.affine.polynomial import Integer, ceildiv, maximum, minimum, total, unknown
from ir_parser.dialects.relax.operators import require, settings
from ir_parser.dialects.relax.operators.call import OperatorCall
from ir_parser.dialects.relax.operators.family import Result, family
from ir_parser.dialects.relax.operators.operands import tensor, tensors
from ir_parser.dialects.relax.operators.settings import integer, optional, text
from ir_parser.dialects.relax.operators.tensor import HIGHEST_RANK, Extents, Tensor, replaced
from ir_parser.ir.expr import IntImm
from ir_parser.script.values import LARGEST, Argument


def _common(parts: list[Tensor]) -> Tensor:
    dtype, ndim = require.same_dtype(*parts), require.same_rank(*parts)
    return Tensor(parts[0].span, None, dtype, ndim, require.shared_device(parts))


def _agreed(parts: list[Tensor], but: int | None = None) -> Extents | None:
    """Return the shape that the parts share along all axes but one, if TVM can see that they do."""
    shaped = [part for part in parts if part.shape is not None]
    for part in shaped[1:]:
        require.same_extents(shaped[0], part, but)
    if len(shaped) < len(parts):
        return None
    first = parts[0].extents()
    for part in parts[1:]:
        pairs = enumerate(zip(first, part.extents(), strict=True))
        if any(axis != but and require.undecided(*pair) for axis, pair in pairs):
            return None
    return first


@family({"concat": "Joins tensors along an axis that they have."}, tensors, axis=optional(integer))
def _concat(site: OperatorCall, parts: list[Tensor] | None) -> Result:
    if parts is None:
        return None
    result, axis = _common(parts), None
    if site.omitted("axis"):
        for part in parts:
            require.rank(part, 1, "when `axis` is None")
        axis = 0
    elif ranked := [part for part in parts if part.ndim is not None]:
        axis = site.axis("axis", ranked[0])
    if axis is None or (shape := _agreed(parts, axis)) is None:
        return result
    return result.shaped(replaced(shape, axis, total(part.extents()[axis] for part in parts)))


@family({"stack": "Joins tensors of one shape along a new axis."}, tensors, axis=optional(integer))
def _stack(site: OperatorCall, parts: list[Tensor] | None) -> Result:
    if parts is None:
        return None
    result = _common(parts)
    if parts[0].ndim is None:
        return result.ranked(None)
    axis = 0 if site.omitted("axis") else site.axis("axis", parts[0], added=1)
    shape = _agreed(parts)
    if axis is None or shape is None:
        return result.ranked(parts[0].ndim + 1)
    return result.shaped((*shape[:axis], len(parts), *shape[axis:]))


def _cut(site: OperatorCall, argument: Argument) -> int | None:
    return argument.value.value if isinstance(argument.value, IntImm) else integer(site, argument)


def _cuts(site: OperatorCall, argument: Argument) -> int | Extents | None:
    if not isinstance(argument.value, tuple | list):
        return _cut(site, argument)
    return tuple(unknown() if (cut := _cut(site, item)) is None else cut for item in argument.items())


@family(
    {"split": "Cuts a tensor along an axis, into so many sections or at given indices."},
    tensor,
    indices_or_sections=_cuts,
    axis=settings.integer,
)
def _split(site: OperatorCall, x: Tensor) -> Result:
    site.positive("indices_or_sections")
    cuts, axis = site["indices_or_sections"], site.axis("axis", x)
    if cuts is None or (pieces := cuts if isinstance(cuts, int) else len(cuts) + 1) > LARGEST:
        return None
    if pieces == 1:
        return x
    if axis is None or x.shape is None:
        return [x.blurred()] * pieces
    extent = x.shape[axis]
    lengths: list[Integer]
    if isinstance(cuts, int):
        each = ceildiv(extent, cuts)
        lengths = [each] * (cuts - 1) + [extent - each * (cuts - 1)]
    else:
        inner = [0 if isinstance(cut, int) and cut <= 0 else minimum(cut, extent) for cut in cuts]
        edges = pairwise([0, *inner, extent])
        lengths = [stop if start == 0 else maximum(stop - start, 0) for start, stop in edges]
    return [x.shaped(replaced(x.shape, axis, length)) for length in lengths]


@family({"meshgrid": "A grid of coordinates for each of some vectors."}, tensors, indexing=optional(text))
def _meshgrid(site: OperatorCall, parts: list[Tensor] | None) -> Result:
    if parts is None or len(parts) > HIGHEST_RANK:
        return None
    require.known_rank(*parts)
    for part in parts:
        require.rank(part, 1)
    result = _common(parts).ranked(len(parts))
    if result.dtype is None:
        return [result.on(None)] * len(parts)
    if all(part.shape for part in parts):
        result = result.shaped(part.extents()[0] for part in parts)
    return [result] * len(parts)
