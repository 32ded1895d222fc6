"""The fields of a mutable dataclass at one moment, to compare and to put back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import fields
from functools import cache
from operator import attrgetter
from typing import Any

Snapshot = dict[str, Any]
_CONTAINERS = (list, dict, set)


@cache
def _names(kind: type) -> tuple[str, ...]:
    return tuple(field.name for field in fields(kind) if field.compare)


@cache
def _reader(kind: type) -> Callable[[object], object]:
    return attrgetter(*_names(kind))


def snapshot(subject: object) -> Snapshot:
    """Leave out the fields that are declared with `compare=False`."""
    kind: type = type(subject)
    return {name: _detached(getattr(subject, name)) for name in _names(kind)}


def matches(subject: object, state: Snapshot) -> bool:
    kind: type = type(subject)
    return _reader(kind)(subject) == tuple(state.values())


def restore(subject: object, state: Snapshot) -> None:
    for name, value in state.items():
        setattr(subject, name, _detached(value))


def _detached(value: Any) -> Any:
    return value.copy() if type(value) in _CONTAINERS else value
