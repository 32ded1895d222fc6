"""The state of one parse, and dispatch on the dialect token and the syntax node."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import partial
from typing import Protocol, TypeVar, cast

from ir_parser.diagnostics.findings import Fault, Finding, Message, Note, PendingFix, Rule
from ir_parser.ir.omission import Omission
from ir_parser.ir.span import Extent, Origin, Reach, Span, TextExtent
from ir_parser.script import rules, syntax_facts
from ir_parser.script.frames import STAR, Binding, Frame
from ir_parser.script.incremental.steps import Stepper, Tidy, groups
from ir_parser.script.incremental.trace import Placed
from ir_parser.script.incremental.units import Occurrence, OuterScopes, Unit
from ir_parser.script.registry import PYTHON, Language
from ir_parser.script.values import FAILED, LARGEST, UNKNOWN, Argument, Function, Macro, Value
from ir_parser.syntax import fragments
from ir_parser.syntax.tree import Fragment

HOST_STEPS = 5_000
SCRIPT_STEPS = 60_000
"""The most statements and items that calls, expansions and loops may add to one function."""
TOO_LARGE = f"a value is over the limit of {LARGEST:,} items, characters or bits, and is not worked out"
_GROUPED_FROM = 24
_ITEMS_PER_STEP = 50

B = TypeVar("B")


class Flow(Enum):
    """How a statement ends."""

    NEXT = auto()
    LEAVE = auto()


@dataclass(slots=True)
class CallState:
    """What has happened under the outermost call that is open."""

    is_too_deep: bool = False
    idle: set[Function] = field(default_factory=set)
    """Macros that were given nothing known, and gave nothing back."""


class Examples:
    """Values to try in place of Unknown ones. There are none while looking for errors."""

    needs_checks = True
    """Whether anyone will look at the findings."""
    are_judged = False
    """Whether findings are drawn from them, so that code which they never reach must stay out of it."""

    def of_parameter(self, parser: Parser, function: Function, name: str) -> Value:
        return UNKNOWN

    def of_name(self, parser: Parser, name: str) -> Value:
        return UNKNOWN

    def of_loop(self, parser: Parser, name: str, first: Value) -> Value:
        return UNKNOWN


class RunContext(OuterScopes, Protocol):
    """The run of which a parse is part."""

    language: Language
    examples: Examples
    expects_edits: bool

    def wants(self, fragment: Fragment) -> bool:
        """Whether the scripts in this function are to be analysed."""


class Parser:
    """Parses one unit: a top-level statement, a host function or a script."""

    def __init__(
        self, world: RunContext, unit: Unit, frame: Frame, origin: Origin, token: str = PYTHON
    ) -> None:
        self.world = world
        self.language = world.language
        self.unit = unit
        self.frame = frame
        self.origin = origin
        self.token = token
        self.handlers = self.language.handlers[token]
        self.in_script = token != PYTHON
        """Mistakes in host Python are left to Python's own tools."""
        self.muted = False
        self.builder: object = None
        """The dialect's state. None where the surroundings are unknown and the IR is dropped."""
        self.steps = SCRIPT_STEPS if self.in_script else HOST_STEPS
        self._budget = self.steps
        self.limits: list[str] = []
        """Each limit that was met, as often as it was."""
        self.descent = CallState()
        self.is_uncalled = False
        """Whether a macro is being parsed for its own sake."""
        self.needed: frozenset[str] | None = None
        """In a host function, the names that its scripts can depend on. Others are not evaluated."""
        self.callers: list[Function] = []
        self.returned: list[Value] = []
        self.postponed: list[Function | Macro] = []
        """Host definitions to analyse once all that they can see is bound."""
        self.templates: list[Function] = []
        """Top-level scripts that have been parsed, and take values which examples could supply."""
        self.escaped: list[Value] = []
        """Values that were handed to code beyond the analysis."""
        self.omissions: list[Omission] = []
        """The builtins that were called and the gaps that were met, for a comparison to reckon with."""
        self._stepper: Stepper | None = None
        self._exceeded: set[str] = set()
        self._guests: dict[type, object] = {}

    def builder_as(self, kind: type[B], make: Callable[[], B]) -> B:
        """Return the builder, or a spare one for another dialect's builtin, which must not displace it."""
        if self.builder is None:
            self.builder = make()
        if isinstance(self.builder, kind):
            return self.builder
        if kind not in self._guests:
            self._guests[kind] = make()
        return cast("B", self._guests[kind])

    @property
    def has_guests(self) -> bool:
        return bool(self._guests)

    @contextmanager
    def stepwise(self, premises: object = None, tidy: Tidy | None = None) -> Iterator[None]:
        """Parse a function in steps that the next parse may replay. See `steps.py`."""
        fragment = self.origin.fragment
        is_worthwhile = fragment.lineage.is_edited or (
            self.world.expects_edits and len(fragment.lines) >= fragments.LONG
        )
        if is_worthwhile:
            self._stepper = Stepper(self, (premises, syntax_facts.facts(fragment)), tidy)
        yield
        if self._stepper:
            self._stepper.finish()
        self._stepper = None

    def step(self, place: Extent, syntax: ast.AST, action: Callable[[], B]) -> B:
        """Do the work of a header or a local macro, which depends on `syntax` alone, as one step."""
        stepper = self._stepper
        if not (stepper and stepper.is_active):
            return action()
        return stepper.run(place, type(syntax).__name__, syntax, action)

    @contextmanager
    def repeating(self) -> Iterator[None]:
        """Run statements more than once, as part of the step around them."""
        stepper = self._stepper
        was_suspended = bool(stepper and stepper.is_suspended)
        if stepper:
            stepper.is_suspended = True
        try:
            yield
        finally:
            if stepper:
                stepper.is_suspended = was_suspended

    def altering(self, subject: Placed) -> None:
        """Say that something is about to be changed in place, which an earlier statement may have made."""
        if self._stepper:
            self._stepper.altering(subject)

    def steady(self, variable: B) -> B:
        """Return the variable that this statement made last time, if alike, so that its readers replay."""
        return self._stepper.steady(variable) if self._stepper else variable

    def forbid_replay(self) -> None:
        """Say that this statement depends on more than the names that it reads."""
        if self._stepper:
            self._stepper.forbid_replay()

    def forbid_reuse(self) -> None:
        """The same for the whole unit, and those around it."""
        self.forbid_replay()
        unit: Unit | None = self.unit
        while unit:
            unit.record.is_reusable, unit = False, unit.outer

    def span(self, node: Extent) -> Span:
        return Span(self.origin, node)

    def line(self, lineno: int) -> Span:
        text = self.origin.fragment.line(lineno).encode("utf-8", "surrogatepass")
        return self.span(TextExtent(lineno, len(text) - len(text.lstrip()), lineno, len(text)))

    def omit(self, span: Span, what: str, arguments: Mapping[str, object] | None) -> None:
        if self.in_script:
            self.omissions.append(Omission(span, what, arguments))

    def gap(self, span: Span, problem: str = "is not known until the file runs") -> None:
        """Record that TVM's IR may have statements here that ours lacks."""
        self.omit(span, problem, None)

    def evaluate(self, node: ast.expr) -> Value:
        try:
            return self.handlers[type(node)](self, node)
        except Fault as fault:
            self.blame(fault, node)
            return FAILED

    def argument(self, node: ast.expr) -> Argument:
        return Argument(self.evaluate(node), Span(self.origin, node))

    def execute(self, statements: Sequence[ast.stmt]) -> Flow:
        stepper = self._stepper if self._stepper and self._stepper.is_active else None
        if not stepper or len(statements) < _GROUPED_FROM:
            return self._execute_each(statements, stepper)
        for group in groups(statements):
            if stepper.run_group(group, partial(self._execute_each, group, stepper)) is Flow.LEAVE:
                return Flow.LEAVE
        return Flow.NEXT

    def _execute_each(self, statements: Sequence[ast.stmt], stepper: Stepper | None) -> Flow:
        for statement in statements:
            self.steps -= len(self.callers) > 0
            if stepper:
                flow = stepper.run(statement, "", statement, partial(self._execute, statement))
            else:
                flow = self._execute(statement)
            if flow is Flow.LEAVE:
                return Flow.LEAVE
        return Flow.NEXT

    def _execute(self, statement: ast.stmt) -> object:
        try:
            return self.handlers[type(statement)](self, statement)
        except Fault as fault:
            self.blame(fault, statement)
            return Flow.NEXT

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
        """Report a fault in the block, and go on after it."""
        try:
            yield
        except Fault as fault:
            self.blame(fault, node)

    def note(self, node: Extent, value: Value, definition: Span | None = None) -> None:
        """Record what a name means, for the editor's features. Plain helpers are not ours to describe."""
        if self.in_script and (self.token != PYTHON or not self.origin.call):
            self.unit.note(Occurrence(Span(self.origin, node), value, definition))

    @property
    def expanding(self) -> bool:
        """Whether the code is being parsed for a caller, rather than for its own sake."""
        return bool(self.callers)

    def afford(self, steps: int, span: Span) -> bool:
        """Spend steps if there are enough."""
        self.world.checkpoint()
        self.steps -= steps
        if self.steps < 0:
            message = (
                f"the code expands past the limit of {self._budget:,} steps; later calls are not checked"
            )
            self.exceed(message, span)
        return self.steps >= 0

    def afford_items(self, count: int, span: Span) -> bool:
        """Spend the steps for making or going through a container in one go."""
        if count > LARGEST:
            self.exceed(TOO_LARGE, span)
            return False
        return count < _ITEMS_PER_STEP or self.afford(count // _ITEMS_PER_STEP, span)

    def exceed(self, message: str, span: Span) -> None:
        """Report a limit once, in the script's own text."""
        self.forbid_replay()
        self.limits.append(message)
        span = span.outermost
        if message not in self._exceeded:
            self._exceeded.add(message)
            self.gap(span, "expands further than the analysis follows")
            self.report(rules.LIMIT, message, span)

    def assume_any_name(self) -> None:
        """Take every undefined name in this frame for Unknown, as after a repair that may have lost it."""
        self.frame.add(Binding(STAR, (UNKNOWN,)))

    def new_frame(self, parent: Frame, kind: str = "", node: Extent | None = None) -> Frame:
        frame = Frame(parent, self.unit.owner, kind, self.span(node) if node else None)
        frame.token = self.token
        return self._stepper.adopt(frame) if node and self._stepper and self._stepper.is_active else frame

    @contextmanager
    def inside(self, frame: Frame) -> Iterator[Frame]:
        """Make `frame` the innermost scope."""
        outer, self.frame = self.frame, frame
        try:
            yield frame
            while frame.on_close:
                frame.on_close.pop(0)(self)
        finally:
            self.frame = outer
            if self.in_script and frame.span:
                self.unit.record.frames.append(frame)

    @contextmanager
    def scope(self, kind: str, node: Extent) -> Iterator[Frame]:
        with self.inside(self.new_frame(self.frame, kind, node)) as frame:
            yield frame

    @contextmanager
    def switched(self, *, token: str | None = None, origin: Origin | None = None) -> Iterator[None]:
        before = self.token, self.handlers, self.origin
        self.token = token or self.token
        self.handlers = self.language.handlers[self.token]
        self.origin = origin or self.origin
        try:
            yield
        finally:
            self.token, self.handlers, self.origin = before

    @contextmanager
    def muting(self, wanted: bool = True) -> Iterator[None]:
        before, self.muted = self.muted, self.muted or wanted
        try:
            yield
        finally:
            self.muted = before

    @contextmanager
    def reporting(self, wanted: bool = True) -> Iterator[None]:
        """Treat host code as part of a script, as its decorator is."""
        before = self.in_script
        self.in_script = before or (wanted and not self.expanding)
        try:
            yield
        finally:
            self.in_script = before

    @contextmanager
    def pretending(self) -> Iterator[None]:
        """Parse code that is never reached, so that the editor knows its names, and undo its effects."""
        frame, bindings, builder, returned = self.frame, self.frame.bindings, self.builder, self.returned
        frame.bindings, self.builder, self.returned = dict(bindings), None, []
        known = len(self.omissions)
        try:
            with self.switched(origin=self.lowered(Reach.NEVER)):
                yield
        finally:
            del self.omissions[known:]
            frame.bindings, self.builder, self.returned = bindings, builder, returned

    def lowered(self, reach: Reach) -> Origin:
        """Return the current origin, reached no more surely than `reach`."""
        return self.origin if self.origin.reach <= reach else replace(self.origin, reach=reach)
