"""How Relax types relate: where they surely conflict, what they share, and what a call makes of them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from ir_parser.affine.expressions import to_integer
from ir_parser.affine.linear import constant_difference
from ir_parser.affine.sizes import never_equal
from ir_parser.affine.substitute import substitute
from ir_parser.ir.expr import Expr, IntImm, Opaque, Var
from ir_parser.ir.node import walk
from ir_parser.ir.printer import show
from ir_parser.ir.relax_types import AnyType, FuncType, RelaxType, Shape, ShapeType, TensorType, TupleType
from ir_parser.ir.types import INT64, DType

Shaped = TensorType | ShapeType
Extents = Callable[[Expr, Expr], bool]
"""A function that says whether an expected extent and a found one conflict."""

_COMPARABLE = (TensorType, ShapeType, TupleType, FuncType, DType)


def extents_of(ty: Shaped) -> Shape | None:
    return ty.shape if isinstance(ty, TensorType) else ty.values


def _with_extents(ty: Shaped, extents: Shape | None) -> Shaped:
    return replace(ty, shape=extents) if isinstance(ty, TensorType) else replace(ty, values=extents)


def shapes_in(ty: RelaxType | None) -> Iterator[Shape]:
    if isinstance(ty, TupleType):
        yield from (shape for field in ty.fields for shape in shapes_in(field))
    elif isinstance(ty, Shaped) and (extents := extents_of(ty)):
        yield extents


def variables_in(shape: Shape) -> list[Var]:
    symbolic = [extent for extent in shape if not isinstance(extent, IntImm)]
    return [node for node in walk(symbolic) if isinstance(node, Var)]


def is_complete(ty: RelaxType | None) -> bool:
    """Whether the analysis knows as much of a type as TVM does."""
    if isinstance(ty, TupleType):
        return all(map(is_complete, ty.fields))
    if isinstance(ty, TensorType) and not ty.exact and (ty.shape is None or ty.dtype is None):
        return False
    return ty is not None and not any(
        isinstance(node, Opaque) for shape in shapes_in(ty) for node in walk(shape)
    )


def unequal_constants(expected: Expr, found: Expr) -> bool:
    return isinstance(expected, IntImm) and isinstance(found, IntImm) and expected.value != found.value


def not_provably_equal(expected: Expr, found: Expr) -> bool:
    """Whether no prover could show two extents equal. TVM's prover is stronger than this one."""
    difference = constant_difference(expected, found)
    if difference is None:
        are_plain = isinstance(expected, IntImm | Var) and isinstance(found, IntImm | Var)
        return are_plain or never_equal(to_integer(expected), to_integer(found))
    return difference != 0


def conflict(
    expected: RelaxType | None,
    found: RelaxType | None,
    extents: Extents = unequal_constants,
    *,
    vague: bool = False,
) -> str | None:
    """Say how two types surely differ. With `vague`, it also counts if `found` is the less precise."""
    if not isinstance(expected, _COMPARABLE):
        return None
    if not isinstance(found, _COMPARABLE):
        return "use `R.match_cast` to give it a type" if vague and isinstance(found, AnyType) else None
    if type(expected) is not type(found):
        return "they are different kinds of value"
    if isinstance(expected, TupleType) and isinstance(found, TupleType):
        if len(expected.fields) != len(found.fields):
            return f"they have {len(expected.fields)} and {len(found.fields)} fields"
        reasons = (
            conflict(*pair, extents, vague=vague) for pair in zip(expected.fields, found.fields, strict=True)
        )
        return next((f"in field {index}, {reason}" for index, reason in enumerate(reasons) if reason), None)
    if isinstance(expected, TensorType) and isinstance(found, TensorType):
        if expected.placement is not None or found.placement is not None:
            return None
        if expected.dtype and found.dtype and expected.dtype != found.dtype:
            return "the dtypes differ"
        if vague and found.exact and expected.dtype and not found.dtype:
            return "it lacks a dtype"
        if vague and found.exact and expected.ndim is not None and found.ndim is None:
            return "it lacks a rank"
    if isinstance(expected, Shaped) and isinstance(found, Shaped):
        return _shape_conflict(expected, found, extents)
    if isinstance(expected, FuncType) and isinstance(found, FuncType):
        return "it is not pure" if expected.purity and found.purity is False else None
    return "the dtypes differ" if expected != found else None


def _shape_conflict(expected: Shaped, found: Shaped, extents: Extents) -> str | None:
    if None not in (expected.ndim, found.ndim) and expected.ndim != found.ndim:
        return f"they have {expected.ndim} and {found.ndim} dimensions"
    pairs = zip(extents_of(expected) or (), extents_of(found) or (), strict=False)
    for axis, (wanted, given) in enumerate(pairs):
        if extents(wanted, given):
            return f"axis {axis} is {show(wanted)} in one and {show(given)} in the other"
    return None


def match_variables(param: RelaxType | None, argument: RelaxType | None, found: dict[Var, Expr]) -> None:
    """Record what each bare variable of a parameter's shape stands for. Its first use decides."""
    if isinstance(param, TupleType) and isinstance(argument, TupleType):
        for pair in zip(param.fields, argument.fields, strict=False):
            match_variables(*pair, found)
    elif isinstance(param, Shaped):
        given = extents_of(argument) if isinstance(argument, Shaped) else None
        for axis, extent in enumerate(extents_of(param) or ()):
            if isinstance(extent, Var) and extent.ty == INT64:
                known = given[axis] if given and axis < len(given) else Opaque(extent.span, INT64)
                found.setdefault(extent, known)


def specialise(ty: RelaxType | None, values: Mapping[Var, Expr]) -> RelaxType | None:
    """Substitute values for a type's variables. A shape with any other variable keeps only its rank."""
    if isinstance(ty, TupleType):
        return TupleType(tuple(specialise(field, values) for field in ty.fields))
    extents = extents_of(ty) if isinstance(ty, Shaped) else None
    variables = variables_in(extents or ())
    if not (extents and variables and isinstance(ty, Shaped)):
        return ty
    if any(variable not in values for variable in variables):
        return _with_extents(ty, None)
    if all(values[variable] is variable for variable in variables):
        return ty
    return _with_extents(ty, tuple(substitute(extent, values) for extent in extents))


def restrict(ty: RelaxType | None, visible: Mapping[Var, object]) -> RelaxType | None:
    """Return a type as it is seen where only some variables are defined."""
    return specialise(ty, {variable: variable for variable in visible})


def common(first: RelaxType | None, second: RelaxType | None) -> RelaxType | None:
    """Return the most precise type that covers both types."""
    if first is second or first is None or second is None:
        return first and second
    if (
        isinstance(first, TupleType)
        and isinstance(second, TupleType)
        and len(first.fields) == len(second.fields)
    ):
        return TupleType(tuple(common(*pair) for pair in zip(first.fields, second.fields, strict=True)))
    if not (isinstance(first, Shaped) and isinstance(second, Shaped) and type(first) is type(second)):
        return first if first == second else None
    a, b = extents_of(first), extents_of(second)
    ndim = first.ndim if first.ndim == second.ndim else None
    is_same = (
        a is not None
        and b is not None
        and ndim is not None
        and not any(constant_difference(*pair) != 0 for pair in zip(a, b, strict=True))
    )
    if isinstance(first, TensorType) and isinstance(second, TensorType):
        dtype = first.dtype if first.dtype == second.dtype else None
        return TensorType(a if is_same else None, dtype, ndim, placement=first.placement)
    return ShapeType(a if is_same else None, ndim)
