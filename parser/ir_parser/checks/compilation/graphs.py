"""Relax operators that TVM cannot turn into kernels, for want of a shape or a dtype."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import chain, combinations, islice

from ir_parser.checks.compilation import rules
from ir_parser.checks.relax.graph import bindings_in
from ir_parser.diagnostics.findings import Finding
from ir_parser.dialects.relax.operators.broadcast import BINARY
from ir_parser.ir.expr import Expr, IntImm, Var
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.memo import per_statement
from ir_parser.ir.printer import show, show_shape
from ir_parser.ir.relax import (
    If,
    MatchCast,
    Operand,
    RelaxCall,
    RelaxFunction,
    RelaxVar,
    Tuple,
    TupleGetItem,
    VarBinding,
)
from ir_parser.ir.relax_types import Shape, ShapeType, TensorType, TupleType

_NOT_KERNELS = """
    assert_op builtin call_ ccl dist full hint_on_device inspect invoke_ make_closure memory nonzero
    null_value print reshape shape_ size tensor_to_shape to_vdevice unique vm wrap_param
"""
_RUN_AS_THEY_ARE = tuple(f"relax.{start}" for start in _NOT_KERNELS.split())
"""How the names start of the operators that need no shapes, because the virtual machine runs them."""
_DATA_DEPENDENT = ("relax.unique", "relax.nonzero", "relax.tensor_to_shape")
_BITWISE = ("bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_not", "logical_xor")
_DTYPES = {
    **dict.fromkeys(["power", "atan2", "log_add_exp"], ("floats", {"bool", "int", "uint"})),
    **dict.fromkeys(["left_shift", "right_shift"], ("integers", {"bool", "float"})),
    **dict.fromkeys(_BITWISE, ("integers or bool", {"float"})),
    **dict.fromkeys(["logical_and", "logical_or", "logical_not"], ("bool", {"int", "uint", "float"})),
}
"""The operators that parse for any dtype, each with what its kernel takes and the kinds that it refuses."""
_OFFLOADED = ("Codegen", "Composite")
_MOST_OPERANDS = 8
_CAST = "give it one with `R.match_cast`"


def check_graph(function: RelaxFunction) -> Iterator[Finding]:
    if any(key in function.attrs for key in _OFFLOADED):
        return
    # Each variable whose shape only running the function can tell, with the value that is the cause.
    shapeless: dict[Operand, RelaxCall | If] = {}
    # The compiler infers an operator's type again, however little the annotation of its variable says.
    inferred: set[object] = set()
    for binding in bindings_in(function.body):
        value = binding.value
        if isinstance(value, RelaxCall) and isinstance(value.op, str) and not value.ty_args:
            inferred.update(() if isinstance(binding, MatchCast) else [binding.var])
        if (source := _dynamic_source(value, shapeless)) and _is_shapeless(binding.var):
            shapeless[binding.var] = source
        elif (
            isinstance(value, RelaxCall)
            and isinstance(value.op, str)
            and not value.op.startswith(_RUN_AS_THEY_ARE)
        ):
            found = [finding for finding in _in_binding(binding) if finding.subject not in inferred]
            yield from found or (_after(value, shapeless) if shapeless else ())


def _dynamic_source(value: Operand, shapeless: Mapping[Operand, RelaxCall | If]) -> RelaxCall | If | None:
    match value:
        case RelaxCall(op=str(op)) if op in _DATA_DEPENDENT:
            return value
        case RelaxCall(op="relax.reshape", args=(_, shape)):
            return shapeless.get(shape)
        case TupleGetItem():
            return shapeless.get(value.tuple_value)
        case If():
            ends = (branch.body.ty for branch in (value.true_branch, value.false_branch))
            shapes = [ty.shape for ty in ends if isinstance(ty, TensorType) and ty.shape is not None]
            is_known = len(shapes) == 2 and all(isinstance(each, IntImm | Var) for each in chain(*shapes))
            return value if is_known and show_shape(shapes[0]) != show_shape(shapes[1]) else None
    return shapeless.get(value)


def _is_shapeless(operand: Operand) -> bool:
    match operand.ty:
        case TensorType(shape=None) | ShapeType(values=None) | TupleType():
            return True
    return False


def _operands(call: RelaxCall) -> list[Operand]:
    return [item for arg in call.args for item in (arg.fields if isinstance(arg, Tuple) else (arg,))]


def _after(call: RelaxCall, shapeless: Mapping[Operand, RelaxCall | If]) -> Iterator[Finding]:
    tensors = (operand for operand in _operands(call) if isinstance(operand.ty, TensorType))
    if source := next((shapeless[operand] for operand in tensors if operand in shapeless), None):
        cause = (
            "the branches of the `if` give different ones"
            if isinstance(source, If)
            else f"that of `{_name(source)}` depends on data"
        )
        message = f"`{_name(call)}` compiles only for a known shape, and {cause}; {_CAST}"
        yield Finding(rules.OPERATOR, message, call.span, ((source.span, "made here"),), subject=source)


def _name(call: RelaxCall) -> str:
    """Return an operator's name. The text of `x + y` has none."""
    return f"R.{str(call.op).removeprefix('relax.')}"


