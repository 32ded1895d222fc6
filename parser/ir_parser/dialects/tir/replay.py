"""What one step did to the stack of scopes, so that a later parse can do it again."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from ir_parser.ir.stmt import Stmt
from ir_parser.script.registry import Scope
from ir_parser.script.snapshot import Snapshot, matches, restore, snapshot

if TYPE_CHECKING:
    from ir_parser.dialects.tir.builder import Builder, TirScope


class _Level(NamedTuple):
    """Stands for an open scope in the field of another, since the next parse may open a new one there."""

    depth: int


def _state(scope: TirScope, stack: Sequence[TirScope]) -> Snapshot:
    state = snapshot(scope)
    for name, value in state.items():
        if isinstance(value, Scope) and value in stack:
            state[name] = _Level(stack.index(value))
    return state


def _restore(scope: TirScope, state: Snapshot, stack: Sequence[TirScope]) -> None:
    restore(
        scope, {name: stack[item.depth] if type(item) is _Level else item for name, item in state.items()}
    )


def _states(stack: Sequence[TirScope]) -> list[tuple[type[TirScope], Snapshot]]:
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
    surroundings: list[tuple[type[TirScope], Snapshot]] | None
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
        shown = [scope for scope in stack if not scope.is_flat] if self.updates else []
        for index, state in self.updates:
            _restore(shown[index], state, stack)
        stack[-1].statements.extend(self.emitted)
        for scope, state, statements in self.opened:
            _restore(scope, state, stack)
            scope.statements = stack[-1].statements if scope.is_flat else list(statements)
            stack.append(scope)


class Follower:
    """Notes a builder's state as a step begins."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._stack = list(builder.scopes)
        self._states = _states(self._stack)
        self._undecided = builder.undecided
        self._emitted = len(self._stack[-1].statements)
        self._inspections = builder.inspections

    def change(self) -> StackChange | None:
        builder, outer = self._builder, self._stack
        stack = builder.scopes
        if stack[: len(outer)] != outer:
            return None
        before = (state for kind, state in self._states if not kind.is_flat)
        after = (_state(scope, stack) for scope in outer if not scope.is_flat)
        updates = [
            (index, new) for index, (old, new) in enumerate(zip(before, after, strict=True)) if old != new
        ]
        has_looked = builder.inspections != self._inspections or any(index for index, _ in updates)
        return StackChange(
            self._states[0][1] if builder.function else None,
            self._undecided,
            self._states if has_looked else None,
            updates,
            outer[-1].statements[self._emitted :],
            [
                (scope, _state(scope, stack), [] if scope.is_flat else list(scope.statements))
                for scope in stack[len(outer) :]
            ],
        )
