"""The integers that a stored value depends on. Two stores that agree on them store the same."""

from __future__ import annotations

from ir_parser.affine.polynomial import Integer, variable, variables
from ir_parser.checks.effects.events import Access, element_of
from ir_parser.checks.effects.history import History
from ir_parser.checks.effects.reader import Reader
from ir_parser.checks.effects.summary import is_pure, operands
from ir_parser.ir.expr import Buffer, Call, Expr, Opaque, TensorLoad, Var
from ir_parser.ir.node import Node

_MOST_NODES = 200
_MOST_INPUTS = 6


def inputs_of(store: Access, history: History) -> tuple[Integer, ...]:
    """What cannot be followed is left out, so a difference in these is one in the value's makings."""
    loops = store.scope.box.keys()
    found: dict[Integer, None] = {}
    pending: list[tuple[Node, Reader, frozenset[object]]] = (
        [(store.value, store.reader, frozenset())] if store.value else []
    )
    seen: set[Node] = set()
    while pending and len(seen) < _MOST_NODES:
        node, reader, merged = pending.pop()
        if (
            node in seen
            or isinstance(node, Opaque | Buffer)
            or (isinstance(node, Call) and not is_pure(node))
        ):
            continue
        seen.add(node)
        known = reader.integer(node) if isinstance(node, Expr) else None
        values = [] if known is None else [known]
        if isinstance(node, TensorLoad) and known is None:
            values = [index for index in element_of(node.indices, reader)[0] if index is not None]
            if node.source not in seen and _is_private(node.source, history):
                seen.add(node.source)
                stores = [access for access in history.lives[node.source].accesses if access.value]
                pending += [
                    (access.value, access.reader, merged | access.scope.reduced)
                    for access in stores
                    if access.value
                ]
        elif isinstance(node, Var) and known is None:
            if (home := history.definitions.get(node)) and home.value:
                pending.append((home.value, home.reader, merged))
        elif known is None:
            pending += [(part, reader, merged) for part in operands(node)]
        for value in values:
            if variables(value) <= loops | store.scope.sizes and not variables(value) & merged:
                found[value] = None
            else:
                found |= {variable(key): None for key in loops if key in variables(value) - merged}
    return tuple(value for value in found if not isinstance(value, int))[:_MOST_INPUTS]


def _is_private(buffer: Buffer, history: History) -> bool:
    """Whether each thread or iteration has a copy, of which all the stores are known."""
    home = history.definitions.get(buffer)
    is_own = (buffer.ty.storage_scope or "").startswith("local") or bool(home and home.reader.scope.loops)
    is_shared = (buffer.ty.storage_scope or "").startswith("shared")
    return is_own and not is_shared and buffer in history.lives and history.is_in_view(buffer)
