"""Translates expressions, addresses and assignments."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from ir_parser.checks.sync.machine.cluster import Cluster, Step
from ir_parser.checks.sync.machine.lanes import Lanes, looked_up, narrowed
from ir_parser.checks.sync.machine.memory import RANK_SHIFT, Space, Storage
from ir_parser.checks.sync.machine.warps import UNSET, Strand
from ir_parser.checks.sync.program.arithmetic import Term, apply, binary, reader, select, signed_64, wrapper
from ir_parser.checks.sync.program.functions import FUNCTIONS, SPECIAL_REGISTERS
from ir_parser.checks.sync.program.outline import Assignment, Outline, Variable
from ir_parser.ir.expr import (
    Binary,
    Buffer,
    Call,
    Cast,
    DeferredEquality,
    Expr,
    IntImm,
    LanePick,
    Select,
    StringImm,
    TensorLoad,
    Unary,
    Var,
)
from ir_parser.ir.node import Node
from ir_parser.ir.span import Span
from ir_parser.ir.types import UINT32, DType

_LARGEST_EXPRESSION = 2_000
_LONGEST_ARRAY = 256
_WORD_BYTES = 8


def is_private(buffer: Buffer) -> bool:
    return buffer.ty.storage_scope in ("local", "local.var")


def is_integral(dtype: DType | None) -> bool:
    """Whether a value may be one integer or pointer."""
    return dtype is None or not (dtype.is_float or dtype.is_vector)


def pointee(pointer: Node) -> tuple[Buffer, Sequence[Node]] | None:
    """Return the buffer and the indices whose address an expression takes."""
    match pointer:
        case Call(op="tirx.address_of", args=(TensorLoad(source=buffer, indices=indices),)):
            return buffer, indices
        case Call(op="tirx.address_of", args=(Buffer() as buffer, *rest)):
            return buffer, rest
        case Call(op="tirx.cuda.cvta_generic_to_shared", args=(inner,)):
            return pointee(inner)
    return None


class Terms:
    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self.constants: dict[Var, int] = {}
        self.used: set[Var] = set()
        """The constants that something which matters has read."""
        self.contents: dict[Buffer, Sequence[int]] = {}
        """The example values of the integers in a buffer. One value stands for every element."""
        self.copy_sizes: dict[Var, int] = {}
        """For a tensor map that is a parameter, the stated bytes of one copy."""
        self.allocations: dict[Buffer, Storage] = {}
        self.aliased: set[Buffer] = set()
        """Private buffers that can change other than by their own stores. Their values are unknown."""
        self.renamed: dict[Buffer, Buffer] = {}
        """The private buffer whose integers each view shows. It also maps to itself."""
        self.parts: dict[Buffer, int] = {}
        """For such a view with narrower integers, how many of them make one of the buffer's."""
        self.views: dict[Buffer, Buffer] = {}
        """The buffer over whose memory each view is declared."""
        self.results: set[Node] = set()
        """The loads and calls whose values an earlier step leaves in a register."""

    def variable(self, variable: Variable) -> Term:
        slot = self.outline.slot(variable)
        return lambda strand: None if (value := strand.registers[slot]) is UNSET else value

    def constant(self, node: Node) -> int | None:
        term = self.term(node)
        return term if isinstance(term, int) else None

    def term(self, node: Node | None) -> Term:
        self.outline.cost += 1
        if isinstance(node, IntImm):
            return int(signed_64(node.value))
        if not isinstance(node, Expr) or self.outline.cost > _LARGEST_EXPRESSION:
            return None
        if isinstance(node, LanePick):
            return self._pick(node)
        if not is_integral(node.dtype):
            return None
        if node in self.results:
            return self.variable(node)
        match node:
            case Var() if node in self.constants:
                self.used.add(node)
                return self.constants[node]
            case Var():
                return self.variable(node)
            case TensorLoad():
                return self._load(node)
            case Binary(op=op, a=a, b=b):
                return binary(op, a.dtype, self.term(a), self.term(b))
            case DeferredEquality(operands=(condition,)):
                return self.term(condition)
            case Unary(op="Not", a=a):
                return binary("EQ", None, self.term(a), 0)
            case Unary(a=a):
                return self.fitted(
                    binary("BitwiseXor", None, self.term(a), 1 if _is_bool(a) else -1), node.dtype
                )
            case Cast(value=value) | Call(op="tirx.reinterpret", args=(Expr() as value,)):
                return self.fitted(self.term(value), node.dtype)
            case Select(condition=condition, true_value=a, false_value=b):
                return select(self.term(condition), self.term(a), self.term(b))
            case Call():
                return self._call(node)
        return None

    def _pick(self, pick: LanePick) -> Term:
        """Follow the halves of a 64-bit word, which is how kernels move the address in a descriptor."""
        halves: list[Term] = []
        for vector in pick.operands[: pick.vectors]:
            match vector:
                case Call(op="tirx.reinterpret", ty=DType("uint", 32, 2), args=(word,)):
                    whole = self.term(word)
                    halves += [
                        self.fitted(part, UINT32) for part in (whole, binary("RShift", None, whole, 32))
                    ]
                case Expr(ty=DType("uint", 32, 1)):
                    halves.append(self.term(vector))
                case _:
                    return None
        lanes = [self.constant(lane) for lane in pick.operands[pick.vectors :]]
        picked = [halves[lane] if lane is not None and 0 <= lane < len(halves) else None for lane in lanes]
        if len(picked) == 2:
            return binary("BitwiseOr", None, picked[0], binary("LShift", None, picked[1], 32))
        return picked[0] if len(picked) == 1 else None

    def fitted(self, term: Term, dtype: DType | None) -> Term:
        return apply(wrapper(dtype), term) if dtype and dtype.bits else term

    def _call(self, call: Call) -> Term:
        match call:
            case Call(op="tirx.address_of", args=(Var() as tensor_map,)):
                stated = self.copy_sizes.get(tensor_map)
                return -stated if stated else self.variable(tensor_map)
            case Call(op="tirx.address_of") if found := pointee(call):
                return self.address(found[0], [*map(self.term, found[1])])
            case Call(op="tirx.buffer_data", args=(Buffer() as buffer,)):
                return self.data(buffer)
            case Call(op="tirx.cuda.mov_sreg", args=(_, StringImm(value=name))):
                return SPECIAL_REGISTERS.get(name)
            case Call(op="tirx.cuda.ldg", args=(pointer, *_), ty=DType() as dtype) if found := pointee(
                pointer
            ):
                return self.fitted(
                    self.example_at(found[0], partial(self.term, pointer), dtype.bits // 8), dtype
                )
        function = FUNCTIONS.get(call.op)
        return function and self.fitted(function(*map(self.term, call.args)), call.dtype)

    def _load(self, load: TensorLoad) -> Term:
        buffer = load.source
        if not is_private(buffer):
            width = load.dtype.bits // 8 if load.dtype else 0
            stated = self.example_at(
                buffer, lambda: self.address(buffer, [*map(self.term, load.indices)]), width
            )
            return self.fitted(stated, load.dtype)
        owner = self.renamed.get(buffer, buffer)
        if owner in self.aliased:
            return None
        position = self.position(buffer, [*map(self.term, load.indices)])
        if not (parts := self.parts.get(buffer)):
            return self.fitted(self._element(owner, position), load.dtype if owner in self.renamed else None)
        word = self._element(owner, binary("FloorDiv", None, position, parts))
        shift = binary(
            "Mul", None, binary("FloorMod", None, position, parts), load.dtype.bits if load.dtype else None
        )
        return self.fitted(binary("RShift", None, word, shift), load.dtype)

    def _element(self, owner: Buffer, place: Term) -> Term:
        if self.size(owner) == 1:
            return self.variable(owner)
        slot, position = self.outline.slot(owner), reader(place)

        def element(strand: Strand) -> Lanes:
            array, at = strand.registers[slot], narrowed(position(strand), strand.mask)
            return array.get(at) if isinstance(array, dict) and isinstance(at, int) else None

        return element

    def root(self, buffer: Buffer) -> Buffer:
        while buffer in self.views:
            buffer = self.views[buffer]
        return buffer

    def example_at(self, buffer: Buffer | None, address: Callable[[], Term], width: int) -> Term:
        """Return the integer of `width` bytes at an address in a buffer, if its contents are stated."""
        root = buffer and self.root(buffer)
        if not (root in self.contents and root and root.ty.dtype and 0 < width <= _WORD_BYTES):
            return None
        values, size = self.contents[root], max(root.ty.dtype.bits // 8, 1)
        if len(values) == 1 and width == size:
            return values[0]
        data = b"".join((value % 256**size).to_bytes(size, "little") for value in values)
        offsets = reader(binary("Sub", None, address(), self.origin(root)))

        def integer(offset: int) -> int | None:
            start = offset % size if len(values) == 1 else offset
            found = (data * _WORD_BYTES * 2 if len(values) == 1 else data)[start : start + width]
            return (
                int.from_bytes(found, "little", signed=True) if offset >= 0 and len(found) == width else None
            )

        return lambda strand: looked_up(integer, offsets(strand), strand.mask)

    def size(self, buffer: Buffer) -> int | None:
        """Return the number of elements."""
        extents = [self.constant(extent) for extent in buffer.ty.shape or ()]
        is_known = buffer.ty.shape is not None and None not in extents
        return math.prod(extent or 0 for extent in extents) if is_known else None

    def bytes_spanned(self, buffer: Buffer) -> int | None:
        ty = buffer.ty
        size = ty.placement.reach if ty.placement else self.size(buffer) if _is_row_major(buffer) else None
        bits = (ty.placement and ty.placement.bits) or (ty.dtype and ty.dtype.bits * ty.dtype.lanes)
        return -(-size * bits // 8) if size and bits else None

    def position(self, buffer: Buffer, indices: Sequence[Term]) -> Term:
        """Return an element's place in row-major order. No indices mean the first element."""
        shape = buffer.ty.shape
        if not indices or shape is None or len(shape) != len(indices):
            return None if indices else 0
        position = indices[0]
        for extent, index in zip(shape[1:], indices[1:], strict=True):
            position = binary(
                "Add", None, position and binary("Mul", None, position, self.term(extent)), index
            )
        return position

    def data(self, buffer: Buffer) -> Term:
        allocation = self.allocations.get(buffer)
        if allocation is None:
            return None if is_private(buffer) else self.variable(buffer)
        start = allocation.start
        return (
            start
            if allocation.space is Space.GLOBAL
            else lambda strand: start + (strand.warp.block << RANK_SHIFT)
        )

    def address(self, buffer: Buffer, indices: Sequence[Term]) -> Term:
        return self.address_at(buffer, self.position(buffer, indices))

    def address_at(self, buffer: Buffer, position: Term) -> Term:
        return binary("Add", None, self.origin(buffer), apply(offsets_in(buffer), position))

    def origin(self, buffer: Buffer) -> Term:
        """Return the address from which a buffer's layout counts."""
        ty = buffer.ty
        bits = ty.dtype.bits * ty.dtype.lanes if ty.dtype else None
        skipped = apply(lambda a, b: a * b >> 3, self.term(ty.elem_offset), bits) if ty.elem_offset else 0
        return binary("Add", None, self.data(buffer), skipped)

    def assign(self, target: Node, span: Span, value: Expr) -> None:
        self.assign_term(target, Assignment(span, (value,)), lambda: self.term(value))

    def assign_term(self, target: Node, assignment: Assignment, make: Callable[[], Term]) -> None:
        """Assign to a variable, to an element of a private buffer, or to the result of a load or call."""
        is_element = isinstance(target, TensorLoad) and target not in self.results
        variable = target.source if isinstance(target, TensorLoad) and is_element else target
        if isinstance(variable, Buffer) and variable in self.parts:
            self.aliased.add(self.renamed[variable])
        variable = self.renamed.get(variable, variable) if isinstance(variable, Buffer) else variable
        self.outline.assignments[variable].append(assignment)

        def make_step() -> Step:
            slot = self.outline.slot(variable)
            if not (isinstance(target, TensorLoad) and is_element):
                return _setter(slot, make())
            value = make() if is_integral(target.dtype) else None
            if self.size(target.source) == 1:
                return _setter(slot, value)
            return _element_setter(
                slot, self.position(target.source, [*map(self.term, target.indices)]), value
            )

        self.outline.definition(variable, make_step)


def _is_bool(expr: Expr) -> bool:
    return expr.dtype is not None and expr.dtype.code == "bool"


def _is_row_major(buffer: Buffer) -> bool:
    return buffer.ty.layout in ("default", None) and not buffer.ty.strides


def offsets_in(buffer: Buffer) -> Callable[[Any], Any]:
    """Return the function from an element's row-major position to its offset in bytes."""
    dtype, placement = buffer.ty.dtype, buffer.ty.placement
    if dtype is None or not (placement or _is_row_major(buffer)):
        return lambda position: None
    bits = dtype.bits * dtype.lanes
    if placement is None:
        return lambda position: position * bits >> 3
    unit = placement.bits or bits
    if unit == bits:
        return lambda position: placement.apply(position) * bits >> 3
    return lambda position: placement.apply(position * bits // unit) * unit + position * bits % unit >> 3


def _setter(slot: int, term: Term) -> Step:
    value = reader(term)

    def step(cluster: Cluster, strand: Strand) -> None:
        result = value(strand)
        strand.registers[slot] = result if isinstance(result, int) else narrowed(result, strand.mask)

    return step


def _element_setter(slot: int, position: Term, term: Term) -> Step:
    place, value = reader(position), reader(term)

    def step(cluster: Cluster, strand: Strand) -> None:
        array, at = strand.registers[slot], narrowed(place(strand), strand.mask)
        # Strands share an array after a split, so it is never changed in place.
        elements: Mapping[int, Lanes] = array if isinstance(array, dict) else {}
        if isinstance(at, int) and at < _LONGEST_ARRAY:
            strand.registers[slot] = {**elements, at: narrowed(value(strand), strand.mask)}
        else:
            strand.registers[slot] = None

    return step
