"""The mutable state of one parse, and the methods that report findings from it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from enum import Enum, auto
from typing import TypeVar, cast

from ir_parser.diagnostics.findings import Fault, Finding, Message, Note, PendingFix, Rule
from ir_parser.ir.omission import UNKNOWN_CODE, Omission
from ir_parser.ir.span import Extent, Origin, Reach, Span, TextExtent
from ir_parser.script.budget import HOST_BUDGET, SCRIPT_BUDGET, Budget
from ir_parser.script.frames import Frame
from ir_parser.script.incremental.units import Occurrence, Unit
from ir_parser.script.values import Function, Macro, Value

PYTHON = "python"
"""This token stands for plain Python, whose handlers every dialect inherits."""

B = TypeVar("B")


class Flow(Enum):
    """Says whether the statement after this one runs."""

    NEXT = auto()
    LEAVE = auto()


class ParseState:
    """Holds all that a statement can read or change. `Parser` adds the code that runs statements."""

    def __init__(self, unit: Unit, frame: Frame, origin: Origin, token: str) -> None:
        self.unit = unit
        self.frame = frame
        self.origin = origin
        self.token = token
        self.in_script = token != PYTHON
        """Only scripts get findings. Mistakes in host Python are left to Python's own tools."""
        self.muted = False
        self.builder: object = None
        """The dialect collects its IR here. It is None where the enclosing function is unknown."""
        self.foreign_builders: dict[type, object] = {}
        """The builtins of other dialects write to these builders, whose IR is dropped."""
        self.budget = Budget(SCRIPT_BUDGET if self.in_script else HOST_BUDGET)
        self.is_too_deep = False
        """This is true once calls have nested past the limit, until the next outermost call."""
        self.is_uncalled = False
        """This is true while a macro is parsed at its definition, with unknown arguments."""
        self.needed: frozenset[str] | None = None
        """A host function evaluates only these names, on which its scripts can depend."""
        self.callers: list[Function] = []
        self.returned: list[Value] = []
        self.postponed: list[Function | Macro] = []
        """These host definitions are analysed later, once every name that they can see is bound."""
        self.templates: list[Function] = []
        """These top-level scripts have parameters for which example values can be tried."""
        self.escaped_values: list[Value] = []
        """Code that the analysis does not follow may read or write these values."""
        self.omissions: list[Omission] = []
        """These calls and gaps may stand for IR that TVM builds and this parser does not."""

    def builder_as(self, kind: type[B], make: Callable[[], B]) -> B:
        """Return the builder if it is of this kind, and otherwise a separate one whose IR is dropped."""
        if self.builder is None:
            self.builder = make()
        if isinstance(self.builder, kind):
            return self.builder
        if kind not in self.foreign_builders:
            self.foreign_builders[kind] = make()
        return cast("B", self.foreign_builders[kind])

    @property
    def expanding(self) -> bool:
        """This is true while code is parsed for a call, and not at its definition."""
        return bool(self.callers)

    def span(self, node: Extent) -> Span:
        return Span(self.origin, node)

    def line(self, lineno: int) -> Span:
        text = self.origin.fragment.line(lineno).encode("utf-8", "surrogatepass")
        return self.span(TextExtent(lineno, len(text) - len(text.lstrip()), lineno, len(text)))

    def lowered(self, reach: Reach) -> Origin:
        """Return the current origin, with its reach lowered to `reach` if it is higher."""
        return self.origin if self.origin.reach <= reach else replace(self.origin, reach=reach)

    def mark_escaped(self, *values: Value) -> None:
        """Record that code which the analysis does not follow may read or write these values."""
        self.escaped_values += values

    def omit(
        self, span: Span, what: str, arguments: Mapping[str, object] | None, may_act: bool = False
    ) -> None:
        if self.in_script:
            self.omissions.append(Omission(span, what, arguments, may_act=may_act))

    def gap(self, span: Span, problem: str = UNKNOWN_CODE, may_act: bool = False) -> None:
        """Record that TVM's IR may have statements here that ours lacks."""
        self.omit(span, problem, None, may_act)

    def report(
        self,
        rule: Rule,
        message: Message,
        span: Span,
        *related: Note,
        subject: object = None,
        fix: PendingFix | None = None,
    ) -> None:
        if self.in_script and not self.muted:
            self.unit.report(Finding(rule, message, span, related, subject, fix))

    def blame(self, fault: Fault, node: Extent) -> None:
        self.report(fault.rule, fault.message, fault.span or self.span(node), *fault.related)

    @contextmanager
    def recovering(self, node: Extent) -> Iterator[None]:
        """Report a fault that the `with` block raises, and continue after the block."""
        try:
            yield
        except Fault as fault:
            self.blame(fault, node)

    def note(self, node: Extent, value: Value, definition: Span | None = None) -> None:
        """Record what a name means, for editor features. Names inside plain Python helpers are skipped."""
        if self.in_script and (self.token != PYTHON or not self.origin.call):
            self.unit.note(Occurrence(Span(self.origin, node), value, definition))

    @contextmanager
    def muting(self, wanted: bool = True) -> Iterator[None]:
        before, self.muted = self.muted, self.muted or wanted
        try:
            yield
        finally:
            self.muted = before

    @contextmanager
    def reporting(self, wanted: bool = True) -> Iterator[None]:
        """Report mistakes in host code that belongs to a script, such as its decorator."""
        before = self.in_script
        self.in_script = before or (wanted and not self.expanding)
        try:
            yield
        finally:
            self.in_script = before
