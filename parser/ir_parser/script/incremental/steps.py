"""The steps of a function and their effects, which are kept from one parse to the next."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ir_parser.ir.span import Extent, Origin
from ir_parser.script.frames import Binding, Frame
from ir_parser.script.incremental.hooks import BuilderChange, HasSpan
from ir_parser.script.incremental.snapshot import Snapshot
from ir_parser.script.incremental.units import Ended, Occurrence, Question
from ir_parser.syntax.fragments import Lineage

_Key = tuple[str, ast.AST]


class Mutation(NamedTuple):
    """Records a change in place to an object that an earlier step made."""

    subject: HasSpan
    before: Snapshot
    after: Snapshot


@dataclass(slots=True)
class StepEffects:
    """Holds what a step read, which must be unchanged for a replay, and what it did."""

    lineno: int | None
    """A step that found mistakes replays only on the same line, since their fixes hold line numbers."""
    mode: tuple[object, ...]
    reads: list[tuple[Frame, Question | Ended, Binding | None]]
    shadowing: dict[str, bool]
    bindings: dict[str, Binding]
    logs: list[tuple[int, list[Any]]]
    occurrences: list[tuple[Lineage, dict[Extent, Occurrence]]]
    mutations: tuple[Mutation, ...]
    change: BuilderChange | None
    cost: int
    has_script: bool
    result: object


@dataclass(slots=True)
class ReplayStep:
    """Stands for one statement or header. An edited statement inherits its frames and variables."""

    part: str
    place: Extent
    syntax: ast.AST
    effects: StepEffects | None = None
    inner: dict[_Key, ReplayStep] = field(default_factory=dict)
    frames: list[Frame] = field(default_factory=list)
    variables: list[object] = field(default_factory=list)
    is_edited: bool = False
    """This is true for a compound statement that the latest edit changed, until it has run."""
    enters_calls: bool = False
    """This becomes true once a function that the step calls has changed. It is likely to change again."""


@dataclass(slots=True)
class RunningStep:
    """Holds the state of a step while it runs."""

    step: ReplayStep
    origin: Origin
    owner: RunningStep | None = None
    """The statements of a group remain inner steps of this step, which encloses the group."""
    used: dict[_Key, ReplayStep] = field(default_factory=dict)
    by_place: dict[tuple[str, int, int], ReplayStep] | None = None
    frames: int = 0
    variables: int = 0
    calls: int = 0
    mutated: dict[HasSpan, Snapshot] = field(default_factory=dict)
    is_replayable: bool = True

    def find(self, part: str, place: Extent, syntax: ast.AST) -> ReplayStep:
        """Return the step for a syntax node. A new step inherits from the old one at the same position."""
        if self.owner:
            return self.used.setdefault((part, syntax), self.owner.find(part, place, syntax))
        inner = self.step.inner
        step = inner.get((part, syntax))
        if step is None:
            if self.by_place is None:
                self.by_place = {
                    (old.part, old.place.lineno, old.place.col_offset): old for old in inner.values()
                }
            old = self.by_place.pop((part, place.lineno, place.col_offset), None)
            step = inner[part, syntax] = ReplayStep(part, place, syntax)
            if old and (part, old.syntax) not in self.used:
                del inner[part, old.syntax]
                step.inner, step.frames, step.variables = old.inner, old.frames, old.variables
                step.is_edited, step.enters_calls = bool(old.inner), old.enters_calls
        step.place = place
        self.used[part, syntax] = step
        return step


@dataclass
class ReplayLog:
    """Holds the steps of one function between parses."""

    assumptions: object
    """Any step may depend on this value, so the log is dropped when the value changes."""
    owner: object
    root: ReplayStep
    mutations: tuple[Mutation, ...] = ()
