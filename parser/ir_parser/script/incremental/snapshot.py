"""Compares and restores the fields of a dataclass, which is how replay follows every builder.

A field must be unchanged for a step to replay, unless it is marked `APPENDED` or `WRITTEN`, or is declared
with `compare=False`. The builder's own `track` method must deal with a field of that last kind.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from functools import cache
from itertools import islice
from operator import attrgetter
from typing import Any

from ir_parser.ir.expr import Opaque
from ir_parser.ir.fields import Variable
from ir_parser.ir.node import Node
from ir_parser.ir.relax_types import RelaxType
from ir_parser.script.values import same

APPENDED = {"replay": "appended"}
"""Marks a list or dict that steps only add to. A replay adds the same items."""
WRITTEN = {"replay": "written"}
"""Marks a field that steps assign and never read. A replay assigns the same value."""

_MOST_COMPARED = 200
Snapshot = dict[str, Any]
_CONTAINERS = (list, dict, set)


@cache
def _names(kind: type, mark: str | None = None) -> tuple[str, ...]:
    return tuple(item.name for item in fields(kind) if item.compare and item.metadata.get("replay") == mark)


@cache
def _reader(kind: type) -> Callable[[object], object]:
    return attrgetter(*_names(kind))


def snapshot(subject: object) -> Snapshot:
    """Return the unmarked fields, with a copy of each container."""
    kind: type = type(subject)
    return {name: _detached(getattr(subject, name)) for name in _names(kind)}


def matches(subject: object, state: Snapshot) -> bool:
    kind: type = type(subject)
    return _reader(kind)(subject) == tuple(state.values())


def restore(subject: object, state: Snapshot) -> None:
    for name, value in state.items():
        setattr(subject, name, _detached(value))


@dataclass(slots=True)
class FieldChange:
    """Describes what a step did to the fields of one object."""

    before: Snapshot
    changed: Snapshot
    written: Snapshot
    appended: dict[str, Any]

    def fits(self, subject: object) -> bool:
        for name in self.changed:
            # `matches` uses `==`, which would let a replay put back an attribute 1 that is now 1.0.
            if type(old := self.before[name]) is dict and not same(getattr(subject, name), old):
                return False
        for name, items in self.appended.items():
            if type(items) is dict and not getattr(subject, name).keys().isdisjoint(items.keys()):
                return False
        return matches(subject, self.before)

    def apply(self, subject: object) -> None:
        restore(subject, self.changed)
        restore(subject, self.written)
        for name, items in self.appended.items():
            log = getattr(subject, name)
            (log.update if type(log) is dict else log.extend)(items)


class FieldTracker:
    """Notes the fields of an object as a step begins."""

    def __init__(self, subject: object) -> None:
        kind: type = type(subject)
        self._subject, self.before = subject, snapshot(subject)
        self._written = [(name, getattr(subject, name)) for name in _names(kind, "written")]
        self._logs = [(name, log := getattr(subject, name), len(log)) for name in _names(kind, "appended")]

    def change(self) -> FieldChange | None:
        """Return the change since the step began, or None if the step replaced an `APPENDED` container."""
        subject, appended, changed = self._subject, {}, {}
        for name, log, start in self._logs:
            if getattr(subject, name) is not log:
                return None
            if len(log) > start:
                appended[name] = log[start:] if type(log) is list else _last_items(log, len(log) - start)
        if not matches(subject, self.before):
            changed = {name: new for name, new in snapshot(subject).items() if new != self.before[name]}
        written = {name: new for name, old in self._written if (new := getattr(subject, name)) is not old}
        return FieldChange(self.before, changed, written, appended)


def _last_items(entries: dict[Any, Any], count: int) -> dict[Any, Any]:
    return dict(reversed([*islice(reversed(entries.items()), count)]))


def is_alike(old: object, new: object) -> bool:
    """Return whether two variables have the same span and type. Very large types count as different."""
    pending = [(old, new)]
    for _ in range(_MOST_COMPARED):
        if not pending:
            return True
        a, b = pending.pop()
        if a is b:
            continue
        if type(a) is not type(b) or (a is not old and isinstance(a, Variable | Opaque)):
            return False
        if is_dataclass(a) and isinstance(a, Node | RelaxType):
            theirs = snapshot(b)
            # A variable gets its name after it is made.
            pending += ((value, theirs[name]) for name, value in snapshot(a).items() if name != "name")
        elif type(a) is tuple and isinstance(b, tuple) and len(a) == len(b):
            pending += zip(a, b, strict=True)
        elif not same(a, b):
            return False
    return False


def _detached(value: Any) -> Any:
    return value.copy() if type(value) in _CONTAINERS else value
