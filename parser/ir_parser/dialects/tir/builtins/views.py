"""Methods of buffers: views of their memory, and addresses in it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import reduce

from ir_parser.diagnostics.findings import Fault, count
from ir_parser.dialects.tir import rules
from ir_parser.dialects.tir.arithmetic import operate
from ir_parser.dialects.tir.builder import dialect
from ir_parser.dialects.tir.builtins import layouts
from ir_parser.dialects.tir.builtins.buffers import declare
from ir_parser.dialects.tir.convert import (
    defined_here,
    index_count,
    opaque,
    to_dtype,
    to_list,
    to_number,
    to_operand,
)
from ir_parser.dialects.tir.handlers import access
from ir_parser.dialects.tir.handlers.operands import buffer_data
from ir_parser.dialects.tir.values import SubIndexer
from ir_parser.ir.expr import Buffer, BufferType, Expr, IntImm, Opaque
from ir_parser.ir.expr import Call as CallNode
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.span import Span
from ir_parser.ir.types import DType, PointerType
from ir_parser.script import rules as core
from ir_parser.script.parser import Behaviour, BuiltinCall, Category, Parser
from ir_parser.script.values import UNKNOWN, Argument, Description, Unknown, Value

_GROUP = re.compile(r"\(([^)]*)\)|(\S+)")
_SEVERAL = "declares a chain of views, of which the analysis keeps the last"
Shape = tuple[Expr, ...] | None


def _receiver(call: BuiltinCall) -> Buffer:
    if not isinstance(call.receiver, Buffer):
        raise Fault(core.UNKNOWN_ATTRIBUTE, f"`{call.name}` is a method of buffers only")
    return call.receiver


def _view(parser: Parser, buffer: Buffer, shape: Shape, dtype: DType | None, span: Span) -> Buffer:
    ty = BufferType(span, dtype, buffer.ty.storage_scope, shape, layout=UNKNOWN)
    return declare(parser, Buffer(span, ty, kind=NameKind.BUFFER_VIEW), buffer_data(buffer, span), span)


def _product(extents: tuple[Expr, ...], span: Span) -> Expr:
    one: Expr = access.integer(1, span)
    return reduce(lambda a, b: operate("Mul", a, b, span), extents, one)


def _extents(call: BuiltinCall) -> Shape:
    given = call.bound.rest
    return None if given is None else tuple(to_number(call.parser, item, "an extent") for item in given)


@dialect.builtin(Category.SPECIAL, {"Var:view": "Views the same memory with another shape, layout or dtype."})
def _reshape(call: BuiltinCall) -> Value:
    buffer, span = _receiver(call), call.span
    old, first = buffer.ty, next(iter(call.bound.rest or ()), None)
    if first and len(call.bound.rest or ()) == 1 and not call.bound.extra:
        if isinstance(first.value, Unknown):
            return _view(call.parser, buffer, None, None, span)
        if isinstance(first.value, str):
            dtype = to_dtype(call.parser, first)
            view = _view(call.parser, buffer, _repacked(old, dtype, span), dtype, span)
            layouts.reshape(old, view.ty, span)
            return view
    shape = _extents(call)
    free = [
        index for index, extent in enumerate(shape or ()) if isinstance(extent, IntImm) and extent.value == -1
    ]
    if shape and len(free) == 1:
        before, after = shape[: free[0]], shape[free[0] + 1 :]
        size = _product(old.shape, span) if old.shape is not None else Opaque(span, None)
        shape = (*before, operate("FloorDiv", size, _product(before + after, span), span), *after)
    view = _view(call.parser, buffer, shape, old.dtype, span)
    layouts.reshape(old, view.ty, span)
    if call.bound.extra or call.bound.more_extra:
        view.ty.placement = None
        layouts.place(call.parser, view.ty, call.bound.extra.get("layout"), is_allocated=False)
    return view


def _repacked(old: BufferType, dtype: DType | None, span: Span) -> Shape:
    if not old.shape:
        return None
    if not (dtype and old.dtype and dtype.bits and old.dtype.bits):
        return (*old.shape[:-1], Opaque(span, None))
    narrow, wide = sorted((dtype.bits, old.dtype.bits))
    op = "FloorDiv" if dtype.bits > old.dtype.bits else "Mul"
    return (*old.shape[:-1], operate(op, old.shape[-1], access.integer(wide // narrow, span), span))


@dialect.builtin(
    Category.SPECIAL, {"Var:local": "Views the part of a distributed buffer that one thread holds."}
)
def _local(call: BuiltinCall) -> Value:
    buffer, shape = _receiver(call), _extents(call)
    return _view(
        call.parser, buffer, (Opaque(call.span, None),) if shape == () else shape, buffer.ty.dtype, call.span
    )


@dialect.builtin(Category.SPECIAL, {"Var:permute": "Views a buffer with its dimensions in another order."})
def _permute(call: BuiltinCall) -> Value:
    buffer, order = _receiver(call), call.bound.rest
    shape: list[Expr] = []
    for item in order or ():
        if not isinstance(item.value, int) or buffer.ty.shape is None:
            shape.append(opaque(item))
        elif -len(buffer.ty.shape) <= item.value < len(buffer.ty.shape):
            shape.append(buffer.ty.shape[item.value])
        else:
            raise Fault(
                rules.BUFFER_VIEW, f"there is no dimension {item.value}", item.span, *defined_here(buffer)
            )
    view = _view(call.parser, buffer, None if order is None else tuple(shape), buffer.ty.dtype, call.span)
    layouts.permute(buffer.ty, view.ty, [item.value for item in order or ()])
    return view


@dialect.builtin(Category.SPECIAL, {"Var:rearrange": "Views a buffer with its axes split, moved and merged."})
def _rearrange(call: BuiltinCall) -> Value:
    buffer, pattern = _receiver(call), call["pattern"]
    call.parser.gap(call.span, _SEVERAL)
    shape = None
    if isinstance(pattern.value, str) and pattern.value.count("->") == 1 and buffer.ty.shape is not None:
        before, after = (
            [(group or name).split() for group, name in _GROUP.findall(side)]
            for side in pattern.value.split("->")
        )
        sizes = _axis_sizes(call, before, buffer.ty.shape)
        if sorted(sizes) != sorted(name for group in after for name in group):
            raise Fault(rules.BUFFER_VIEW, "both sides of the pattern must name the same axes", pattern.span)
        shape = tuple(_product(tuple(sizes[name] for name in group), call.span) for group in after)
    return _view(call.parser, buffer, shape, buffer.ty.dtype, call.span)


def _axis_sizes(call: BuiltinCall, groups: list[list[str]], shape: tuple[Expr, ...]) -> dict[str, Expr]:
    if len(groups) != len(shape):
        message = f"the pattern has {count(len(groups), 'dimension')} but the buffer has {len(shape)}"
        raise Fault(rules.BUFFER_VIEW, message, call["pattern"].span)
    sizes: dict[str, Expr] = {}
    for group, extent in zip(groups, shape, strict=True):
        given = {
            name: to_number(call.parser, call.bound.extra[name]) for name in group if name in call.bound.extra
        }
        known, rest = (
            _product(tuple(given.values()), call.span),
            [name for name in group if name not in given],
        )
        if (
            isinstance(extent, IntImm)
            and isinstance(known, IntImm)
            and known.value
            and extent.value % known.value
        ):
            raise Fault(rules.BUFFER_VIEW, f"a dimension of {extent.value} cannot be split by {known.value}")
        is_told = len(rest) == 1 and not (known.dtype and known.dtype.is_float)
        remainder = operate("FloorDiv", extent, known, call.span) if is_told else Opaque(call.span, None)
        sizes |= given | dict.fromkeys(rest, remainder)
    return sizes


@dataclass(frozen=True, eq=False)
class _Tiled:
    """The value of `buffer.tile(...)`. A subscript picks from the factors of each split dimension."""

    buffer: Buffer
    factors: dict[int, tuple[Expr, ...]] | None


@dialect.builtin(
    Category.SPECIAL, {"Var:tile": "Splits dimensions into factors, to be indexed or kept with `:`."}
)
def _tile(call: BuiltinCall) -> Value:
    buffer, given = _receiver(call), [item.value for item in call.bound.rest or ()]
    factors, rank = {}, len(buffer.ty.shape or ())
    for spec in [given] if given and isinstance(given[0], int) else given:
        match spec:
            case [int(dimension), tuple() | list() as parts] if -rank <= dimension < rank:
                factors[dimension % rank] = tuple(
                    to_number(call.parser, Argument(part, call.span)) for part in parts
                )
            case _:
                return _Tiled(buffer, None)
    return _Tiled(buffer, factors or None)


@dialect.behaviour(_Tiled)
class _TiledBehaviour(Behaviour[_Tiled]):
    def describe(self, value: _Tiled) -> Description:
        return Description("view")

    def subscript(self, parser: Parser, value: _Tiled, index: Argument, span: Span) -> Value:
        ty, picks = value.buffer.ty, list(index.value) if isinstance(index.value, tuple) else [index.value]
        parser.gap(span, _SEVERAL)
        if value.factors is None or ty.shape is None or any(isinstance(pick, Unknown) for pick in picks):
            return _view(parser, value.buffer, None, ty.dtype, span)
        wanted = sum(map(len, value.factors.values()))
        if len(picks) != wanted:
            raise Fault(
                rules.BUFFER_VIEW, f"{count(wanted, 'factor')} need as many indices, not {len(picks)}"
            )
        extents: dict[int, Expr | None] = dict(enumerate(ty.shape))
        for dimension, factors in value.factors.items():
            kept = tuple(factor for factor in factors if isinstance(picks.pop(0), slice))
            is_free = any(isinstance(factor, IntImm) and factor.value < 0 for factor in kept)
            extents[dimension] = Opaque(span, None) if is_free else _product(kept, span) if kept else None
        return _view(parser, value.buffer, tuple(filter(None, extents.values())), ty.dtype, span)


@dataclass(frozen=True, eq=False)
class _Chunked:
    """The value of `buffer.chunk(counts)`. A subscript picks one equal part of each counted dimension."""

    buffer: Buffer
    counts: Value


@dialect.builtin(Category.SPECIAL, {"Var:chunk": "Cuts dimensions into equal parts, to be picked by index."})
def _chunk(call: BuiltinCall) -> Value:
    return _Chunked(_receiver(call), call["spec"].value)


@dialect.behaviour(_Chunked)
class _ChunkedBehaviour(Behaviour[_Chunked]):
    def describe(self, value: _Chunked) -> Description:
        return Description("view")

    def subscript(self, parser: Parser, value: _Chunked, index: Argument, span: Span) -> Value:
        shape, counts = value.buffer.ty.shape, value.counts
        picks = index.items() if isinstance(index.value, tuple) else [index]
        if (
            shape is None
            or not isinstance(counts, tuple | list)
            or not len(picks) <= len(counts) == len(shape)
        ):
            return UNKNOWN
        parts: list[Value] = []
        for pick, number, extent in zip(picks, counts, shape, strict=False):
            if number is None:
                parts.append(pick.value)
            elif isinstance(number, int):
                size = operate("FloorDiv", extent, access.integer(number, span), span)
                start = operate("Mul", to_number(parser, pick, "an index"), size, span)
                parts.append(slice(start, operate("Add", start, size, span)))
            else:
                return UNKNOWN
        return access.subscript(
            parser, access.whole(value.buffer, span), Argument(tuple(parts), index.span), span
        )


@dialect.behaviour(SubIndexer)
class _SubBehaviour(Behaviour[SubIndexer]):
    def describe(self, value: SubIndexer) -> Description:
        return Description("view", notes=("Indexing it drops or narrows dimensions.",))

    def subscript(self, parser: Parser, value: SubIndexer, index: Argument, span: Span) -> Value:
        buffer, old = value.buffer, value.buffer.ty.shape
        given = index.items() if isinstance(index.value, tuple) else [index]
        if len(given) > 1 or not isinstance(index.value, int | Expr):
            parser.gap(span, _SEVERAL)
        if old is None or any(isinstance(item.value, Unknown) for item in given):
            return _view(parser, buffer, None, buffer.ty.dtype, span)
        if len(given) > len(old):
            raise Fault(
                rules.INDEX_COUNT, index_count(buffer.name, buffer, len(given)), span, *defined_here(buffer)
            )
        parts = [_part(parser, extent, item) for extent, item in zip(old, given, strict=False)]
        shape = (*(extent for _, extent in parts if extent), *old[len(given) :])
        view = _view(parser, buffer, shape, buffer.ty.dtype, span)
        if all(getattr(item.value, "step", None) in (None, 1) for item in given):
            layouts.narrow(buffer.ty, view.ty, parts, span)
        return view


def _part(parser: Parser, extent: Expr, item: Argument) -> tuple[Expr, Expr | None]:
    """Return the start and the extent of a slice. An index has no extent, because it drops the dimension."""
    part, span = item
    if not isinstance(part, slice):
        start = to_number(parser, item, "an index")
        _check_inside(start, operate("Add", start, access.integer(1, span, start), span), extent, span)
        return start, None
    if part.step not in (None, 1):
        return opaque(item), operate("FloorDiv", extent, to_number(parser, Argument(part.step, span)), span)
    start = to_number(parser, Argument(0 if part.start is None else part.start, span), "an index")
    stop = extent if part.stop is None else to_number(parser, Argument(part.stop, span), "an index")
    _check_inside(start, stop, extent, span)
    return start, access.between(start, stop, span).extent


def _check_inside(start: Expr, stop: Expr, extent: Expr, span: Span) -> None:
    match start, stop, extent:
        case IntImm(value=first), IntImm(value=end), IntImm(value=size) if not 0 <= first < end <= size:
            raise Fault(
                rules.BUFFER_VIEW, f"`{span.text()}` is not within a dimension of extent {size}", span
            )


@dialect.builtin(Category.INTRINSIC, {"Var:ptr_to": "The address of one element."})
def _pointer_to(call: BuiltinCall) -> Value:
    buffer, indices = _receiver(call), to_list(call.parser, call["indices"], "a list of indices")
    shape = buffer.ty.shape
    if indices is not None and shape is not None and len(indices) != len(shape):
        message = index_count(call.name.rpartition(".")[0], buffer, len(indices))
        call.parser.report(rules.INDEX_COUNT, message, call["indices"].span, *defined_here(buffer))
    operands = tuple(to_number(call.parser, item, "an index") for item in indices or ())
    ty = PointerType(buffer.ty.dtype, buffer.ty.storage_scope)
    return CallNode(call.span, ty, "tirx.address_of", (buffer, *operands))


@dialect.builtin(Category.INTRINSIC, {"Var:access_ptr": "The buffer's address, marked as read or written."})
def _access_pointer(call: BuiltinCall) -> Value:
    operands = (_receiver(call), *map(to_operand, call.ordered()))
    return CallNode(call.span, PointerType(), "tirx.tvm_access_ptr", operands)


@dialect.builtin(Category.INTRINSIC, {"Var:scope": "The buffer's memory scope."})
def _scope(call: BuiltinCall) -> Value:
    return _receiver(call).ty.storage_scope or UNKNOWN
