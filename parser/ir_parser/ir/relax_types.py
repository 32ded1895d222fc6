"""The types of Relax. None stands for a part that is unknown, whether to TVM or only to the analysis."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property

from ir_parser.ir.expr import Expr
from ir_parser.ir.printer import show_shape
from ir_parser.ir.types import DType, OpaqueType, PointerType

Shape = tuple[Expr, ...]
"""Extents as int64 expressions. One that cannot be known is an `Opaque` node."""


@dataclass(frozen=True, eq=False)
class TensorType:
    shape: Shape | None = None
    dtype: DType | None = None
    ndim: int | None = None
    """The rank. It is derived from `shape` if the shape is known."""
    vdevice: str | None = None
    """A virtual device, as in `"cuda:0"`."""
    placement: str | None = None
    """The mesh and placement of a distributed tensor as written, or "" if they are unknown."""
    exact: bool = field(default=False, init=False)
    """Whether each field that is None is unknown to TVM too. A copy made by `replace` is not exact."""

    def as_exact(self) -> TensorType:
        copy = replace(self)
        object.__setattr__(copy, "exact", True)
        return copy

    def __post_init__(self) -> None:
        if self.shape is not None:
            object.__setattr__(self, "ndim", len(self.shape))

    def __str__(self) -> str:
        parts = [] if self.shape is None else [show_shape(self.shape)]
        parts += [f'{"" if parts else "dtype="}"{self.dtype}"'] if self.dtype else []
        parts += [f"ndim={self.ndim}"] if self.shape is None and self.ndim is not None else []
        parts += [f'vdevice="{self.vdevice}"'] if self.vdevice else []
        parts += [self.placement] if self.placement else []
        name = "Tensor" if self.placement is None else "DTensor"
        return f"{name}({', '.join(parts)})" if parts else name


@dataclass(frozen=True, eq=False)
class ShapeType:
    values: Shape | None = None
    ndim: int | None = None

    def __post_init__(self) -> None:
        if self.values is not None:
            object.__setattr__(self, "ndim", len(self.values))

    def __str__(self) -> str:
        if self.values is not None:
            return f"Shape({show_shape(self.values)})"
        return "Shape" if self.ndim is None else f"Shape(ndim={self.ndim})"


@dataclass(frozen=True, eq=False)
class TupleType:
    fields: tuple[RelaxType | None, ...] = ()

    @cached_property
    def size(self) -> int:
        """The number of fields at every depth."""
        return sum(1 + (part.size if isinstance(part, TupleType) else 0) for part in self.fields)

    def __str__(self) -> str:
        return f"Tuple({show_types(self.fields)})"


@dataclass(frozen=True, eq=False)
class FuncType:
    params: tuple[RelaxType | None, ...] | None = None
    ret: RelaxType | None = None
    purity: bool | None = None

    def __str__(self) -> str:
        params = "..." if self.params is None else f"({show_types(self.params)})"
        return f"Callable({params}, {self.ret or '?'}{', purity=False' if self.purity is False else ''})"


@dataclass(frozen=True)
class AnyType:
    """TVM's own top type, as opposed to a type that the analysis cannot know."""

    def __str__(self) -> str:
        return "Any"


RelaxType = TensorType | ShapeType | TupleType | FuncType | AnyType | DType | PointerType | OpaqueType

_MOST_SHOWN = 12


def show_types(types: tuple[RelaxType | None, ...]) -> str:
    shown = [str(ty or "?")[:200] for ty in types[:_MOST_SHOWN]]
    return ", ".join(shown + ["..."] * (len(types) > _MOST_SHOWN))
