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
"""This name holds the sources of `from ... import *`, which supply any name that is not found."""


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
    """This is false if the name was bound in a branch that may not be taken."""
    rebound: bool = False
    """This is true if the name held another value earlier, which code that captured it may have seen."""


class Frame:
    """Holds the names of one scope. `owner` identifies the unit of analysis that opened it."""

    def __init__(
        self,
        parent: Frame | None,
        owner: object = None,
        kind: Kind = ScopeKind.PLAIN,
        span: Span | None = None,
    ) -> None:
        self.serial = next_serial()
        """Replay compares this number with a step's, to tell whether the frame was opened before it."""
        self.parent = parent
        self.owner = owner
        self.kind = kind
        self.span = span
        self.advice = ""
        """This text tells the user how to use one of the scope's names after the scope has ended."""
        self.fix: Callable[[str], PendingFix | None] = lambda name: None
        """This function returns the fix that makes a name usable after the scope has ended."""
        self.token = ""
        """This token names the dialect in which the scope is written."""
        self.bindings: dict[str, Binding] = {}
        self.history: list[Binding] = []
        """This lists every binding made in the scope in order, including those of untaken branches."""
        self.key: Frame | int = self
        """A cached read names the frame by this key. A depth stays valid when host code runs again."""
        self.closure: Frame = self
        """A function that is defined in this scope reads its outer names from that frame."""
        self.captured = False
        """This is true if the scope captured its outer names at a time that cannot be known."""
        self.shadowable: dict[str, Binding] = {}
        """An undecided branch may hide these earlier bindings, since it may be a scope of its own."""
        self.on_close: list[Callable[[Any], None]] = []
        """These functions are called with the parser when the scope ends."""

    def become(self, other: Frame) -> None:
        """Copy a new frame into this one, so that replayed values which refer to it see the latest parse."""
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
