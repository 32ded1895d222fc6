"""Reads the IR of a function into the nest that a schedule starts from."""

from __future__ import annotations

import ast
from collections.abc import Hashable, Iterator
from dataclasses import replace

from ir_parser.affine.expressions import to_integer
from ir_parser.affine.polynomial import OPERATORS, Integer, terms_of, unknown, variables
from ir_parser.dialects.schedule import indices
from ir_parser.dialects.schedule.nest import (
    AxisKind,
    BlockAxis,
    BufferUse,
    DerivedName,
    Holder,
    IndexRun,
    Item,
    LoopKind,
    Nest,
    NestBlock,
    NestBuffer,
    NestLoop,
    buffers_of,
    child_blocks,
)
from ir_parser.ir.expr import Buffer, Call, Expr, Opaque, TensorLoad, TensorRegion, Var
from ir_parser.ir.fields import is_rewritten
from ir_parser.ir.node import Node, children, walk
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import (
    Bind,
    BufferStore,
    For,
    IfThenElse,
    PrimFunc,
    SBlock,
    SBlockRealize,
    SeqStmt,
    Stmt,
    Undecided,
)

_AXIS_KINDS = {"DataPar": AxisKind.SPATIAL, "CommReduce": AxisKind.REDUCTION}
_LOOP_KINDS = {kind.value: kind for kind in LoopKind} | {"thread_binding": LoopKind.BOUND}
_DEEPEST = 100
"""A function whose statements nest deeper than this is not modelled."""

NO_NEST = Nest(NestBlock(DerivedName("root"))).names_only()
"""This stands for a function of which nothing is known."""


def read_nest(function: PrimFunc) -> Nest:
    if not isinstance(function.body, SBlockRealize):
        return NO_NEST
    reader = _NestReader(function)
    nest = Nest(reader.block(function.body, 0), has_all_blocks=reader.has_all_names)
    is_exact = reader.is_exact and not any(omission.is_gap for omission in function.omissions)
    return nest if is_exact else nest.names_only()


def _integer(expr: Expr) -> Integer:
    value = to_integer(expr)
    return value if _is_arithmetic(value) else unknown()


def _is_arithmetic(value: Integer) -> bool:
    return all(
        atom.head in OPERATORS and all(map(_is_arithmetic, atom.operands))
        if atom.operands
        else isinstance(atom.head, Var)
        for monomial in terms_of(value)
        for atom in monomial.atoms
    )


def name_literal(block: SBlock) -> Span | None:
    call = block.span.node
    given = [*call.args, *(item.value for item in call.keywords)] if isinstance(call, ast.Call) else []
    is_literal = given and isinstance(given[0], ast.Constant) and given[0].value == block.name_hint
    return Span(block.span.origin, given[0]) if is_literal else None


