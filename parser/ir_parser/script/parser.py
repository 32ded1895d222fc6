"""The parser, which dispatches on the dialect and the syntax node, and the interfaces that it calls.

A dialect's rules take the parser, and the parser calls those rules, so the types of both stand here.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, Protocol, TypeVar, cast

from ir_parser.catalog.model import Catalog, Entry
from ir_parser.catalog.releases.profile import Profile
from ir_parser.diagnostics.findings import Fault, Finding
from ir_parser.ir.kinds import Kind
from ir_parser.ir.node import Node
from ir_parser.ir.span import Extent, Origin, Reach, Span
from ir_parser.script import rules, syntax_facts
from ir_parser.script.binder import Arguments, Bound, Options, callee_text, defaults_of
from ir_parser.script.budget import ITEMS_PER_COST, TOO_LARGE
from ir_parser.script.frames import STAR, Binding, Frame, ScopeKind
from ir_parser.script.incremental.hooks import Replay
from ir_parser.script.incremental.recorder import Compact, Recorder
from ir_parser.script.incremental.units import ExampleOf, OuterScopes, TargetOf, Unit
from ir_parser.script.state import PYTHON, Flow, ParseState
from ir_parser.script.values import FAILED, LARGEST, UNKNOWN, Argument, Description, Function, Value
from ir_parser.syntax import fragments
from ir_parser.syntax.tree import Fragment, Tree
from ir_parser.targets.model import Target

V = TypeVar("V")
_NO_REPLAY = Replay()


class Parser(ParseState):
    """Parses one unit: a top-level statement, a host function or a script."""

    def __init__(
        self, run: RunContext, unit: Unit, frame: Frame, origin: Origin, token: str = PYTHON
    ) -> None:
        super().__init__(unit, frame, origin, token)
        self.run = run
        self.language = run.language
        self.handlers = self.language.handlers[token]
        self.replay = _NO_REPLAY

    def evaluate(self, node: ast.expr) -> Value:
        try:
            return self.handlers[type(node)](self, node)
        except Fault as fault:
            self.blame(fault, node)
            return FAILED

    def argument(self, node: ast.expr) -> Argument:
        return Argument(self.evaluate(node), Span(self.origin, node))

    def execute(self, statements: Sequence[ast.stmt]) -> Flow:
        if isinstance(self.replay, Recorder) and self.replay.is_active:
            return self.replay.run_suite(statements, self._execute)
        for statement in statements:
            if self._execute(statement) is Flow.LEAVE:
                return Flow.LEAVE
        return Flow.NEXT

    def _execute(self, statement: ast.stmt) -> object:
        self.budget.left -= len(self.callers) > 0
        try:
            return self.handlers[type(statement)](self, statement)
        except Fault as fault:
            self.blame(fault, statement)
            return Flow.NEXT

    @contextmanager
    def replayable(self, assumptions: object = None, compact: Compact | None = None) -> Iterator[None]:
        """Parse a function in steps, which the next parse may replay if its `assumptions` are equal."""
        fragment = self.origin.fragment
        if fragment.lineage.is_edited or (self.run.expects_edits and len(fragment.lines) >= fragments.LONG):
            self.replay = Recorder(self, (assumptions, syntax_facts.facts(fragment)), compact)
        yield
        if isinstance(self.replay, Recorder):
            self.replay.finish()
        self.replay = _NO_REPLAY

    def target(self) -> Target | None:
        """Return what this script is compiled for, if known. Asking makes the parse depend on it."""
        found = self.unit.lookup(self.frame, TargetOf(self.unit.lineage))
        return cast("Target", found.value) if found else None

    def forbid_reuse(self) -> None:
        """Have this unit and the units around it analysed again in every run."""
        self.replay.forbid()
        unit: Unit | None = self.unit
        while unit:
            unit.record.is_reusable, unit = False, unit.outer

    def spend(self, cost: int, span: Span) -> bool:
        """Take `cost` statements from the budget. If it runs out, report that and return False."""
        self.run.checkpoint()
        self.budget.left -= cost
        if self.budget.left < 0:
            self.report_limit(self.budget.message, span)
        return self.budget.left >= 0

    def spend_on_items(self, count: int, span: Span) -> bool:
        """Pay for making or reading a container, and return False if it is too large."""
        if count > LARGEST:
            self.report_limit(TOO_LARGE, span)
            return False
        return count < ITEMS_PER_COST or self.spend(count // ITEMS_PER_COST, span)

    def report_limit(self, message: str, span: Span) -> None:
        """Report that the analysis met a limit. Each limit is reported once, in the script's own text."""
        self.replay.forbid()
        self.budget.limits_met.append(message)
        if message not in self.budget.reported:
            self.budget.reported.add(message)
            self.gap(span.outermost, "expands further than the analysis follows", may_act=True)
            self.report(rules.LIMIT, message, span.outermost)

    def assume_any_name(self) -> None:
        """Treat each undefined name in this frame as Unknown, since its definition may have been lost."""
        self.frame.add(Binding(STAR, (UNKNOWN,)))

    def new_frame(self, parent: Frame, kind: Kind = ScopeKind.PLAIN, node: Extent | None = None) -> Frame:
        frame = Frame(parent, self.unit.owner, kind, self.span(node) if node else None)
        frame.token = self.token
        return self.replay.reuse_frame(frame) if node else frame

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
    def scope(self, kind: Kind, node: Extent) -> Iterator[Frame]:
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
    def dead_code(self) -> Iterator[None]:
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


