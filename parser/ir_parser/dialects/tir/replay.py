"""What one step did to the stack of scopes, so that a later parse can do it again."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from ir_parser.ir.stmt import Stmt
from ir_parser.script.incremental.snapshot import Snapshot, matches, restore, snapshot
from ir_parser.script.registry import BuiltinScope

if TYPE_CHECKING:
    from ir_parser.dialects.tir.builder import Builder, TirScope


_States = list[tuple[type["TirScope"], Snapshot]]


class _Level(NamedTuple):
    """Stands for an open scope in the field of another, since the next parse may open a new one there."""

    depth: int


def _state(scope: TirScope, stack: Sequence[TirScope]) -> Snapshot:
    state = snapshot(scope)
    for name, value in state.items():
        if isinstance(value, BuiltinScope) and value in stack:
            state[name] = _Level(stack.index(value))
    return state


def _restore(scope: TirScope, state: Snapshot, stack: Sequence[TirScope]) -> None:
    restore(
        scope, {name: stack[item.depth] if type(item) is _Level else item for name, item in state.items()}
    )


def _shown(stack: Sequence[TirScope]) -> list[TirScope]:

    return [scope for scope in stack if not scope.is_flat]


def _states(stack: Sequence[TirScope]) -> _States:
    """Of several declarations in a row, only the first can be told from the others."""
    return [
        (type(scope), _state(scope, stack))
        for index, scope in enumerate(stack)
        if not (scope.is_flat and stack[index - 1].is_flat)
    ]


@dataclass(slots=True)
class StackChange:
    function: Snapshot | None
    undecided: bool
    surroundings: _States | None
    """Every open scope, if the step looked at any but the function."""
    updates: list[tuple[int, Snapshot]]
    emitted: list[Stmt]
    opened: list[tuple[TirScope, Snapshot, list[Stmt]]]

    def fits(self, builder: Builder) -> bool:
        root = builder.function
        return (
            builder.undecided == self.undecided
            and (matches(root, self.function) if root and self.function else not (root or self.function))
            and (self.surroundings is None or _states(builder.stack) == self.surroundings)
        )

    def apply(self, builder: Builder) -> None:
        stack = builder.scopes
        shown = _shown(stack) if self.updates else []
        for index, state in self.updates:
            _restore(shown[index], state, stack)
        stack[-1].statements.extend(self.emitted)
        for scope, state, statements in self.opened:
            _restore(scope, state, stack)
            scope.statements = stack[-1].statements if scope.is_flat else list(statements)
            stack.append(scope)


class StackFollower:
    """Notes a builder's state as a step begins. The scopes can wait until it looks at them."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._depth, self._top = len(builder.scopes), builder.scopes[-1]
        self._emitted = len(self._top.statements)
        self._undecided = builder.undecided
        self._function = snapshot(builder.function) if builder.function else None
        self._surroundings: _States | None = None
        builder.followers.append(self)

    def look(self) -> None:
        self._surroundings = _states(self._builder.scopes[: self._depth])
        if self._function:  # It may have changed already.
            self._surroundings[0] = self._surroundings[0][0], self._function

    def change(self) -> StackChange | None:
        builder, stack = self._builder, self._builder.scopes
        if self in builder.followers:
            builder.followers.remove(self)
        if stack[self._depth - 1 : self._depth] != [self._top]:
            return None
        updates = []
        if builder.function and self._function and not matches(builder.function, self._function):
            updates.append((0, snapshot(builder.function)))
        if self._surroundings:
            before = (state for kind, state in self._surroundings if not kind.is_flat)
            after = (_state(scope, stack) for scope in _shown(stack[: self._depth]))
            updates += [(index, new) for index, new in enumerate(after) if new != next(before)]
        opened = [
            (scope, _state(scope, stack), [] if scope.is_flat else list(scope.statements))
            for scope in stack[self._depth :]
        ]
        emitted = self._top.statements[self._emitted :]
        return StackChange(self._function, self._undecided, self._surroundings, updates, emitted, opened)
