"""Methods of buffers, layouts, and the memory pools that hand out buffers."""

from __future__ import annotations

from functools import reduce

from ir_parser.catalog.model import Entry
from ir_parser.dialects.tir import access, rules
from ir_parser.dialects.tir.arithmetic import operate
from ir_parser.dialects.tir.builder import dialect
from ir_parser.dialects.tir.builtins.buffers import declare, to_shape
from ir_parser.dialects.tir.convert import (
    defined_here,
    index_count,
    opaque,
    to_dtype,
    to_list,
    to_number,
    to_operand,
)
from ir_parser.dialects.tir.operands import buffer_data
from ir_parser.dialects.tir.values import Foreign, SubIndexer
from ir_parser.ir.expr import Buffer, BufferType, Expr, IntImm, Opaque
from ir_parser.ir.expr import Call as CallNode
from ir_parser.ir.span import Span
from ir_parser.ir.types import DType, PointerType
from ir_parser.script import rules as core
from ir_parser.script.binder import Call
from ir_parser.script.findings import Fault
from ir_parser.script.parser import Parser
from ir_parser.script.registry import Behaviour, Category, Description
from ir_parser.script.values import UNKNOWN, Argument, Unknown, Value

LAYOUT = Foreign("layout", "Layout")
Shape = tuple[Expr, ...] | None


def _receiver(call: Call) -> Buffer:
    if not isinstance(call.receiver, Buffer):
        raise Fault(core.UNKNOWN_ATTRIBUTE, f"`{call.name}` is a method of buffers only")
    return call.receiver


def _view(parser: Parser, buffer: Buffer, shape: Shape, dtype: DType | None, span: Span) -> Buffer:
    ty = BufferType(span, dtype, buffer.ty.storage_scope, shape)
    return declare(parser, Buffer(span, ty, kind="buffer view"), buffer_data(buffer, span), span)


def _product(extents: tuple[Expr, ...], span: Span) -> Expr:
    one: Expr = access.integer(1, span)
    return reduce(lambda a, b: operate("Mul", a, b, span), extents, one)


def _extents(call: Call) -> Shape:
    given = call.bound.rest
    return None if given is None else tuple(to_number(call.parser, item, "an extent") for item in given)


@dialect.builtin(Category.SPECIAL, {"Var:view": "Views the same memory with another shape, layout or dtype."})
def _reshape(call: Call) -> Value:
    buffer, span = _receiver(call), call.span
    old, first = buffer.ty, next(iter(call.bound.rest or ()), None)
    if first and len(call.bound.rest or ()) == 1 and not call.bound.extra:
        if isinstance(first.value, Unknown):
            return _view(call.parser, buffer, None, None, span)
        if isinstance(first.value, str):
            dtype = to_dtype(call.parser, first)
            return _view(call.parser, buffer, _repacked(old, dtype, span), dtype, span)
    shape = _extents(call)
    free = [
        index for index, extent in enumerate(shape or ()) if isinstance(extent, IntImm) and extent.value == -1
    ]
    if shape and len(free) == 1:
        before, after = shape[: free[0]], shape[free[0] + 1 :]
        size = _product(old.shape, span) if old.shape is not None else Opaque(span, None)
        shape = (*before, operate("FloorDiv", size, _product(before + after, span), span), *after)
    return _view(call.parser, buffer, shape, old.dtype, span)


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
def _local(call: Call) -> Value:
    buffer, shape = _receiver(call), _extents(call)
    return _view(
        call.parser, buffer, (Opaque(call.span, None),) if shape == () else shape, buffer.ty.dtype, call.span
    )


@dialect.builtin(Category.SPECIAL, {"Var:permute": "Views a buffer with its dimensions in another order."})
def _permute(call: Call) -> Value:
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
    return _view(call.parser, buffer, None if order is None else tuple(shape), buffer.ty.dtype, call.span)


@dialect.builtin(Category.SPECIAL, {"Var:rearrange": "Views a buffer with its axes split, moved and merged."})
def _rearrange(call: Call) -> Value:
    buffer = _receiver(call)
    return _view(call.parser, buffer, None, buffer.ty.dtype, call.span)


@dialect.behaviour(SubIndexer)
class _SubBehaviour(Behaviour[SubIndexer]):
    def describe(self, value: SubIndexer) -> Description:
        return Description("view", notes=("Indexing it drops or narrows dimensions.",))

    def subscript(self, parser: Parser, value: SubIndexer, index: Argument, span: Span) -> Value:
        buffer, old = value.buffer, value.buffer.ty.shape
        given = index.items() if isinstance(index.value, tuple) else [index]
        if old is None or any(isinstance(item.value, Unknown) for item in given):
            return _view(parser, buffer, None, buffer.ty.dtype, span)
        if len(given) > len(old):
            raise Fault(
                rules.INDEX_COUNT, index_count(buffer.name, buffer, len(given)), span, *defined_here(buffer)
            )
        kept = (_kept_extent(parser, extent, item) for extent, item in zip(old, given, strict=False))
        return _view(parser, buffer, (*filter(None, kept), *old[len(given) :]), buffer.ty.dtype, span)