class Category(Kind):
    INTRINSIC = "intrinsic"
    WITH = "with scope"
    FOR = "for scope"
    SPECIAL = "special statement"


@dataclass(frozen=True)
class Builtin:
    category: Category
    rule: Callable[[BuiltinCall], Value]
    summary: str = ""
    concise: bool = False
    """A concise scope may be written as a statement, and then covers the rest of the enclosing scope."""


@dataclass(slots=True)
class BuiltinCall:
    """Gives a builtin's rule the parser and the arguments of one call."""

    parser: Parser
    entry: Entry
    span: Span
    bound: Bound
    receiver: Value = None

    @property
    def name(self) -> str:
        """Return the builtin's name as the author spelt it."""
        return callee_text(self.span)

    def __getitem__(self, name: str) -> Argument:
        """Return an argument or its default; Unknown if this release has no such parameter."""
        return self.bound.named.get(name) or Argument(defaults_of(self.entry).get(name, UNKNOWN), self.span)

    def given(self, name: str) -> Argument | None:
        """Return an argument unless it is absent or None."""
        argument = self.bound.named.get(name)
        return None if argument is None or argument.value is None else argument

    def ordered(self) -> list[Argument]:
        """Return the arguments that were written, in the order of the parameters."""
        names = defaults_of(self.entry)
        named = [self.bound.named[name] for name in names if name in self.bound.named]
        return [*named, *(self.bound.rest or ()), *self.bound.extra.values()]


class Behaviour(Generic[V]):
    """Applies Python's syntax to a dialect's values. A method returns `NotImplemented` if it cannot."""

    def describe(self, value: V) -> Description:
        raise NotImplementedError

    def attribute(self, parser: Parser, owner: Argument, name: str, span: Span) -> Value:
        return UNKNOWN

    def subscript(self, parser: Parser, value: V, index: Argument, span: Span) -> Value:
        return NotImplemented

    def call(self, parser: Parser, value: V, arguments: Arguments, span: Span) -> Value:
        return NotImplemented

    def binary(self, parser: Parser, op: type[ast.AST], left: Argument, right: Argument, span: Span) -> Value:
        return NotImplemented

    def unary(self, parser: Parser, op: type[ast.AST], operand: Argument, span: Span) -> Value:
        return NotImplemented

    def items(self, value: V) -> Value:
        """Return the list that iteration gives, or Unknown."""
        return NotImplemented

    def constant(self, value: V) -> Value:
        """Return the Python number that the value stands for, or Unknown."""
        return UNKNOWN

    def may_be_none(self, value: V) -> bool:
        return False

    def varies(self, value: V) -> bool:
        """Return True if the value is certainly not known until the compiled code runs."""
        return False

    def join(self, first: V, second: V) -> Value:
        """Return a value that can stand for both `first` and `second`."""
        return UNKNOWN

    def named(self, value: V, name: str, span: Span) -> None:
        """Take note that the value was assigned to `name`."""


