"""Declaring, allocating and matching buffers."""

from __future__ import annotations

import ast

from ir_parser.affine.expressions import to_integer
from ir_parser.affine.linear import constant_difference
from ir_parser.affine.polynomial import product
from ir_parser.catalog.model import Entry
from ir_parser.diagnostics.findings import Fault
from ir_parser.dialects.tir import migration, rules
from ir_parser.dialects.tir.arithmetic import operate
from ir_parser.dialects.tir.builder import FunctionScope, Marker, at_top_of, builder_of, dialect, emit
from ir_parser.dialects.tir.builtins import layouts
from ir_parser.dialects.tir.builtins.blocks import BlockScope, require_schedulable
from ir_parser.dialects.tir.builtins.loops import annotations_of
from ir_parser.dialects.tir.builtins.types import bind_value
from ir_parser.dialects.tir.convert import (
    defined_here,
    opaque,
    reject,
    to_dtype,
    to_list,
    to_number,
    to_string,
)
from ir_parser.dialects.tir.handlers import access
from ir_parser.dialects.tir.values import TirScopeKind
from ir_parser.ir.expr import (
    Buffer,
    BufferType,
    Expr,
    FloatImm,
    IntImm,
    Opaque,
    Role,
    TensorLoad,
    TensorRegion,
    Var,
)
from ir_parser.ir.expr import Call as CallNode
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.printer import show_shape
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import AllocBuffer, DeclBuffer, MatchBufferRegion
from ir_parser.ir.types import INT32, DType, PointerType, parse_dtype
from ir_parser.script import edits
from ir_parser.script import rules as core
from ir_parser.script.binder import Arguments
from ir_parser.script.parser import BuiltinCall, Category, Parser
from ir_parser.script.python import calls
from ir_parser.script.values import UNKNOWN, Argument, Unknown, Value

_IMPLIED = Role(NameKind.BUFFER_FIELD, detail="Only a parameter or T.match_buffer can give it a value.")


def to_shape(parser: Parser, shape: Argument) -> tuple[Expr, ...] | None:
    function = builder_of(parser).function
    is_spelt = function is not None and shape.span.node in function.shape_strings
    if is_spelt or isinstance(shape.value, int) or (isinstance(shape.value, Expr) and shape.value.dtype):
        return (_dimension(parser, shape),)
    if isinstance(shape.value, Unknown) and function:
        function.unknown_definitions.append(shape.span)
    dimensions = to_list(parser, shape, "a shape such as (128, 64)")
    return None if dimensions is None else tuple(_dimension(parser, item) for item in dimensions)


def _dimension(parser: Parser, item: Argument) -> Expr:
    function = builder_of(parser).function
    if isinstance(item.value, str) and function:
        item = function.shape_strings.get(item.span.node, item)
        profile = migration.written(parser)
        if profile.translated and not profile.exact:
            # The first states of the main branch still took a string for a symbol.
            function.unknown_definitions.append(item.span)
            return opaque(item)
    return to_number(parser, item, "an extent")


def without_floats(
    parser: Parser, shape: tuple[Expr, ...] | None, may_lay_out: bool = True, has_offset: bool = False
) -> tuple[Expr, ...] | None:
    """Report the float extents that TVM trips on: any in a default layout, or else the first.

    The first gives its dtype to the default offset.
    """
    function = builder_of(parser).function
    if not (shape and function and migration.written(parser).s_tir_flag):
        return shape
    is_laid_out = may_lay_out and (function.is_in_python or function.s_tir is False)
    judged = len(shape) if is_laid_out else 0 if has_offset else 1
    return (*(_whole(parser, extent) for extent in shape[:judged]), *shape[judged:])


def _whole(parser: Parser, extent: Expr) -> Expr:
    if not isinstance(extent, FloatImm):
        return extent
    text = extent.span.text()
    message = f"an extent must be an integer, but `{text}` is the float {extent.value}"
    parser.report(core.ARGUMENT_TYPE, message, extent.span)
    return Opaque(extent.span, None, text)


def _dtype(call: BuiltinCall) -> DType | None:
    value = call["dtype"].value
    if isinstance(value, Entry) and value.dtype and call.entry.name in ("T.decl_buffer", "T.decl_scalar"):
        return parse_dtype(value.dtype)
    return to_dtype(call.parser, call["dtype"])


