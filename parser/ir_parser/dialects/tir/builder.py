"""The stack of open IR scopes, onto which statements are emitted."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import TypeVar

from ir_parser.dialects.tir import rules
from ir_parser.dialects.tir.replay import StackTracker, StatementScope
from ir_parser.dialects.tir.values import TirScopeKind
from ir_parser.ir.expr import Buffer, IntImm, Var
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import Evaluate, IterVar, SeqStmt, Stmt, Undecided
from ir_parser.ir.types import INT32
from ir_parser.script.frames import ScopeKind
from ir_parser.script.incremental.hooks import BuilderChange, ReplayableBuilder
from ir_parser.script.incremental.snapshot import APPENDED, restore, snapshot
from ir_parser.script.parser import BuiltinCall, Parser
from ir_parser.script.registry import Dialect
from ir_parser.script.state import Flow
from ir_parser.script.values import Argument, Value

S = TypeVar("S", bound="TirScope")


def sequence(statements: Sequence[Stmt], span: Span) -> Stmt:
    """Join statements as TVM does, which flattens sequences and drops `T.evaluate(0)`."""
    flat = [item for part in statements for item in (part.seq if isinstance(part, SeqStmt) else (part,))]
    kept = [statement for statement in flat if not _does_nothing(statement)]
    if len(kept) > 1:
        return SeqStmt(kept[0].span, tuple(kept))
    span = flat[0].span if flat else span
    return kept[0] if kept else Evaluate(span, IntImm(span, INT32, 0))


def _does_nothing(statement: Stmt) -> bool:
    return (
        isinstance(statement, Evaluate) and isinstance(statement.value, IntImm) and not statement.value.value
    )


@dataclass(eq=False)
class TirScope(StatementScope):
    def unfilled(self) -> TirScope:
        """Return a copy that shares no container with this scope, and has no statements."""
        twin = copy(self)
        restore(twin, snapshot(self))
        twin.statements = []
        return twin

    def enter(self, parser: Parser) -> Value:
        builder_of(parser).scopes.append(self)
        return None

    def exit(self, parser: Parser) -> None:
        """Close this scope, and the concise ones that were opened inside it."""
        stack = builder_of(parser).scopes
        while stack[-1] is not self and self in stack:
            stack.pop().finish(parser, stack[-1])
        if stack[-1] is self:
            stack.pop().finish(parser, stack[-1])

    def finish(self, parser: Parser, parent: TirScope) -> None:
        parent.statements.append(self.wrap(sequence(self.statements, self.span)))

    def wrap(self, body: Stmt) -> Stmt:
        return body


@dataclass(eq=False)
class Marker(TirScope):
    """A scope that TVM's builder opens after some statements, though the IR stays flat."""

    is_flat = True

    def enter(self, parser: Parser) -> Value:
        self.statements = builder_of(parser).scopes[-1].statements
        return super().enter(parser)

    def finish(self, parser: Parser, parent: TirScope) -> None:
        pass


@dataclass(eq=False)
class Branch(TirScope):
    """An arm of an `if` whose condition cannot be known. TVM may or may not open a scope for it."""

    def enter(self, parser: Parser) -> Value:
        parser.gap(self.span)
        return super().enter(parser)

    def wrap(self, body: Stmt) -> Stmt:
        return Undecided(self.span, body)


@dataclass(eq=False)
class UnknownScope(Branch):
    """A scope that cannot be known, and so may be a block or a function."""


