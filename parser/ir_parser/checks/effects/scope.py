"""A scope lists the loops and conditions around a statement, and so the values that reach it."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from enum import Enum, auto
from typing import NamedTuple

from ir_parser.affine.constraints import conjuncts
from ir_parser.affine.intervals import Box, interval, narrowed
from ir_parser.affine.polynomial import Integer, Polynomial, floormod, variable, variables
from ir_parser.affine.search import groups
from ir_parser.ir.expr import Buffer
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import IterVar

REDUCTION = "CommReduce"


class Order(Enum):
    """How the iterations of a loop run."""

    SERIAL = auto()
    PARALLEL = auto()
    VECTOR = auto()
    THREADS = auto()
    BLOCKS = auto()
    UNSPECIFIED = auto()
    """The order of virtual threads, of the lanes of one access, or of the elements of a region."""


class Loop(NamedTuple):
    key: Hashable
    """The key of the loop's variable in polynomials. Loops that are bound to one thread share it."""
    name: str
    order: Order
    bounds: tuple[Integer, Integer] | None
    """The first and the last value. If they are unknown, no witness may depend on the variable."""
    span: Span
    may_wait: bool = False
    """Whether the loop's body may wait for other threads."""
    step: Integer = 1
    width: int = 1
    """How many threads one iteration stands for, where no id tells them apart."""


class Scope(NamedTuple):
    """The loops and conditions at a place. It holds no statement, so unrelated edits keep it equal."""

    sizes: frozenset[Hashable]
    """The variables in the shapes of the parameters."""
    box: Box
    """Bounds on the loop variables, which take the conditions into account."""
    loops: tuple[Loop, ...] = ()
    limits: tuple[Integer, ...] = ()
    """Constraints for the steps of the loops, and for bounds that are not constant."""
    guards: tuple[Integer, ...] = ()
    assumed: tuple[Integer, ...] = ()
    """The constraints that the code asserts or declares, or that hold because of an earlier jump."""
    exact: bool = True
    """Whether all the conditions are known. If one is not, no witness can be given."""
    aliases: tuple[tuple[str, Integer], ...] = ()
    """The author's names for loops that have none: scope ids, and the scalars that count a `while`."""
    axes: tuple[tuple[IterVar, Integer], ...] = ()
    """The axes of the enclosing blocks, each with the value that it is bound to."""
    supplied: frozenset[Buffer] = frozenset()
    """The buffers that already have a value, because an enclosing block declares that it reads them."""
    hidden: frozenset[Hashable] | None = frozenset()
    """The loops that conditions on data may restrict. It is None if a condition is not known at all."""

    @property
    def conditions(self) -> tuple[Integer, ...]:
        return *self.limits, *self.guards, *self.assumed

    @property
    def reduced(self) -> frozenset[Hashable]:
        """The loops that reduction axes are bound to."""
        return variables(*[value for axis, value in self.axes if axis.iter_type == REDUCTION])

    @property
    def hull(self) -> Box:
        """Bounds on the loop variables, whatever the conditions."""
        box: Box = {}
        for loop in self.loops:
            if loop.bounds:
                box[loop.key] = interval(loop.bounds[0], box)[0], interval(loop.bounds[1], box)[1]
        return box

    def loop(self, key: Hashable) -> Loop | None:
        return next((loop for loop in self.loops if loop.key == key), None)

    def inexact(self) -> Scope:
        return self if self.hidden is None else self._replace(exact=False, hidden=None)

    def behind_data(self, about: Iterable[Hashable] | None = None) -> Scope:
        """Enter a condition on data, which may depend on some loop variables, or else on any of them."""
        if self.hidden is None:
            return self
        loops = self.box.keys() if about is None else self.box.keys() & about
        return self._replace(exact=False, hidden=self.hidden | loops)

    def for_any_data(self, *goals: Integer) -> Scope:
        """Drop the conditions on data, if they cannot keep execution from the points that meet the goals."""
        if self.exact or self.hidden is None:
            return self
        about = variables(*(goal for goal in goals if interval(goal, self.box)[0] < 0))
        for group in groups([each for each in self.conditions if isinstance(each, Polynomial)]):
            if about & (tied := variables(*group) & self.box.keys()):
                about |= tied
        return self._replace(exact=True, hidden=frozenset()) if about.isdisjoint(self.hidden) else self

    def within(self, loop: Loop) -> Scope:
        if loop.bounds is None:
            return self._replace(loops=(*self.loops, loop))
        first, last = loop.bounds
        low, high = interval(first, self.box)[0], interval(last, self.box)[1]
        limits = [] if isinstance(first, int) else [variable(loop.key) - first]
        limits += [] if isinstance(last, int) else [last - variable(loop.key)]
        limits += [] if loop.step == 1 else [-floormod(variable(loop.key) - first, loop.step)]
        scope = self._replace(
            loops=(*self.loops, loop),
            box=self.box | {loop.key: (low, max(low, high))},
            limits=(*self.limits, *limits),
        )
        return scope if low <= high else scope.inexact()

    def guarded(self, constraint: Integer | None) -> Scope:
        new, scope = self._given(constraint)
        return scope._replace(guards=(*self.guards, *new)) if new else scope

    def assuming(self, constraint: Integer | None) -> Scope:
        new, scope = self._given(constraint)
        return scope._replace(assumed=(*self.assumed, *new)) if new else scope

    def _given(self, constraint: Integer | None) -> tuple[list[Integer], Scope]:
        if constraint is None:
            return [], self.inexact()
        new = [part for part in conjuncts(constraint) if part not in self.limits]
        box = narrowed(self.box, new) if new else self.box
        return new, self.inexact() if box is None else self._replace(box=box)
