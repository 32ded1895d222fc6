"""The calls and the builder method through which a dialect takes part in replay.

docs/development/incremental.md says when a rule must make each call.
"""

from __future__ import annotations

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol, TypeVar

from ir_parser.ir.span import Extent, Span
from ir_parser.script.frames import Frame
from ir_parser.script.values import Function

T = TypeVar("T")


class BuilderChange(Protocol):
    """Describes what a step did to a builder."""

    def fits(self, builder: Any, /) -> bool:
        """Return whether the step would do the same to the builder in its present state."""

    def apply(self, builder: Any, /) -> None: ...


class ReplayableBuilder(ABC):
    @abstractmethod
    def track(self) -> Callable[[], BuilderChange | None]:
        """Return a function that gives the change since now, or None if that cannot be replayed."""


class HasSpan(Protocol):
    span: Span


class Replay:
    """Tells statement replay what a rule does. This base class records nothing; `Recorder` does."""

    def step(self, place: Extent, syntax: ast.AST, action: Callable[[], T]) -> T:
        """Run a header or a local macro as a step of its own. `action` may read no syntax but `syntax`."""
        return action()

    @contextmanager
    def calling(self, callee: Function, call: Extent) -> Iterator[None]:
        """Enclose a call of a macro or helper, whose statements may then be steps of their own."""
        yield

    @contextmanager
    def suspended(self) -> Iterator[None]:
        """Make the statements in the `with` block part of the enclosing step, as an unrolled loop needs."""
        yield

    def will_mutate(self, subject: HasSpan) -> None:
        """Announce a change in place to an object that an earlier statement may have made."""

    def reuse_variable(self, variable: T) -> T:
        """Return the equal variable that this statement made last time, so that its readers can replay."""
        return variable

    def forbid(self) -> None:
        """Have this statement run in every parse, because it depends on something that is not tracked."""

    def reuse_frame(self, frame: Frame) -> Frame:
        """Return the frame that this statement opened last time, reset to the contents of `frame`."""
        return frame