def _scope(call: BuiltinCall) -> str | None:
    data = call.given("data")
    if data and not (isinstance(data.value, Expr) and isinstance(data.value.ty, PointerType)):
        reject(call.parser, data, "a pointer such as `A.data`")
        return None
    if data and isinstance(data.value, Expr) and isinstance(data.value.ty, PointerType):
        return data.value.ty.storage_scope
    scope = to_string(call.parser, call["scope"], 'a memory scope such as "shared"')
    return "global" if scope == "" else scope


def _strides(call: BuiltinCall, index_type: DType | None) -> tuple[Expr, ...]:
    given = call.given("strides")
    strides = to_list(call.parser, given, "a list of strides") if given else None
    return tuple(
        Var(item.span, index_type, item.value, _IMPLIED)
        if isinstance(item.value, str)
        else to_number(call.parser, item, "a stride")
        for item in strides or ()
    )


def _buffer(call: BuiltinCall, shape: tuple[Expr, ...] | None, dtype: DType | None) -> Buffer:
    given, factor = call.given("elem_offset") or call.given("byte_offset"), call["offset_factor"]
    layout, scope = call.bound.named.get("layout"), _scope(call)
    may_lay_out = (layout is None or layout.value == "default") and not (scope or "").startswith("trn.")
    shape = without_floats(call.parser, shape, may_lay_out, has_offset=bool(given or factor.value))
    index_type = shape[0].dtype if shape else INT32
    offset = to_number(call.parser, given, "an offset") if given else None
    if offset and not call.given("elem_offset"):
        offset = _in_elements(offset, dtype)
    if offset is None and isinstance(factor.value, int) and factor.value:
        offset = Var(factor.span, index_type, "elem_offset", _IMPLIED)
    strides = _strides(call, index_type if call.entry.name == "T.match_buffer" else INT32)
    ty = BufferType(call.span, dtype, scope, shape, strides, offset)
    if (align := call.given("align")) and not (isinstance(align.value, int) and align.value <= 0):
        ty.data_alignment = align.value
    if factor.value != 0 and call.entry.takes("offset_factor"):
        ty.offset_factor = factor.value
    address = call.given("allocated_addr")
    ty.layout, ty.allocated_addr = layout.value if layout else "default", address and address.value
    if not migration.written(call.parser).default_layouts:
        # There, "default" in the IR stands for having no layout.
        ty.layout = (
            "default" if ty.layout is None or not layout else UNKNOWN if ty.layout == "default" else ty.layout
        )
    elif ty.layout == "default" and builder_of(call.parser).s_tir:
        ty.layout = None
    data = call.given("data")
    layouts.place(call.parser, ty, layout, is_allocated=data is None and "alloc" in call.entry.name)
    return Buffer(call.span, ty, is_borrowed=data is not None and not is_all_of(ty, data.value))


def _in_elements(byte_offset: Expr, dtype: DType | None) -> Expr:
    span = byte_offset.span
    if not (dtype and dtype.bits and byte_offset.dtype and byte_offset.dtype.is_integer):
        return Opaque(span, byte_offset.ty, "", (byte_offset,))
    bits = operate("Mul", byte_offset, access.integer(8, span), span)
    return operate("FloorDiv", bits, access.integer(dtype.bits, span), span)


def is_all_of(view: BufferType, data: Value) -> bool:
    """Whether a view has exactly the elements of the buffer whose `data` it is given."""
    match data:
        case CallNode(op="tirx.buffer_data", args=(Buffer(ty=own, is_borrowed=False),)) if (
            view.shape and own.shape and view.dtype == own.dtype and not (view.elem_offset or own.strides)
        ):
            return product(map(to_integer, view.shape)) == product(map(to_integer, own.shape))
    return False


@dialect.builtin(
    Category.SPECIAL,
    {
        "T.Buffer": "The type of a buffer parameter.",
        "T.buffer": "Describes a buffer without declaring it.",
    },
)
def _describe(call: BuiltinCall) -> Buffer:
    buffer, parser = described_buffer(call), call.parser
    if parser.token == dialect.token and migration.written(parser).undeclared_buffers:
        parser.mark_escaped(buffer)
        if call.given("data") and isinstance(edits.parent(call.span.origin, call.span.node), ast.Assign):
            migration.report_undeclared_buffer(call)
    return buffer


@dialect.builtin(Category.SPECIAL, {"T.buffer_decl": "An older name of T.Buffer."})
def _describe_by_older_name(call: BuiltinCall) -> Value:
    parser, given = call.parser, call.bound
    arguments = Arguments(given.rest or [], given.extra, given.rest is None, given.more_extra)
    return calls.call(parser, parser.language.catalog.find("T.buffer"), arguments, call.span)