def _kept_extent(parser: Parser, extent: Expr, item: Argument) -> Expr | None:
    """Return the extent that a slice leaves, or None for an index, which drops the dimension."""
    part, span = item
    if not isinstance(part, slice):
        start = to_number(parser, item, "an index")
        _check_inside(start, operate("Add", start, access.integer(1, span, start), span), extent, span)
        return None
    if part.step not in (None, 1):
        return operate("FloorDiv", extent, to_number(parser, Argument(part.step, span)), span)
    start = to_number(parser, Argument(0 if part.start is None else part.start, span), "an index")
    stop = extent if part.stop is None else to_number(parser, Argument(part.stop, span), "an index")
    _check_inside(start, stop, extent, span)
    return access.between(start, stop, span).extent


def _check_inside(start: Expr, stop: Expr, extent: Expr, span: Span) -> None:
    match start, stop, extent:
        case IntImm(value=first), IntImm(value=end), IntImm(value=size) if not 0 <= first < end <= size:
            raise Fault(
                rules.BUFFER_VIEW, f"`{span.text()}` is not within a dimension of extent {size}", span
            )


@dialect.builtin(Category.INTRINSIC, {"Var:ptr_to": "The address of one element."})
def _pointer_to(call: Call) -> Value:
    buffer, indices = _receiver(call), to_list(call.parser, call["indices"], "a list of indices")
    shape = buffer.ty.shape
    if indices is not None and shape is not None and len(indices) != len(shape):
        message = index_count(call.name.rpartition(".")[0], buffer, len(indices))
        call.parser.report(rules.INDEX_COUNT, message, call["indices"].span, *defined_here(buffer))
    operands = tuple(to_number(call.parser, item, "an index") for item in indices or ())
    ty = PointerType(buffer.ty.dtype, buffer.ty.storage_scope)
    return CallNode(call.span, ty, "tirx.address_of", (buffer, *operands))


@dialect.builtin(Category.INTRINSIC, {"Var:access_ptr": "The buffer's address, marked as read or written."})
def _access_pointer(call: Call) -> Value:
    operands = (_receiver(call), *map(to_operand, call.ordered()))
    return CallNode(call.span, PointerType(), "tirx.tvm_access_ptr", operands)


@dialect.builtin(Category.INTRINSIC, {"Var:scope": "The buffer's memory scope."})
def _scope(call: Call) -> Value:
    return _receiver(call).ty.storage_scope or UNKNOWN


@dialect.builtin(
    Category.INTRINSIC,
    {
        "T.TileLayout": "Maps a tile's elements to memory and to threads.",
        "T.ComposeLayout": "A tile layout with a swizzle over it.",
    },
)
def _layout(call: Call) -> Value:
    return LAYOUT


def _layout_spec(parser: Parser, entry: Entry, index: Argument) -> Value:
    if entry.name not in ("T.S", "T.R"):
        return NotImplemented
    match index.value:
        case slice(start=tuple() as shape, stop=tuple() as strides) if len(shape) != len(strides):
            message = f"a layout needs one stride for each extent, but has {len(strides)} for {len(shape)}"
            raise Fault(core.ARGUMENT_TYPE, message, index.span)
    return UNKNOWN


dialect.subscripts.append(_layout_spec)


@dialect.builtin(
    Category.SPECIAL,
    {
        "T.SMEMPool": "Hands out buffers from one block of dynamic shared memory.",
        "T.TMEMPool": "Hands out buffers from tensor memory.",
    },
)
def _pool(call: Call) -> Value:
    call.parser.escaped += [argument.value for argument in call.ordered()]
    name = call.entry.name.rpartition(".")[2]
    return Foreign(name, name)


_POOLED = {
    "SMEMPool": ("alloc", "alloc_tcgen05_mma_AB"),
    "TMEMPool": ("alloc", "alloc_sf", "alloc_tcgen05_mma_A", "alloc_tcgen05_mma_C", "alloc_tcgen05_mma_D"),
}


@dialect.builtin(
    Category.SPECIAL,
    {
        f"{pool}:{method}": "Takes a buffer from the pool."
        for pool, names in _POOLED.items()
        for method in names
    },
)
def _pooled(call: Call) -> Value:
    scope = (
        "tmem"
        if call.entry.name.startswith("TMEM")
        else call["scope"].value
        if call.given("scope")
        else "shared.dyn"
    )
    dtype = call["dtype"]
    ty = BufferType(
        call.span,
        to_dtype(call.parser, dtype) if isinstance(dtype.value, str) else None,
        scope if isinstance(scope, str) else None,
        to_shape(call.parser, call["shape"]),
    )
    return declare(call.parser, Buffer(call.span, ty), Opaque(call.span, PointerType()), call.span)


@dialect.builtin(
    Category.SPECIAL,
    {
        "T.wg_reg_tile": "Allocates a register tile with one row for each thread of a warpgroup.",
        "T.alloc_tcgen05_ldst_frag": "Allocates the registers that a tcgen05 load or store moves.",
        "T.alloc_cast_frag": "Allocates registers laid out like another fragment, in another dtype.",
    },
)
def _fragment(call: Call) -> Value:
    parser, source = call.parser, call["src"].value
    shape = source.ty.shape if isinstance(source, Buffer) else None
    if columns := call.given("elem_per_thread"):
        shape = access.integer(128, call.span), to_number(parser, columns, "an extent")
    elif tensor_shape := call.given("tensor_shape"):
        shape = to_shape(parser, tensor_shape)
    ty = BufferType(call.span, to_dtype(parser, call["dtype"]), "local", shape)
    return declare(parser, Buffer(call.span, ty), None, call.span)
