"""Finds the parts of a function's IR that are Unknown, and so kept a check from running."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from enum import Enum
from weakref import WeakKeyDictionary

from ir_parser.ir.expr import Buffer, Opaque, TensorLoad, TensorRegion
from ir_parser.ir.node import Node, children, walk
from ir_parser.ir.relax import RelaxFunction, RelaxOpaque, RelaxVar
from ir_parser.ir.relax_types import TensorType
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import BufferStore, For, PrimFunc, Undecided
from ir_parser.syntax.pauses import pause

ScriptFunction = PrimFunc | RelaxFunction


class Loss(Enum):
    """A kind of check that did not run. Its text is completed with the source of the Unknown part."""

    SHAPE = "some bounds and shapes are not checked, as the size `{}` is not known"
    RANK = "some indices and shapes are not checked, as the shape of `{}` is not known"
    DTYPE = "some dtypes are not checked, as the dtype of `{}` is not known"
    LOOP = "the accesses in a loop are not checked, as its bound `{}` is not known"
    INDEX = "an access is not checked, as its index `{}` is not known"
    BRANCH = "the code under `{}` is only partly checked, as it is not known whether or how it runs"
    TYPE = "the uses of `{}` are not checked, as its type is not known"
    CODE = "`{}` is not checked, as ir-lsp cannot tell what it does"


_found: WeakKeyDictionary[ScriptFunction, dict[Loss, Span]] = WeakKeyDictionary()


def losses(function: ScriptFunction) -> dict[Loss, Span]:
    """Return the first place of each kind of loss."""
    if function not in _found:
        found: dict[Loss, Span] = {}
        branches = set()
        for node in walk([function]):
            if isinstance(node, For | Undecided):
                pause()
                branches.add(node.span)
            for loss, span in _losses_at(node):
                found.setdefault(loss, span)
        for omission in function.omissions:
            if omission.is_unknown_code and omission.span not in branches:
                found.setdefault(Loss.CODE, omission.span)
        _found[function] = found
    return _found[function]


def _losses_at(node: Node) -> Iterator[tuple[Loss, Span]]:
    if isinstance(node, TensorLoad | BufferStore):
        yield from _unknown(Loss.INDEX, node.indices)
    elif isinstance(node, TensorRegion):
        yield from _unknown(Loss.INDEX, node.region)
    elif isinstance(node, Buffer):
        if node.ty.shape is None:
            yield Loss.RANK, node.span
        if node.ty.dtype is None:
            yield Loss.DTYPE, node.span
        yield from _unknown(Loss.SHAPE, node.ty.shape or ())
    elif isinstance(node, For):
        yield from _unknown(Loss.LOOP, (node.min, node.extent))
    elif isinstance(node, Undecided):
        yield Loss.BRANCH, node.span
    elif isinstance(node, RelaxVar | RelaxOpaque) and node.ty is None:
        yield Loss.TYPE, node.span
    elif isinstance(node, RelaxVar) and isinstance(node.ty, TensorType):
        yield from _unknown(Loss.SHAPE, node.ty.shape or ())


def _unknown(loss: Loss, parts: Iterable[Node]) -> Iterator[tuple[Loss, Span]]:
    """Yield the loss at an Unknown value in these expressions, but not in the buffers that they read."""
    pending = list(parts)
    seen = set()
    while pending:
        node = pending.pop()
        if isinstance(node, Opaque):
            yield loss, node.span
            return
        if node not in seen and not isinstance(node, TensorLoad | Buffer):
            seen.add(node)
            pending += children(node)
