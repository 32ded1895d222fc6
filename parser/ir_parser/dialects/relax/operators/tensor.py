"""A tensor as the operators' rules see it, with extents that they can do arithmetic on."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from ir_parser.affine.expressions import to_expr, to_extent
from ir_parser.affine.polynomial import Integer, unknown
from ir_parser.diagnostics.findings import count
from ir_parser.ir.printer import show, show_shape
from ir_parser.ir.relax_types import TensorType
from ir_parser.ir.span import Span
from ir_parser.ir.types import VOID, DType

Extents = tuple[Integer, ...]

HIGHEST_RANK = 256
"""A higher rank is taken as unknown, so that a mistake such as `ndim=10**9` costs nothing."""


@dataclass(slots=True)
class Tensor:
    """An operand or a result. A field that is None is unknown."""

    span: Span
    shape: Extents | None = None
    dtype: DType | None = None
    ndim: int | None = None
    vdevice: str | None = None
    exact: bool = False
    """Whether each field that is None is unknown to TVM too. A derived tensor is not exact."""

    @staticmethod
    def of(ty: TensorType, span: Span) -> Tensor:
        dtype = None if ty.dtype == VOID else ty.dtype
        exact = ty.exact and ty.dtype != VOID and (ty.shape is None or dtype is None)
        if ty.ndim is None or not 0 <= ty.ndim <= HIGHEST_RANK:
            return Tensor(span, None, dtype, None, ty.vdevice, exact and ty.ndim is None)
        shape = None if ty.shape is None else tuple(map(to_extent, ty.shape))
        return Tensor(span, shape, dtype, ty.ndim, ty.vdevice, exact)

    def to_type(self, span: Span, placement: str | None) -> TensorType:
        shape = None if self.shape is None else tuple([to_expr(extent, span) for extent in self.shape])
        ty = TensorType(shape, self.dtype, self.ndim, self.vdevice, placement)
        return ty.as_exact() if self.exact else ty

    def extents(self, ndim: int = 0) -> Extents:
        """Return the shape, with unknown extents where needed. If the rank is unknown, `ndim` is used."""
        if self.shape is not None:
            return self.shape
        return tuple(unknown() for _ in range(ndim if self.ndim is None else self.ndim))

    def shaped(self, shape: Iterable[Integer]) -> Tensor:
        extents = tuple(shape)
        return Tensor(self.span, extents, self.dtype, len(extents), self.vdevice)

    def derived(self, shape: Iterable[Integer], *others: Tensor) -> Tensor:
        """Return a tensor of this shape. As in TVM, it keeps only the rank if an operand has no shape."""
        result = self.shaped(shape)
        if self.shape is None or any(other.shape is None for other in others):
            result.shape = None
        return result

    def ranked(self, ndim: int | None) -> Tensor:
        return Tensor(self.span, None, self.dtype, ndim, self.vdevice)

    def blurred(self) -> Tensor:
        """Return a tensor of the same rank with unknown extents, for when a setting is unknown."""
        return self.ranked(self.ndim)

    def typed(self, dtype: DType | None) -> Tensor:
        return Tensor(self.span, self.shape, dtype, self.ndim, self.vdevice)

    def on(self, vdevice: str | None) -> Tensor:
        return Tensor(self.span, self.shape, self.dtype, self.ndim, vdevice)

    @property
    def name(self) -> str:
        return f"`{self.span.text()}`"

    def show(self, extent: Integer) -> str:
        return show(to_expr(extent, self.span))

    def show_shape(self, shape: Iterable[Integer] | None = None) -> str:
        extents = self.extents() if shape is None else shape
        return show_shape([to_expr(extent, self.span) for extent in extents])

    def __str__(self) -> str:
        """Describe the tensor's shape or rank, as part of a message."""
        if self.shape is None:
            return f"{self.name} has {count(self.ndim or 0, 'dimension')}"
        return f"{self.name} has shape {self.show_shape()}"


def replaced(extents: Extents, axis: int, *new: Integer) -> Extents:
    return (*extents[:axis], *new, *extents[axis + 1 :])
