"""The base of all nodes, and traversal by their declared fields."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from enum import Enum
from functools import cache
from typing import ClassVar

from ir_parser.ir.span import Span


class DefRegion(Enum):
    """Whether the variables in a field are being defined."""

    NONE = "none"
    RECURSIVE = "recursive"
    """The variable is defined, and so is each new variable in its type, such as a parameter's extent."""
    NON_RECURSIVE = "non-recursive"
    """Only the variable itself is defined. The variables in its type are uses."""


NOTE = {"note": True}
"""Marks a field that TVM's node does not have. Traversals skip it."""
IGNORED = {"ignored": True}
"""Marks a field, such as a name, that a path may refer to but that walks and comparisons skip."""
DEFINES = {"region": DefRegion.NON_RECURSIVE}
DEFINES_ALL = {"region": DefRegion.RECURSIVE}


@dataclass(eq=False, slots=True)
class Node:
    """A piece of IR. Nodes compare by identity, and their fields have TVM's names."""

    span: Span
    ir_class: ClassVar[str] = ""
    """In a subclass that only the parser tells apart, this is the class that users see."""


@cache
def field_names(node_type: type) -> tuple[str, ...]:
    return tuple(field.name for field in fields(node_type)[1:] if field.metadata != NOTE)


def children(node: Node) -> list[Node]:
    node_type: type = type(node)
    found = []
    for name in field_names(node_type):
        value = getattr(node, name)
        if isinstance(value, Node):
            found.append(value)
        elif isinstance(value, tuple):
            found += [item for item in value if isinstance(item, Node)]
    return found


def walk(roots: Iterable[Node]) -> Iterator[Node]:
    """Yield each node under `roots` once, parents first. For paths and control, see `visit.py`."""
    pending, seen = list(roots)[::-1], set()
    while pending:
        node = pending.pop()
        if node not in seen:
            seen.add(node)
            yield node
            pending += children(node)[::-1]