@per_statement
def _in_binding(binding: VarBinding) -> list[Finding]:
    call = binding.value
    assert isinstance(call, RelaxCall)
    # A call without a type is unknown, or has been blamed.
    if call.ty is None or getattr(call.ty, "placement", None) is not None:
        return []
    checks = _vague_operand, _wrong_dtype, _vague_result, _doubtful_result, _negative_extent
    return [*islice(filter(None, (check(call) for check in checks)), 1)]


def _vague_operand(call: RelaxCall) -> Finding | None:
    for operand in _operands(call):
        ty = operand.ty
        if not (isinstance(operand, RelaxVar) and isinstance(ty, TensorType) and ty.exact):
            continue
        if lacking := "shape" if ty.shape is None else "dtype" if ty.dtype is None else None:
            problem = f"`{_name(call)}` compiles only for a known {lacking}, and `{operand.name}` has none"
            if operand.kind is NameKind.PARAMETER:
                message = f"{problem}; write it in the annotation"
                return Finding(rules.OPERATOR, message, operand.span, ((call.span, "used here"),), operand)
            return Finding(
                rules.OPERATOR, f"{problem}; {_CAST}", call.span, ((operand.span, "made here"),), operand
            )
    return None


def _wrong_dtype(call: RelaxCall) -> Finding | None:
    name = str(call.op).removeprefix("relax.")
    for ty in (operand.ty for operand in call.args) if name in _DTYPES else ():
        wanted, refused = _DTYPES[name]
        if isinstance(ty, TensorType) and ty.dtype and ty.dtype.code in refused:
            message = (
                f"`{_name(call)}` compiles only for {wanted}, not {ty.dtype}; convert it with `R.astype`"
            )
            return Finding(rules.OPERATOR, message, call.span)
    return None


def _vague_result(call: RelaxCall) -> Finding | None:
    """Report a result to which TVM gives no extents, although it knows all about the operands."""
    match call.op, call.args:
        case "relax.squeeze", [RelaxVar(ty=TensorType(shape=tuple(shape)))] if call.attrs.get("axis") is None:
            if not (size := next((extent for extent in shape if isinstance(extent, Var)), None)):
                return None
            problem = f"TVM cannot tell whether {show(size)} is 1; name the `axis`"
        case "relax.zeros" | "relax.ones" | "relax.broadcast_to", [*_, RelaxVar(ty=ShapeType())]:
            problem = "this one is in a variable; write out the extents"
        case _:
            return None
    return Finding(
        rules.OPERATOR, f"`{_name(call)}` compiles only for a known shape, and {problem}", call.span
    )


def _shapes(call: RelaxCall) -> list[Shape]:
    types = (operand.ty for operand in _operands(call))
    return [ty.shape for ty in types if isinstance(ty, TensorType) and ty.shape is not None]


def _paired_extents(call: RelaxCall, one: Shape, other: Shape) -> list[tuple[Expr, Expr]]:
    """Return the extents that TVM must compare to know the shape of the result. An extent of 1 stretches."""
    name, axis = str(call.op).removeprefix("relax."), call.attrs.get("axis")
    if name == "concat" and isinstance(axis, int) and one:
        return [pair for at, pair in enumerate(zip(one, other, strict=False)) if at != axis % len(one)]
    if name == "stack":
        return [*zip(one, other, strict=False)]
    if name not in BINARY and name not in ("where", "matmul"):
        return []
    pairs = [*zip(reversed(one), reversed(other), strict=False)][2 if name == "matmul" else 0 :]
    return [pair for pair in pairs if not any(isinstance(each, IntImm) and each.value == 1 for each in pair)]


def _doubtful_result(call: RelaxCall) -> Finding | None:
    """Report extents that may or may not be equal, so that TVM gives the result no shape."""
    for one, other in combinations(_shapes(call)[:_MOST_OPERANDS], 2):
        for first, second in _paired_extents(call, one, other):
            kinds = {type(first), type(second)}
            if first is not second and Var in kinds and kinds <= {Var, IntImm}:
                message = (
                    f"`{_name(call)}` compiles only for a known shape, and TVM cannot tell whether "
                    f"{show(first)} and {show(second)} are equal in {show_shape(one)} and "
                    f"{show_shape(other)}; use one size for both, or `R.match_cast`"
                )
                return Finding(rules.OPERATOR, message, call.span)
    return None


def _is_impossible(shape: Shape, least: int) -> bool:
    return any(isinstance(extent, IntImm) and extent.value < least for extent in shape)


def _negative_extent(call: RelaxCall) -> Finding | None:
    shape = call.ty.shape if isinstance(call.ty, TensorType) else None
    least = 1 if str(call.op).startswith("relax.nn.conv") else 0
    if not (shape and _is_impossible(shape, least)) or any(
        _is_impossible(each, least) for each in _shapes(call)
    ):
        return None
    cause = (
        "; the window is larger than the padded input"
        if "conv" in _name(call) or "pool" in _name(call)
        else ""
    )
    return Finding(
        rules.OPERATOR,
        f"the result of `{_name(call)}` would have the shape {show_shape(shape)}{cause}",
        call.span,
    )
