"""Integers as polynomials in a normal form, so that equal values mostly compare equal.

A constant is a plain `int`, which keeps static shapes cheap. What grows too large becomes unknown.
"""

from __future__ import annotations

import math
import operator
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import partial

from ir_parser.ir.expr import Expr

_MOST_TERMS = 24
_MOST_ATOMS = 96
_LARGEST = 2**128


class Atom:
    """A factor that is no sum or product: a variable, or an operator such as `FloorDiv` with its operands."""

    __slots__ = ("_hash", "head", "is_known", "operands", "source")

    def __init__(
        self,
        head: Hashable,
        operands: tuple[Integer, ...] = (),
        source: Expr | None = None,
        is_known: bool = True,
    ) -> None:
        self.head = head
        self.operands = operands
        self.source = source
        self.is_known = is_known
        self._hash = hash((head, operands))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Atom) and self.head == other.head and self.operands == other.operands

    def __hash__(self) -> int:
        return self._hash


class Monomial:
    """A product of atoms. Their order is kept for display, and ignored in comparisons."""

    __slots__ = ("_hash", "_key", "atoms")

    def __init__(self, atoms: tuple[Atom, ...] = ()) -> None:
        self.atoms = atoms
        self._key = frozenset(Counter(atoms).items()) if len(atoms) > 1 else atoms
        self._hash = hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Monomial) and self._key == other._key

    def __hash__(self) -> int:
        return self._hash


ONE = Monomial()
Terms = dict[Monomial, int]


class Polynomial:
    """An integer that is not a constant."""

    __slots__ = ("_hash", "_variables", "is_known", "size", "source", "terms")

    def __init__(self, terms: Terms, source: Expr | None = None) -> None:
        self.terms = terms
        self.source = source
        """The expression as it was written, if this was read from one."""
        self.size: int = 0
        self.is_known: bool = True
        """Whether every part is a variable or a number, and no part is an Unknown value."""
        for monomial in terms:
            for atom in monomial.atoms:
                self.size += 1
                for part in atom.operands:
                    self.size += 0 if isinstance(part, int) else part.size
                self.is_known = self.is_known and atom.is_known
        self._hash: int | None = None
        self._variables: frozenset[Hashable] | None = None

    @property
    def variables(self) -> frozenset[Hashable]:
        """The heads of the atoms that have no operands, at any depth."""
        if self._variables is None:
            atoms = [atom for monomial in self.terms for atom in monomial.atoms]
            inner = variables(*[operand for atom in atoms for operand in atom.operands])
            self._variables = inner.union([atom.head for atom in atoms if not atom.operands])
        return self._variables

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial) and self.terms == other.terms

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash(frozenset(self.terms.items()))
        return self._hash

    def __add__(self, other: Integer) -> Integer:
        return _collect(terms_of(other).items(), self.terms)

    __radd__ = __add__

    def __neg__(self) -> Integer:
        return self * -1

    def __sub__(self, other: Integer) -> Integer:
        return _collect([(monomial, -factor) for monomial, factor in terms_of(other).items()], self.terms)

    def __rsub__(self, other: int) -> Integer:
        return -self + other

    def __mul__(self, other: Integer) -> Integer:
        if isinstance(other, int):
            return _collect([(monomial, factor * other) for monomial, factor in self.terms.items()])
        return _collect(
            (Monomial(left.atoms + right.atoms), first * second)
            for left, first in self.terms.items()
            for right, second in terms_of(other).items()
        )

    __rmul__ = __mul__


Integer = int | Polynomial


def terms_of(value: Integer) -> Terms:
    return {ONE: value} if isinstance(value, int) else value.terms


def variables(*values: Integer) -> frozenset[Hashable]:
    return frozenset().union(*[value.variables for value in values if not isinstance(value, int)])


def _collect(items: Iterable[tuple[Monomial, int]], start: Terms | None = None) -> Integer:
    terms = start.copy() if start else {}
    for monomial, factor in items:
        factor += terms.get(monomial, 0)
        if not -_LARGEST <= factor <= _LARGEST:
            return unknown()
        if factor:
            terms[monomial] = factor
        else:
            terms.pop(monomial, None)
    if len(terms) > _MOST_TERMS:
        return unknown()
    if len(terms) < 2 and len(terms) == (ONE in terms):
        return terms.get(ONE, 0)
    result = Polynomial(terms)
    return result if result.size <= _MOST_ATOMS else unknown()


def of_atom(atom: Atom) -> Polynomial:
    return Polynomial({Monomial((atom,)): 1}, atom.source)


def variable(head: Hashable) -> Polynomial:
    return of_atom(Atom(head, source=head if isinstance(head, Expr) else None))


def as_atom(value: Integer) -> Atom | None:
    if isinstance(value, int) or len(value.terms) != 1:
        return None
    ((monomial, factor),) = value.terms.items()
    return monomial.atoms[0] if factor == 1 and len(monomial.atoms) == 1 else None


def unknown() -> Polynomial:
    """Return an integer about which nothing is known, and which equals only itself."""
    return of_atom(Atom(object(), is_known=False))


def is_known(value: Integer) -> bool:
    return isinstance(value, int) or value.is_known


def applied(head: Hashable, *operands: Integer, source: Expr | None = None) -> Integer:
    """Return an operator's result without looking into it."""
    result = of_atom(Atom(head, operands, source, all(map(is_known, operands))))
    return result if result.size <= _MOST_ATOMS else unknown()


def product(factors: Iterable[Integer]) -> Integer:
    result: Integer = 1
    for factor in factors:
        result = result * factor
        if isinstance(result, int) and abs(result) > _LARGEST:
            return unknown()
    return result


def total(parts: Iterable[Integer]) -> Integer:
    result: Integer = 0
    for part in parts:
        result = result + part
    return result


