"""Tensor types, symbols, and the builtins that allocate and update."""

from __future__ import annotations

from ir_parser.catalog.releases.profile import TVM, TVM_TIRX
from ir_parser.diagnostics.findings import Fault
from ir_parser.dialects.tir.builder import emit
from ir_parser.dialects.tir.builtins.buffers import described_buffer, is_all_of
from ir_parser.dialects.tir.builtins.loops import annotations_of
from ir_parser.dialects.tir.builtins.types import DECLARED
from ir_parser.dialects.tir.convert import opaque, reject, to_dtype, to_list, to_string, wrong_kind
from ir_parser.dialects.tir.dialect import dialect as tir
from ir_parser.dialects.tir.handlers import access
from ir_parser.dialects.tir.handlers.dimensions import DIMENSION
from ir_parser.dialects.tir.handlers.operands import buffer_data
from ir_parser.dialects.tir.lang import objects
from ir_parser.dialects.tvm_tirx.builder import delegate, dialect, is_exact
from ir_parser.dialects.tvm_tirx.handlers.assignment import update
from ir_parser.ir.expr import Buffer, BufferType, Expr, Var
from ir_parser.ir.stmt import AllocBuffer, DeclBuffer
from ir_parser.ir.types import PointerType
from ir_parser.script import rules as core
from ir_parser.script.parser import BuiltinCall, Category
from ir_parser.script.values import FAILED, UNKNOWN, Argument, Value

dialect.builtins |= {
    new: tir.builtins[old]
    for new, old in {
        "T.sblock_alloc_tensor": "T.sblock_alloc_buffer",
        "T.match_tensor": "T.match_buffer",
        "tvm_tirx.backend.cuda.lang.SMEMPool": "T.SMEMPool",
    }.items()
}
# The barriers, pipelines and schedulers only moved to another package.
dialect.builtins |= {
    TVM_TIRX + name.removeprefix(TVM): builtin
    for name, builtin in tir.builtins.items()
    if name.startswith(f"{objects.PACKAGE}.")
}


@dialect.builtin(Category.SPECIAL, {"T.Tensor": "The type of a tensor, for a parameter or an allocation."})
def _tensor_type(call: BuiltinCall) -> Value:
    ty = described_buffer(call).ty
    if printed := call.given("data_alignment"):
        ty.data_alignment = printed.value
    return ty


@dialect.builtin(
    Category.SPECIAL, {"T.dynamic": "A symbol, which gets its value from the shape of a parameter."}
)
def _symbol(call: BuiltinCall) -> Value:
    to_string(call.parser, call["name"], "the symbol's name")
    # The default dtype has not been the same all along the main branch.
    is_known = call.given("dtype") or is_exact(call.parser)
    is_pointer = call["dtype"].value == "handle" or isinstance(call["dtype"].value, Var)
    dtype = to_dtype(call.parser, call["dtype"]) if is_known and not is_pointer else None
    return Var(call.span, dtype, role=DIMENSION)


@dialect.builtin(Category.SPECIAL, {"T.Ptr": "The type of a pointer to a dtype."})
def _pointer_type(call: BuiltinCall) -> Value:
    given = call["element_type"]
    element = None if isinstance(given.value, Var) else to_dtype(call.parser, given)
    scope = to_string(call.parser, call["scope"], "a memory scope")
    return Var(call.span, PointerType(element, scope), role=DECLARED)


@dialect.builtin(
    Category.SPECIAL, {"T.meta_var": "Gives its argument back. A number still becomes a binding."}
)
def _identity(call: BuiltinCall) -> Value:
    return call["value"].value


def _type_argument(call: BuiltinCall) -> BufferType | None:
    given = call["ty_args"]
    wanted = "a list of one type, such as `[T.Tensor(shape, dtype)]`"
    if isinstance(given.value, BufferType) and is_exact(call.parser):
        raise wrong_kind(call.parser, given, wanted)
    items = to_list(call.parser, given, wanted)
    if items is not None and len(items) != 1:
        raise Fault(core.ARGUMENTS, f"`ty_args` must hold one tensor type, not {len(items)}", given.span)
    for item in items or ():
        if isinstance(item.value, BufferType):
            return item.value
        reject(call.parser, item, "a type such as `T.Tensor(shape, dtype)`")
    return None


@dialect.builtin(
    Category.SPECIAL, {"T.alloc_tensor": "Allocates a tensor that lasts to the end of the enclosing scope."}
)
def _allocate(call: BuiltinCall) -> Value:
    if "ty_args" not in call.bound.named and not is_exact(call.parser):
        return delegate(call, "T.alloc_buffer", {})
    ty = _type_argument(call)
    if ty is None:
        return FAILED if call.bound.faulty else UNKNOWN
    tensor = Buffer(call.span, ty)
    emit(call.parser, AllocBuffer(call.span, tensor, annotations_of(call)))
    return tensor


@dialect.builtin(Category.SPECIAL, {"T.decl_tensor": "Declares a tensor over the memory at a pointer."})
def _declare(call: BuiltinCall) -> Value:
    if "ty_args" not in call.bound.named and not is_exact(call.parser):
        return delegate(call, "T.decl_buffer", {})
    data, ty = call.given("data") or call["shape"], _type_argument(call)
    if ty is None:
        call.parser.mark_escaped(data.value)
        return FAILED if call.bound.faulty else UNKNOWN
    if not isinstance(data.value, Expr):
        call.parser.mark_escaped(data.value)
    tensor = Buffer(call.span, ty, is_borrowed=not is_all_of(ty, data.value))
    emit(
        call.parser,
        DeclBuffer(call.span, tensor, data.value if isinstance(data.value, Expr) else opaque(data)),
    )
    return tensor


@dialect.builtin(
    Category.SPECIAL, {"T.local_scalar": "Allocates a mutable scalar, with a first value if given."}
)
def _local_scalar(call: BuiltinCall) -> Value:
    scalar = access.allocate_scalar(call.parser, to_dtype(call.parser, call["dtype"]), "local", call.span)
    if first := call.given("init"):
        access.store(call.parser, scalar.source, Argument(0, call.span), first, call.span)
    return scalar


@dialect.builtin(Category.SPECIAL, {"T.assign": "Stores to a mutable scalar, wherever it was declared."})
def _assign(call: BuiltinCall) -> Value:
    update(call.parser, call["dst"], call["value"])
    return None


@dialect.builtin(Category.SPECIAL, {"T.tensor_store": "Stores a value, as `dest[indices] = value` does."})
def _store(call: BuiltinCall) -> Value:
    return delegate(call, "T.buffer_store", {"buffer": call["dest"]})


@dialect.builtin(Category.INTRINSIC, {"T.tensor_data_ptr": "The address of a tensor, as `.data` gives it."})
def _data(call: BuiltinCall) -> Value:
    tensor = call["tensor"]
    if isinstance(tensor.value, Buffer):
        return buffer_data(tensor.value, call.span)
    reject(call.parser, tensor, "a tensor")
    return UNKNOWN
