"""What is kept of a function's steps between parses. `steps.py` records and replays it."""

from __future__ import annotations

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from ir_parser.ir.span import Extent, Span
from ir_parser.script.frames import Binding, Frame
from ir_parser.script.incremental.snapshot import Snapshot
from ir_parser.script.incremental.units import Ended, Occurrence, Question
from ir_parser.syntax.fragments import Lineage

_Key = tuple[str, ast.AST]


class BuilderChange(Protocol):
    """What a step did to a builder."""

    def fits(self, builder: Any) -> bool:
        """Whether the step would do the same to the builder as it now is."""

    def apply(self, builder: Any) -> None: ...


class Resumable(ABC):
    """A builder whose state can be followed from step to step."""

    @abstractmethod
    def follow(self) -> Callable[[], BuilderChange | None]:
        """Return a function that tells what has changed since now, or None if that cannot be replayed."""


class Placed(Protocol):
    span: Span


class Alteration(NamedTuple):
    """A change in place to something that an earlier step made."""

    subject: Placed
    before: Snapshot
    after: Snapshot


@dataclass(slots=True)
class StepEffects:
    lineno: int | None
    """Where it ran, if it found mistakes. Their fixes do not follow a renumbering."""
    mode: tuple[object, ...]
    reads: list[tuple[Frame, Question | Ended, Binding | None]]
    shadowing: dict[str, bool]
    bindings: dict[str, Binding]
    logs: list[tuple[int, list[Any]]]
    occurrences: list[tuple[Lineage, dict[Extent, Occurrence]]]
    alterations: tuple[Alteration, ...]
    change: BuilderChange | None
    cost: int
    has_script: bool
    result: object


@dataclass(slots=True)
class ReplayStep:
    """A place in the function. It outlives the edits that are made there."""

    part: str
    place: Extent
    syntax: ast.AST
    outcome: StepEffects | None = None
    inner: dict[_Key, ReplayStep] = field(default_factory=dict)
    frames: list[Frame] = field(default_factory=list)
    made: list[object] = field(default_factory=list)
    is_edited: bool = False
    """Whether it has just taken over the steps of another."""


@dataclass(slots=True)
class Running:
    step: ReplayStep
    owner: Running | None = None
    """For a group, the step that its statements belong to."""
    used: dict[_Key, ReplayStep] = field(default_factory=dict)
    by_place: dict[tuple[str, int, int], ReplayStep] | None = None
    frames: int = 0
    made: int = 0
    altered: dict[Placed, Snapshot] = field(default_factory=dict)
    is_repeatable: bool = True

    def find(self, part: str, place: Extent, syntax: ast.AST) -> ReplayStep:
        """Return the step for some syntax, or else the one that stood in its place, made over."""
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
                step.inner, step.frames, step.made = old.inner, old.frames, old.made
                step.is_edited = bool(old.inner)
        step.place = place
        self.used[part, syntax] = step
        return step


@dataclass
class ReplayLog:
    """What is kept of one function between parses."""

    premises: object
    """All that its steps depend on without reading it."""
    owner: object
    root: ReplayStep
    alterations: tuple[Alteration, ...] = ()
