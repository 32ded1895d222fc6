"""The least and the greatest value that an index takes."""

from __future__ import annotations

from collections.abc import Hashable, Mapping

from ir_parser.affine.evaluate import evaluate
from ir_parser.affine.intervals import interval, of_atom
from ir_parser.affine.polynomial import ONE, Atom, Integer, is_known, replaced, variables
from ir_parser.affine.search import NoPoint, search
from ir_parser.checks.effects.scope import Scope
from ir_parser.checks.effects.witness import relevant

_INFIX: Mapping[Hashable, str] = {"FloorDiv": "//", "FloorMod": "%"}


def extremes(value: Integer, scope: Scope) -> tuple[Integer, Integer] | None:
    """Return bounds in terms of the variables that are not the scope's loops. Guards are ignored."""
    low, high = _extreme(value, scope, 0), _extreme(value, scope, 1)
    if low is None or high is None or not (is_known(low) and is_known(high)):
        return interval(value, scope.hull) if variables(value) <= scope.box.keys() - _sized(scope) else None
    return low, high


def _sized(scope: Scope) -> set[Hashable]:
    """Return the loops whose bounds depend on something other than loops."""
    found: set[Hashable] = set()
    for loop in scope.loops:
        if loop.bounds and not variables(*loop.bounds) <= scope.box.keys() - found:
            found.add(loop.key)
    return found


def _extreme(value: Integer, scope: Scope, side: int) -> Integer | None:
    for loop in reversed(scope.loops):
        if loop.bounds and loop.key in variables(value):
            direction = _direction(value, loop.key, scope)
            if direction is None:
                return None
            value = replaced(value, {loop.key: loop.bounds[side if direction > 0 else 1 - side]})
    return value


def _direction(value: Integer, key: Hashable, scope: Scope) -> int | None:
    """Return 1 if a value never falls as a variable grows, and -1 if it never rises."""
    signs: set[int | None] = set()
    for monomial, factor in () if isinstance(value, int) else value.terms.items():
        varying = [atom for atom in monomial.atoms if atom.head == key or key in variables(*atom.operands)]
        others = [atom for atom in monomial.atoms if atom not in varying]
        if len(varying) > 1 or (varying and any(of_atom(atom, scope.box)[0] < 0 for atom in others)):
            return None
        for atom in varying:
            sign = _atom_direction(atom, key, scope)
            signs.add(sign and (sign if factor > 0 else -sign))
    return signs.pop() if len(signs) == 1 else None


def _atom_direction(atom: Atom, key: Hashable, scope: Scope) -> int | None:
    match atom.head, atom.operands:
        case _, ():
            return 1
        case ("FloorDiv", (a, int())) | ("Min" | "Max", (a, int())):
            return _direction(a, key, scope)
    return None


def value_range(value: Integer, scope: Scope) -> tuple[Integer, Integer] | None:
    """Return the tightest bounds that can be found under the scope's guards."""
    if not variables(value, *_conditions_on(scope, value)) <= scope.box.keys():
        return _symbolic_range(value, scope)
    return -_greatest(-value, scope), _greatest(value, scope)


def _conditions_on(scope: Scope, value: Integer) -> list[Integer]:
    tied = relevant(scope, value)
    return [constraint for constraint in scope.conditions if variables(constraint) & tied]


def _greatest(value: Integer, scope: Scope) -> int:
    low, high = interval(value, scope.box)
    conditions = _conditions_on(scope, value)
    while low < high:
        middle = (low + high + 1) // 2
        found = search(scope.box, [value - middle, *conditions], last=True)
        if found is NoPoint.UNDECIDED:
            break
        low, high = (low, middle - 1) if isinstance(found, NoPoint) else (evaluate(value, found), high)
    return high


def _symbolic_range(value: Integer, scope: Scope) -> tuple[Integer, Integer] | None:
    low, high = extremes(value, scope) or (None, None)
    for guard in (*scope.guards, *scope.assumed):
        if variables(value + guard).isdisjoint(scope.box):
            high = value + guard
        elif variables(value - guard).isdisjoint(scope.box):
            low = value - guard
    return None if low is None or high is None else (low, high)


def spelt(value: Integer, precedence: int = 0) -> str | None:
    """Return Python source for a value, if it is plain arithmetic on named variables."""
    if isinstance(value, int):
        return str(value)
    text = ""
    for monomial, factor in sorted(value.terms.items(), key=lambda term: (term[1] < 0, term[0] == ONE)):
        is_alone = len(monomial.atoms) == 1 and (factor > 0 or bool(text))
        parts = [_spelt_atom(atom, is_alone) for atom in monomial.atoms]
        if None in parts:
            return None
        term = " * ".join(filter(None, [*parts, str(abs(factor)) if abs(factor) != 1 or not parts else ""]))
        text += (f" - {term}" if factor < 0 else f" + {term}") if text else f"-{term}" if factor < 0 else term
    return f"({text})" if precedence and (len(value.terms) > 1 or (precedence > 1 and " " in text)) else text


def _spelt_atom(atom: Atom, is_alone: bool) -> str | None:
    if not atom.operands:
        return getattr(atom.head, "name", None) or None
    a, b = spelt(atom.operands[0], 1), spelt(atom.operands[-1], 2)
    if atom.head not in _INFIX or a is None or b is None:
        return None
    return f"{a} {_INFIX[atom.head]} {b}" if is_alone else f"({a} {_INFIX[atom.head]} {b})"
