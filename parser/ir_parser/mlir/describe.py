"""Describes a map or set in words, and evaluates it at a few points."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence

from ir_parser.affine.polynomial import is_known
from ir_parser.diagnostics.findings import count
from ir_parser.mlir.folding import DIVISIONS, MapVariable, Operation, Term, has_dimension
from ir_parser.mlir.nodes import Map
from ir_parser.mlir.printing import head, listed, show
from ir_parser.mlir.values import is_undefined, parts, to_integer, to_term

_MOST_TRIED = 64


def characterise(found: Map, terms: Sequence[Term]) -> str:
    """Describe a map or set by its simplified results."""
    if any(map(is_undefined, terms)):
        return "It has no value: it divides by zero, or takes a remainder by less than one."
    dimensions = [name.variable for name in found.dimensions]
    description = _set(found, terms) if found.is_set else _map(dimensions, terms)
    is_semi_affine = any(
        isinstance(part, Operation) and part.operator != "+" and not isinstance(part.rhs, int)
        for term in terms
        for part in parts(term)
    )
    return description + " It is semi-affine: it multiplies or divides by a symbol." * is_semi_affine


def _set(found: Map, terms: Sequence[Term]) -> str:
    settled = [_holds(written.operator, term) for written, term in zip(found.results, terms, strict=True)]
    if False in settled:
        return f"The empty set: constraint {settled.index(False)} never holds."
    if None not in settled:
        return "The set of all points."
    return f"A set in {count(len(found.dimensions), 'dimension')}, with {count(len(terms), 'constraint')}."


def _holds(comparison: str, value: object) -> bool | None:
    return (value == 0 if comparison == "==" else value >= 0) if isinstance(value, int) else None


def _map(dimensions: list[MapVariable], terms: Sequence[Term]) -> str:
    if list(terms) == dimensions:
        return "The identity."
    if terms and not any(map(has_dimension, terms)):
        is_constant = all(isinstance(term, int) for term in terms)
        return "A constant map." if is_constant else "A map of its symbols alone."
    kept = [term for term in terms if isinstance(term, MapVariable) and not term.is_symbol]
    if len(set(kept)) == len(kept) and all(term in kept or term == 0 for term in terms):
        return _selection(dimensions, kept, len(terms) - len(kept))
    if tiles := _tiles(terms):
        return f"A tiling of {', '.join(f'{show(tiled)} by {show(size)}' for tiled, size in tiles)}."
    if len(terms) == len(dimensions):
        offsets = [_strides([dimension], term) for dimension, term in zip(dimensions, terms, strict=True)]
        if all(stride == [1] for stride in offsets):
            return "A translation: each dimension is shifted."
    if len(terms) == 1 and len(dimensions) > 1 and (strides := _strides(dimensions, terms[0])):
        return f"A linearisation, with strides {listed(strides)}."
    return f"A map from {count(len(dimensions), 'dimension')} to {count(len(terms), 'result')}."


def _selection(dimensions: list[MapVariable], kept: list[MapVariable], zeros: int) -> str:
    """Describe a map whose results are distinct dimensions and zeros."""
    dropped = [dimension for dimension in dimensions if dimension not in kept]
    if not dropped and not zeros:
        return f"A permutation: [{listed([dimension.position for dimension in kept])}]."
    deeds = [f"drops {listed(dropped)}"] if dropped else []
    deeds += ["changes the order"] * (kept != sorted(kept))
    deeds += [f"has 0 for {count(zeros, 'result')}"] * (zeros > 0)
    return f"{'A projection' if dropped else 'A broadcast'}: it {' and '.join(deeds)}."


def _tiles(terms: Sequence[Term]) -> list[tuple[Term, Term]]:
    """Return each value that the results split into a tile and a place in it, with the tile's size."""
    results = [term for term in terms if isinstance(term, Operation)]
    # In a tiling of tiles, a result in the middle is a quotient and a remainder at once.
    inner = [term.lhs for term in results if term.operator in DIVISIONS and isinstance(term.lhs, Operation)]
    splits = dict.fromkeys((term.operator, term.lhs, term.rhs) for term in (*results, *inner))
    return [
        (lhs, rhs) for operator, lhs, rhs in splits if operator == "floordiv" and ("mod", lhs, rhs) in splits
    ]


def _strides(dimensions: list[MapVariable], term: Term) -> list[Term] | None:
    """Return each dimension's factor, if the term is a weighted sum of just these and an offset."""
    used = {part for part in parts(term) if isinstance(part, MapVariable) and not part.is_symbol}
    divides = (part for part in parts(term) if isinstance(part, Operation) and part.operator in DIVISIONS)
    if used != set(dimensions) or any(map(has_dimension, divides)):
        return None
    origin = dict.fromkeys(dimensions, 0)
    steps = [to_integer(term, origin | {each: 1}) - to_integer(term, origin) for each in dimensions]
    return [*map(to_term, steps)] if all(map(is_known, steps)) else None


def examples(found: Map, terms: Sequence[Term]) -> list[str]:
    """Return lines such as `(5, 6)[2] -> (1, 3)`. A set shows points on both sides, if it finds them."""
    lines: dict[str, list[str]] = {}
    for point in _points(found, terms):
        values = [to_integer(term, point) for term in terms]
        numbers = [value for value in values if isinstance(value, int)]
        if len(numbers) < len(values):
            continue
        at = head(
            [point[name.variable] for name in found.dimensions],
            [point[name.variable] for name in found.symbols],
        )
        if found.is_set:
            is_inside = all(map(_holds, (written.operator for written in found.results), numbers))
            verdict = "is inside" if is_inside else "is outside"
            lines.setdefault(verdict, []).append(f"{at} {verdict}")
        else:
            lines.setdefault("", []).append(f"{at} -> ({listed(numbers)})")
            if len(lines[""]) == 3:
                break
    most = 2 if found.is_set else 3
    return [line for _, group in sorted(lines.items()) for line in [*dict.fromkeys(group)][:most]]


def _points(found: Map, terms: Sequence[Term]) -> Iterator[dict[MapVariable, int]]:
    """Yield the origin, a point that tells the dimensions apart, one past the first tile, and then others."""
    dimensions = [name.variable for name in found.dimensions]
    symbols = [name.variable for name in found.symbols]
    divisors = (
        abs(part.rhs)
        for term in terms
        for part in parts(term)
        if isinstance(part, Operation) and part.operator in DIVISIONS and isinstance(part.rhs, int)
    )
    tile = max(divisors, default=4)
    for start, stride, last in ((0, 0, 2), (1, 1, 4), (tile + 1, tile + 1, 8)):
        point = {each: start + stride * each.position for each in dimensions}
        # An extent usually comes before its tile's size, so the earlier symbols are the larger.
        yield point | {each: last + (last + 1) * index for index, each in enumerate(reversed(symbols))}
    # A set's edges lie near its constants.
    near = {
        abs(part) + gap for term in terms for part in parts(term) if isinstance(part, int) for gap in (0, 1)
    }
    choices, rng = sorted({-1, 0, 1, 2, 3, *near}), random.Random(0)
    for _ in range(_MOST_TRIED):
        yield {each: rng.choice(choices) for each in dimensions + symbols}
