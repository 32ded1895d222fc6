"""Records what a step does to the stack of open scopes, so that a later parse can replay it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Protocol

from ir_parser.ir.stmt import Stmt
from ir_parser.script.incremental.snapshot import FieldChange, FieldTracker, Snapshot, restore, snapshot
from ir_parser.script.registry import BuiltinScope


@dataclass(eq=False)
class StatementScope(BuiltinScope):
    statements: list[Stmt] = field(default_factory=list, init=False, compare=False)
    is_flat: ClassVar[bool] = False
    """Whether the scope's statements go straight to the scope around it."""


class ScopeStack(Protocol):
    """The parts of TIR's builder that replay uses."""

    scopes: list[Any]
    trackers: list[StackTracker]

    @property
    def function(self) -> StatementScope | None: ...
    @property
    def stack(self) -> Sequence[StatementScope]: ...
    @property
    def undecided(self) -> bool: ...


_States = list[tuple[type[StatementScope], Snapshot]]


class _Level(NamedTuple):
    """Stands for an open scope in the field of another, since the next parse may open a new one there."""

    depth: int


def _state(scope: StatementScope, stack: Sequence[StatementScope]) -> Snapshot:
    state = snapshot(scope)
    for name, value in state.items():
        if isinstance(value, BuiltinScope) and value in stack:
            state[name] = _Level(stack.index(value))
    return state


def _restore(scope: StatementScope, state: Snapshot, stack: Sequence[StatementScope]) -> None:
    restore(
        scope, {name: stack[item.depth] if type(item) is _Level else item for name, item in state.items()}
    )


def _nesting(stack: Sequence[StatementScope]) -> list[StatementScope]:
    return [scope for scope in stack if not scope.is_flat]


def _states(stack: Sequence[StatementScope]) -> _States:
    """Return the state of each scope. A run of flat scopes counts as one, since no rule sees the rest."""
    return [
        (type(scope), _state(scope, stack))
        for index, scope in enumerate(stack)
        if not (scope.is_flat and stack[index - 1].is_flat)
    ]


@dataclass(slots=True)
class StackChange:
    function: FieldChange | None
    undecided: bool
    scopes: _States | None
    """This holds the state of every open scope if the step read `Builder.stack`, and is None otherwise."""
    updates: list[tuple[int, Snapshot]]
    emitted: list[Stmt]
    opened: list[tuple[StatementScope, Snapshot, list[Stmt]]]

    def fits(self, builder: ScopeStack) -> bool:
        root = builder.function
        return (
            builder.undecided == self.undecided
            and (self.function.fits(root) if root and self.function else not (root or self.function))
            and (self.scopes is None or _states(builder.stack) == self.scopes)
        )

    def apply(self, builder: ScopeStack) -> None:
        if self.function:
            self.function.apply(builder.function)
        stack = builder.scopes
        nesting = _nesting(stack) if self.updates else []
        for index, state in self.updates:
            _restore(nesting[index], state, stack)
        stack[-1].statements.extend(self.emitted)
        for scope, state, statements in self.opened:
            _restore(scope, state, stack)
            scope.statements = stack[-1].statements if scope.is_flat else list(statements)
            stack.append(scope)


class StackTracker:
    """Notes a builder's state as a step begins. The scopes are noted only if the step reads them."""

    def __init__(self, builder: ScopeStack) -> None:
        self._builder = builder
        self._depth, self._top = len(builder.scopes), builder.scopes[-1]
        self._emitted = len(self._top.statements)
        self._undecided = builder.undecided
        self._function = FieldTracker(builder.function) if builder.function else None
        self._scopes: _States | None = None
        builder.trackers.append(self)

    def look(self) -> None:
        self._scopes = _states(self._builder.scopes[: self._depth])
        if self._function:  # The step may have changed the function's scope already.
            self._scopes[0] = self._scopes[0][0], self._function.before

    def change(self) -> StackChange | None:
        builder, stack = self._builder, self._builder.scopes
        if self in builder.trackers:
            builder.trackers.remove(self)
        if stack[self._depth - 1 : self._depth] != [self._top]:
            return None
        updates = []
        if self._scopes:
            before = (state for kind, state in self._scopes if not kind.is_flat)
            after = (_state(scope, stack) for scope in _nesting(stack[: self._depth]))
            updates = [
                (index, new)
                for index, new in enumerate(after)
                if new != next(before) and (index or not self._function)
            ]
        opened = [
            (scope, _state(scope, stack), [] if scope.is_flat else list(scope.statements))
            for scope in stack[self._depth :]
        ]
        emitted = self._top.statements[self._emitted :]
        function = self._function.change() if self._function else None
        return StackChange(function, self._undecided, self._scopes, updates, emitted, opened)
