"""The variable table: a chain of frames, each kept after it closes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from ir_parser.diagnostics.findings import PendingFix
from ir_parser.ir.kinds import Kind
from ir_parser.ir.span import Span

next_serial = count().__next__

STAR = "*"
"""Bound to the sources of `from ... import *`, which supply any name that is not found."""


class ScopeKind(Kind):
    """The scopes that several dialects have. A dialect declares its others in a `Kind` of its own."""

    PLAIN = "scope"
    FUNCTION = "function"
    MACRO = "macro"
    LOOP = "loop"
    BRANCH = "branch"
    BLOCK = "block"
    WITH = "`with` statement"


@dataclass(frozen=True, eq=False, slots=True)
class Binding:
    name: str
    value: object
    span: Span | None = None
    certain: bool = True
    """False if the name was bound in a branch that may not be taken."""
    rebound: bool = False
    """Whether the name held something else earlier, which code that captured it may have seen."""


class Frame:
    """One scope. `owner` identifies the unit of analysis that opened it."""

    def __init__(
        self,
        parent: Frame | None,
        owner: object = None,
        kind: Kind = ScopeKind.PLAIN,
        span: Span | None = None,
    ) -> None:
        self.serial = next_serial()
        """Orders the opening of frames and the beginning of steps."""
        self.parent = parent
        self.owner = owner
        self.kind = kind
        self.span = span
        self.advice = ""
        """What to do to use one of its names after it has ended."""
        self.fix: Callable[[str], PendingFix | None] = lambda name: None
        """Follows that advice for one name."""
        self.token = ""
        """The dialect that is written in it."""
        self.bindings: dict[str, Binding] = {}
        self.history: list[Binding] = []
        """Every binding made here, in order, those of untaken branches too."""
        self.key: Frame | int = self
        """Names the frame in a cached read. A depth stays valid when the host code is run again."""
        self.closure: Frame = self
        """The frame that a function defined here reads from."""
        self.captured = False
        """Whether outer names were captured at a time that cannot be known."""
        self.shadowable: dict[str, Binding] = {}
        """Bindings from before an undecided branch, which may turn out to be a scope of its own."""
        self.on_close: list[Callable[[Any], None]] = []
        """Each is given the parser."""

    def become(self, other: Frame) -> None:
        """Take the place of a new frame, so that what refers to this one sees the latest parse."""
        vars(self).update(vars(other), key=self, closure=self)

    def add(self, binding: Binding) -> None:
        self.bindings[binding.name] = binding
        self.history.append(binding)

    def keyed_by_depth(self) -> Frame:
        outer = self.parent.key if self.parent else None
        self.key = outer + 1 if isinstance(outer, int) else 0
        return self

    @property
    def file(self) -> Globals:
        frame = self
        while frame.parent:
            frame = frame.parent
        assert isinstance(frame, Globals)
        return frame


class Globals(Frame):
    """Stands for a file's top level across edits. The bindings themselves belong to each run."""

    def __init__(self, path: Path | None) -> None:
        super().__init__(None)
        self.path = path
