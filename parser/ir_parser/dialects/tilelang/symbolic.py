"""Extents in the author's own names, for hovers and messages. Equal spellings are taken for equal values."""

from __future__ import annotations

from collections.abc import Sequence

from ir_parser.affine.expressions import to_expr, to_integer
from ir_parser.ir.expr import Binary, Expr, IntImm, Opaque, Var
from ir_parser.ir.printer import show

_DEEPEST = 8


def _named(expr: Expr, names: dict[str, Var], depth: int = _DEEPEST) -> Expr:
    if isinstance(expr, Opaque) and expr.label:
        name = f"({expr.label})" if " " in expr.label else expr.label
        return names.setdefault(name, Var(expr.span, expr.ty, name))
    if isinstance(expr, Binary) and depth:
        a, b = (_named(side, names, depth - 1) for side in (expr.a, expr.b))
        return Binary(expr.span, expr.ty, expr.op, a, b)
    return expr


def spell(extent: Expr) -> str:
    """Render an extent in its simplest form, such as `block` for `(k + 1) * block - k * block`."""
    if isinstance(extent, Binary) and extent.op == "Sub":
        simplest = to_expr(to_integer(_named(extent, {})), extent.span)
        is_wrapped = isinstance(simplest, Var) and " " in simplest.name
        return show(simplest)[1:-1] if is_wrapped else show(simplest)
    return show(extent)


def spell_shape(shape: Sequence[Expr]) -> str:
    return "(" + ", ".join(map(spell, shape)) + (",)" if len(shape) == 1 else ")")


def is_constant(shape: Sequence[Expr] | None) -> bool:
    return shape is not None and all(isinstance(extent, IntImm) for extent in shape)
