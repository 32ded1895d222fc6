"""The regions that TVM infers for a block, in the cases that need none of its simplifier."""

from __future__ import annotations

from ir_parser.ir.expr import Buffer, Call, Expr, IntImm, Let, Opaque, Range, TensorLoad, TensorRegion, Var
from ir_parser.ir.fields import is_rewritten
from ir_parser.ir.node import Node
from ir_parser.ir.stmt import BufferStore, SBlock, SeqStmt, Stmt
from ir_parser.ir.visit import Interrupt, Outcome, Visit, Walk, structural_walk

Regions = tuple[TensorRegion, ...]
Access = TensorLoad | BufferStore

_SPECIAL = ("tirx.if_then_else", "tirx.tvm_access_ptr", "tirx.buffer_data", "tirx.address_of")


def inferred_regions(block: SBlock) -> dict[str, Regions] | None:
    """Return `reads` and `writes` if the block only stores, and names one element of each buffer."""
    accesses = _accesses(block) if not (block.alloc_buffers or block.match_buffers) else None
    if accesses is None:
        return None
    writes = _points([access for access in accesses if isinstance(access, BufferStore)])
    # What a reduction writes does not count as read.
    skipped = {region.source for region in writes or ()} if block.init else set()
    reads = _points([a for a in accesses if isinstance(a, TensorLoad) and a.source not in skipped])
    return None if reads is None or writes is None else {"reads": reads, "writes": writes}


def _accesses(block: SBlock) -> list[Access] | None:
    found: list[Access] = []
    seen: set[Node] = set()

    def note(visit: Visit) -> Outcome:
        node = visit.node
        if node in seen or isinstance(node, Buffer | Var):
            return Walk.SKIP
        seen.add(node)
        if isinstance(node, TensorLoad | BufferStore):
            found.append(node)
        elif not _is_plain(node):
            return Interrupt()
        return None

    stopped = any(structural_walk(part, (Node, note)) for part in (block.init, block.body) if part)
    return None if stopped else found


def _is_plain(node: Node) -> bool:
    """Whether TVM takes the loads under a node for plain reads, in the order that they are written."""
    if not isinstance(node, Call):
        return isinstance(node, SeqStmt) or not isinstance(node, Stmt | Opaque | Let | TensorRegion)
    if node.op in _SPECIAL or (is_rewritten(node) and len(node.args) > 1):
        return False
    return not any(isinstance(arg, Buffer) for arg in node.args)


def _points(accesses: list[Access]) -> Regions | None:
    regions: dict[Buffer, TensorRegion] = {}
    for access in accesses:
        buffer = access.source if isinstance(access, TensorLoad) else access.buffer
        if not all(isinstance(index, Var | IntImm) and _is_scalar(index) for index in access.indices):
            return None
        ranges = tuple(Range(access.span, at, IntImm(access.span, at.ty, 1)) for at in access.indices)
        first = regions.setdefault(buffer, TensorRegion(access.span, buffer, ranges))
        if [_identity(part.min) for part in first.region] != [*map(_identity, access.indices)]:
            return None
    return tuple(regions.values())


def _is_scalar(index: Expr) -> bool:
    return index.dtype is not None and not index.dtype.is_vector


def _identity(index: Expr) -> object:
    return (index.value, index.ty) if isinstance(index, IntImm) else index
