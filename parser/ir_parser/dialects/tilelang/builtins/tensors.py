"""The types of parameters, their symbolic extents, and outputs."""

from __future__ import annotations

import re

from ir_parser.catalog.model import Entry
from ir_parser.diagnostics.findings import Fault
from ir_parser.dialects.tilelang import rules
from ir_parser.dialects.tilelang.builder import dialect, program_of, short_name
from ir_parser.dialects.tilelang.convert import to_dtype, to_shape, to_tile
from ir_parser.dialects.tilelang.values import FRAGMENT, GLOBAL, LOCAL, Dtype, memory_of
from ir_parser.dialects.tir.builder import builder_of
from ir_parser.dialects.tir.convert import to_string
from ir_parser.ir.expr import Buffer, Role, Var
from ir_parser.ir.expr import Call as CallNode
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.types import parse_dtype
from ir_parser.script.binder import Arguments
from ir_parser.script.parser import BuiltinCall, Category, Parser
from ir_parser.script.python import calls
from ir_parser.script.values import UNKNOWN, Argument, Unknown, Value

_SCOPES = {"SharedBuffer": "shared.dyn", "FragmentBuffer": FRAGMENT, "LocalBuffer": LOCAL}
_TYPES = {
    "Tensor": "The type of a tensor parameter.",
    "StridedTensor": "The type of a tensor parameter with given strides.",
    "Buffer": "The type of a tensor parameter.",
    "SharedBuffer": "The type of a macro's parameter in shared memory.",
    "FragmentBuffer": "The type of a macro's parameter that is a fragment.",
    "LocalBuffer": "The type of a macro's parameter that is private to each thread.",
}
_DYNAMIC = Role(NameKind.DYNAMIC_EXTENT, detail="It is read from the tensors at each call.")


def _float32(call: BuiltinCall) -> Argument:
    return call.given("dtype") or Argument("float32", call.span)


@dialect.builtin(Category.SPECIAL, _TYPES)
def _tensor(call: BuiltinCall) -> Value:
    parser, scope, data = call.parser, call.given("scope"), call.given("data")
    default = _SCOPES.get(short_name(call), GLOBAL)
    tile = to_tile(
        call, call["shape"], _float32(call), to_string(parser, scope, "a scope") if scope else default
    )
    if strides := call.given("strides"):
        tile.ty.strides = to_shape(parser, strides) or ()
        if tile.ty.strides and tile.ty.shape and len(tile.ty.strides) != len(tile.ty.shape):
            message = f"there are {len(tile.ty.shape)} extents but {len(tile.ty.strides)} strides"
            parser.report(rules.TILE_SHAPE, message, strides.span)
    if data:
        match data.value:
            case CallNode(op="tirx.buffer_data", args=(Buffer() as source,)):
                tile.viewed, tile.ty.storage_scope = memory_of(source), source.ty.storage_scope
            case _:
                tile.ty.storage_scope = None
    return tile


def _subscript(parser: Parser, entry: Entry, index: Argument) -> Value:
    """Read `T.Tensor[(M, N), dtype]` and `T.Tensor[M, N]`."""
    if entry.catalog.package != dialect.token or entry.name.rpartition(".")[2] not in _TYPES:
        return NotImplemented
    given = index.items() if isinstance(index.value, tuple) else [index]
    if not any(isinstance(item.value, tuple | list | str) for item in given):
        if any(isinstance(item.value, Unknown) for item in given[-1:]) and len(given) <= 2:
            # It may be a shape and a dtype, or two extents.
            return UNKNOWN
        given = [index]
    return calls.call(parser, entry, Arguments(given), index.span)


dialect.subscripts.append(_subscript)


@dialect.builtin(
    Category.SPECIAL,
    {
        "make_tensor": "Views a pointer as a tensor.",
        "make_tensor_from_addr": "Views an address as a tensor.",
        "match_buffer": "Views a handle parameter, or a region, as a tensor.",
    },
)
def _over_pointer(call: BuiltinCall) -> Value:
    call.parser.mark_escaped(*[argument.value for argument in call.ordered()[:1]])
    shape = call.given("shape")
    return to_tile(call, shape, _float32(call), GLOBAL) if shape else UNKNOWN


@dialect.builtin(Category.SPECIAL, {"empty": "Makes a tensor for the kernel to fill and return."})
def _empty(call: BuiltinCall) -> Value:
    given, dtype = call.bound.rest, _float32(call)
    if given and isinstance(given[0].value, tuple | list | Unknown) and len(given) <= 2:
        if (
            len(given) == 2
            and not isinstance(given[0].value, tuple | list)
            and not isinstance(given[1].value, str)
        ):
            shape, dtype = (
                Argument(Unknown("?"), call.span),
                call.given("dtype") or Argument(Unknown("?"), call.span),
            )
        else:
            shape, dtype = given[0], given[1] if len(given) == 2 else dtype
    else:
        shape = Argument(Unknown("?") if given is None else tuple(map(_labelled, given)), call.span)
    tile = to_tile(call, shape, dtype, GLOBAL)
    tile.kind = NameKind.OUTPUT
    if program := program_of(call.parser):
        program.params.append(tile)
        program.outputs += [] if builder_of(call.parser).undecided else [tile]
    return tile


def _labelled(extent: Argument) -> Value:
    return Unknown(extent.span.text()) if extent.value is UNKNOWN else extent.value


def _names(call: BuiltinCall) -> list[str] | None:
    text = to_string(call.parser, call["name"], 'names such as "M, N"')
    return None if text is None else re.split(r"\s*,\s*" if "," in text else r"\s+", text)


def _one_or_all(values: list[Value]) -> Value:
    return values[0] if len(values) == 1 else tuple(values)


@dialect.builtin(
    Category.SPECIAL,
    dict.fromkeys(["dynamic", "symbolic"], "Declares extents that stay symbolic in the compiled kernel."),
)
def _dynamic(call: BuiltinCall) -> Value:
    names, dtype = _names(call), to_dtype(call.parser, call["dtype"])
    return _one_or_all([Var(call.span, dtype, role=_DYNAMIC) for _ in names]) if names else UNKNOWN


@dialect.builtin(
    Category.SPECIAL,
    {"const": "Declares extents that are read from the tensors, and compiled in as constants."},
)
def _const(call: BuiltinCall) -> Value:
    parser, names = call.parser, _names(call)
    program = program_of(parser)
    if program and not program.is_eager:
        raise Fault(
            rules.KERNEL_STRUCTURE,
            f"`{call.name}` works only where the `@tilelang.jit` function is the kernel; use `T.dynamic`",
        )
    if not (names and program and program.source):
        return UNKNOWN
    values = [parser.run.examples.of_parameter(parser, program.source, name) for name in names]
    unknown = [name for name, value in zip(names, values, strict=True) if value is UNKNOWN]
    program.constants |= dict.fromkeys(unknown, call["name"].span)
    return _one_or_all(
        [Unknown(name) if name in unknown else value for name, value in zip(names, values, strict=True)]
    )


@dialect.builtin(Category.SPECIAL, {"dtype": "The dtype that a string, or a NumPy or PyTorch dtype, names."})
def _dtype(call: BuiltinCall) -> Value:
    value = call["value"].value
    dtype = parse_dtype(value) if isinstance(value, str) else None
    return Dtype(dtype) if dtype else UNKNOWN
