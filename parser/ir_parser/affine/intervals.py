"""Interval arithmetic: derives a polynomial's bounds from its variables' bounds, and the reverse."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from ir_parser.affine.polynomial import Atom, Integer, Monomial

Interval = tuple[int, int]
"""The least and the greatest value."""
Box = dict[Hashable, Interval]

SIZE: Interval = (1, 2**31 - 1)
"""The assumed range of a variable that the box does not list."""
_ANY: Interval = (-(2**200), 2**200)
_ROUNDS = 4


def interval(value: Integer, box: Box) -> Interval:
    """Return bounds that hold throughout the box. They need not be reached."""
    if isinstance(value, int):
        return value, value
    least = greatest = 0
    for monomial, factor in value.terms.items():
        low, high = _monomial(monomial, box) if monomial.atoms else (1, 1)
        if factor < 0:
            low, high = high, low
        least += low * factor
        greatest += high * factor
    return least, greatest


def _monomial(monomial: Monomial, box: Box) -> Interval:
    if len(monomial.atoms) == 1:
        atom = monomial.atoms[0]
        return box.get(atom.head) or of_atom(atom, box)
    low = high = 1
    for atom in monomial.atoms:
        products = [a * b for a in (low, high) for b in of_atom(atom, box)]
        low, high = min(products), max(products)
    return low, high


def of_atom(atom: Atom, box: Box) -> Interval:
    if not atom.operands:
        return box.get(atom.head, SIZE) if atom.is_known else _ANY
    if atom.head == "PowerOfTwo":
        low, high = interval(atom.operands[0], box)
        return (1 << low, 1 << high) if 0 <= low <= high < 63 else (1, 1 << 62)
    a, b = interval(atom.operands[-2], box), interval(atom.operands[-1], box)
    match atom.head:
        case "FloorDiv" if b[0] == b[1] > 0:
            return a[0] // b[0], a[1] // b[0]
        case "FloorDiv" if b[0] > 0 or b[1] < 0:
            quotients = [x // y for x in a for y in b]
            return min(quotients), max(quotients)
        case "FloorMod" if b[0] == b[1] != 0 and a[0] // b[0] == a[1] // b[0]:
            return a[0] % b[0], a[1] % b[0]
        case "FloorMod":
            return min(b[0] + 1, 0), max(min(b[1] - 1, a[1]) if a[0] >= 0 else b[1] - 1, 0)
        case "Min":
            return min(a[0], b[0]), min(a[1], b[1])
        case "Max":
            return max(a[0], b[0]), max(a[1], b[1])
        case "Select":
            low, high = interval(atom.operands[0], box)
            return a if low >= 0 else b if high < 0 else (min(a[0], b[0]), max(a[1], b[1]))
        case "BitwiseAnd" | "BitwiseOr" | "BitwiseXor":
            return _bitwise(atom.head, a, b)
    return _ANY


def _bitwise(head: Hashable, a: Interval, b: Interval) -> Interval:
    if a[0] == a[1] and b[0] == b[1]:
        both, either = a[0] & b[0], a[0] | b[0]
        value = both if head == "BitwiseAnd" else either if head == "BitwiseOr" else either - both
        return value, value
    if head == "BitwiseAnd" and (masks := [high for low, high in (a, b) if low >= 0]):
        return 0, min(masks)
    limit = 1 << max(bound.bit_length() for bound in (*a, *b))
    return 0 if min(a[0], b[0]) >= 0 else -limit, limit - 1


def narrowed(box: Box, constraints: Sequence[Integer]) -> Box | None:
    """Return a smaller box that holds every point which meets the constraints, or None if none can."""
    box = box.copy()
    for _ in range(_ROUNDS):
        before = box.copy()
        if not all(_at_least(constraint, 1, 0, box) for constraint in constraints):
            return None
        if box == before:
            break
    return box


def _at_least(value: Integer, sign: int, bound: int, box: Box) -> bool:
    """Shrink the box, given that `sign * value >= bound`. Return whether that can hold."""
    if isinstance(value, int):
        return sign * value >= bound
    terms = [(monomial, sign * factor, _monomial(monomial, box)) for monomial, factor in value.terms.items()]
    slack = sum([factor * ends[factor > 0] for _, factor, ends in terms]) - bound
    if slack < 0:
        return False
    for monomial, factor, (low, high) in terms:
        room = slack // abs(factor)
        if room < high - low and len(monomial.atoms) == 1:
            side, limit = (1, high - room) if factor > 0 else (-1, -low - room)
            if not _atom_at_least(monomial.atoms[0], side, limit, box):
                return False
    return True


def _atom_at_least(atom: Atom, sign: int, bound: int, box: Box) -> bool:
    match atom.head, atom.operands:
        case head, () if head in box:
            low, high = box[head]
            low, high = box[head] = (max(low, bound), high) if sign > 0 else (low, min(high, -bound))
            return low <= high
        case "FloorDiv", (a, int(divisor)) if divisor > 0:
            return _at_least(a, sign, bound * divisor - (divisor - 1) * (sign < 0), box)
        case "FloorMod", (a, int(divisor)) if divisor > 0:
            # Move each end of the dividend to the nearest value whose remainder is allowed.
            (low, high), least, most = interval(a, box), *((bound, divisor - 1) if sign > 0 else (0, -bound))
            if not least <= low % divisor <= most:
                low += (least - low) % divisor
            if not least <= high % divisor <= most:
                high -= (high - most) % divisor
            return _at_least(a, 1, low, box) and _at_least(a, -1, -high, box)
        case "Min" | "Max" as head, operands if operands:
            if (head == "Min") == (sign > 0):
                return all(_at_least(operand, sign, bound, box) for operand in operands)
            able = [operand for operand in operands if sign * interval(operand, box)[sign > 0] >= bound]
            return len(able) > 1 or (len(able) == 1 and _at_least(able[0], sign, bound, box))
    return True
