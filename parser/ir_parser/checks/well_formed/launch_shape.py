"""Whether a TIRx kernel's scope ids agree on the shape of its launch."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

from ir_parser.checks.well_formed import rules
from ir_parser.diagnostics.findings import Finding
from ir_parser.ir.expr import IntImm
from ir_parser.ir.memo import per_statement
from ir_parser.ir.node import Node
from ir_parser.ir.outline import nested, nested_fields
from ir_parser.ir.stmt import DEVICE_ENTRY, AttrStmt, PrimFunc, ScopeIdDef, ScopeIdDefStmt, Stmt, Undecided

Level = tuple[str, str]
"""A unit and the units within it, such as a CTA and its threads."""

_TRIPLES = (
    ("kernel", "cluster", "cta"),
    ("cta", "warpgroup", "warp"),
    ("cta", "warpgroup", "thread"),
    ("cta", "warp", "thread"),
    ("warpgroup", "warp", "thread"),
)
"""For each triple (a, b, c), the count of c in a equals the count of b in a times that of c in b."""
_WARP_LEVELS = {("cta", "warp"), ("warp", "thread"), ("cta", "warpgroup"), ("warpgroup", "warp")}
_THREADS = ("cta", "thread")
_WARP = 32


class _Count(NamedTuple):
    number: int
    sources: tuple[ScopeIdDef, ...]


class _Conflict(Exception):
    def __init__(self, message: str, *counts: _Count) -> None:
        self.message = message
        self.sources = list(dict.fromkeys(source for count in counts for source in count.sources))


def check(function: Node) -> Iterator[Finding]:
    if not (isinstance(function, PrimFunc) and function.check_well_formed and function.s_tir is False):
        return
    for ids in _scope_ids(function.body).kernels:
        try:
            _verify(ids)
        except _Conflict as conflict:
            *others, last = sorted(conflict.sources, key=ids.index)
            related = tuple((other.span, "also declared here") for other in others)
            yield Finding(rules.LAUNCH_SHAPE, conflict.message, last.span, related)


class _Found(NamedTuple):
    ids: list[ScopeIdDef]
    kernels: list[list[ScopeIdDef]]
    """The ids under each device entry."""


@per_statement
def _scope_ids(statement: Stmt) -> _Found:
    """Return the scope ids that are surely in a statement."""
    found = _Found([statement.def_] if isinstance(statement, ScopeIdDefStmt) else [], [])
    for inner in () if isinstance(statement, Undecided) else nested(statement):
        if isinstance(inner, Stmt) and (isinstance(inner, ScopeIdDefStmt) or nested_fields(inner)):
            ids, kernels = _scope_ids(inner)
            found.ids.extend(ids)
            found.kernels.extend(kernels)
    if isinstance(statement, AttrStmt) and statement.attr_key == DEVICE_ENTRY:
        found.kernels.insert(0, found.ids)
    return found


def counts_threads(levels: set[Level]) -> bool:
    """Whether ids of these levels decide how many threads a CTA has."""
    for outer, middle, inner in _TRIPLES * len(_TRIPLES):
        triple = {(outer, middle), (middle, inner), (outer, inner)}
        levels = levels | triple if len(triple & levels) == 2 else levels
    return _THREADS in levels


def _phrase(level: Level, number: int) -> str:
    outer, unit = (name.replace("cta", "CTA") for name in level)
    return f"{number} {unit}s per {outer}"


def _verify(ids: list[ScopeIdDef]) -> None:
    counts: dict[Level, _Count] = {}
    for definition in ids:
        extents = [extent.value for extent in definition.extents or () if isinstance(extent, IntImm)]
        if extents and len(extents) == len(definition.extents or ()):
            _learn(counts, definition.scope, _Count(math.prod(extents), (definition,)))
    while any([_derive(counts, *triple) for triple in _TRIPLES]):  # noqa: C419 (every triple must run)
        pass
    threads, levels = counts.get(_THREADS), {definition.scope for definition in ids} | counts.keys()
    if threads and threads.number <= 0:
        raise _Conflict(f"a kernel cannot have {_phrase(_THREADS, threads.number)}", threads)
    if threads and threads.number % _WARP and levels & _WARP_LEVELS:
        raise _Conflict(
            f"{_phrase(_THREADS, threads.number)} are not a whole number of warps of {_WARP}", threads
        )


def _learn(counts: dict[Level, _Count], level: Level, new: _Count) -> bool:
    known = counts.setdefault(level, new)
    if known.number != new.number:
        raise _Conflict(f"these ids give both {_phrase(level, known.number)} and {new.number}", known, new)
    return known is new


def _derive(counts: dict[Level, _Count], outer: str, middle: str, inner: str) -> bool:
    """Work out one count of a triple from the other two. Return whether the count is new."""
    steps, total = [(outer, middle), (middle, inner)], counts.get((outer, inner))
    first, second = (counts.get(step) for step in steps)
    if first and second:
        return _learn(
            counts, (outer, inner), _Count(first.number * second.number, first.sources + second.sources)
        )
    for given, wanted in permutations(steps):
        if total and (part := counts.get(given)) and part.number:
            if total.number % part.number:
                whole = _phrase((outer, inner), total.number)
                raise _Conflict(
                    f"{whole} cannot be divided evenly with {_phrase(given, part.number)}", total, part
                )
            return _learn(counts, wanted, _Count(total.number // part.number, total.sources + part.sources))
    return False
