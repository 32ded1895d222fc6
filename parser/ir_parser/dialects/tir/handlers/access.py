"""Loads, regions and stores."""

from __future__ import annotations

from ir_parser.affine.linear import constant_difference, surely_varies
from ir_parser.diagnostics.findings import Fault, count
from ir_parser.dialects.tir import migration, rules
from ir_parser.dialects.tir.arithmetic import cast, operate, same_lanes
from ir_parser.dialects.tir.builder import dialect, emit
from ir_parser.dialects.tir.convert import defined_here, index_count, opaque, to_number
from ir_parser.dialects.tir.values import NewScalar
from ir_parser.ir.expr import Buffer, BufferType, Expr, IntImm, Opaque, Ramp, Range, TensorLoad, TensorRegion
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import AllocBuffer, BufferStore
from ir_parser.ir.types import INT32, VOID, DType
from ir_parser.script import rules as core
from ir_parser.script.parser import Parser
from ir_parser.script.values import UNKNOWN, Argument, Unknown, Value, nodes_in


def integer(value: int, span: Span, like: Expr | None = None) -> IntImm:
    dtype = like.dtype if like and like.dtype and like.dtype.is_integer else INT32
    return IntImm(span, dtype.element, value)


def between(start: Expr, stop: Expr, span: Span) -> Range:
    """Return the range from `start` to `stop`, with a constant extent if it has one."""
    difference = constant_difference(stop, start)
    extent = operate("Sub", stop, start, span)
    if difference is not None and (extent.dtype is None or extent.dtype.is_integer):
        extent = IntImm(span, extent.dtype, difference)
    return Range(span, start, extent)


def whole(buffer: Buffer, span: Span) -> TensorRegion:
    ranges = (Range(span, integer(0, span, extent), extent) for extent in buffer.ty.shape or ())
    return TensorRegion(span, buffer, tuple(ranges))


def _point(parser: Parser, index: Expr, span: Span) -> Range:
    """Return the range of one index in a region. Unlike a load, a region takes no float index."""
    if index.dtype and index.dtype.is_float:
        parser.report(rules.DTYPE_MISMATCH, f"a region's index must be an integer, not {index.dtype}", span)
    return Range(span, index, integer(1, span, index))


def point_region(parser: Parser, load: TensorLoad) -> TensorRegion:
    ranges = (_point(parser, index, load.span) for index in load.indices)
    return TensorRegion(load.span, load.source, tuple(ranges))


def _indices(index: Argument) -> list[Argument]:
    return index.items() if isinstance(index.value, tuple | list) else [index]


def _wrong_count(buffer: Buffer, given: int, span: Span) -> Fault:
    owner = Span(span.origin, getattr(span.node, "value", span.node)).text()
    return Fault(rules.INDEX_COUNT, index_count(owner, buffer, given), span, *defined_here(buffer))


def _element_type(buffer: Buffer, indices: list[Expr]) -> DType | None:
    for index in indices[:-1]:
        if index.dtype and index.dtype.is_vector:
            raise Fault(rules.LANES, "only the last index may be a vector", index.span)
    dtype, last = buffer.ty.dtype, indices[-1] if indices else None
    if last is None or dtype is None:
        return dtype
    if last.dtype is None:
        # An unknown index is a scalar in all but name, unless it was built as a vector.
        return None if isinstance(last, Ramp) else dtype
    return DType(
        dtype.code, dtype.bits, dtype.lanes * last.dtype.lanes, dtype.scalable or last.dtype.scalable
    )


def subscript(parser: Parser, base: TensorRegion, index: Argument, span: Span) -> Value:
    """Index a buffer or a region of one. A slice, or too few indices, gives a region."""
    buffer, given = base.source, _indices(index)
    if buffer.ty.shape is None or (isinstance(index.value, Unknown) and len(base.region) != 1):
        parser.mark_escaped(index.value)
        return UNKNOWN
    if len(given) > len(base.region):
        raise _wrong_count(buffer, len(given), span)
    sliced = any(isinstance(item.value, slice) for item in given)
    if not sliced and len(given) == len(base.region):
        indices = [
            _offset(outer, to_number(parser, item, "an index"))
            for item, outer in zip(given, base.region, strict=True)
        ]
        return TensorLoad(span, _element_type(buffer, indices), buffer, tuple(indices))
    ranges = [_narrow(parser, outer, item) for item, outer in zip(given, base.region, strict=False)]
    return TensorRegion(span, buffer, (*ranges, *base.region[len(given) :]), None if sliced else len(given))


def _offset(outer: Range, index: Expr) -> Expr:
    return (
        index
        if isinstance(outer.min, IntImm) and outer.min.value == 0
        else operate("Add", outer.min, index, index.span)
    )