@dataclass(frozen=True)
class FunctionDecorator:
    summary: str
    apply: Callable[[Parser, Function, Options], Value]
    """Returns what the function's name is bound to."""
    declare: Callable[[Parser, Function], Value] | None = None
    """Returns the function as a module's other members see it. Without this, it cannot be a member."""


@dataclass(frozen=True)
class ClassDecorator:
    summary: str
    apply: Callable[[Parser, ast.ClassDef, Options], Value]


class Hardware(NamedTuple):
    """What the settings and the file as a whole say of the machine that scripts are compiled for."""

    default_target: Target | None = None
    """The target of a script that its file does not compile itself."""
    mentioned: str | None = None
    """A kind of target that the file mentions, other than the usual one of its package."""
    shared_memory: int | None = None
    """The most bytes that a thread block may have."""


Decorator = FunctionDecorator | ClassDecorator
Handler = Callable[[Parser, Any], Any]
Check = Callable[[Node], Iterable[Finding]]
TargetCheck = Callable[[Node, Callable[[], Target | None]], Iterable[Finding]]
"""A check that may ask for the script's target."""


class ReleaseHooks(Protocol):
    """Explains the names and arguments that belong to another release than the one in use."""

    def newest_path(self, catalog: Catalog, path: str) -> str:
        """Return where the catalog has the module that was once at an import path."""

    def missing_member(self, parser: Parser, owner: Argument, entry: Entry, name: str, span: Span) -> Value:
        """Report a member that only other releases have and return its stand-in, or else return None."""

    def removed_call(self, entry: Entry, span: Span) -> Fault | None:
        """Return the fault for calling an entry that only earlier releases can call."""

    def update_arguments(self, parser: Parser, entry: Entry, arguments: Arguments, span: Span) -> None:
        """Report the arguments of other releases, and rewrite `arguments` as this release takes them."""

    def file_findings(self, catalog: Catalog, tree: Tree) -> list[Finding]:
        """Return the findings about moved modules in a whole file, including its host code."""


class Language(Hashable, Protocol):
    """Gives the parser the rules of the dialects that a file uses. `Registry` implements it."""

    catalog: Catalog
    libraries: dict[str, Catalog]
    package: str
    release: str
    written: Profile
    releases: ReleaseHooks
    undefined_hints: dict[str, str]
    hardware: Hardware
    tries_examples: bool
    checks: Sequence[Check]
    target_checks: Sequence[TargetCheck]
    handlers: dict[str, dict[type[ast.AST], Handler]]
    decorators: dict[Entry, Decorator]
    subscripts: list[Callable[[Parser, Entry, Argument], Value]]

    def catalog_of(self, path: str) -> Catalog: ...
    def value(self, entry: Entry) -> Value: ...
    def has_own_rule(self, entry: Entry) -> bool: ...
    def builtin(self, entry: Entry) -> Builtin | None: ...
    def behaviour(self, value: Value) -> Behaviour[Any] | None: ...


class Examples:
    """Supplies example values in place of Unknown ones. This base class, for the plain run, has none."""

    needs_checks = True
    """Whether anyone will look at the findings."""
    are_judged = False
    """Whether findings are drawn from them, so that code which they never reach must stay out of it."""

    def answer(self, question: ExampleOf) -> Binding | None:
        return None

    def _ask(self, parser: Parser, question: ExampleOf) -> Value:
        """Ask through the unit, which records the answer and is analysed again when it changes."""
        binding = parser.unit.lookup(parser.frame, question)
        return binding.value if binding else UNKNOWN

    def of_parameter(self, parser: Parser, function: Function, name: str) -> Value:
        return self._ask(parser, ExampleOf(name, function.fragment.lineage))

    def of_name(self, parser: Parser, name: str) -> Value:
        return UNKNOWN

    def of_loop(self, parser: Parser, name: str, first: Value) -> Value:
        return UNKNOWN


class RunContext(OuterScopes, Protocol):
    """Gives a parser what all units of one run share. `Run` implements it."""

    language: Language
    examples: Examples
    expects_edits: bool

    def wants(self, fragment: Fragment) -> bool:
        """Return whether the scripts in this function are to be analysed."""
