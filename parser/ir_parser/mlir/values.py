"""Converts MLIR's expressions to polynomials, evaluates them, and simplifies them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from types import MappingProxyType

from ir_parser.affine import polynomial
from ir_parser.affine.polynomial import ONE, Atom, Integer, Polynomial
from ir_parser.mlir import folding
from ir_parser.mlir.folding import LARGEST, MapVariable, Operation, Term

_Operators = Mapping[str, Callable[[Integer, Integer], Integer]]


def _ceildiv(a: Integer, b: Integer) -> Integer:
    # The usual `(a + b - 1) floordiv b` holds only for a positive divisor.
    return polynomial.ceildiv(a, b) if isinstance(b, int) and b > 0 else -polynomial.floordiv(-a, b)


def _mod(a: Integer, b: Integer) -> Integer:
    return polynomial.unknown() if isinstance(b, int) and b < 1 else polynomial.floormod(a, b)


def _remainder(a: Integer, b: Integer) -> Integer:
    return _mod(a, b) if isinstance(b, int) and b < 1 else a - polynomial.floordiv(a, b) * b


_OPERATORS: _Operators = {
    "+": lambda a, b: a + b,
    "*": lambda a, b: polynomial.product((a, b)),
    "floordiv": polynomial.floordiv,
    "ceildiv": _ceildiv,
    "mod": _mod,
}
# With this, `(x floordiv 4) * 4 + x mod 4` cancels to `x`.
_WITHOUT_MOD: _Operators = {**_OPERATORS, "mod": _remainder}


def to_integer(
    term: Term, point: Mapping[MapVariable, int] = MappingProxyType({}), operators: _Operators = _OPERATORS
) -> Integer:
    """Return the normal form, with each variable as an atom's head or at its value in `point`.

    What MLIR leaves undefined is unknown: division by zero, and `mod` by less than one.
    """
    if isinstance(term, Operation):
        lhs, rhs = to_integer(term.lhs, point, operators), to_integer(term.rhs, point, operators)
        return operators[term.operator](lhs, rhs)
    if isinstance(term, MapVariable):
        return point[term] if term in point else polynomial.of_atom(Atom(term))
    return term


def parts(term: Term) -> Iterator[Term]:
    pending = [term]
    while pending:
        yield (part := pending.pop())
        if isinstance(part, Operation):
            pending += part.rhs, part.lhs


def is_undefined(term: Term) -> bool:
    """Whether the term is undefined at every point."""
    return any(
        isinstance(divisor := to_integer(part.rhs), int) and (divisor == 0 or (divisor < 0 and is_mod))
        for part in parts(term)
        if isinstance(part, Operation) and ((is_mod := part.operator == "mod") or "div" in part.operator)
    )


def simplify(term: Term) -> Term:
    """Return the shortest of MLIR's own form and the normal forms."""
    if not isinstance(term, Operation) or is_undefined(term):
        return term
    values = (to_integer(term, operators=operators) for operators in (_OPERATORS, _WITHOUT_MOD))
    forms = [to_term(value) for value in values if polynomial.is_known(value)]
    usable = (form for form in forms if _fits(form) and _moduli(form) <= _moduli(term))
    return min((term, *usable), key=lambda form: sum(1 for _ in parts(form)))


def _fits(term: Term) -> bool:
    return all(abs(part) <= LARGEST for part in parts(term) if isinstance(part, int))


def _moduli(term: Term) -> set[Integer]:
    """Return the symbolic divisors of `mod`, which must be positive, while those of `floordiv` need not."""
    divisors = (part.rhs for part in parts(term) if isinstance(part, Operation) and part.operator == "mod")
    return {to_integer(divisor) for divisor in divisors if not isinstance(divisor, int)}


def to_term(value: Integer) -> Term:
    if isinstance(value, int):
        return value
    # Positive terms lead, as people write them.
    terms = sorted(value.terms.items(), key=lambda term: term[1] < 0)
    products = (
        reduce(folding.multiply, [*map(_atom_to_term, monomial.atoms), factor]) for monomial, factor in terms
    )
    return reduce(folding.add, products)


def _atom_to_term(atom: Atom) -> Term:
    if isinstance(atom.head, MapVariable):
        return atom.head
    a, b = atom.operands
    if atom.head == "FloorMod":
        return folding.mod(to_term(a), to_term(b))
    if isinstance(a, Polynomial) and isinstance(b, int) and a.terms.get(ONE) == b - 1:
        return folding.ceildiv(to_term(a - (b - 1)), b)
    return folding.floordiv(to_term(a), to_term(b))