def differ(a: Integer, b: Integer) -> bool:
    """Whether two integers are unequal whatever their variables hold, as `n * 2` and 3 are."""
    if a == b:
        return False
    gap = a - b
    if isinstance(gap, int):
        return True
    step = math.gcd(*(factor for monomial, factor in gap.terms.items() if monomial != ONE))
    return gap.is_known and gap.terms.get(ONE, 0) % step != 0


def _cancel(a: Integer, b: Integer) -> tuple[Integer, Integer]:
    """Divide both by the atoms that all their terms share."""
    monomials = [*terms_of(a), *terms_of(b)]
    shared = Counter(monomials[0].atoms)
    for monomial in monomials[1:]:
        shared &= Counter(monomial.atoms)

    def reduced(value: Integer) -> Integer:
        return _collect(
            (Monomial(tuple((Counter(monomial.atoms) - shared).elements())), factor)
            for monomial, factor in terms_of(value).items()
        )

    return reduced(a), reduced(b)


def _divide(a: Polynomial, divisor: int) -> tuple[Integer, Integer]:
    """Split `a` into `whole * divisor + rest`."""
    whole, rest = [], []
    for monomial, factor in a.terms.items():
        times = factor // divisor if monomial == ONE or factor % divisor == 0 else 0
        whole.append((monomial, times))
        rest.append((monomial, factor - times * divisor))
    return _collect(whole), _collect(rest)


def floordiv(a: Integer, b: Integer) -> Integer:
    if isinstance(b, Polynomial):
        if a == b or a == 0:
            return int(a == b)
        a, b = _cancel(a, b)
    if isinstance(b, Polynomial):
        return applied("FloorDiv", a, b)
    if b == 0:
        return unknown()
    if isinstance(a, int):
        return a // b
    if b < 0:
        return floordiv(-a, -b)
    whole, rest = _divide(a, b)
    if isinstance(rest, int):
        return whole
    offset = rest.terms.get(ONE, 0)
    inner = as_atom(rest - offset)
    if inner and inner.head == "FloorDiv" and isinstance(step := inner.operands[1], int):
        return whole + floordiv(inner.operands[0] + offset * step, step * b)
    common = math.gcd(b, *(factor for monomial, factor in rest.terms.items() if monomial != ONE))
    rest = _collect((monomial, factor // common) for monomial, factor in rest.terms.items())
    return whole + applied("FloorDiv", rest, b // common)


def ceildiv(a: Integer, b: Integer) -> Integer:
    return floordiv(a + b - 1, b)


def floormod(a: Integer, b: Integer) -> Integer:
    if b == 0:
        return unknown()
    if isinstance(b, Polynomial):
        return 0 if a == b or a == 0 else applied("FloorMod", a, b)
    if isinstance(a, int):
        return a % b
    rest = _divide(a, b)[1]
    return rest if isinstance(rest, int) else applied("FloorMod", rest, b)


def _extreme(head: str, a: Integer, b: Integer) -> Integer:
    gap = a - b
    if isinstance(gap, int):
        return a if (gap < 0) == (head == "Min") else b
    # The constant goes last, so that either order gives the same atom.
    return applied(head, b, a) if isinstance(a, int) else applied(head, a, b)


def minimum(a: Integer, b: Integer) -> Integer:
    return _extreme("Min", a, b)


def maximum(a: Integer, b: Integer) -> Integer:
    return _extreme("Max", a, b)


def select(constraint: Integer, a: Integer, b: Integer) -> Integer:
    """Return `a` where `constraint` is at least zero, and `b` elsewhere."""
    if isinstance(constraint, int) or a == b:
        return b if isinstance(constraint, int) and constraint < 0 else a
    return applied("Select", constraint, a, b)


def power_of_two(exponent: Integer) -> Integer:
    """Return 2 to a power. The exponent is taken modulo 63, so that the result always fits 64 bits."""
    return 1 << (exponent % 63) if isinstance(exponent, int) else applied("PowerOfTwo", exponent)


def bitwise(head: str, a: Integer, b: Integer) -> Integer:
    if isinstance(a, int) and isinstance(b, int):
        return {"BitwiseAnd": a & b, "BitwiseOr": a | b, "BitwiseXor": a ^ b}[head]
    if head == "BitwiseAnd" and isinstance(b, int) and b >= 0 and b & (b + 1) == 0:
        return floormod(a, b + 1)
    return applied(head, a, b)


OPERATORS: dict[Hashable, Callable[..., Integer]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": lambda a, b: product((a, b)),
    "FloorDiv": floordiv,
    "FloorMod": floormod,
    "Min": minimum,
    "Max": maximum,
    "Select": select,
    "PowerOfTwo": power_of_two,
    **{head: partial(bitwise, head) for head in ("BitwiseAnd", "BitwiseOr", "BitwiseXor")},
}
"""Maps the name of an IR operator to its function. An atom that results has that name as its head."""


def replaced(value: Integer, values: Mapping[Hashable, Integer]) -> Integer:
    """Put values in place of variables. Every operator in `value` must be one of `OPERATORS`."""
    if isinstance(value, int) or value.variables.isdisjoint(values):
        return value

    def new(atom: Atom) -> Integer:
        if atom.operands:
            return OPERATORS[atom.head](*[replaced(operand, values) for operand in atom.operands])
        return values[atom.head] if atom.head in values else of_atom(atom)

    return total(product([factor, *map(new, monomial.atoms)]) for monomial, factor in value.terms.items())


def slope(value: Integer, key: Hashable) -> int | None:
    """Return the constant by which a value grows with a variable, if it is linear in that."""
    start = replaced(value, {key: 0})
    rise = replaced(value, {key: 1}) - start
    return rise if isinstance(rise, int) and value == start + rise * variable(key) else None
