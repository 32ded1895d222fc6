"""Values of the loop variables and sizes for which something goes wrong.

A function may have requirements on its sizes that it does not state. So a fault counts only if it shows
for small sizes and for large ones, and with each size in turn far above and far below the others.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence, Set

from ir_parser.affine.evaluate import evaluate
from ir_parser.affine.intervals import Box, interval
from ir_parser.affine.polynomial import Integer, Polynomial, is_known, replaced, terms_of, variable, variables
from ir_parser.affine.search import NoPoint, Point, contradict, groups, search
from ir_parser.checks.effects.scope import Scope
from ir_parser.ir.expr import Var

_SMALL = 5
_MOST_SIZES = 6
_MOST_NAMES = 5
_SMALL_PRIMES = 2 * 3 * 5 * 7 * 11 * 13


class _Values(Point):
    def __missing__(self, key: Hashable) -> int:
        """Give any value to a size that cancels out, as `n` does in `A[n]` with `n` elements."""
        return _SMALL


def solve(box: Box, constraints: Iterable[Integer], sizes: Point, *, last: bool = False) -> Point | NoPoint:
    """Search with the sizes in place of their variables."""
    concrete = [replaced(constraint, sizes) for constraint in constraints]
    found = search(box, concrete, last=last) if all(map(is_known, concrete)) else NoPoint.UNDECIDED
    return found if isinstance(found, NoPoint) else _Values(sizes | found)


def _greatest_constant(value: Integer) -> int:
    if isinstance(value, int):
        return abs(value)
    inner = (part for monomial in value.terms for atom in monomial.atoms for part in atom.operands)
    return max([*map(abs, value.terms.values()), *map(_greatest_constant, inner)])


def _position(symbol: Hashable) -> tuple[str, int, int]:
    assert isinstance(symbol, Var)
    return symbol.name, symbol.span.node.lineno, symbol.span.node.col_offset


def size_choices(symbols: Set[Hashable], values: Sequence[Integer], box: Box) -> Iterator[Point]:
    """Yield small sizes, large ones, and each size in turn far above and far below the others."""
    names = sorted(symbols, key=_position)
    yield dict.fromkeys(names, _SMALL)
    if names:
        ends = [high for _, high in box.values() if high < 2**24]
        large = 2 * max(16, *map(_greatest_constant, values), *ends) + 1
        while math.gcd(large, _SMALL_PRIMES) > 1:
            large += 2
        yield dict.fromkeys(names, large)
        for name in names if len(names) > 1 else ():
            yield dict.fromkeys(names, _SMALL) | {name: large}
            yield dict.fromkeys(names, large) | {name: _SMALL}


def _allowed(sizes: Point, given: Sequence[Integer]) -> Point | None:
    """Scale the sizes to meet conditions such as `n % 8 == 0`. Equal sizes stay equal."""
    demands = [constraint for constraint in given if variables(constraint) <= sizes.keys()] if sizes else []
    for demand in demands:
        for atom in (atom for monomial in terms_of(demand) for atom in monomial.atoms):
            if atom.head == "FloorMod" and isinstance(unit := atom.operands[1], int):
                scale = unit if unit > 0 and evaluate(demand, sizes) < 0 else 1
                sizes = {name: size * scale for name, size in sizes.items()}
    return sizes if all(evaluate(demand, sizes) >= 0 for demand in demands) else None


def whatever_the_sizes(
    box: Box, given: Sequence[Integer], others: Sequence[Integer], attempt: Callable[[Point], Point | None]
) -> Point | None:
    """Return the first result of `attempt`, if it has one for all sizes at which `given` can hold."""
    symbols, first = variables(*given, *others) - box.keys(), None
    if len(symbols) > _MOST_SIZES or not all(isinstance(symbol, Var) for symbol in symbols):
        return None
    for choice in size_choices(symbols, [*given, *others], box):
        if (sizes := _allowed(choice, given)) is None:
            continue
        found = attempt(sizes)
        if found is None and (not symbols or solve(box, given, sizes) is not NoPoint.IMPOSSIBLE):
            return None
        first = first if first is not None else found
    return first


def _demonstrate(box: Box, given: Sequence[Integer], goals: Sequence[Integer], scope: Scope) -> Point | None:
    if not variables(*goals) - box.keys() <= scope.sizes:
        # A scalar parameter is data.
        return None

    def attempt(sizes: Point) -> Point | None:
        found = solve(box, [*goals, *given], sizes)
        return None if isinstance(found, NoPoint) else found

    found = whatever_the_sizes(box, given, goals, attempt)
    symbols = variables(*given) - box.keys()
    if found and symbols and variables(*goals) <= box.keys():
        # Against a fixed limit, the least size is the last resort.
        least = _allowed(dict.fromkeys(symbols, 1), given)
        if least and attempt(least) is None and solve(box, given, least) is not NoPoint.IMPOSSIBLE:
            return None
    return found


def witness(scope: Scope, *goals: Integer, data: Box | None = None) -> Point | None:
    """Return values for which the scope is reached and all the goals' constraints hold."""
    box, given = scope.box | data if data else scope.box, scope.conditions
    if not scope.exact or any(interval(goal, box)[1] < 0 for goal in goals):
        return None
    if any(contradict(goal, constraint, box) for goal in goals for constraint in given):
        return None
    return _demonstrate(box, given, goals, scope)


