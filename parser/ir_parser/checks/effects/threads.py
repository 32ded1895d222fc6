"""The threads of a kernel as loops, and each scope id in terms of them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from ir_parser.affine.polynomial import Integer, floordiv, product, total, variable
from ir_parser.checks.effects.reader import IntegerReader
from ir_parser.checks.effects.scope import Loop, Order, Scope
from ir_parser.ir.expr import Buffer, Var
from ir_parser.ir.stmt import ScopeIdDef

_THREADS_IN = {"thread": 1, "warp": 32, "warpgroup": 128}
Ids = dict[Var | Buffer, Integer]


def order_of(tag: str | None) -> Order:
    orders = {"threadIdx": Order.THREADS, "blockIdx": Order.BLOCKS}
    return orders.get((tag or "").partition(".")[0], Order.UNSPECIFIED)


def launched(definitions: Sequence[ScopeIdDef], reader: IntegerReader) -> IntegerReader:
    """Return the reader for the body of a kernel with these scope ids."""
    if not definitions:
        return reader
    extents = {definition: _extents(definition, reader) for definition in definitions}
    levels: dict[tuple[str, str], list[ScopeIdDef]] = {}
    for definition in definitions:
        levels.setdefault(definition.scope, []).append(definition)
    counts = {
        level: stated[0]
        for level, group in levels.items()
        if (stated := [extents[definition] for definition in group if definition.extents])
        if stated[0] is not None and all(other == stated[0] for other in stated)
    }
    loops: list[Loop] = []
    values: Ids = {}

    def own_loops(level: tuple[str, str], order: Order) -> None:
        for at, count in enumerate(counts.get(level) or ()):
            loops.append(Loop((level, at), "", order, (0, count - 1), levels[level][0].span))
            for definition in levels[level]:
                if len(definition.def_ids) == len(counts[level]):
                    values[definition.def_ids[at]] = variable((level, at))

    grid = [("kernel", "cta")] if ("kernel", "cta") in levels else [("kernel", "cluster"), ("cluster", "cta")]
    for level in grid:
        own_loops(level, Order.BLOCKS)
    inside = [level for level in levels if level[1] in _THREADS_IN]
    if any(len(definition.def_ids) > 1 for level in inside for definition in levels[level]):
        own_loops(("cta", "thread"), Order.THREADS)
    elif inside:
        _number_threads({level: levels[level] for level in inside}, counts, loops, values)
    scope = reader.scope._replace(aliases=tuple((var.name, value) for var, value in values.items()))
    for loop in loops:
        scope = scope.within(loop)
    return IntegerReader(scope, {**reader.values, **values})


def _extents(definition: ScopeIdDef, reader: IntegerReader) -> list[Integer] | None:
    extents = [reader.integer(extent) for extent in definition.extents or ()]
    return None if None in extents else [extent for extent in extents if extent is not None]


def _threads_in(outer: str, counts: dict[tuple[str, str], list[Integer]]) -> Integer | None:
    """Return a unit's thread count: the product of the declared extents, even for a partial warpgroup."""
    for unit in _THREADS_IN:
        if (outer, unit) in counts and (each := _threads_in(unit, counts)) is not None:
            return product([*counts[outer, unit], each])
    return _THREADS_IN.get(outer)


def _number_threads(
    levels: dict[tuple[str, str], list[ScopeIdDef]],
    counts: dict[tuple[str, str], list[Integer]],
    loops: list[Loop],
    values: Ids,
) -> None:
    """Split a thread's number into digits, one for each unit, so that each id is a sum of digits."""
    threads = _threads_in("cta", counts)
    cuts = sorted({_THREADS_IN[unit] for level in levels for unit in level if unit != "cta"})
    sizes: dict[int, Integer] = {low: high // low for low, high in pairwise(cuts)}
    if isinstance(threads, int) and threads > 0:
        if threads % cuts[-1] == 0:
            sizes[cuts[-1]] = threads // cuts[-1]
        elif threads < cuts[-1]:
            sizes = {
                low: max(1, min(size, threads // low)) for low, size in sizes.items() if isinstance(size, int)
            }
            sizes[cuts[-1]] = 1
    elif threads is not None:
        sizes[cuts[-1]] = floordiv(threads, cuts[-1])
    else:
        # Only what an id states is sure to be launched.
        stated_sizes = {_THREADS_IN[level[1]]: counts[level][0] for level in levels if level in counts}
        sizes = {low: size for low, size in sizes.items() if stated_sizes.get(low) == size}
    span = next(iter(levels.values()))[0].span
    loops += [
        Loop(
            ("thread", low), "", Order.THREADS, (0, sizes[low] - 1), span, width=low if low == cuts[0] else 1
        )
        for low in sorted(sizes)[::-1]
    ]
    for (outer, unit), definitions in levels.items():
        low, high = _THREADS_IN[unit], _THREADS_IN.get(outer, cuts[-1] + 1)
        digits = [cut for cut in cuts if low <= cut < high]
        if all(cut in sizes for cut in digits):
            value = total(variable(("thread", cut)) * (cut // low) for cut in digits)
            values.update({definition.def_ids[0]: value for definition in definitions})


def warp_of(scope: Scope) -> Integer | None:
    """Return the number of the warp that runs a place, if the threads are numbered along one dimension."""
    keys = [loop.key for loop in scope.loops if loop.order is Order.THREADS]
    weights: dict[object, int] = {"threadIdx.x": 1, **{("thread", low): low for low in _THREADS_IN.values()}}
    if not all(key in weights and key in scope.box for key in keys):
        return None
    return floordiv(total(variable(key) * weights[key] for key in keys), _THREADS_IN["warp"])
