"""Values that exist while a kernel is traced, but are no part of the IR."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ir_parser.dialects.tir.values import LibraryObject
from ir_parser.ir.expr import Expr
from ir_parser.ir.span import Span
from ir_parser.ir.types import DType
from ir_parser.script.values import Function, Value


@dataclass(frozen=True)
class GlobalPointer:
    """The value of `txl.gptr[...]`."""

    dtype: DType | None
    shape: Value
    """A tuple of extents, a number of dimensions, a function of the scalar parameters, or Unknown."""


@dataclass(frozen=True, eq=False, slots=True)
class Reannotated(Function):
    """A function whose `__annotations__` or `__signature__` was replaced."""

    annotations: Mapping[str, Value] | None = None


@dataclass(eq=False)
class TracedObject(LibraryObject):
    """An object of one of TIRx-lite's own classes. Its methods are in that package's catalog."""


@dataclass(frozen=True, eq=False)
class WarpSet:
    """A role, a warpgroup or a register scope. The catalog's name for its class says which."""

    class_name: str
    span: Span
    name: str
    warps: range | None
    registers: Value
    when: Expr | None = None
    group: Value = None