class ExecutionPair:
    """Two executions of statements. In a shared loop, the second one is a variable step ahead."""

    def __init__(self, first: Scope, second: Scope, same: Set[Hashable]) -> None:
        self.first, self.second = first, second
        self.box, self.steps = first.hull, dict[Hashable, Integer]()
        self._moved: dict[Hashable, Integer] = {}
        self.given = [*first.conditions]
        for key, (low, high) in second.hull.items():
            least, greatest = self.box.setdefault(key, (low, high))
            if key in first.box and key not in same:
                self.box["step", key] = low - greatest, high - least
                self.steps[key] = variable(("step", key))
                self._moved[key] = variable(key) + self.steps[key]
                self.given += self._moved[key] - low, high - self._moved[key]
            else:
                self.box[key] = max(low, least), min(high, greatest)

    def moved(self, value: Integer) -> Integer:
        """Return a value as the second execution sees it."""
        return replaced(value, self._moved)

    def witness(
        self, given: Iterable[Integer], goals: Sequence[Integer], second: Iterable[Integer] | None = None
    ) -> tuple[Point, Point] | None:
        """Find values for both executions. `second` replaces the conditions of the second scope."""
        conditions = map(self.moved, self.second.conditions if second is None else second)
        found = _demonstrate(self.box, [*given, *self.given, *conditions], goals, self.first)
        if found is None:
            return None
        return found, _Values(found | {key: evaluate(value, found) for key, value in self._moved.items()})


def relevant(scope: Scope, *values: Integer) -> frozenset[Hashable]:
    """Return the variables of some values, and those that the scope's conditions tie to them."""
    found = variables(*values)
    for group in groups(
        [constraint for constraint in scope.conditions if isinstance(constraint, Polynomial)]
    ):
        found |= variables(*group) if found & variables(*group) else frozenset()
    return found


def values_of(scope: Scope, point: Point, about: Set[Hashable]) -> list[str]:
    """Spell out some of a point's variables by their names in the source."""
    sizes = sorted(
        (key for key in about if isinstance(key, Var) and (key in point or key in scope.sizes)), key=_position
    )
    named = [(key.name, point[key]) for key in sizes if isinstance(key, Var) and not scope.loop(key)]
    shown: set[Hashable] = set()
    # One id that says it all, such as a thread's, is better than the warp's and the lane's.
    for name, value in sorted(scope.aliases, key=lambda item: -len(variables(item[1]) & about)):
        if not variables(value) & about <= shown and variables(value) <= point.keys():
            shown |= variables(value)
            named.append((name, evaluate(value, point)))
    named += [(loop.name, point[loop.key]) for loop in scope.loops if loop.key in about and loop.key in point]
    named = [(name, value) for name, value in named if name]
    nonzero = [f"{name} = {value}" for name, value in named if value]
    if len(named) > _MOST_NAMES and len(nonzero) < len(named) - 1:
        return [*nonzero, "the other loop variables = 0" if nonzero else "every loop variable = 0"]
    return [f"{name} = {value}" for name, value in named]


def _changes(key: Hashable, value: Integer, point: Point) -> bool:
    """Whether another value of one variable would change a value at a point."""
    at = point[key]
    others = (_Values(point | {key: other}) for other in {at + 1, max(at - 1, 1), 1, 2 * at + 7, 2**20 + 1})
    return any(evaluate(value, other) != evaluate(value, point) for other in others)


def _decisive(scope: Scope, point: Point, values: Sequence[Integer]) -> frozenset[Hashable]:
    """Return the variables that decide some values at a point, or that let execution get there."""
    point = _Values(point)
    found = {key for value in values for key in variables(value) if _changes(key, value, point)}
    loops = found & scope.box.keys()
    for constraint in scope.conditions:
        if variables(constraint) & loops:
            # A size in a bound or a guard matters only if the point is at its edge.
            is_edge = evaluate(constraint, point) == 0
            others = variables(constraint) if is_edge else variables(constraint) & scope.box.keys()
            found |= {key for key in others if _changes(key, constraint, point)}
    return frozenset(found)


def when(scope: Scope, point: Point, *values: Integer) -> str:
    """Return the end of a message, which gives the variables that some values depend on."""
    parts = values_of(scope, point, _decisive(scope, point, values))
    return f" when {', '.join(parts)}" if parts else ""


def show_element(name: str, indices: Sequence[Integer], point: Point) -> str:
    return f"`{name}[{', '.join(str(evaluate(index, point)) for index in indices) or '()'}]`"
