"""Finds constant differences between expressions, such as 4 between `i * 4 + 4` and `4 * i`."""

from __future__ import annotations

from ir_parser.affine.expressions import to_integer
from ir_parser.ir.expr import Expr, Var


def constant_difference(a: Expr, b: Expr) -> int | None:
    """Return `a - b` if it is the same number whatever the variables hold."""
    if a is b:
        return 0
    difference = to_integer(a) - to_integer(b)
    return difference if isinstance(difference, int) else None


def surely_varies(a: Expr, b: Expr) -> bool:
    """Whether `a - b` keeps some plain variable, so that no simplifier can make it a constant."""
    difference = to_integer(a) - to_integer(b)
    if isinstance(difference, int):
        return False
    return all(isinstance(atom.head, Var) for monomial in difference.terms for atom in monomial.atoms)
