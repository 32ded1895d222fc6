"""Finds a function's kernels, their threads and blocks, and the value of each id in a warp."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from ir_parser.checks.effects.summary import is_kernel
from ir_parser.checks.sync.machine.lanes import LANE_IDS, WARP, Known
from ir_parser.ir.expr import Expr, Var
from ir_parser.ir.node import Node
from ir_parser.ir.outline import substatements
from ir_parser.ir.stmt import AttrStmt, For, IterVar, ScopeIdDefStmt, Stmt, While

_THREADS_IN = {"thread": 1, "warp": WARP, "warpgroup": 4 * WARP}
_MOST_THREADS = 1024
_MOST_BLOCKS = 16
Level = tuple[str, str]
_TAGGED_LEVELS = {"threadIdx": ("cta", "thread"), "blockIdx": ("kernel", "cta")}


def bound_thread(statement: Stmt) -> tuple[str, Var, Expr] | None:
    """Return the tag, variable and extent of a loop or attribute that launches threads or blocks."""
    match statement:
        case (
            For(thread_binding=IterVar(thread_tag=str(tag)), loop_var=var, extent=extent)
            | AttrStmt(node=IterVar(thread_tag=str(tag), var=var), value=extent)
        ) if tag.partition(".")[0] in _TAGGED_LEVELS:
            return tag, var, extent
    return None


def kernels(statement: Stmt) -> Iterator[Stmt]:
    """Yield the outermost statement of each kernel that the host launches at most once."""
    if is_kernel(statement) or bound_thread(statement):
        yield statement
    elif not isinstance(statement, For | While):
        for part in substatements(statement):
            yield from kernels(part)


@dataclass
class Launch:
    extents: dict[Level, list[int | None]] = field(default_factory=dict)
    ids: dict[Var, tuple[Level, int]] = field(default_factory=dict)
    """The level that each id numbers, and its dimension there."""
    is_consistent: bool = True

    @classmethod
    def of(cls, kernel: Stmt, constant: Callable[[Expr], int | None]) -> Launch:
        launch, pending = cls(), [kernel]
        while pending:
            statement = pending.pop()
            pending += substatements(statement)
            if isinstance(statement, ScopeIdDefStmt):
                definition = statement.def_
                for axis, var in enumerate(definition.def_ids):
                    launch.ids[var] = definition.scope, axis
                for axis, extent in enumerate(definition.extents or ()):
                    launch._state(definition.scope, axis, constant(extent))
            elif bound := bound_thread(statement):
                unit, _, letter = bound[0].partition(".")
                launch.ids[bound[1]] = _TAGGED_LEVELS[unit], max("xyz".find(letter), 0)
                launch._state(*launch.ids[bound[1]], constant(bound[2]))
        return launch

    def is_thread_id(self, node: Node) -> bool:
        return isinstance(node, Var) and node in self.ids and self.ids[node][0][1] in _THREADS_IN

    def _state(self, level: Level, axis: int, extent: int | None) -> None:
        extents = self.extents.setdefault(level, [])
        extents += [1] * (axis + 1 - len(extents))
        self.is_consistent &= extents[axis] in (1, extent) and (extent is None or extent > 0)
        extents[axis] = extent

    def _count(self, level: Level) -> int | None:
        extents = self.extents.get(level, [])
        return None if None in extents else math.prod(extent or 0 for extent in extents)

    def _threads_in(self, outer: str) -> int | None:
        for unit in _THREADS_IN:
            if (outer, unit) in self.extents:
                count, each = self._count((outer, unit)), self._threads_in(unit)
                return count and each and count * each
        return _THREADS_IN.get(outer)

    @property
    def threads(self) -> int | None:
        """The threads of a block, or None if they are not known or could not be launched."""
        threads = self._threads_in("cta")
        return threads if threads and threads <= _MOST_THREADS and self.is_consistent else None

    @property
    def blocks(self) -> int | None:
        """The blocks of a cluster."""
        level = ("cluster", "cta" if ("cluster", "cta") in self.extents else "cta_pair")
        blocks = self._count(level)
        return blocks if blocks and blocks <= _MOST_BLOCKS else None

    @property
    def clusters(self) -> int | None:
        if ("kernel", "cluster") in self.extents:
            return self._count(("kernel", "cluster"))
        grid = self._count(("kernel", "cta"))
        return grid and self.blocks and grid // self.blocks

    def value(self, var: Var, is_last: bool, block: int, warp: int) -> Known:
        """Return an id in one warp of the grid's first or last cluster."""
        level, axis = self.ids[var]
        outer, unit = level
        extents = self.extents.get(level, [])
        if unit in _THREADS_IN:
            thread = LANE_IDS + warp * WARP
            within = thread % _THREADS_IN[outer] if outer in _THREADS_IN else thread
            return _digit(within // _THREADS_IN[unit], extents, axis)
        if outer == "cluster":
            return block % 2 if unit == "cta_pair" else _digit(block, extents, axis)
        last = (extents[axis] or 1) - 1 if is_last and axis < len(extents) else 0
        if unit == "cluster":
            return last
        shape = [*self.extents.get(("cluster", "cta"), [self.blocks]), 1, 1, 1]
        size = shape[axis] or 1
        return last // size * size + _digit(block, shape, axis)


def _digit(number: Known, extents: Sequence[int | None], axis: int) -> Known:
    """Return one coordinate of a position. The first dimension is the one that changes fastest."""
    quotient = number // math.prod(extent or 1 for extent in extents[:axis])
    return quotient % (extents[axis] or 1) if axis + 1 < len(extents) else quotient
