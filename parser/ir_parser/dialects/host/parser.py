"""The parser for host code. It is the core evaluator, with a record of the objects that calls change.

What is known of a mutable object is an immutable value, bound to the object's key like a variable. So the
core's handling of branches joins it, and a top-level statement that reads it is cached like any other.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

from ir_parser.diagnostics.findings import Fault, Finding, Message, Note, PendingFix, Rule
from ir_parser.dialects.host.values import (
    BoundMethod,
    BuiltModule,
    HostModule,
    HostSchedule,
    LibraryName,
    ScheduleProgress,
    ScriptReference,
)
from ir_parser.ir.span import Origin, Reach, Span
from ir_parser.script.binder import Arguments
from ir_parser.script.frames import Binding, Frame
from ir_parser.script.incremental.units import Occurrence, Unit
from ir_parser.script.parser import Behaviour, Parser, RunContext
from ir_parser.script.python.expressions import python
from ir_parser.script.registry import Dialect
from ir_parser.script.state import PYTHON
from ir_parser.script.values import (
    UNKNOWN,
    Argument,
    Description,
    Function,
    Partial,
    Value,
    ValueKind,
    leaves,
)

dialect = Dialect(PYTHON)
dialect.handlers.update(python.handlers)

V = TypeVar("V")

_WORD = re.compile(r"\w+")


class HostParser(Parser):
    """The core stays silent here, as in all host code. Only `complain` reports."""

    def __init__(self, run: RunContext, unit: Unit, frame: Frame, origin: Origin) -> None:
        super().__init__(run, unit, frame, origin)
        self._root = frame
        self._is_conditional = False
        self.is_guarded = False
        """Whether the code is expected to raise, as under `try` or `pytest.raises`."""
        self.guarded_callees: set[ast.AST] = set()

    def _execute(self, statement: ast.stmt) -> object:
        self._is_conditional = False
        flow = super()._execute(statement)
        if self.span(statement).damaged:
            self.forget_named(self.origin.fragment.line(statement.lineno))
        return flow

    def lowered(self, reach: Reach) -> Origin:
        self._is_conditional |= reach is not Reach.CERTAIN
        return super().lowered(reach)

    def complain(
        self, rule: Rule, message: Message, span: Span, *related: Note, fix: PendingFix | None = None
    ) -> None:
        if not self.is_guarded:
            self.unit.report(Finding(rule, message, span, related, fix=fix))

    def complain_of(self, fault: Fault, span: Span) -> None:
        self.complain(fault.rule, fault.message, fault.span or span, *fault.related)

    def record(self, span: Span, value: Value) -> None:
        """Keep something for the editor. Only the first value at a place is kept."""
        self.unit.note(Occurrence(span, value, None))

    def progress(self, schedule: HostSchedule) -> ScheduleProgress:
        # A function may be called at any time, so it knows only the schedules that it made itself.
        is_top_level = self._root is self.unit.top_level
        found = self.unit.lookup(self._root, schedule.key) if is_top_level else None
        found = found or self._root.bindings.get(schedule.key)
        if found and isinstance(found.value, ScheduleProgress):
            return found.value
        return ScheduleProgress(UNKNOWN, is_lost=True)

    def start(self, schedule: HostSchedule, progress: ScheduleProgress) -> None:
        self._root.add(Binding(schedule.key, progress))

    def advance(self, schedule: HostSchedule, progress: ScheduleProgress) -> None:
        """Record a step. One that may not run, where no `if` joins the outcomes, leaves only the names."""
        is_joined = self.frame is self._root or self.origin.reach is Reach.CERTAIN
        if is_joined and not (self._is_conditional or self.is_guarded):
            self.start(schedule, progress)
        else:
            self._forget(schedule.key, self.progress(schedule))

    def _forget(self, key: str, progress: ScheduleProgress) -> None:
        nests = {name: nest.names_only() for name, nest in progress.nests.items()}
        self._root.add(Binding(key, replace(progress, working_on=UNKNOWN, nests=nests, is_lost=True)))

    def forget_all(self) -> None:
        """Allow that any schedule that this unit has used was changed."""
        for key, binding in list(self._root.bindings.items()):
            if isinstance(binding.value, ScheduleProgress):
                self._forget(key, binding.value)

    def forget_named(self, source: str) -> None:
        """Allow that code which is not followed changes the schedules and modules that it names."""
        bindings = (self.unit.lookup(self.frame, word) for word in sorted(set(_WORD.findall(source))))
        values = leaves(binding.value for binding in bindings if binding) or []
        self.mark_escaped(*(value for value in values if not isinstance(value, Function | Partial)))

    def may_have_changed(self, value: HostModule | ScriptReference | BuiltModule) -> bool:
        return self.unit.lookup(self._root, value.key) is not None

    def mark_escaped(self, *values: Value) -> None:
        for value in leaves(values) or ():
            if isinstance(value, HostModule | ScriptReference | BuiltModule):
                self._root.add(Binding(value.key, True))
        self.forget_schedules(values)

    def forget_schedules(self, values: Iterable[Value]) -> None:
        """Allow that the schedules among some values, or within reach of them, are changed."""
        for value in leaves(values) or ():
            match value:
                case HostSchedule():
                    self._forget(value.key, self.progress(value))
                case BoundMethod():
                    self.forget_schedules([value.receiver])
                case Partial():
                    self.forget_schedules([value.callee, value.positional, dict(value.keywords)])
                case Function(node=ast.Lambda() as node):
                    self.forget_named(ast.unparse(node))
                case Function():
                    self.forget_named(value.fragment.source)


class HostBehaviour(Behaviour[V]):
    """Whatever host code does with one of these values, and that has no rule, gives Unknown."""

    def describe(self, value: V) -> Description:
        return Description(ValueKind.UNKNOWN)

    def subscript(self, parser: Parser, value: V, index: Argument, span: Span) -> Value:
        return UNKNOWN

    def call(self, parser: Parser, value: V, arguments: Arguments, span: Span) -> Value:
        parser.mark_escaped(*arguments.values())
        return UNKNOWN

    def binary(self, parser: Parser, op: type[ast.AST], left: Argument, right: Argument, span: Span) -> Value:
        return UNKNOWN

    def items(self, value: V) -> Value:
        return UNKNOWN

    def may_be_none(self, value: V) -> bool:
        return isinstance(value, LibraryName)


def as_host(parser: Parser) -> HostParser:
    """Return the parser that the core passes to a handler or behaviour of this dialect."""
    assert isinstance(parser, HostParser)
    return parser
