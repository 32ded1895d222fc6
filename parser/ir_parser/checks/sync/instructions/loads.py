"""Loads, stores and atomic operations."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial

from ir_parser.checks.sync.instructions import teams
from ir_parser.checks.sync.instructions.operation import Invocation, Kernel
from ir_parser.checks.sync.instructions.touch import (
    Footprint,
    MemoryOperand,
    keep_stored,
    loaded,
    plain_access,
)
from ir_parser.checks.sync.machine.cluster import Cluster, Step
from ir_parser.checks.sync.machine.lanes import active
from ir_parser.checks.sync.machine.memory import Event, Space
from ir_parser.checks.sync.machine.warps import Site, Strand
from ir_parser.checks.sync.program.arithmetic import Term, binary
from ir_parser.checks.sync.program.expressions import is_integral, is_private
from ir_parser.checks.sync.program.outline import Assignment
from ir_parser.ir.expr import Expr, IntImm, Ramp, TensorLoad
from ir_parser.ir.node import Node

_TYPE = re.compile(r"(?:[bsuf]|bf)(\d+)(x2)?")
_VECTOR = re.compile(r"v(\d)")
_ROW_BYTES = 16
_ROWS = 8
_ORDERED = ("volatile", "relaxed", "acquire", "release", "mmio")


def element_bytes(operation: Invocation) -> int:
    types = filter(None, map(_TYPE.fullmatch, operation.modifiers))
    return next((int(found[1]) * (2 if found[2] else 1) // 8 for found in types), 1)


def width_of(operation: Invocation) -> int:
    vectors = filter(None, map(_VECTOR.fullmatch, operation.modifiers))
    return element_bytes(operation) * next((int(found[1]) for found in vectors), 1)


def _is_global(operation: Invocation, site: Site) -> bool:
    buffer = site.buffer and operation.kernel.root(site.buffer)
    allocation = buffer and operation.kernel.expressions.allocations.get(buffer)
    return operation.has("global") or bool(allocation and allocation.space is Space.GLOBAL)


def access(
    operation: Invocation, pointer: Node | None, site: Site, extent: Footprint, is_write: bool
) -> None:
    kernel = operation.kernel
    if site.buffer and is_private(site.buffer):
        return
    if is_write:
        note_write(kernel, site, extent.is_global)
    # An address in global memory that cannot be traced to a buffer has no bounds to break.
    if site.buffer or not extent.is_global:
        kernel.has_accesses = True
        kernel.has_pointers |= not extent.is_global
        kernel.outline.effect(
            lambda: plain_access(MemoryOperand.of_pointer(kernel, site, pointer), extent, is_write)
        )


def note_write(kernel: Kernel, site: Site, is_global: bool) -> None:
    root = site.buffer and kernel.root(site.buffer)
    if not is_global:
        kernel.outline.note_write(root)
    elif root in kernel.expressions.allocations:
        kernel.expressions.allocations[root].is_tracked = True
        kernel.expressions.contents.pop(root, None)


def load(operation: Invocation) -> None:
    if operation.has(*_ORDERED) and not operation.has("b128"):
        atomic(operation)
        return
    kernel, pointer = operation.kernel, operation.get("addr")
    site, width, size = operation.site(pointer), width_of(operation), element_bytes(operation)
    is_global = _is_global(operation, site)
    access(operation, pointer, site, Footprint(width, width, is_global=is_global), is_write=False)
    for at, output in enumerate(operation.outputs):
        address = partial(_displaced, kernel, pointer, at * size)
        if not (pointer and isinstance(output, Expr) and is_integral(output.dtype)):
            value: Callable[[], Term] = type(None)
        elif is_global:
            value = partial(kernel.expressions.example_at, site.buffer, address, size)
        else:
            value = loaded(kernel, site, address, size)
        operation.give(output, partial(_as_output, operation, output, value), operation.inputs)


def cached_load(operation: Invocation) -> None:
    """`T.cuda.ldg`, which gives its one value as a result, or several in outputs."""
    pointer, outputs = operation.get("addr"), operation.outputs or [operation.node]
    width = sum(output.dtype.bits // 8 for output in outputs if isinstance(output, Expr) and output.dtype)
    if width:
        access(
            operation,
            pointer,
            operation.site(pointer),
            Footprint(width, width, is_global=True),
            is_write=False,
        )
    operation.give_unknown(operation.inputs)


def _as_output(operation: Invocation, output: Node, value: Callable[[], Term]) -> Term:
    return operation.kernel.expressions.fitted(value(), output.dtype if isinstance(output, Expr) else None)


def _displaced(kernel: Kernel, pointer: Node | None, offset: int) -> Term:
    return binary("Add", None, kernel.expressions.term(pointer), offset)


def store(operation: Invocation) -> None:
    if operation.has(*_ORDERED):
        atomic(operation)
        return
    kernel, pointer = operation.kernel, operation.get("addr")
    site, width, size = operation.site(pointer), width_of(operation), element_bytes(operation)
    site.stored, is_global = tuple(operation.all("value")), _is_global(operation, site)
    access(operation, pointer, site, Footprint(width, width, is_global=is_global), is_write=True)
    for at, value in enumerate(() if is_global else site.stored):
        keep_stored(kernel, site, partial(_displaced, kernel, pointer, at * size), size, value)


def atomic(operation: Invocation) -> None:
    """An access that cannot race with its like, and through which threads may signal each other."""
    kernel = operation.kernel
    pointer = operation.get("addr", "res_addr", "ptr")
    site, width = operation.site(pointer), width_of(operation)
    is_global, is_write = _is_global(operation, site), bool(not operation.outputs or operation.has("atom"))
    is_update = "atom" in operation.modifiers or ("red" in operation.modifiers and not operation.has("async"))
    operation.give_unknown()
    if is_global:
        kernel.signals_globally = True
    else:
        kernel.outline.note_write(site.buffer and kernel.root(site.buffer))
        for control in kernel.outline.around():
            control.polls = True

    def make() -> Step:
        target = MemoryOperand.of_pointer(kernel, site, pointer)

        def step(cluster: Cluster, strand: Strand) -> None:
            address = target.address(strand)
            if is_update and not is_global:
                event = Event(site, strand.warp, True, strand.warp.passed, is_atomic=True)
                target.touch(cluster, strand, event, address, Footprint(width, width))
            elif address is not None:
                target.locate(cluster, strand, strand.mask, active(address, strand.mask), width, width)
            if is_write and not is_global:
                cluster.memory.forget(target.allocation)

        return step

    kernel.has_accesses = True
    kernel.outline.effect(make)


def matrix(operation: Invocation) -> None:
    """`ldmatrix` and `stmatrix`, for which each of the first lanes gives the address of one row."""
    pointer, is_write = operation.get("p"), not operation.outputs
    matrices = next((int(word[1]) for word in operation.modifiers if word in ("x1", "x2", "x4")), 1)
    rows = _ROWS * matrices * (2 if operation.has("m16n16") else 1)
    operation.kernel.outline.converge()
    access(
        operation, pointer, operation.site(pointer), Footprint(_ROW_BYTES, _ROW_BYTES, 2**rows - 1), is_write
    )
    operation.kernel.outline.converge()
    operation.give_unknown()


def element(kernel: Kernel, place: TensorLoad, stored: Expr | None) -> None:
    """A subscript of a buffer in shared memory, which is loaded unless a value is stored to it."""
    buffer, expressions, indices = place.source, kernel.expressions, place.indices
    site, dtype = Site(place.span, buffer, indices, (stored,) if stored else ()), buffer.ty.dtype
    if kernel.has_teams:
        if not stored:
            teams.read(kernel, place, site)
        return
    width = dtype.bits * dtype.lanes // 8 if dtype else 0
    match indices:
        case (*outer, Ramp(base=base, stride=IntImm(value=1), lanes=IntImm(value=lanes))):
            indices, width = (*outer, base), width * lanes

    def address() -> Term:
        return expressions.address(buffer, [*map(expressions.term, indices)]) if width > 0 else None

    def make() -> Step:
        # The checks that need no simulation cover the bounds of a subscript, in every block.
        target = MemoryOperand(kernel, site, address(), (buffer, indices))
        return plain_access(target, Footprint(width, alignment=0), is_write=stored is not None)

    kernel.has_accesses = True
    kernel.outline.effect(make)
    if stored:
        note_write(kernel, site, is_global=False)
        keep_stored(kernel, site, address, width, stored)
    elif is_integral(place.dtype):
        value = loaded(kernel, site, address, width)
        expressions.results.add(place)
        expressions.assign_term(
            place, Assignment(place.span, ()), lambda: expressions.fitted(value(), place.dtype)
        )
