"""The fields of a mutable dataclass at one moment, to compare and to put back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import cache
from operator import attrgetter
from typing import Any

from ir_parser.ir.expr import Opaque
from ir_parser.ir.fields import Variable
from ir_parser.ir.node import Node
from ir_parser.ir.relax_types import RelaxType

_MOST_COMPARED = 200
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


def is_alike(old: object, new: object) -> bool:
    """Whether two variables have the same place and type. What is too large to tell quickly is not alike."""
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
        elif a != b:
            return False
    return False


def _detached(value: Any) -> Any:
    return value.copy() if type(value) in _CONTAINERS else value
