"""Finds the integers that a stored value depends on. Stores that agree on them store one value."""

from __future__ import annotations

from collections.abc import Iterator

from ir_parser.affine.polynomial import Integer, variable, variables
from ir_parser.checks.effects.events import Access, element_of, is_opaque
from ir_parser.checks.effects.history import History
from ir_parser.checks.effects.reader import IntegerReader
from ir_parser.ir.accesses import operands
from ir_parser.ir.expr import Buffer, Expr, TensorLoad, Var
from ir_parser.ir.node import Node

_MOST_NODES = 200
_MOST_STORES = 8
_MOST_INPUTS = 6


def inputs_of(store: Access, history: History) -> tuple[Integer, ...]:
    """Return the integers that a store's value depends on. Those that are unknown are left out."""
    loops, found = store.scope.box.keys(), dict[Integer, None]()
    for source in _sources(store, history):
        # A reduction across threads gives them all one result.
        merged = frozenset() if source is store else source.scope.reduced
        for value in _integers(source, history):
            used = variables(value)
            if used <= (loops | store.scope.sizes) - merged:
                found[value] = None
            else:
                found |= {variable(key): None for key in loops if key in used - merged}
    return tuple(value for value in found if not isinstance(value, int))[:_MOST_INPUTS]


def _sources(store: Access, history: History) -> list[Access]:
    """Return a store, and the latest stores to the private buffers that its value comes through."""
    found = [store]
    for source in found:
        for read in source.reads:
            if len(found) < _MOST_STORES and _is_private(read.buffer, history):
                accesses = history.buffers[read.buffer].accesses
                latest = [access for access in accesses[: accesses.index(read)] if access.value][-1:]
                found += [access for access in latest if access not in found]
    return found


def _integers(store: Access, history: History) -> Iterator[Integer]:
    """Yield the known integers in a stored value, and the indices of its loads."""
    pending: list[tuple[Node, IntegerReader]] = [(store.value, store.reader)] if store.value else []
    seen: set[Node] = set()
    while pending and len(seen) < _MOST_NODES:
        node, reader = pending.pop()
        if node in seen or is_opaque(node) or not isinstance(node, Expr):
            continue
        seen.add(node)
        if (known := reader.integer(node)) is not None:
            yield known
        elif isinstance(node, TensorLoad):
            yield from (index for index in element_of(node.indices, reader)[0] if index is not None)
        elif not isinstance(node, Var):
            pending += [(part, reader) for part in operands(node)]
        elif (definition := history.definitions.get(node)) and definition.value:
            pending.append((definition.value, definition.reader))


def _is_private(buffer: Buffer, history: History) -> bool:
    """Whether each thread or iteration has its own copy of a buffer, and all its stores are known."""
    definition = history.definitions.get(buffer)
    is_own = (buffer.ty.storage_scope or "").startswith("local") or bool(
        definition and definition.reader.scope.loops
    )
    is_shared = (buffer.ty.storage_scope or "").startswith("shared")
    return is_own and not is_shared and buffer in history.buffers and history.is_in_view(buffer)
