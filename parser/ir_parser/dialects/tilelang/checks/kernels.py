"""Splits a finished function into its kernels, for the checks of the deep tier."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

from ir_parser.affine.expressions import to_integer
from ir_parser.affine.polynomial import Integer
from ir_parser.affine.substitute import substitute
from ir_parser.dialects.tilelang.checks.accesses import StatementAccesses, steps
from ir_parser.dialects.tilelang.convert import number
from ir_parser.dialects.tilelang.nodes import TileProgram
from ir_parser.ir.expr import Expr, Var
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.node import walk
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import Bind, For

_DEEPEST = 3
"""A name that is defined through more names than this stays a variable of unknown range."""


@dataclass
class KernelBody:
    """One `T.Kernel`."""

    program: TileProgram
    span: Span
    steps: list[StatementAccesses]
    program_steps: list[StatementAccesses]
    """The statements of the whole function, with those of its other kernels."""
    indices: dict[Var, Expr] = field(default_factory=dict)
    """The extent of each block index and thread index."""
    _bound: dict[Var, Expr] = field(default_factory=dict)
    _values: dict[Var, Expr] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for step in self.steps:
            match step.statement:
                case For(thread_binding=binding) as loop if binding:
                    self.indices[loop.loop_var] = loop.extent
                case Bind(var=name, value=value):
                    self._bound[name] = value

    @property
    def blocks(self) -> list[Var]:
        return [index for index in self.indices if index.role.kind is NameKind.BLOCK_INDEX]

    @property
    def threads(self) -> int | None:
        extents = [number(extent) for index, extent in self.indices.items() if index not in self.blocks]
        return None if None in extents else math.prod(filter(None, extents))

    def value(self, expr: Expr) -> Integer:
        """Return an expression with the value of each name in its place."""
        return to_integer(expr, self._names_in(expr, _DEEPEST))

    def _names_in(self, expr: Expr, depth: int) -> dict[Var, Expr]:
        names = (node for node in walk([expr]) if isinstance(node, Var) and node in self._bound and depth)
        return {name: self._expanded(name, depth - 1) for name in names}

    def _expanded(self, name: Var, depth: int) -> Expr:
        if name not in self._values:
            self._values[name] = substitute(self._bound[name], self._names_in(self._bound[name], depth))
        return self._values[name]


def kernels(program: TileProgram) -> Iterator[KernelBody]:
    every = list(steps([program.body]))
    for step in every:
        if _is_launch(step.statement) and not any(map(_is_launch, step.around)):
            yield KernelBody(program, step.statement.span, list(steps([step.statement])), every)


def _is_launch(statement: object) -> bool:
    return isinstance(statement, For) and statement.thread_binding is not None


def is_unconditional(step: StatementAccesses) -> bool:
    return all(isinstance(outer, For) for outer in step.around)


def box_of(step: StatementAccesses) -> dict[Hashable, tuple[int, int]]:
    """Return the first and last value of each loop around a statement, where they are constants."""
    box: dict[Hashable, tuple[int, int]] = {}
    for loop in step.around:
        if isinstance(loop, For) and not loop.step:
            first, extent = number(loop.min), number(loop.extent)
            if first is not None and extent:
                box[loop.loop_var] = first, first + extent - 1
    return box
