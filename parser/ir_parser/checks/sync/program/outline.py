"""A kernel's operations and control flow, of which only what matters to synchronisation is translated.

Most of a kernel computes data. An assignment is therefore translated only once something that is already
translated reads its variable, and a branch or loop only once something in it is.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum
from itertools import count
from typing import NamedTuple

from ir_parser.checks.sync.machine.cluster import Step
from ir_parser.checks.sync.program.arithmetic import Term
from ir_parser.ir.expr import Buffer
from ir_parser.ir.node import Node
from ir_parser.ir.span import Span
from ir_parser.syntax.pauses import pause

Variable = Hashable


class Jump(Enum):
    BREAK = "break"
    CONTINUE = "continue"


@dataclass(eq=False, slots=True)
class Action:
    parent: Control | None
    make: Callable[[], Step]
    step: Step | None = None
    cost: int = 1


@dataclass(eq=False, slots=True)
class Control:
    """A branch or a loop, with a summary of what is in it, for when its condition is not known."""

    parent: Control | None
    span: Span
    make: Callable[[], Term]
    is_loop: bool = False
    operands: tuple[Node, ...] = ()
    number: int = 0
    """Its place in the order of the program."""
    body: list[Item] = field(default_factory=list)
    rest: list[Item] = field(default_factory=list)
    """A branch's `else`, or what a loop does between iterations."""
    obstacle: str = "depends on a value that is not known"
    """Why a warp stops here, if the condition is not known."""
    is_needed: bool = False
    condition: Term = None
    cost: int = 1
    synchronises: bool = False
    polls: bool = False
    """Whether it uses shared memory in a way by which threads can wait for each other."""
    converges: bool = False
    jumps: bool = False
    assigned: set[Variable] = field(default_factory=set)
    written: set[Buffer | None] = field(default_factory=set)

    def enclosing_loop(self) -> Control | None:
        return self if self.is_loop else self.parent and self.parent.enclosing_loop()


CONVERGE = "converge"
"""An instruction that orders the lanes of a warp, but is not worth running a loop for."""
Item = Action | Control | Jump | str


class Assignment(NamedTuple):
    span: Span
    operands: tuple[Node, ...] | None
    """What the value is computed from, lane by lane. None if other lanes may have a part in it."""
    inputs: tuple[Node, ...] = ()
    """What it is computed from even then."""


class Outline:
    def __init__(self) -> None:
        self.items: list[Item] = []
        self.slots: dict[Variable, int] = {}
        """The register of each variable that is read."""
        self.assignments: dict[Variable, list[Assignment]] = defaultdict(list)
        self.cost = 0
        """The size of what has been translated for the current step."""
        self.place: tuple[Control | None, list[Item]] = None, self.items
        self.next_number = count().__next__
        self._definitions: dict[Variable, list[Action]] = defaultdict(list)
        self._pending: list[Action | Control] = []

    def around(self) -> Iterator[Control]:
        control = self.place[0]
        while control:
            yield control
            control = control.parent

    def _add(self, make: Callable[[], Step]) -> Action:
        action = Action(self.place[0], make)
        self.place[1].append(action)
        return action

    def effect(self, make: Callable[[], Step]) -> None:
        """Add a step that always matters. `make` is called once the whole kernel has been read."""
        self._pending.append(self._add(make))

    def synchronisation(self, make: Callable[[], Step]) -> None:
        """Add a step that cannot be passed over when a condition is not known."""
        self.effect(make)
        for control in self.around():
            control.synchronises = True

    def definition(self, variable: Variable, make: Callable[[], Step]) -> None:
        """Add a step that matters only if its variable is read."""
        self._definitions[variable].append(self._add(make))
        for control in self.around():
            control.assigned.add(variable)

    def converge(self) -> None:
        self.place[1].append(CONVERGE)
        for control in self.around():
            control.converges = True

    def jump(self, jump: Jump) -> None:
        self.place[1].append(jump)
        for control in self.around():
            if control.is_loop:
                break
            control.jumps = True

    def note_write(self, buffer: Buffer | None) -> None:
        for control in self.around():
            control.written.add(buffer)

    def control(
        self, span: Span, make: Callable[[], Term], *operands: Node, is_loop: bool = False
    ) -> Control:
        control = Control(self.place[0], span, make, is_loop, operands, self.next_number())
        self.place[1].append(control)
        return control

    @contextmanager
    def inside(self, control: Control | None, items: list[Item]) -> Iterator[None]:
        outer, self.place = self.place, (control, items)
        yield
        self.place = outer

    def slot(self, variable: Variable) -> int:
        """Return a variable's register, and have its assignments translated."""
        if variable not in self.slots:
            self.slots[variable] = len(self.slots)
            self._pending += self._definitions.get(variable, ())
        return self.slots[variable]

    def translate(self) -> None:
        while self._pending:
            pause()
            item, self.cost = self._pending.pop(), 1
            if isinstance(item, Action):
                item.step = item.make()
            elif item.is_needed:
                continue
            else:
                item.is_needed, item.condition = True, item.make()
                self._pending += (
                    inner for inner in (*item.body, *item.rest) if isinstance(inner, Control) and inner.jumps
                )
            item.cost = self.cost
            self._pending += [item.parent] if item.parent else []
