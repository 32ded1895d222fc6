"""Analyses indices that are built from digits, such as `i * 8 + j`, or split by `//` and `%`."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Set

from ir_parser.affine.intervals import Box, interval, of_atom
from ir_parser.affine.polynomial import Atom, Integer, Polynomial, as_atom, variables


def _digits(value: Polynomial, fixed: Set[Hashable]) -> list[tuple[int, Atom]] | None:
    """Return the atoms that vary, from the least weight to the greatest."""
    found = []
    for monomial, factor in value.terms.items():
        varying = [atom for atom in monomial.atoms if not _variables(atom) <= fixed]
        if varying and len(monomial.atoms) > 1:
            return None
        found += [(abs(factor), atom) for atom in varying]
    return sorted(found, key=lambda digit: digit[0])


def _variables(atom: Atom) -> Set[Hashable]:
    return variables(*atom.operands) if atom.operands else {atom.head}


def determined(values: Iterable[Integer], box: Box, fixed: Set[Hashable]) -> set[Hashable]:
    """Return variables on which two points must agree, if they agree on these values and on `fixed`."""
    known = set(fixed)
    slices: dict[Integer, list[tuple[int, int | None]]] = {}
    pending = list(values)
    while pending:
        for atom in _readable(pending.pop(), box, known):
            if not atom.operands:
                known.add(atom.head)
            elif cut := _slice(atom):
                whole, parts = cut[0], slices.setdefault(cut[0], [])
                was_complete = _is_complete(parts, interval(whole, box))
                parts.append(cut[1:])
                if not was_complete and _is_complete(parts, interval(whole, box)):
                    pending.append(whole)
    return known


def _readable(value: Integer, box: Box, fixed: Set[Hashable]) -> Iterator[Atom]:
    """Yield the atoms that a value determines, because the smaller terms cannot add up to one step."""
    digits = _digits(value, fixed) if isinstance(value, Polynomial) else None
    widths = [weight * (high - low) for weight, atom in digits or () for low, high in [of_atom(atom, box)]]
    for at, (weight, atom) in reversed([*enumerate(digits or ())]):
        if widths[at] and sum(widths[:at]) >= weight:
            return
        yield atom


def _slice(atom: Atom) -> tuple[Integer, int, int | None] | None:
    """Read an atom as `whole % stop // start`."""
    whole, divisor = atom.operands[0], atom.operands[-1]
    if atom.head not in ("FloorDiv", "FloorMod") or not isinstance(divisor, int) or divisor <= 0:
        return None
    inner = as_atom(whole)
    source, start, stop = (inner and inner.operands and _slice(inner)) or (whole, 1, None)
    if stop is not None and stop % (start * divisor):
        source, start, stop = whole, 1, None
    return (source, start * divisor, stop) if atom.head == "FloorDiv" else (source, start, start * divisor)


def _is_complete(parts: list[tuple[int, int | None]], ends: tuple[int, int]) -> bool:
    """Whether the slices of a value leave out none of its digits."""
    reached = 1
    for start, stop in sorted(parts, key=lambda part: part[0]):
        if reached % start == 0 and (stop is None or stop % reached == 0):
            if stop is None:
                return True
            reached = stop
    return bool(parts) and ends[1] - ends[0] < reached


def fill(values: Iterable[Integer], box: Box) -> bool:
    """Whether the values take every combination within their ranges as the variables cover the box."""
    used: set[Hashable] = set()
    for value in values:
        digits = [] if isinstance(value, int) else _digits(value, frozenset())
        reached = 0
        for weight, atom in digits or ():
            if atom.operands or atom.head in used or atom.head not in box:
                return False
            low, high = box[atom.head]
            if low < high and weight > reached + 1:
                return False
            used.add(atom.head)
            reached += weight * (high - low)
        if digits is None:
            return False
    return True