def described_buffer(call: BuiltinCall) -> Buffer:
    return _buffer(call, to_shape(call.parser, call["shape"]), _dtype(call))


@dialect.builtin(
    Category.SPECIAL,
    {
        "T.alloc_buffer": "Allocates a buffer that lasts to the end of the enclosing scope.",
        "T.alloc_local": "Allocates a buffer that is private to each thread.",
        "T.alloc_shared": "Allocates a buffer in shared memory.",
        "T.tmem": "Allocates a buffer in tensor memory.",
    },
)
def _allocate(call: BuiltinCall) -> Value:
    if call.entry.name == "T.alloc_buffer" and not migration.written(call.parser).allocation_is_statement:
        migration.report_block_allocation(call)
        return _give_to_block(call)
    buffer = described_buffer(call)
    emit(call.parser, AllocBuffer(call.span, buffer, annotations_of(call)))
    return buffer


@dialect.builtin(
    Category.SPECIAL,
    {"T.sblock_alloc_buffer": "Allocates a buffer that belongs to the enclosing block or the root."},
)
def _allocate_in_block(call: BuiltinCall) -> Value:
    require_schedulable(call, "; otherwise use `T.alloc_buffer`")
    return _give_to_block(call)


def _give_to_block(call: BuiltinCall) -> Buffer:
    buffer, builder = described_buffer(call), builder_of(call.parser)
    if block := builder.nearest(BlockScope):
        block.buffers.append(buffer)
    elif builder.function and not builder.undecided:
        builder.function.root_buffers.append(buffer)
    else:
        emit(call.parser, AllocBuffer(call.span, buffer))
    return buffer


def declare(parser: Parser, buffer: Buffer, data: Expr | None, span: Span) -> Buffer:
    """Emit a buffer over existing memory, or over its own if there is no `data`."""
    emit(parser, DeclBuffer(span, buffer, data) if data else AllocBuffer(span, buffer))
    if not migration.written(parser).translated:
        Marker(span, TirScopeKind.DECLARATION).enter(parser)
    return buffer


def _data(call: BuiltinCall) -> Expr | None:
    data = call.given("data")
    return data and (data.value if isinstance(data.value, Expr) else opaque(data))


@dialect.builtin(
    Category.SPECIAL, {"T.decl_buffer": "Declares a buffer over `data`, or allocates one without it."}
)
def _declare(call: BuiltinCall) -> Value:
    buffer, address = described_buffer(call), call.given("allocated_addr")
    scope = call["scope"].value
    if (
        scope == "tmem"
        and (address is None or call.given("data"))
        and not isinstance(call["data"].value, Unknown)
    ):
        call.parser.report(
            core.ARGUMENTS, "a buffer in tmem takes `allocated_addr`, and no `data`", call.span
        )
    elif (
        scope in ("global", "shared", "shared.dyn", "local")
        and address
        and not isinstance(address.value, Unknown)
    ):
        call.parser.report(
            core.ARGUMENTS, f"a buffer in {scope} memory cannot have `allocated_addr`", address.span
        )
    return declare(call.parser, buffer, _data(call), call.span)


@dialect.builtin(
    Category.SPECIAL,
    {
        "T.local_scalar": "Allocates a mutable scalar that is private to each thread.",
        "T.shared_scalar": "Allocates a mutable scalar in shared memory.",
        "T.alloc_scalar": "Allocates a mutable scalar in a memory scope.",
    },
)
def _allocate_scalar(call: BuiltinCall) -> Value:
    scope = {"T.local_scalar": "local", "T.shared_scalar": "shared"}.get(call.entry.name) or _scope(call)
    return access.allocate_scalar(call.parser, _dtype(call), scope, call.span)


@dialect.builtin(
    Category.SPECIAL,
    {
        "T.allocate": "Allocates memory, and gives a pointer to it.",
        "T.allocate_const": "Embeds constant data, and gives a pointer to it.",
    },
)
def _allocate_memory(call: BuiltinCall) -> Value:
    parser, scope = call.parser, call["scope"].value if call.entry.takes("scope") else "global"
    ty = PointerType(_dtype(call), scope or "global" if isinstance(scope, str) else None)
    memory = Opaque(call.span, ty, "", to_shape(parser, call["extents"]) or ())
    return bind_value(parser, memory, ty, call.span)


