"""Allocation and views, which lowering makes explicit."""

from __future__ import annotations

from ir_parser.affine.polynomial import Integer, product, unknown
from ir_parser.diagnostics.findings import Fault
from ir_parser.dialects.relax import rules
from ir_parser.dialects.relax.convert import to_operand
from ir_parser.dialects.relax.operators import operands, require, settings
from ir_parser.dialects.relax.operators.call import OperatorCall
from ir_parser.dialects.relax.operators.family import Result, family
from ir_parser.dialects.relax.operators.operands import Scalar, Shape, expression, scalar, tensor
from ir_parser.dialects.relax.operators.settings import Reader
from ir_parser.dialects.relax.operators.tensor import Tensor
from ir_parser.ir.expr import IntImm
from ir_parser.ir.relax import Constant, RelaxCall, RelaxExpr, RelaxVar, Tuple
from ir_parser.ir.relax_types import AnyType, RelaxType, ShapeType, TupleType
from ir_parser.ir.types import INT64, VOID, DType, parse_dtype
from ir_parser.script.values import Argument

_PLANNED_STORAGE = {"memory.alloc_storage": "Allocates storage, in a memory plan."}
_VM_STORAGE = {"vm.alloc_storage": "Allocates storage, as an instruction of the virtual machine."}
_PLANNED_TENSOR = {"memory.alloc_tensor": "A tensor at an offset in some storage, in a memory plan."}
_VM_TENSOR = {
    "vm.alloc_tensor": "A tensor at an offset in some storage, as an instruction of the virtual machine."
}
_RELEASES = {
    "memory.kill_storage": "Marks the end of some storage's life.",
    "memory.kill_tensor": "Marks the end of a tensor's life.",
    "vm.kill_object": "Frees the virtual machine's register that holds an object.",
}


def _dtype(site: OperatorCall, argument: Argument) -> DType | None:
    """Read a dtype that is an operand: a string, or what `R.dtype` makes of one."""
    value, span = argument
    if not isinstance(value, str | DType):
        operands.add(site, argument)
        named = parse_dtype(str(value.value)) if isinstance(value, Constant) else None
        return None if named == VOID else named
    site.args.append(Constant(span, AnyType(), str(value)))
    return settings.dtype(site, argument)


def _anything(site: OperatorCall, argument: Argument) -> RelaxType | None:
    if isinstance(argument.value, tuple | list):
        operands.add_tuple(site, argument)
        return None
    return expression(site, argument)


def _shape_if_any(site: OperatorCall, argument: Argument) -> Shape:
    if isinstance(argument.value, RelaxExpr) and isinstance(argument.value.ty, ShapeType):
        return operands.shape_value(site, argument)
    _anything(site, argument)
    return Shape(argument.span)


@family(_PLANNED_STORAGE, _anything, scalar, expression, _dtype)
@family(_VM_STORAGE, _anything, scalar, _dtype, expression)
def _storage(site: OperatorCall, *_: object) -> Result:
    return AnyType()


@family({"builtin.alloc_tensor": "Allocates a tensor."}, operands.shape_value, _dtype, scalar, expression)
def _allocate(site: OperatorCall, shape: Shape, dtype: DType | None, *_: object) -> Result:
    if isinstance(site.args[0], RelaxVar | RelaxCall) and shape.ndim is not None:
        raise site.fault("shape", "must be written out here, as `R.shape([...])`")
    return shape.given_to(site.blank()).typed(dtype)


@family(_PLANNED_TENSOR, expression, scalar, operands.shape_value, _dtype, scalar)
@family(_VM_TENSOR, expression, scalar, _shape_if_any, _dtype, scalar)
def _place(
    site: OperatorCall, _: object, offset: Scalar, shape: Shape, dtype: DType | None, device: Scalar
) -> Result:
    if "runtime_device_ind" not in site.call.bound.named:
        site.args[4] = IntImm(site.span, INT64, 0)
    result = shape.as_tensor() if site.name in _VM_TENSOR else shape.given_to(site.blank())
    return result.typed(dtype)


def _converted(site: OperatorCall, argument: Argument) -> None:
    site.args.append(to_operand(site.call.parser, argument))


@family(
    {"vm.call_tir_dyn": "Calls a TIR function whose last argument is a shape to unpack."}, *[_converted] * 2
)
@family(_RELEASES, expression)
def _effect(site: OperatorCall, *_: object) -> Result:
    return TupleType()


@family(
    {"memory.ensure_zero_offset": "The tensor, or a copy if it starts at an offset in its storage."},
    expression,
)
def _zero_offset(site: OperatorCall, x: RelaxType | None) -> Result:
    return x


@family({"stop_lift_params": "Keeps what follows out of the transformation of parameters."}, tensor)
def _stop_lifting(site: OperatorCall, x: Tensor) -> Result:
    site.op = "relax.builtin.stop_lift_params"
    return x


def _or_unchanged(reader: Reader) -> Reader:
    """Read an operand of a view, for which an empty tuple or a null value means "as it is"."""

    def read(site: OperatorCall, argument: Argument) -> object:
        value, span = argument
        if value is None and reader is _dtype:
            site.args.append(RelaxCall(span, AnyType(), "relax.null_value", ()))
        elif value is None:
            site.args.append(Tuple(span, TupleType(), ()))
        elif isinstance(value, RelaxExpr) and (
            (isinstance(value.ty, TupleType) and not value.ty.fields)
            or (isinstance(value, RelaxCall) and value.op == "relax.null_value")
        ):
            site.args.append(value)
        else:
            return (reader(site, argument),)
        return ()

    return read


def _bytes(x: Tensor) -> Integer:
    if x.shape is None or x.dtype is None or x.dtype.scalable:
        return unknown()
    return product(x.shape) * ((x.dtype.bits * x.dtype.lanes + 7) // 8)


@family(
    {"memory.view": "The same memory with another shape, dtype or offset."},
    tensor,
    *map(_or_unchanged, (operands.shape, _dtype, scalar)),
)
def _view(
    site: OperatorCall,
    x: Tensor,
    shape: tuple[Shape, ...],
    dtype: tuple[DType | None, ...],
    offset: tuple[Scalar, ...],
) -> Result:
    view = (shape[0].as_tensor() if shape else x).typed(dtype[0] if dtype else x.dtype).on(x.vdevice)
    start = 0
    if offset:
        require.dtype(Tensor(offset[0].span, dtype=offset[0].dtype), "int64")
        start = offset[0].value if isinstance(offset[0].value, int) else 0
    needed, held = _bytes(view) + start, _bytes(x)
    if isinstance(excess := needed - held, int) and excess > 0:
        sizes = f"{x.name} holds {x.show(held)} bytes, but the view reaches to byte {x.show(needed)}"
        raise require.shape_fault(sizes, view)
    if not shape and not dtype and start > 0:
        message = f"a view of all of {x.name} cannot start {start} bytes into it; give a smaller shape"
        raise Fault(rules.OPERAND_SHAPE, message, offset[0].span)
    if not dtype and x.shape is not None and view.shape is not None:
        needed, held = product(view.shape), product(x.shape)
        if isinstance(excess := needed - held, int) and excess > 0:
            sizes = f"{x.name} has {x.show(held)} elements, but the view has {x.show(needed)}"
            raise require.shape_fault(sizes, view)
    return view
