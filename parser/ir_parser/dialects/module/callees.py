"""A module's functions as its graphs see them: by name and type alone, so that their bodies can change."""

from __future__ import annotations

from dataclasses import dataclass, field

from ir_parser.ir.expr import Buffer, Var
from ir_parser.ir.kinds import Kind
from ir_parser.ir.node import Node
from ir_parser.ir.relax import RelaxFunction
from ir_parser.ir.relax_types import FuncType, RelaxType, TensorType, TupleType
from ir_parser.ir.stmt import PrimFunc
from ir_parser.ir.types import DType


class CalleeKind(Kind):
    PRIM_FUNC = "PrimFunc"
    RELAX_FUNCTION = "Relax function"
    FUNCTION = "function"
    """A member of a module whose dialect is not known."""


@dataclass(frozen=True)
class Callee:
    module: str
    name: str
    kind: CalleeKind
    type: FuncType = field(compare=False)
    fingerprint: object = field(init=False)
    """What is compared in place of the type, whose variables are new in each parse."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "fingerprint", _fingerprint(self.type))

    def parameter_key(self, index: int) -> str:
        """Return the name under which the module records where a parameter is defined."""
        return f"{self.module}.{self.name}.{index}"


def _fingerprint(ty: RelaxType | None) -> object:
    match ty:
        case FuncType(params=params, ret=ret, purity=purity):
            return params is None, _fingerprint(TupleType(params or ())), _fingerprint(ret), purity
        case TupleType(fields=fields):
            return tuple(map(_fingerprint, fields))
        case TensorType(shape=shape):
            return str(ty), ty.exact, [(type(extent), extent.ty) for extent in shape or ()]
    return str(ty)


def defined(module: str, function: Node) -> Callee | None:
    if isinstance(function, RelaxFunction) and isinstance(function.ty, FuncType):
        return Callee(module, function.name, CalleeKind.RELAX_FUNCTION, function.ty)
    if not isinstance(function, PrimFunc):
        return None
    ty = FuncType(tuple(map(_parameter_type, function.params)), function.ret_type or TupleType())
    return Callee(module, function.name, CalleeKind.PRIM_FUNC, ty)


def _parameter_type(param: Var | Buffer) -> RelaxType | None:
    if isinstance(param, Buffer):
        return TensorType(param.ty.shape, param.ty.dtype)
    return param.ty if isinstance(param.ty, DType) else None