@dataclass(eq=False)
class FunctionScope(TirScope):
    decorator: Span = field(compare=False)
    s_tir: bool | None = None
    private: bool = False
    check_well_formed: bool = True
    unknown_definitions: list[Span] = field(default_factory=list, metadata=APPENDED)
    """The shapes and threads that could not be read, and so may have defined any variable."""
    is_in_python: bool = False
    """Whether the parser is in an annotation that Python evaluates, before TVM knows of `s_tir`."""
    has_blocks: bool = False
    has_old_blocks: bool = False
    """Whether the function is written for a release before 0.24, though its file's imports are not."""
    lacks_flag: bool = False
    """Whether the function needs `s_tir=True` because it is old, and that is not yet reported."""
    params: list[Var | Buffer] = field(default_factory=list, metadata=APPENDED)
    matched: list[tuple[Var | Buffer, Buffer]] = field(default_factory=list, metadata=APPENDED)
    """Each parameter that `T.match_buffer` replaces, with its buffer."""
    attrs: dict[str, tuple[Value, Span]] = field(default_factory=dict)
    root_buffers: list[Buffer] = field(default_factory=list, metadata=APPENDED)
    threads: dict[Var, IterVar] = field(default_factory=dict)
    dimensions: dict[str, Var] = field(default_factory=dict)
    """Variables that a string in the signature introduced."""
    shape_strings: dict[object, Argument] = field(default_factory=dict)
    """The value of each string in a parameter's shape, by its syntax node."""


class Builder(ReplayableBuilder):
    def __init__(self, root: TirScope) -> None:
        self.function = root if isinstance(root, FunctionScope) else None
        self.scopes = [root]
        """Use this list only to open, close and emit. Code that reads the scopes must use `stack`."""
        self.trackers: list[StackTracker] = []
        """These trackers belong to the running steps that have not yet read `stack`."""

    @property
    def stack(self) -> list[TirScope]:
        """The open scopes. A statement that reads this is parsed again when one of them changes."""
        while self.trackers:
            self.trackers.pop().look()
        return self.scopes

    def track(self) -> Callable[[], BuilderChange | None]:
        return StackTracker(self).change

    @property
    def s_tir(self) -> bool | None:
        return self.function.s_tir if self.function else None

    @property
    def undecided(self) -> bool:
        return any(issubclass(kind, Branch) for kind in set(map(type, self.scopes)))

    def undecided_within(self, scope: TirScope) -> bool:
        return any(isinstance(inner, Branch) for inner in self.stack[self.stack.index(scope) :])

    def is_innermost(self, scope: TirScope) -> bool:
        return all(isinstance(inner, Branch) for inner in self.stack[self.stack.index(scope) + 1 :])

    def nearest(self, kind: type[S]) -> S | None:
        return next((scope for scope in reversed(self.stack) if isinstance(scope, kind)), None)


def builder_of(parser: Parser) -> Builder:
    """Return the function's builder. Code without a function gets one whose IR is dropped."""
    return parser.builder_as(
        Builder,
        lambda: Builder(UnknownScope(parser.span(parser.origin.fragment.body[0]), TirScopeKind.CALLER)),
    )


def emit(parser: Parser, statement: Stmt) -> None:
    builder_of(parser).scopes[-1].statements.append(statement)


def parse_undecided(parser: Parser, span: Span, body: list[ast.stmt]) -> Flow:
    """Parse statements of which it is not known whether they run, or how often."""
    if not body:
        return Flow.NEXT
    scope = Branch(span, ScopeKind.BRANCH)
    scope.enter(parser)
    flow = parser.execute(body)
    scope.exit(parser)
    return flow


def at_top_of(call: BuiltinCall, kind: type[S], noun: str) -> S | None:
    """Return the scope that a declaration belongs to, and report it unless it stands directly inside."""
    between: TirScope | None = None
    for scope in reversed(builder_of(call.parser).stack):
        if isinstance(scope, UnknownScope):
            return None
        if isinstance(scope, kind):
            if between:
                flat = isinstance(between, Marker)
                where = f"before any {between.kind}" if flat else f"not inside the {between.kind} within it"
                message = f"`{call.name}` must stand at the top of its {noun}, {where}"
                call.parser.report(rules.PLACEMENT, message, call.span, (between.span, f"the {between.kind}"))
            return scope
        if not isinstance(scope, Branch):
            between = scope
    call.parser.report(rules.PLACEMENT, f"`{call.name}` must stand inside a {noun}", call.span)
    return None


dialect = Dialect("tirx")
