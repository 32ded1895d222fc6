"""Operators that give the elements of one tensor a new shape or order."""

from __future__ import annotations

from ir_parser.affine.polynomial import Integer, differ, floordiv, is_known, product, unknown
from ir_parser.diagnostics.findings import Fault, count
from ir_parser.dialects.relax import rules
from ir_parser.dialects.relax.operators import operands, require
from ir_parser.dialects.relax.operators.call import OperatorCall
from ir_parser.dialects.relax.operators.family import Result, family
from ir_parser.dialects.relax.operators.operands import Shape, tensor
from ir_parser.dialects.relax.operators.settings import amount, integer, integer_list, integers, optional
from ir_parser.dialects.relax.operators.tensor import Extents, Tensor, replaced
from ir_parser.ir.relax import RelaxCall


def _resolve(site: OperatorCall, x: Tensor, shape: Shape, written: Extents) -> Extents:
    """Resolve a new shape, in which 0 copies an extent and -1 takes the elements that are left."""

    def fault(problem: str) -> Fault:
        return Fault(rules.OPERAND_SHAPE, problem, shape.span)

    if written.count(-1) > 1:
        raise fault("only one extent of a new shape can be -1")
    for extent in written:
        if isinstance(extent, int) and extent < -1:
            raise fault(
                f"an extent of a new shape must be positive, 0 (copied) or -1 (inferred), not {extent}"
            )
    if 0 not in written and -1 not in written:
        return written
    if isinstance(site.args[0], RelaxCall) and isinstance(site.args[0].op, str):
        problem = f"0 and -1 need the shape of {x.name}, which TVM infers only once it is bound to a name"
        raise require.shape_fault(problem, x)
    require.known_shape(x)
    old = x.extents(len(written))
    if 0 in written[len(old) :]:
        raise fault(f"{x}, so there is no extent for the 0 at axis {written.index(0, len(old))} to copy")
    new = tuple(old[axis] if extent == 0 else extent for axis, extent in enumerate(written))
    if -1 not in written:
        return new
    axis = written.index(-1)
    size: Integer = unknown() if x.shape is None else product(old)
    others = product(extent for extent in replaced(new, axis) if extent != 0)
    if isinstance(size, int) and isinstance(others, int) and size % others:
        raise fault(f"{x}: its {size} elements are not a multiple of {others}, so no extent fits the -1")
    return replaced(new, axis, floordiv(size, others))


@family(
    {"reshape": "The same elements in a new shape. -1 infers an extent, and 0 copies one."},
    tensor,
    operands.shape,
)
def _reshape(site: OperatorCall, x: Tensor, shape: Shape) -> Result:
    new = shape.values
    if new is None:
        return x.ranked(shape.ndim)
    if shape.is_literal and (new := _resolve(site, x, shape, new)) is not shape.values:
        site.args[1] = operands.shape_node(new, shape.span)
    if x.shape is not None and differ(before := product(x.shape), after := product(new)):
        sizes = f"{x}, with {x.show(before)} elements, but {x.show_shape(new)} holds {x.show(after)}"
        raise Fault(rules.OPERAND_SHAPE, sizes, shape.span)
    return x.shaped(new)


@family({"flatten": "All the elements in one dimension."}, tensor)
def _flatten(site: OperatorCall, x: Tensor) -> Result:
    return x.shaped([1]) if x.ndim == 0 else x.derived([product(x.extents())])


@family({"nn.batch_flatten": "Keeps the first dimension, and flattens the others into one."}, tensor)
def _batch_flatten(site: OperatorCall, x: Tensor) -> Result:
    require.least_rank(x, 2)
    batch, *others = x.extents(2)
    return x.derived((batch, product(others)))


@family(
    {"permute_dims": "Reorders the axes; by default, reverses them."}, tensor, axes=optional(integer_list)
)
def _permute(site: OperatorCall, x: Tensor) -> Result:
    if site["axes"] is not None:
        require.known_rank(x)
    if x.ndim is None:
        return x
    if site.omitted("axes"):
        return x.derived(reversed(x.extents()))
    if site["axes"] is not None and len(site["axes"]) != x.ndim:
        raise site.fault("axes", f"lists {count(len(site['axes']), 'axis', 'axes')}, but {x}")
    axes, extents = site.axes("axes", x), x.extents()
    return x.blurred() if axes is None else x.derived(extents[axis] for axis in axes)