def _narrow(parser: Parser, outer: Range, item: Argument) -> Range:
    part, span = item
    if not isinstance(part, slice):
        index = to_number(parser, item, "an index")
        extent = opaque(item) if isinstance(part, Unknown) else _point(parser, index, span).extent
        return Range(span, _offset(outer, index), extent)
    step = None if part.step is None else to_number(parser, Argument(part.step, span))
    if isinstance(step, IntImm) and step.value != 1 and migration.written(parser).vector_slices:
        return Range(span, opaque(item), Opaque(span, None, "", nodes_in(part)))
    if isinstance(step, IntImm) and step.value != 1:
        raise Fault(
            core.INVALID_OPERATION, "a region cannot have a step; load a `T.Ramp` of indices instead", span
        )
    stop = outer.extent if part.stop is None else to_number(parser, Argument(part.stop, span), "an index")
    start = (
        integer(0, span, stop)
        if part.start is None
        else to_number(parser, Argument(part.start, span), "an index")
    )
    return Range(span, _offset(outer, start), between(start, stop, span).extent)


def _store_index(parser: Parser, item: Argument) -> Expr:
    part, span = item
    if not isinstance(part, slice):
        return to_number(parser, item, "an index")
    if part.start is None or part.stop is None:
        raise Fault(
            core.INVALID_OPERATION, "a slice that is stored to needs both its start and its end", span
        )
    start, stop, step = (
        to_number(parser, Argument(1 if value is None else value, span), "an index")
        for value in (part.start, part.stop, part.step)
    )
    if any(end.dtype and end.dtype.is_float for end in (start, stop)):
        raise Fault(rules.DTYPE_MISMATCH, "the ends of a slice that is stored to must be integers", span)
    length = constant_difference(stop, start)
    # A variable of another dialect may be a constant by the time that the kernel is built.
    if length is None and parser.token == dialect.token and surely_varies(stop, start):
        message = "a slice that is stored to is a vector, so its length must be a constant; use a loop"
        raise Fault(rules.LANES, message, span)
    if length is None or not isinstance(step, IntImm) or step.value <= 0 or start.dtype is None:
        return Ramp(span, None, start, step, Opaque(span, None, "", (stop,)))
    lanes = -(-length // step.value)
    if lanes < 1:
        raise Fault(rules.LANES, "this slice is empty", span)
    dtype = DType(start.dtype.code, start.dtype.bits, lanes)
    return start if lanes == 1 else Ramp(span, dtype, start, step, integer(lanes, span))


def store(parser: Parser, buffer: Buffer, index: Argument, source: Argument, span: Span) -> None:
    """Emit `buffer[index] = source`. `span` covers the left side."""
    value = given = to_number(parser, source, "a value to store")
    indices: list[Expr] = [Opaque(index.span, None, "", nodes_in(index.value))]
    with parser.recovering(span.node):
        if not isinstance(index.value, Unknown):
            indices = [_store_index(parser, item) for item in _indices(index)]
        if buffer.ty.shape is not None and len(indices) != len(buffer.ty.shape):
            if not isinstance(index.value, Unknown):
                raise _wrong_count(buffer, len(indices), span)
        elif all(item.dtype for item in indices[-1:]):
            value = _fit(value, _element_type(buffer, indices), source.span, span)
    emit(parser, BufferStore(span, buffer, value, tuple(indices), None if value is given else given))


def _fit(value: Expr, dtype: DType | None, span: Span, target: Span) -> Expr:
    found = value.dtype
    if dtype and found and found != VOID and not same_lanes(dtype, found):
        advice = "" if found.is_vector else "; use `T.Broadcast`"
        lanes = f"`{target.text()}` takes {dtype} but the value is {found}, with {count(found.lanes, 'lane')}"
        raise Fault(rules.LANES, lanes + advice, span)
    return cast(value, dtype, span) if dtype and found else value


def scalar_buffer(dtype: DType | None, scope: str | None, span: Span) -> Buffer:
    return Buffer(span, BufferType(span, dtype, scope, (integer(1, span),)), kind=NameKind.SCALAR)


def scalar_of(buffer: Buffer) -> NewScalar:
    return NewScalar(buffer.span, buffer.ty.dtype, buffer, (integer(0, buffer.span),))


def allocate_scalar(parser: Parser, dtype: DType | None, scope: str | None, span: Span) -> NewScalar:
    buffer = parser.replay.reuse_variable(scalar_buffer(dtype, scope, span))
    emit(parser, AllocBuffer(span, buffer))
    return scalar_of(buffer)
