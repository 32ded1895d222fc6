"""The base of all nodes, and traversal by their declared fields."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from enum import Enum
from functools import cache

from ir_parser.ir.span import Span


class DefRegion(Enum):
    """Whether the variables in a field are being defined."""

    NONE = "none"
    RECURSIVE = "recursive"
    """So are the new variables in their types, such as a parameter's extents."""
    NON_RECURSIVE = "non-recursive"
    """Only the variable itself is: those in its type are uses."""


NOTE = {"note": True}
"""Metadata of a field that TVM's node lacks. Traversal passes over it."""
IGNORED = {"ignored": True}
"""Metadata of a field that a path may name, but that is no part of the structure: a name, a derived type."""
DEFINES = {"region": DefRegion.NON_RECURSIVE}
DEFINES_ALL = {"region": DefRegion.RECURSIVE}


@dataclass(eq=False, slots=True)
class Node:
    """A piece of IR. Nodes compare by identity, and their fields have TVM's names."""

    span: Span


@cache
def field_names(node_type: type) -> tuple[str, ...]:
    return tuple(field.name for field in fields(node_type)[1:] if field.metadata != NOTE)


def children(node: Node) -> Iterator[Node]:
    node_type: type = type(node)
    for name in field_names(node_type):
        value = getattr(node, name)
        if isinstance(value, Node):
            yield value
        elif isinstance(value, tuple):
            yield from (item for item in value if isinstance(item, Node))


def walk(roots: Iterable[Node]) -> Iterator[Node]:
    """Yield each node under `roots` once, parents first. For paths and control, see `visit.py`."""
    pending, seen = list(roots)[::-1], set()
    while pending:
        node = pending.pop()
        if node not in seen:
            seen.add(node)
            yield node
            pending.extend(reversed([*children(node)]))
