"""The things that happen when a function runs, each with the scope in which it happens."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from ir_parser.affine.polynomial import Integer, variable
from ir_parser.checks.effects.reader import DIVISIONS, IntegerReader, choice
from ir_parser.checks.effects.scope import Loop, Order, Scope
from ir_parser.checks.well_formed.verifier import use_in
from ir_parser.ir.accesses import operands
from ir_parser.ir.expr import (
    Binary,
    Broadcast,
    Buffer,
    Call,
    Cast,
    Expr,
    FloatImm,
    IntImm,
    Let,
    Opaque,
    Ramp,
    Range,
    TensorLoad,
    TensorRegion,
    Var,
)
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.node import Node
from ir_parser.ir.paths.to_source import statements_around
from ir_parser.ir.purity import is_pure
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import BufferStore

_MOST_GUARDS = 32


@dataclass(eq=False, slots=True)
class Access:
    """A load or a store. The lanes of a vector and the elements of a region are loops of its scope."""

    buffer: Buffer
    indices: tuple[Integer | None, ...]
    reader: IntegerReader
    span: Span
    """The span of the access. For a load of a scalar, it is the span of the statement."""
    written: Sequence[Expr | Range]
    """The indices as the IR has them."""
    value: Expr | None = None
    """The stored value, or None for a load."""
    reads: tuple[Access, ...] = ()
    """The loads of the same statement, if this is a store."""
    given: Expr | None = None
    """A store's value as it was written, if the store converts it."""
    memo: dict[object, object] | None = field(default=None, repr=False)

    @property
    def scope(self) -> Scope:
        return self.reader.scope

    @property
    def blame_span(self) -> Span:
        if self.value or not self.is_scalar:
            return self.span
        origin, node = self.span
        around = statements_around(origin.fragment, node)[-1:]
        is_simple = around and not hasattr(around[0], "body")
        return use_in(Span(origin, around[0]) if is_simple else self.span, self.buffer)

    @property
    def text(self) -> str:
        text = self.span.text(60)
        return f"{self.buffer.name or text.partition('[')[0]}[...]" if text.endswith("...") else text

    @property
    def verb(self) -> str:
        return "writes" if self.value else "reads"

    @property
    def is_scalar(self) -> bool:
        return self.buffer.kind is NameKind.SCALAR

    @property
    def is_update(self) -> bool:
        """Whether this is a store of a value that depends on what the element held."""
        return any(read.buffer is self.buffer and read.indices == self.indices for read in self.reads)

    @property
    def element(self) -> tuple[Integer, ...] | None:
        """The indices, if all of them and all the conditions around the access are known."""
        known = tuple(index for index in self.indices if index is not None)
        return known if self.scope.exact and len(known) == len(self.indices) else None

    def for_any_data(self) -> Access:
        """Return the access without its conditions on data, if any iteration may pass them."""
        if self.scope.exact or self.scope.hidden != frozenset():
            return self
        reads = tuple(read.for_any_data() for read in self.reads)
        return replace(self, reader=self.reader.at(self.scope.for_any_data()), reads=reads, memo=None)

    @property
    def shape(self) -> tuple[Integer | None, ...]:
        shape = self.buffer.ty.shape
        if shape is None or len(shape) != len(self.indices):
            return (None,) * len(self.indices)
        return tuple(map(self.reader.integer, shape))


@dataclass(eq=False, slots=True)
class Definition:
    """An allocation or a binding."""

    subject: Var | Buffer
    reader: IntegerReader
    value: Expr | None = None
    """What a variable is bound to, or the memory that a buffer views."""
    movable: bool = False
    """Whether the compiler moves the allocation into the innermost loop that holds all its accesses."""


@dataclass(eq=False, slots=True)
class Wait:
    """A barrier, or something else that may wait for other threads."""

    scope: Scope
    span: Span
    unit: Literal["block", "warp"] | None
    """The group of threads that it waits for, if it is a barrier."""
    memo: dict[object, object] | None = field(default=None, repr=False)


Event = Access | Definition | Wait
Operation = tuple[Binary | Cast, IntegerReader]
"""Arithmetic that can go wrong: a division, a shift or a conversion."""


def _ranging(
    reader: IntegerReader, key: Hashable, name: str, count: Integer, span: Span
) -> tuple[IntegerReader, Integer]:
    if count == 1:
        return reader, 0
    loop = Loop(key, name, Order.UNSPECIFIED, (0, count - 1), span)
    return reader.at(reader.scope.within(loop)), variable(key)


