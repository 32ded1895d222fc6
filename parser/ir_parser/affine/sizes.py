"""Proves that two sizes differ, without any assumption about how their variables are related."""

from __future__ import annotations

from collections.abc import Mapping

from ir_parser.affine.polynomial import (
    ONE,
    Atom,
    Integer,
    differ,
    is_known,
    of_atom,
    product,
    terms_of,
    total,
)

LEAST = 2
"""A symbolic size is assumed to be at least this, since 0 or 1 would be written as a number."""
_MOST_QUOTIENTS = 3


def never_equal(a: Integer, b: Integer) -> bool:
    """Whether two sizes differ whenever each variable is at least `LEAST`, as `n * 8` and `n * 4` do."""
    return differ(a, b) or _sign(a - b, _MOST_QUOTIENTS) != 0


def _sign(value: Integer, quotients: int) -> int:
    """Return 1 or -1 if the value always has that sign, and otherwise 0."""
    atoms = [atom for monomial in terms_of(value) for atom in monomial.atoms]
    if not is_known(value):
        return 0
    if applied := next((atom for atom in atoms if atom.operands), None):
        return _sign_with_quotient(value, applied, quotients) if quotients else 0
    # Counted from `LEAST`, no variable is negative, so terms that agree in sign cannot cancel.
    shifted = _replaced(value, {atom: of_atom(atom) + LEAST for atom in atoms})
    terms = terms_of(shifted)
    signs = {(factor > 0) - (factor < 0) for factor in (terms.get(ONE, 0), *terms.values())}
    return signs.pop() if len(signs) == 1 and is_known(shifted) else 0


def _sign_with_quotient(value: Integer, atom: Atom, quotients: int) -> int:
    """Try both `(x - c + 1) / c` and `x / c`, between which `x // c` lies. The value is scaled by `c`."""
    dividend, divisor = atom.operands if atom.head == "FloorDiv" else (0, 0)
    is_linear = all(monomial.atoms.count(atom) <= 1 for monomial in terms_of(value))
    if not (isinstance(divisor, int) and divisor > 0 and is_linear):
        return 0
    rest = _replaced(value, {atom: 0})
    low, high = (
        _sign(rest * (divisor - 1) + _replaced(value, {atom: end}), quotients - 1)
        for end in (dividend - (divisor - 1), dividend)
    )
    return low if low == high else 0


def _replaced(value: Integer, atoms: Mapping[Atom, Integer]) -> Integer:
    return total(
        product([factor, *(atoms.get(atom, of_atom(atom)) for atom in monomial.atoms)])
        for monomial, factor in terms_of(value).items()
    )
