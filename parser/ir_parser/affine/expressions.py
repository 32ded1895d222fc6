"""Converts the IR's expressions to polynomials, and back."""

from __future__ import annotations

from collections.abc import Mapping

from ir_parser.affine import polynomial
from ir_parser.affine.polynomial import ONE, OPERATORS, Atom, Integer, Polynomial, applied, of_atom
from ir_parser.ir.expr import Binary, Cast, Expr, IntImm, Opaque, TensorLoad, Var
from ir_parser.ir.node import walk
from ir_parser.ir.span import Span
from ir_parser.ir.types import INT64, DType

_DEEPEST = 32
_MOST_NODES = 256


class _Reader:
    """Reads a bounded number of nodes, since shared operands can make a tree exponential."""

    def __init__(self, values: Mapping[Var, Expr]) -> None:
        self._values = values
        self._nodes = _MOST_NODES

    def read(self, expr: Expr, depth: int = _DEEPEST) -> Integer:
        self._nodes -= 1
        match expr:
            case IntImm(value=value):
                return value
            case Var() if expr in self._values:
                return to_integer(self._values[expr])
            case Var():
                return of_atom(Atom(expr, source=expr))
            case _ if depth == 0 or self._nodes < 0:
                pass
            case Cast(value=value) if value.dtype and value.dtype.is_integer:
                return self.read(value, depth - 1)
            case Binary(op=op, a=a, b=b):
                left, right = self.read(a, depth - 1), self.read(b, depth - 1)
                return OPERATORS[op](left, right) if op in OPERATORS else applied(op, left, right)
            case TensorLoad(source=source, indices=indices) if not self._values:
                return applied(source, *(self.read(index, depth - 1) for index in indices), source=expr)
        if self._values and self._may_be_replaced(expr):
            return polynomial.unknown()
        return of_atom(Atom(expr, source=expr, is_known=False))

    def _may_be_replaced(self, expr: Expr) -> bool:
        nodes = enumerate(walk([expr]))
        return any(at > _MOST_NODES or (isinstance(node, Var) and node in self._values) for at, node in nodes)


def to_integer(expr: Expr, values: Mapping[Var, Expr] | None = None) -> Integer:
    """Return the value of an expression, with `values` in place of their variables."""
    return expr.value if isinstance(expr, IntImm) else _Reader(values or {}).read(expr)


def to_extent(expr: Expr) -> Integer:
    """Convert an expression so that it converts back to the same node, unless its value is changed."""
    if isinstance(expr, IntImm):
        return expr.value
    value = to_integer(expr)
    return value if isinstance(value, int) or value.source is expr else Polynomial(value.terms, expr)


def to_expr(value: Integer, span: Span, dtype: DType = INT64) -> Expr:
    if isinstance(value, int):
        return IntImm(span, dtype, value) if -(2**63) <= value < 2**63 else Opaque(span, dtype)
    if value.source:
        return value.source
    atoms = (atom for monomial in value.terms for atom in monomial.atoms)
    if any(atom.source is None and not atom.operands for atom in atoms):
        return Opaque(span, dtype)
    # Positive terms lead and the constant trails, as people write them.
    terms = sorted(value.terms.items(), key=lambda term: (term[1] < 0, term[0] == ONE))
    result = _term(terms[0][0].atoms, terms[0][1], span, dtype)
    for monomial, factor in terms[1:]:
        term = _term(monomial.atoms, abs(factor), span, dtype)
        result = Binary(span, dtype, "Add" if factor > 0 else "Sub", result, term)
    return result


def _term(atoms: tuple[Atom, ...], factor: int, span: Span, dtype: DType) -> Expr:
    parts = [_atom(atom, span, dtype) for atom in atoms]
    if factor != 1 or not parts:
        parts.append(to_expr(factor, span, dtype))
    result = parts[0]
    for part in parts[1:]:
        result = Binary(span, dtype, "Mul", result, part)
    return result


def _atom(atom: Atom, span: Span, dtype: DType) -> Expr:
    if atom.source:
        return atom.source
    a, b = (to_expr(operand, span, dtype) for operand in atom.operands)
    if any(isinstance(operand, Opaque) and not operand.label for operand in (a, b)):
        return Opaque(span, dtype)
    return Binary(span, dtype, str(atom.head), a, b)