@dialect.builtin(Category.SPECIAL, {"T.decl_scalar": "Declares a mutable scalar over existing memory."})
def _declare_scalar(call: BuiltinCall) -> Value:
    buffer = access.scalar_buffer(_dtype(call), _scope(call), call.span)
    return access.scalar_of(declare(call.parser, buffer, _data(call), call.span))


@dialect.builtin(
    Category.SPECIAL,
    {"T.match_buffer": "Views a handle parameter, or a region inside a block, as a buffer."},
)
def _match(call: BuiltinCall) -> Value:
    parser, param = call.parser, call["param"]
    source = access.point_region(parser, param.value) if isinstance(param.value, TensorLoad) else param.value
    if shape := call.given("shape"):
        buffer = _buffer(call, to_shape(parser, shape), _dtype(call))
    elif isinstance(param.value, TensorRegion):
        buffer = _buffer(call, tuple(part.extent for part in param.value.region), param.value.source.ty.dtype)
    else:
        if isinstance(source, Var | Buffer | TensorRegion):
            parser.report(
                core.ARGUMENTS, f"`{call.name}` needs a shape, unless it is given a region", call.span
            )
        buffer = _buffer(call, None, None)
    if isinstance(source, TensorRegion):
        with parser.recovering(call.span.node):
            _check_region(buffer, source, call)
        if block := at_top_of(call, BlockScope, "block"):
            block.matches.append(MatchBufferRegion(call.span, buffer, source))
            return buffer
    elif isinstance(source, Var | Buffer) and source.ty:
        if _match_parameter(call, source, buffer):
            return buffer
    else:
        reject(parser, param, "a parameter or a region")
    parser.mark_escaped(buffer)
    return buffer


def _match_parameter(call: BuiltinCall, param: Var | Buffer, buffer: Buffer) -> bool:
    function, text = at_top_of(call, FunctionScope, "function"), call["param"].span.text()
    if function is None:
        return False
    kind = param.role.kind if isinstance(param, Var) else param.kind
    if kind not in (NameKind.PARAMETER, NameKind.OPTIONAL_PARAMETER) or param not in function.params:
        call.parser.replay.forbid()  # Only a signature's own variable is surely a parameter next time too.
    if param not in function.params:
        advice = (
            f"; to view part of it, give a region such as `{text}[0:8]`" if isinstance(param, Buffer) else ""
        )
        call.parser.report(rules.MATCH_BUFFER, f"`{text}` is not a parameter{advice}", call["param"].span)
        return False
    if isinstance(param.ty, DType) and not (param.ty.is_integer and param.ty.bits == 64):
        message = f"`{text}` is {param.ty}; annotate it with `T.handle` to match a buffer to it"
        call.parser.report(rules.MATCH_BUFFER, message, call["param"].span)
    if builder_of(call.parser).undecided:
        return False
    function.matched.append((param, buffer))
    if isinstance(data := _data(call), Var):
        call.parser.mark_escaped(data)
    return True


def _check_region(buffer: Buffer, region: TensorRegion, call: BuiltinCall) -> None:
    view, source = buffer.ty, region.source.ty
    owner, related = region.source.name or "the source", defined_here(region.source)
    for parameter, mine, theirs in (
        ("scope", view.storage_scope, source.storage_scope),
        ("dtype", view.dtype, source.dtype),
    ):
        if mine and theirs and mine != theirs:
            message = f'`{owner}` has {parameter} "{theirs}" but the match has "{mine}"'
            raise Fault(rules.MATCH_BUFFER, message, call[parameter].span, *related)
    if view.shape is None:
        return
    extents = [part.extent for part in region.region]
    leading = len(extents) - len(view.shape)
    wanted = [*(IntImm(call.span, INT32, 1) for _ in range(leading)), *view.shape]
    differs = (
        not isinstance(mine, Var) and constant_difference(mine, theirs) not in (0, None)
        for mine, theirs in zip(wanted, extents, strict=False)
    )
    if leading < 0 or any(differs):
        message = f"the region has shape {show_shape(extents)} but the match has {show_shape(view.shape)}"
        raise Fault(rules.MATCH_BUFFER, message, call["shape"].span)


@dialect.builtin(Category.SPECIAL, {"T.buffer_store": "Stores a value, as `buffer[indices] = value` does."})
def _store(call: BuiltinCall) -> Value:
    buffer = call["buffer"]
    if isinstance(buffer.value, Buffer):
        access.store(call.parser, buffer.value, call["indices"], call["value"], call.span)
    else:
        reject(call.parser, buffer, "a buffer to store to")
    return None