class _NestReader:
    def __init__(self, function: PrimFunc) -> None:
        self.is_exact = self.has_all_names = True
        self._parameters = set(function.params)
        self._buffers: dict[Buffer, NestBuffer] = {}
        shapes = (item.ty if isinstance(item, Buffer) else item for item in function.params)
        self._sizes = {node for node in walk(shapes) if isinstance(node, Var)}

    def _size(self, expr: Expr) -> Integer:
        """Read an extent, which is known only if it is the same throughout the function."""
        value = _integer(expr)
        return value if variables(value) <= self._sizes else unknown()

    def _buffer(self, buffer: Buffer) -> NestBuffer:
        if buffer not in self._buffers:
            shape = None if buffer.ty.shape is None else tuple(map(self._size, buffer.ty.shape))
            name, scope = DerivedName(buffer.name, buffer.span), buffer.ty.storage_scope
            self._buffers[buffer] = NestBuffer(name, shape, scope, buffer in self._parameters)
        return self._buffers[buffer]

    def _items(self, statement: Stmt, depth: int) -> Iterator[Item]:
        self.is_exact &= depth < _DEEPEST and not isinstance(statement, Undecided)
        match statement:
            case _ if depth >= _DEEPEST:
                yield None
            case SeqStmt(seq=statements):
                for each in statements:
                    yield from self._items(each, depth + 1)
            case SBlockRealize():
                yield self.block(statement, depth + 1)
            case For(thread_binding=thread):
                self.is_exact &= statement.step is None
                yield NestLoop(
                    statement.loop_var.name,
                    self._size(statement.extent),
                    tuple(self._items(statement.body, depth + 1)),
                    _LOOP_KINDS.get(statement.kind),
                    thread.thread_tag if thread else None,
                    self._size(statement.min),
                    bool(statement.annotations),
                    key=statement.loop_var,
                )
            case _:
                # A schedule sees through a condition or an attribute, but cannot fuse or reorder across it.
                yield None
                for inner in children(statement):
                    yield from self._items(inner, depth + 1) if isinstance(inner, Stmt) else ()

    def block(self, realize: SBlockRealize, depth: int) -> NestBlock:
        block = realize.block
        # TVM numbers the blocks of a macro that is expanded again.
        self.has_all_names &= block.name_hint is not None and block.span.origin.call is None
        self.has_all_names &= not any(isinstance(node, SBlock) for node in walk(filter(None, [block.init])))
        name = DerivedName(block.name_hint or "", name_literal(block))
        made = NestBlock(name, has_init=None, body=tuple(self._items(block.body, depth)))
        made = made if any(child_blocks(made)) else replace(made, body=())
        if not block.certain or len(block.iter_vars) != len(realize.iter_values):
            return made
        axes = tuple(
            BlockAxis(
                axis.var,
                _AXIS_KINDS.get(axis.iter_type, AxisKind.OTHER),
                self._size(axis.dom.extent) if axis.dom and _integer(axis.dom.min) == 0 else unknown(),
                _integer(value),
            )
            for axis, value in zip(block.iter_vars, realize.iter_values, strict=True)
        )
        made = replace(made, axes=axes, has_init=block.init is not None)
        # TVM infers no regions for the root.
        reads, writes = self._inferred(block, made) if depth else (None, None)
        known = {*self._sizes, *(axis.key for axis in axes)}
        if block.reads is not None:
            declared = tuple(self._declared(region, known) for region in block.reads)
            made = replace(made, is_inferred=reads is not None and declared == reads)
            reads = declared
        if block.writes is not None:
            writes = tuple(self._declared(region, known) for region in block.writes)
        return replace(made, reads=reads, writes=writes)

    def _declared(self, region: TensorRegion, known: set[Hashable]) -> BufferUse:
        runs = tuple(IndexRun(_integer(part.min), _integer(part.extent)) for part in region.region)
        return _in_terms_of(known, BufferUse(self._buffer(region.source), runs))

    def _inferred(
        self, block: SBlock, made: NestBlock
    ) -> tuple[tuple[BufferUse, ...] | None, tuple[BufferUse, ...] | None]:
        """Return what a block reads and writes, in TVM's order, if it has only plain loads and stores."""
        if made.body:
            return self._of_children(block, made, "reads"), self._of_children(block, made, "writes")
        views = {each.buffer: each.source.source for each in block.match_buffers}
        reads: list[BufferUse] = []
        writes: list[BufferUse] = []
        loops: dict[Hashable, Integer] = {}
        for node in walk(filter(None, [block.init, block.body])):
            if isinstance(node, TensorLoad | BufferStore):
                buffer = node.source if isinstance(node, TensorLoad) else node.buffer
                runs = (indices.relaxed(IndexRun(_integer(index), 1), loops) for index in node.indices)
                region = None if buffer in views else tuple(runs)
                if buffer not in block.alloc_buffers:
                    use = BufferUse(self._buffer(views.get(buffer, buffer)), region)
                    (reads if isinstance(node, TensorLoad) else writes).append(use)
            elif isinstance(node, For):
                loops[node.loop_var] = self._size(node.extent) if _integer(node.min) == 0 else unknown()
            elif not _is_plain(node):
                return None, None
        known = {*self._sizes, *(axis.key for axis in made.axes or ())}
        # What a reduction writes does not count as read.
        reads = [use for use in reads if not (block.init and use.buffer in buffers_of(writes))]
        found = (tuple(_in_terms_of(known, use) for use in indices.merged(uses)) for uses in (reads, writes))
        return next(found), next(found)

    def _of_children(self, block: SBlock, made: NestBlock, side: str) -> tuple[BufferUse, ...] | None:
        """Return what a block reads or writes through the blocks in it, if it holds nothing else."""
        inner = [getattr(child, side) for child in child_blocks(made)]
        if None in inner or block.init or block.match_buffers or not _holds_only_blocks(made):
            return None
        own = set(map(self._buffer, block.alloc_buffers))
        return indices.merged(
            BufferUse(use.buffer) for uses in inner for use in uses if use.buffer not in own
        )


def _holds_only_blocks(holder: Holder) -> bool:
    return all(item and (isinstance(item, NestBlock) or _holds_only_blocks(item)) for item in holder.body)


def _is_plain(node: Node) -> bool:
    """Whether a node uses buffers only through the loads and stores under it, in the written order."""
    if isinstance(node, Call):
        loads = [arg for arg in node.args if any(isinstance(each, TensorLoad) for each in walk([arg]))]
        is_reordered = len(loads) > 1 and is_rewritten(node)
        return not (is_reordered or any(isinstance(arg, Buffer) for arg in node.args))
    if isinstance(node, Stmt):
        return isinstance(node, SeqStmt | IfThenElse | Bind)
    return not isinstance(node, Opaque | TensorRegion)


def _in_terms_of(known: set[Hashable], use: BufferUse) -> BufferUse:
    is_closed = all(variables(*run) <= known for run in use.region or ())
    return use if is_closed else BufferUse(use.buffer)
