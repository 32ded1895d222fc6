"""The parts of a node, a type or a container, under the names that TVM's object paths give them."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import NamedTuple

from ir_parser.ir.expr import Binary, Buffer, Call, Unary, Var
from ir_parser.ir.node import IGNORED, NOTE, DefRegion, Node
from ir_parser.ir.paths.object_path import GlobalName, Step, StepKind
from ir_parser.ir.relax import RelaxVar
from ir_parser.ir.relax_types import FuncType, Shape, ShapeType, TensorType, TupleType
from ir_parser.ir.stmt import IRModule, SBlock
from ir_parser.ir.types import DType, PointerType

Variable = Var | Buffer | RelaxVar


class Field(NamedTuple):
    step: Step
    attribute: str
    """The attribute's name in Python. It differs from TVM's name if that is a Python keyword."""
    region: DefRegion = DefRegion.NONE
    ignored: bool = False


class Part(NamedTuple):
    step: Step
    value: object
    region: DefRegion = DefRegion.NONE


@dataclasses.dataclass(frozen=True, eq=False)
class TensorShape:
    """A tensor type's shape. To TVM it is an expression, which has a type of its own."""

    values: Shape

    @property
    def ty(self) -> ShapeType:
        return ShapeType(self.values)


@lru_cache(maxsize=256)
def attribute(name: str) -> Step:
    return Step(StepKind.ATTRIBUTE, name)


@lru_cache(maxsize=4096)
def array_index(index: int) -> Step:
    return Step(StepKind.ARRAY_INDEX, index)


def _plain(*names: str, ignored: bool = False) -> tuple[Field, ...]:
    return tuple(Field(attribute(name), name, ignored=ignored) for name in names)


_TYPE_FIELDS: dict[type, tuple[Field, ...]] = {
    TensorType: _plain("shape", "dtype", "vdevice", "ndim"),
    TensorShape: _plain("ty", ignored=True) + _plain("values"),
    ShapeType: _plain("values", "ndim"),
    TupleType: _plain("fields"),
    FuncType: (Field(attribute("params"), "params", DefRegion.RECURSIVE), *_plain("ret", "purity")),
    PointerType: _plain("element_type", "storage_scope"),
}


@cache
def declared_fields(kind: type) -> tuple[Field, ...]:
    """Return the fields that a class shares with TVM's; none if it is no class of the IR."""
    if not issubclass(kind, Node):
        return _TYPE_FIELDS.get(kind, ())
    return tuple(
        Field(
            attribute(field.name.removesuffix("_")),
            field.name,
            field.metadata.get("region", DefRegion.NONE),
            field.metadata == IGNORED,
        )
        for field in dataclasses.fields(kind)[1:]
        if field.metadata != NOTE
    )


def read(owner: object, field: Field) -> object:
    value = getattr(owner, field.attribute)
    if isinstance(owner, IRModule):
        return {GlobalName(name): function for name, function in value.items()}
    if isinstance(owner, TensorType) and field.attribute == "shape" and value is not None:
        return TensorShape(value)
    return value


def parts(value: object) -> list[Part]:
    """Return the structural parts, in the order of their declaration."""
    kind: type = type(value)
    if fields := declared_fields(kind):
        return [Part(field.step, read(value, field), field.region) for field in fields if not field.ignored]
    if isinstance(value, tuple | list):
        return [Part(array_index(index), item) for index, item in enumerate(value)]
    if isinstance(value, Mapping):
        named = ((key, item) for key, item in value.items() if isinstance(key, str | GlobalName))
        return [Part(Step(StepKind.MAP_VALUE, key), item) for key, item in named]
    return []


def kind_of(value: object) -> str:
    """Return the name of TVM's class for a node or type, without its namespace."""
    if isinstance(value, Binary | Unary):
        return value.op
    if isinstance(value, RelaxVar):
        return "DataflowVar" if value.is_dataflow else "Var"
    if isinstance(value, DType):
        return "PrimType"
    return getattr(value, "ir_class", "") or type(value).__name__.removeprefix("Relax")


def is_inferred(owner: object, name: object) -> bool:
    """Whether a field that is None was left for TVM to fill in."""
    return isinstance(owner, SBlock) and name in ("reads", "writes")


def is_rewritten(value: object) -> bool:
    """Whether the node is a call that keeps its builtin's name, since TVM builds something else of it."""
    return isinstance(value, Call) and "." in value.op and not value.op.startswith(("tirx.", "prim.", "ir."))