def element_of(
    indices: Sequence[Expr], reader: IntegerReader
) -> tuple[tuple[Integer | None, ...], IntegerReader]:
    last = indices[-1] if indices else None
    if last is None or not (last.dtype and last.dtype.is_vector):
        return tuple(map(reader.integer, indices)), reader
    inner, lane = _ranging(reader, "lane", "lane", last.dtype.lanes, last.span)
    at = None if last.dtype.scalable else _in_lane(last, lane, reader)
    return (*map(reader.integer, indices[:-1]), at), inner


def _in_lane(vector: Expr, lane: Integer, reader: IntegerReader, depth: int = 4) -> Integer | None:
    match vector:
        case Broadcast():
            return reader.integer(vector.value)
        case Ramp():
            base, stride = reader.integer(vector.base), reader.integer(vector.stride)
            return None if base is None or stride is None else base + stride * lane
        case Binary(op="Add" | "Sub" | "Mul") if depth:
            a, b = (_in_lane(side, lane, reader, depth - 1) for side in (vector.a, vector.b))
            if a is not None and b is not None:
                return a + b if vector.op == "Add" else a - b if vector.op == "Sub" else a * b
    return None


def _region_access(region: TensorRegion, reader: IntegerReader) -> Access:
    indices: list[Integer | None] = []
    for part in region.region:
        start, extent = reader.integer(part.min), reader.integer(part.extent)
        if start is None or extent is None:
            indices.append(None)
        else:
            reader, offset = _ranging(reader, part, "", extent, part.span)
            indices.append(start + offset)
    return Access(region.source, tuple(indices), reader, region.span, region.region)


class Evaluation:
    """The loads, regions, calls and risky arithmetic in some expressions, each under its own guards."""

    def __init__(self, roots: Iterable[Node], reader: IntegerReader, statement: Span) -> None:
        self._statement = statement
        self.loads: list[Access] = []
        self.regions: list[Access] = []
        self.operations: list[Operation] = []
        self.calls: list[Call] = []
        pending, seen = [(root, reader) for root in roots][::-1], set()
        while pending:
            node, at = pending.pop()
            if not (isinstance(node, Var | IntImm | FloatImm | Buffer) or node in seen):
                seen.add(node)
                if isinstance(node, Call):
                    self.calls.append(node)
                pending += self._below(node, at)[::-1]

    def _below(self, node: Node, reader: IntegerReader) -> list[tuple[Node, IntegerReader]]:
        if isinstance(node, TensorLoad):
            # One node serves every load of a scalar.
            span = self._statement if node.source.kind is NameKind.SCALAR else node.span
            self.loads.append(Access(node.source, *element_of(node.indices, reader), span, node.indices))
            return [(index, reader) for index in node.indices]
        if len(reader.scope.guards) > _MOST_GUARDS:
            reader = reader.at(reader.scope.inexact())
        is_followed = reader.scope.hidden is not None
        if isinstance(node, Binary):
            if node.op in ("And", "Or") and is_followed and _may_fail(node.b):
                return [(node.a, reader), (node.b, reader.where(node.a, node.op == "And"))]
            if is_followed and (node.op in DIVISIONS or _is_risky_shift(node)):
                self.operations.append((node, reader))
        elif isinstance(node, Cast):
            if is_followed and isinstance(node.value, Binary):
                self.operations.append((node, reader))
        elif isinstance(node, TensorRegion):
            self.regions.append(_region_access(node, reader))
        elif is_followed and (picked := choice(node)):
            condition, a, b = picked
            arms = [(arm, holds) for arm, holds in ((a, True), (b, False)) if _may_fail(arm)]
            return [(condition, reader), *((arm, reader.where(condition, holds)) for arm, holds in arms)]
        elif isinstance(node, Let) or is_opaque(node):
            # It may take an element's address, or be predicated.
            return [
                (part, reader if isinstance(part, TensorRegion) else reader.at(reader.scope.inexact()))
                for part in operands(node)
            ]
        return [(part, reader) for part in operands(node)]


def _is_risky_shift(node: Binary) -> bool:
    return node.op == "RShift" or (node.op == "LShift" and not isinstance(node.b, IntImm))


def is_opaque(node: Node) -> bool:
    return isinstance(node, Opaque) or (isinstance(node, Call) and not is_pure(node))


def _may_fail(expr: Expr, depth: int = 4) -> bool:
    """Whether an expression may hold a load or a division, and so is worth reading a guard for."""
    if isinstance(expr, Binary) and depth and not (expr.op in DIVISIONS and not isinstance(expr.b, IntImm)):
        return _may_fail(expr.a, depth - 1) or _may_fail(expr.b, depth - 1)
    return not isinstance(expr, Var | IntImm | FloatImm)


def store_access(store: BufferStore, reader: IntegerReader, reads: Iterable[Access]) -> Access:
    indices, inner = element_of(store.indices, reader)
    return Access(
        store.buffer, indices, inner, store.span, store.indices, store.value, tuple(reads), store.given
    )