@family({"expand_dims": "Inserts axes of extent 1."}, tensor, axis=integers)
def _expand(site: OperatorCall, x: Tensor) -> Result:
    if x.ndim is None or site["axis"] is None:
        return x.ranked(None)
    ndim = x.ndim + len(site["axis"])
    axes, old = site.axes("axis", x, ndim - x.ndim), iter(x.extents())
    if axes is None:
        return x.ranked(ndim)
    return x.derived([1 if axis in axes else next(old) for axis in range(ndim)])


@family({"squeeze": "Removes axes of extent 1."}, tensor, axis=optional(integers))
def _squeeze(site: OperatorCall, x: Tensor) -> Result:
    if site.omitted("axis"):
        if x.shape is None or not all(isinstance(extent, int) for extent in x.shape):
            return x.ranked(None)
        return x.shaped(extent for extent in x.shape if extent != 1)
    axes, extents = site.axes("axis", x), x.extents()
    # TVM keeps a constant extent other than 1 without complaint, and drops a symbolic one.
    if axes is None or (x.shape is not None and not all(is_known(extents[axis]) for axis in axes)):
        return x.ranked(None)
    dropped = [axis for axis in axes if extents[axis] == 1 or not isinstance(extents[axis], int)]
    return x.derived(extent for axis, extent in enumerate(extents) if axis not in dropped)


@family({"repeat": "Repeats each element along an axis."}, tensor, repeats=amount, axis=optional(integer))
def _repeat(site: OperatorCall, x: Tensor) -> Result:
    extents = x.extents()
    if site.omitted("axis"):
        return x.derived([product(extents) * site["repeats"]])
    if (axis := site.axis("axis", x)) is None:
        return x.ranked(None)
    return x.derived(replaced(extents, axis, extents[axis] * site["repeats"]))


@family({"tile": "Repeats a whole tensor along each axis."}, tensor, repeats=integers)
def _tile(site: OperatorCall, x: Tensor) -> Result:
    repeats = site["repeats"]
    if x.ndim is None or repeats is None:
        return x.ranked(None)
    extents = (1,) * (len(repeats) - x.ndim) + x.extents()
    repeats = (1,) * (x.ndim - len(repeats)) + repeats
    return x.derived(old if times == 1 else old * times for old, times in zip(extents, repeats, strict=True))


@family({"flip": "Reverses the order of the elements along an axis."}, tensor, axis=integer)
def _flip(site: OperatorCall, x: Tensor) -> Result:
    site.axis("axis", x)
    return x


@family({"reverse_sequence": "Reverses the first elements of each sequence in a batch."}, tensor, tensor)
def _reverse_sequence(site: OperatorCall, x: Tensor, lengths: Tensor) -> Result:
    require.rank(lengths, 1)
    require.dtype(lengths, "int32", "int64")
    site.axis("seq_axis", x)
    if (axis := site.axis("batch_axis", x)) is not None:
        require.equal(x, x.extents()[axis], lengths, lengths.extents(1)[0], "batch sizes")
    return x


@family({"nn.pad": "Adds elements before and after each axis."}, tensor, pad_width=integer_list)
def _pad(site: OperatorCall, x: Tensor) -> Result:
    require.known_rank(x)
    widths, result = site["pad_width"], x.on(None)
    if widths is None or x.ndim is None:
        return result.blurred()
    if len(widths) != 2 * x.ndim:
        raise site.fault("pad_width", f"has {count(len(widths), 'value')}, but needs {2 * x.ndim}: {x}")
    sides = zip(x.extents(), widths[::2], widths[1::2], strict=True)
    return result.derived(extent + before + after for extent, before, after in sides)


@family(
    {"nn.pixel_shuffle": "Trades channels for height and width, by a factor for each."},
    tensor,
    upscale_factor=amount,
)
def _pixel_shuffle(site: OperatorCall, x: Tensor) -> Result:
    site.positive("upscale_factor")
    require.known_rank(x)
    require.least_rank(x, 3)
    if x.ndim is None:
        return x.on(None)
    factor = site["upscale_factor"]
    *batch, channels, height, width = x.extents()
    require.divisible(x, channels, factor * factor, "channels", "pixels")
    return x.derived((*batch, floordiv(channels, factor * factor), height * factor, width * factor)).on(None)
