"""Replaces the variables of an integer expression."""

from __future__ import annotations

from collections.abc import Mapping

from ir_parser.affine.expressions import to_expr, to_integer
from ir_parser.ir.expr import Expr, IntImm, Var
from ir_parser.ir.types import INT64


def substitute(expr: Expr, mapping: Mapping[Var, Expr]) -> Expr:
    """Replace all the variables at once, and simplify. A part that cannot be rebuilt becomes `Opaque`."""
    if isinstance(expr, IntImm):
        return expr
    if isinstance(expr, Var):
        return mapping.get(expr, expr)
    return to_expr(to_integer(expr, mapping), expr.span, expr.dtype or INT64)


def simplify(expr: Expr) -> Expr:
    return substitute(expr, {})
